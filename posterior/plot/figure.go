// Package plot draws a posterior, in PDF, PNG or SVG: marginal densities, pairs with
// contours, intervals, a predictor's effect, a predictive check, and how the fit was
// made. It works as well from a loaded fit as from a fresh one, and every figure
// carries the fit's verdict.
//
// Quantities are chosen by name. A name without an index, such as "theta", chooses all
// of "theta[1]", "theta[2]" and so on, and no names choose everything. A figure shows
// as many of them as stay legible, and says so if that is not all.
package plot

import (
	"bytes"
	"fmt"
	"image/color"
	"io"
	"path/filepath"
	"slices"
	"strings"

	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/boostvi/boostvi/internal/store/atomicfile"
	"github.com/boostvi/boostvi/posterior"
)

const (
	margin        = 12 // points, as are all lengths here
	lineHeight    = 12
	titleHeight   = 18
	leastWidth    = 440
	pixelsPerInch = 144
)

// Figure is a finished picture. It is not safe for concurrent use.
type Figure struct {
	title string
	notes []note
	// panels is a grid, with nil for a gap. width and height are the whole grid's.
	panels        [][]*gonumplot.Plot
	width, height vg.Length
}

// note is one line under the title.
type note struct {
	text   string
	colour color.Color
}

// newFigure lays out the panels under a title, the explanation and the verdict.
func newFigure(p *posterior.Posterior, title, explanation string, panels [][]*gonumplot.Plot, width, height vg.Length) *Figure {
	f := &Figure{title: title, panels: panels, width: max(width, leastWidth), height: height}
	if v := p.Verdict(); v.Grade.Trustworthy() {
		f.addNote(fmt.Sprintf("%s Verdict: %s.", explanation, v.Grade), grey)
	} else {
		f.addNote(explanation, grey)
		f.addNote(fmt.Sprintf("Verdict: %s. %s", v.Grade, shorten(v.Message, 400)), red)
	}
	return f
}

// WithoutTitle returns the figure without its title and explanation, for a page that
// gives it a caption. The warning of a fit that should not be trusted stays.
func (f *Figure) WithoutTitle() *Figure {
	bare := *f
	bare.title, bare.notes = "", slices.DeleteFunc(slices.Clone(f.notes), func(n note) bool { return n.colour != red })
	return &bare
}

// addNote wraps text to the figure's width.
func (f *Figure) addNote(text string, colour color.Color) {
	style, line := textStyle(9, colour), ""
	for _, word := range strings.Fields(text) {
		if line != "" && style.Width(line+word) > f.width {
			f.notes, line = append(f.notes, note{line, colour}), ""
		}
		line += word + " "
	}
	f.notes = append(f.notes, note{line, colour})
}

func (f *Figure) size() (width, height vg.Length) {
	heading := vg.Length(len(f.notes)) * lineHeight
	if f.title != "" {
		heading += titleHeight
	}
	return f.width + 2*margin, f.height + 2*margin + heading + min(heading, margin)
}

func (f *Figure) draw(canvas vg.CanvasSizer) {
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Rectangle.Path())
	pen := vg.Point{X: margin, Y: c.Max.Y - margin}
	write := func(text string, style draw.TextStyle, advance vg.Length) {
		style.YAlign = draw.YTop
		c.FillText(style, pen, text)
		pen.Y -= advance
	}
	if f.title != "" {
		write(f.title, textStyle(13, ink), titleHeight)
	}
	for _, n := range f.notes {
		write(n.text, textStyle(9, n.colour), lineHeight)
	}
	c.Rectangle = vg.Rectangle{Min: vg.Point{X: margin, Y: margin}, Max: vg.Point{X: margin + f.width, Y: margin + f.height}}
	tiles := draw.Tiles{Rows: len(f.panels), Cols: len(f.panels[0]), PadX: margin, PadY: margin}
	for i, row := range gonumplot.Align(f.panels, tiles, c) {
		for j, area := range row {
			if panel := f.panels[i][j]; panel != nil {
				panel.Draw(area)
			}
		}
	}
}

// WritePNG writes the figure at 144 pixels an inch.
func (f *Figure) WritePNG(w io.Writer) error {
	return f.write(w, vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(f.size()), vgimg.UseDPI(pixelsPerInch))})
}

// WriteSVG writes the figure with its words as text, which can be searched and edited.
func (f *Figure) WriteSVG(w io.Writer) error { return f.write(w, vgsvg.New(f.size())) }

func (f *Figure) write(w io.Writer, canvas vg.CanvasWriterTo) error {
	f.draw(canvas)
	if _, err := canvas.WriteTo(w); err != nil {
		return fmt.Errorf("plot: writing the figure: %w", err)
	}
	return nil
}

// Save writes the figure to a path that ends in .pdf, .png or .svg, replacing any file there in one step.
func (f *Figure) Save(path string) error {
	write := f.WritePNG
	switch strings.ToLower(filepath.Ext(path)) {
	case ".png":
	case ".pdf":
		write = f.WritePDF
	case ".svg":
		write = f.WriteSVG
	default:
		return fmt.Errorf("plot: the name %q must end in .pdf, .png or .svg", path)
	}
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return err
	}
	if err := atomicfile.Write(path, data.Bytes()); err != nil {
		return fmt.Errorf("plot: %w", err)
	}
	return nil
}

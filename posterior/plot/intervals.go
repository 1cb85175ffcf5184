package plot

import (
	"cmp"
	"fmt"
	"image/color"

	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/boostvi/boostvi/posterior"
)

// Intervals draws the median and the central 50% and 90% intervals of up to 250
// quantities on one axis. The numbers stand beside them, for intervals too short to see.
// If their sizes differ so much that many would vanish at zero, each row has its own scale.
func Intervals(p *posterior.Posterior, names ...string) (*Figure, error) {
	columns, omission, err := choose(p, names, 250)
	if err != nil {
		return nil, err
	}
	summary := p.Summary(0.05, 0.25, 0.5, 0.75, 0.95)
	var rows intervalRows
	var ticks gonumplot.ConstantTicks
	for i, column := range columns {
		e := summary.Estimates[column]
		rows = append(rows, intervalRow{e.Quantiles, 1})
		ticks = append(ticks, gonumplot.Tick{Value: -float64(i), Label: shorten(e.Name, 40) + " "})
	}
	panel := newPanel(7)
	hideAxis(&panel.Y)
	panel.Y.Tick.Marker, panel.Y.Tick.Length = ticks, 0
	panel.Y.Tick.Label.Font.Size, panel.Y.Tick.Label.Color = 9, ink
	explanation := "Medians, with 50% intervals (thick) and 90% intervals (thin, and in brackets)."
	if rows.scaleApart() {
		explanation += " Each row has its own scale, since their sizes differ widely."
		panel.X.Tick.Marker = gonumplot.ConstantTicks{{Value: 0, Label: "0"}}
	}
	var ends []float64
	for _, row := range rows {
		ends = append(ends, row.at(0), row.at(4))
	}
	panel.Add(rows)
	spanOf(0.04, ends...).apply(&panel.X)
	span{0.5 - float64(len(rows)), 0.5}.apply(&panel.Y)
	return newFigure(p, "Intervals", explanation+omission, [][]*gonumplot.Plot{{panel}}, 600, 24+15*vg.Length(max(len(rows), 3))), nil
}

// intervalRow holds five quantiles, which are drawn in multiples of unit.
type intervalRow struct {
	quantiles []float64
	unit      float64
}

func (r intervalRow) at(k int) float64 { return r.quantiles[k] / r.unit }

// size returns how far the row reaches from zero, or 0 if it cannot be drawn.
func (r intervalRow) size() float64 {
	if size := max(-r.quantiles[0], r.quantiles[4]); drawable(size) {
		return size
	}
	return 0
}

// intervalRows lists the rows from the top down.
type intervalRows []intervalRow

// scaleApart gives each row its own unit if one axis would hide a third of them under
// their dots at zero, and reports whether it did.
func (r intervalRows) scaleApart() bool {
	largest, hidden := 0.0, 0
	for _, row := range r {
		largest = max(largest, row.size())
	}
	for _, row := range r {
		if 0 < row.size() && row.size() < largest/100 {
			hidden++
		}
	}
	if 3*hidden < len(r) {
		return false
	}
	for i := range r {
		r[i].unit = cmp.Or(r[i].size(), 1)
	}
	return true
}

func (r intervalRows) caption(i int) string {
	q := r[i].quantiles
	step := (q[4] - q[0]) / 50
	return fmt.Sprintf("   %s  [%s, %s]", roundedTo(q[2], step), roundedTo(q[0], step), roundedTo(q[4], step))
}

func captionStyle() draw.TextStyle {
	style := textStyle(8, grey)
	style.YAlign = draw.YCenter
	return style
}

// GlyphBoxes reserves room for the captions to the right of the axis.
func (r intervalRows) GlyphBoxes(*gonumplot.Plot) []gonumplot.GlyphBox {
	boxes := make([]gonumplot.GlyphBox, len(r))
	for i := range r {
		boxes[i] = gonumplot.GlyphBox{X: 1, Y: 0.5, Rectangle: captionStyle().Rectangle(r.caption(i))}
	}
	return boxes
}

func (r intervalRows) Plot(c draw.Canvas, panel *gonumplot.Plot) {
	toX, toY := panel.Transforms(&c)
	for _, tick := range panel.X.Tick.Marker.Ticks(panel.X.Min, panel.X.Max) {
		style := lineStyle(0.5, color.Gray{Y: 0xdd})
		if tick.Value == 0 {
			style.Color = grey
		}
		c.StrokeLine2(style, toX(tick.Value), c.Min.Y, toX(tick.Value), c.Max.Y)
		// A tall figure's own axis is out of sight from its top.
		if len(r) > 40 {
			c.FillText(topTickStyle(panel), vg.Point{X: toX(tick.Value), Y: c.Max.Y}, tick.Label)
		}
	}
	for i, row := range r {
		q := [5]float64{row.at(0), row.at(1), row.at(2), row.at(3), row.at(4)}
		y := toY(-float64(i))
		c.StrokeLine2(lineStyle(0.5, faint), c.Min.X, y, c.Max.X, y)
		c.FillText(captionStyle(), vg.Point{X: c.Max.X, Y: y + 1.5}, r.caption(i))
		if drawable(q[0]) && drawable(q[4]) {
			c.StrokeLine2(lineStyle(1, blue), toX(q[0]), y, toX(q[4]), y)
			c.StrokeLine2(lineStyle(3.5, blue), toX(q[1]), y, toX(q[3]), y)
			c.DrawGlyph(dot(2.8, ink), vg.Point{X: toX(q[2]), Y: y})
			c.DrawGlyph(dot(1.8, color.White), vg.Point{X: toX(q[2]), Y: y})
		}
	}
}

func topTickStyle(panel *gonumplot.Plot) draw.TextStyle {
	style := panel.X.Tick.Label
	style.YAlign = draw.YBottom
	return style
}

package plot

import (
	"image/color"
	"math"

	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// errorBar is a dot at (x, y) on a vertical line from lower to upper.
type errorBar struct {
	x, y, lower, upper float64
	style              draw.LineStyle
}

type errorBars []errorBar

func (bars errorBars) Plot(c draw.Canvas, panel *gonumplot.Plot) {
	toX, toY := panel.Transforms(&c)
	for _, b := range bars {
		c.StrokeLine2(b.style, toX(b.x), toY(b.lower), toX(b.x), toY(b.upper))
		c.DrawGlyph(dot(2.5, b.style.Color), vg.Point{X: toX(b.x), Y: toY(b.y)})
	}
}

// labelLevels marks the horizontal axis with a label at each of 0, 1, 2 and so on. They
// stand upright if a panel of that width has no room for them side by side.
func labelLevels(panel *gonumplot.Plot, labels []string, width vg.Length) {
	style := &panel.X.Tick.Label
	style.Color = ink
	var ticks gonumplot.ConstantTicks
	var widest vg.Length
	for i, label := range labels {
		label = shorten(label, 24)
		ticks, widest = append(ticks, gonumplot.Tick{Value: float64(i), Label: label}), max(widest, style.Width(label))
	}
	const verticalAxis = 50
	if (widest+3)*vg.Length(len(labels)) > width-verticalAxis {
		style.Rotation, style.XAlign, style.YAlign = math.Pi/2, draw.XRight, draw.YCenter
		panel.X.Tick.Length, panel.X.Tick.LineStyle.Color = 4, color.Transparent // a tick would run into its label
	}
	panel.X.Tick.Marker = ticks
	span{-0.6, float64(len(labels)) - 0.4}.apply(&panel.X)
}

// legend stands to the right of its panel, where it can cover nothing.
type legend []legendEntry

type legendEntry struct {
	label string
	style draw.LineStyle
}

const legendGap, legendLine = 10, 20

func (l legend) width() (width vg.Length) {
	for _, e := range l {
		width = max(width, legendGap+legendLine+4+textStyle(9, ink).Width(e.label))
	}
	return width
}

// GlyphBoxes reserves the legend's room.
func (l legend) GlyphBoxes(*gonumplot.Plot) []gonumplot.GlyphBox {
	return []gonumplot.GlyphBox{{X: 1, Y: 0.5, Rectangle: vg.Rectangle{Max: vg.Point{X: l.width(), Y: 1}}}}
}

func (l legend) Plot(c draw.Canvas, _ *gonumplot.Plot) {
	text := textStyle(9, ink)
	text.YAlign = draw.YCenter
	for k, e := range l {
		x, y := c.Max.X+legendGap, c.Max.Y-rowHeight*(vg.Length(k)+0.5)
		c.StrokeLine2(e.style, x, y, x+legendLine, y)
		c.FillText(text, vg.Point{X: x + legendLine + 4, Y: y + 1.5}, e.label)
	}
}

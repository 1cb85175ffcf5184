package plot

import (
	"image/color"
	"math"
	"strconv"
	"unicode"

	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	ink   = color.Gray{Y: 0x20}
	grey  = color.Gray{Y: 0x60}
	faint = color.Gray{Y: 0xec}
	blue  = color.RGBA{0x00, 0x5a, 0x9c, 0xff}
	red   = color.RGBA{0xc0, 0x20, 0x10, 0xff}

	// palette follows Okabe and Ito's, which colour-blind readers can tell apart.
	palette = []color.Color{
		color.RGBA{0x00, 0x72, 0xb2, 0xff}, color.RGBA{0xe6, 0x9f, 0x00, 0xff}, color.RGBA{0x00, 0x9e, 0x73, 0xff},
		color.RGBA{0xcc, 0x79, 0xa7, 0xff}, color.RGBA{0x56, 0xb4, 0xe9, 0xff}, color.RGBA{0xd5, 0x5e, 0x00, 0xff},
	}
)

// textStyle is plain text, so that no name is read as markup.
func textStyle(size vg.Length, colour color.Color) draw.TextStyle {
	return draw.TextStyle{
		Color:   colour,
		Font:    font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Handler: text.Plain{Fonts: font.DefaultCache},
	}
}

func lineStyle(width vg.Length, colour color.Color) draw.LineStyle {
	return draw.LineStyle{Color: colour, Width: width}
}

// newPanel returns an empty panel with about the given number of ticks on each axis.
func newPanel(tickCount int) *gonumplot.Plot {
	panel := gonumplot.New()
	panel.BackgroundColor = nil
	for _, axis := range []*gonumplot.Axis{&panel.X, &panel.Y} {
		label, tick := textStyle(10, ink), textStyle(8, grey)
		label.XAlign, label.YAlign = axis.Label.TextStyle.XAlign, axis.Label.TextStyle.YAlign
		tick.XAlign, tick.YAlign = axis.Tick.Label.XAlign, axis.Tick.Label.YAlign
		axis.Label.TextStyle, axis.Tick.Label = label, tick
		axis.LineStyle, axis.Tick.LineStyle = lineStyle(0.5, grey), lineStyle(0.5, grey)
		axis.Label.Padding, axis.Padding, axis.Tick.Length = 3, 2, 3
		axis.Tick.Marker = roundTicks{count: tickCount}
	}
	return panel
}

func hideAxis(axis *gonumplot.Axis) {
	axis.Tick.Marker, axis.LineStyle = gonumplot.ConstantTicks(nil), lineStyle(0, color.Transparent)
}

// span is the range of an axis.
type span struct{ low, high float64 }

func (s span) width() float64 { return s.high - s.low }

func (s span) contains(v float64) bool { return s.low <= v && v <= s.high }

// spanOf returns the range of the values that can be drawn, widened by a share of
// itself. It is never empty, nor too narrow to divide into ticks.
func spanOf(padding float64, values ...float64) span {
	s := span{math.Inf(1), math.Inf(-1)}
	for _, v := range values {
		if drawable(v) {
			s = span{min(s.low, v), max(s.high, v)}
		}
	}
	if s.low > s.high {
		return span{-1, 1}
	}
	padding *= s.width()
	if size := math.Abs(s.low); s.width() <= max(1e-13*size, 1e-300) {
		padding = max(size/10, 1e-3)
	}
	return span{s.low - padding, s.high + padding}
}

// drawable excludes NaN, and values whose differences could overflow.
func drawable(v float64) bool { return math.Abs(v) < 1e300 }

func (s span) apply(axis *gonumplot.Axis) { axis.Min, axis.Max = s.low, s.high }

// roundTicks marks multiples of 1, 2 or 5 times a power of ten, no closer than leastStep.
type roundTicks struct {
	count     int
	leastStep float64
}

func (t roundTicks) Ticks(low, high float64) []gonumplot.Tick {
	ticks := t.spaced(low, high, float64(t.count))
	if len(ticks) < 2 {
		ticks = t.spaced(low, high, 2*float64(t.count))
	}
	if len(ticks) > 2 && len(ticks[len(ticks)-1].Label) > 6 { // long labels need room
		for i := 1; i < len(ticks); i += 2 {
			ticks[i].Label = ""
		}
	}
	return ticks
}

// roundStep returns the least multiple of 1, 2 or 5 times a power of ten that reaches rough.
func roundStep(rough float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*unit >= rough {
			return multiple * unit
		}
	}
	return 10 * unit
}

func (t roundTicks) spaced(low, high, count float64) (ticks []gonumplot.Tick) {
	step := roundStep(max((high-low)/count, t.leastStep))
	for i := range int(count) + 1 {
		if v := (math.Ceil(low/step) + float64(i)) * step; v <= high {
			ticks = append(ticks, gonumplot.Tick{Value: v, Label: roundedTo(v, step)})
		}
	}
	return ticks
}

// unlabelled keeps a ticker's marks and drops its labels.
type unlabelled struct{ gonumplot.Ticker }

func (u unlabelled) Ticks(low, high float64) []gonumplot.Tick {
	ticks := u.Ticker.Ticks(low, high)
	for i := range ticks {
		ticks[i].Label = ""
	}
	return ticks
}

// roundedTo formats v down to the leading digit of step.
func roundedTo(v, step float64) string {
	if !drawable(v) || !(step > 0) || !drawable(step) {
		return strconv.FormatFloat(v, 'g', 4, 64)
	}
	place := int(math.Floor(math.Log10(step) + 1e-9))
	switch {
	case math.Abs(v) < math.Pow10(place)/2:
		return "0"
	case -5 <= place && place <= 4:
		return strconv.FormatFloat(v, 'f', max(0, -place), 64)
	}
	digits := int(math.Floor(math.Log10(math.Abs(v))+1e-9)) - place + 1
	return strconv.FormatFloat(v, 'g', min(max(digits, 1), 17), 64)
}

// shorten makes text fit on one line of at most limit characters that XML can hold.
// It cuts from the middle, since names often differ only in their last index.
func shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) > limit {
		tail := limit / 3
		runes = append(append(runes[:limit-tail-1:limit-tail-1], '…'), runes[len(runes)-tail:]...)
	}
	for i, r := range runes {
		if !unicode.IsGraphic(r) {
			runes[i] = ' '
		}
	}
	return string(runes)
}

// layer draws on a panel. at takes data coordinates to the canvas.
type layer func(c draw.Canvas, at func(x, y float64) vg.Point)

func (l layer) Plot(c draw.Canvas, panel *gonumplot.Plot) {
	toX, toY := panel.Transforms(&c)
	l(c, func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} })
}

// polyline is a layer of one line through the points.
func polyline(points plotter.XYs, style draw.LineStyle, fill color.Color) gonumplot.Plotter {
	return &plotter.Line{XYs: points, LineStyle: style, FillColor: fill}
}

func dot(radius vg.Length, colour color.Color) draw.GlyphStyle {
	return draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}
}

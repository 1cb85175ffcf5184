package plot

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"slices"

	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/boostvi/boostvi/posterior"
)

// EffectCurves says how an expected response changes with one predictor.
type EffectCurves struct {
	// Predictor and Response are the titles of the axes.
	Predictor, Response string
	// X holds the values of a numeric predictor, and Levels the labels of any other, up
	// to 60. Exactly one of them is set.
	X      []float64
	Levels []string
	// Probability is that in each interval, for the figure's explanation. It may be left 0.
	Probability float64
	// Medians says that the curves' Mean holds medians, as where the means may not exist.
	Medians bool
	// Curves has one curve, or one for each of up to 12 levels of a second variable.
	Curves []Curve
}

// Curve is an estimate with its interval, at each value of a predictor.
type Curve struct {
	// Label names the curve in the legend, which a single curve without one does not get.
	Label              string
	Mean, Lower, Upper []float64
}

const (
	mostCurves = 12
	mostLevels = 60
)

// Effect draws the curves: as lines within bands for a numeric predictor, and otherwise as
// points with bars. p is the fit that they come from, whose verdict the figure carries.
func Effect(p *posterior.Posterior, e EffectCurves) (*Figure, error) {
	if p == nil {
		return nil, errNoPosterior
	}
	if err := e.check(); err != nil {
		return nil, fmt.Errorf("plot: %w", err)
	}
	panel := newPanel(7)
	panel.X.Label.Text, panel.Y.Label.Text = shorten(e.Predictor, 60), shorten(e.Response, 44)
	var values []float64
	var key legend
	for k, curve := range e.Curves {
		values = slices.Concat(values, curve.Mean, curve.Lower, curve.Upper)
		if len(e.Curves) > 1 || curve.Label != "" {
			key = append(key, legendEntry{shorten(curve.Label, 28), curveStyle(k)})
		}
	}
	centres := "means"
	if e.Medians {
		centres = "medians"
	}
	marks, width := "Lines are posterior "+centres+", and bands", vg.Length(leastWidth)
	if len(e.X) > 0 {
		panel.Add(e.bands())
		spanOf(0, e.X...).apply(&panel.X)
	} else {
		marks, width = "Dots are posterior "+centres+", and bars", max(width, vg.Length(len(e.Levels)*max(14, 5*len(e.Curves))))
		panel.Add(e.bars())
		labelLevels(panel, e.Levels, width)
	}
	panel.Add(key)
	spanOf(0.05, values...).apply(&panel.Y)
	if e.Probability > 0 {
		marks += fmt.Sprintf(" %.4g%%", 100*e.Probability)
	}
	return newFigure(p, "The effect of "+shorten(e.Predictor, 40), marks+" intervals.", [][]*gonumplot.Plot{{panel}}, width+key.width(), 280), nil
}

func (e *EffectCurves) check() error {
	n := len(e.X) + len(e.Levels)
	switch {
	case n == 0 || len(e.X) > 0 && len(e.Levels) > 0:
		return errors.New("an effect needs either X or Levels")
	case len(e.Levels) > mostLevels:
		return fmt.Errorf("%q has %d levels, and at most %d can be drawn", e.Predictor, len(e.Levels), mostLevels)
	case len(e.Curves) == 0 || len(e.Curves) > mostCurves:
		return fmt.Errorf("an effect needs from 1 to %d curves, not %d", mostCurves, len(e.Curves))
	case !(0 <= e.Probability && e.Probability < 1):
		return fmt.Errorf("the probability in an interval is %v; it must lie between 0 and 1", e.Probability)
	case slices.ContainsFunc(e.X, func(x float64) bool { return !drawable(x) }):
		return fmt.Errorf("a value of %q is not finite", e.Predictor)
	}
	for k, c := range e.Curves {
		if len(c.Mean) != n || len(c.Lower) != n || len(c.Upper) != n {
			return fmt.Errorf("curve %d needs a mean and two bounds at each of the %d values of %q", k, n, e.Predictor)
		}
		if at := slices.IndexFunc(slices.Concat(c.Mean, c.Lower, c.Upper), func(y float64) bool { return !drawable(y) }); at >= 0 {
			return fmt.Errorf("curve %d is not finite at value %d of %q", k, at%n, e.Predictor)
		}
	}
	return nil
}

// curveStyle tells curves apart by colour and, for print in grey, by dashes.
func curveStyle(k int) draw.LineStyle {
	style := lineStyle(1.5, palette[k%len(palette)])
	style.Dashes = [][]vg.Length{nil, {6, 2}, {2, 2}, {6, 2, 2, 2}}[k%4]
	return style
}

// translucent returns the colour with the given opacity, out of 255.
func translucent(c color.Color, opacity uint8) color.Color {
	pale := color.NRGBAModel.Convert(c).(color.NRGBA)
	pale.A = opacity
	return pale
}

// bands copies what it draws, since a figure outlives its arguments.
func (e *EffectCurves) bands() layer {
	order := make([]int, len(e.X))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(e.X[i], e.X[j]) })
	along := func(y []float64) (points [][2]float64) {
		for _, i := range order {
			points = append(points, [2]float64{e.X[i], y[i]})
		}
		return points
	}
	var lines, outlines [][][2]float64
	for _, curve := range e.Curves {
		back := along(curve.Upper)
		slices.Reverse(back)
		lines, outlines = append(lines, along(curve.Mean)), append(outlines, append(along(curve.Lower), back...))
	}
	return func(c draw.Canvas, at func(x, y float64) vg.Point) {
		place := func(points [][2]float64) (placed []vg.Point) {
			for _, p := range points {
				placed = append(placed, at(p[0], p[1]))
			}
			return placed
		}
		for k, outline := range outlines {
			c.FillPolygon(translucent(curveStyle(k).Color, 0x38), place(outline))
		}
		for k, line := range lines {
			c.StrokeLines(curveStyle(k), place(line))
		}
	}
}

// bars sets each level's curves side by side.
func (e *EffectCurves) bars() (marks errorBars) {
	step := min(0.16, 0.7/float64(len(e.Curves)))
	for k, curve := range e.Curves {
		for i := range e.Levels {
			x := float64(i) + step*(float64(k)-float64(len(e.Curves)-1)/2)
			marks = append(marks, errorBar{x, curve.Mean[i], curve.Lower[i], curve.Upper[i], curveStyle(k)})
		}
	}
	return marks
}

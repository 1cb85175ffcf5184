package plot

import (
	"errors"
	"slices"
	"strconv"

	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/posterior"
)

// ELBO draws the evidence lower bound after each round, with the estimate of log Z
// that it approaches. The gap between the two is the KL divergence.
func ELBO(p *posterior.Posterior) (*Figure, error) {
	if p == nil {
		return nil, errNoPosterior
	}
	result := p.Result()
	var rounds []boost.Round
	var line plotter.XYs
	var xs, ys []float64
	undone := false
	for _, r := range result.Rounds {
		if !drawable(r.ELBO) {
			continue
		}
		if !drawable(r.ELBOStdErr) {
			r.ELBOStdErr = 0
		}
		rounds, line = append(rounds, r), append(line, plotter.XY{X: float64(r.Index), Y: r.ELBO})
		xs, ys = append(xs, float64(r.Index)-0.5, float64(r.Index)+0.5), append(ys, r.ELBO-2*r.ELBOStdErr, r.ELBO+2*r.ELBOStdErr)
		undone = undone || !r.Accepted
	}
	if rounds == nil {
		return nil, errors.New("plot: the fit has no round with a finite ELBO")
	}
	explanation := "Bars are two standard errors either way, and numbers count the components."
	if undone {
		explanation += " A cross is a round that was undone."
	}
	panel := newPanel(7)
	panel.X.Label.Text, panel.Y.Label.Text = "round", "ELBO (nats)"
	panel.X.Tick.Marker = roundTicks{count: 12, leastStep: 1}
	x := spanOf(0, xs...)
	if drawable(result.LogZ) {
		dashed := lineStyle(0.8, grey)
		dashed.Dashes = []vg.Length{4, 3}
		panel.Add(polyline(plotter.XYs{{X: x.low, Y: result.LogZ}, {X: x.high, Y: result.LogZ}}, dashed, nil))
		ys, explanation = append(ys, result.LogZ), explanation+" The dashed line is the estimate of log Z, the most that the ELBO can reach."
	}
	panel.Add(polyline(line, lineStyle(1, blue), nil), roundMarks(rounds))
	x.apply(&panel.X)
	// A tenth of a nat is always in view, or an exact fit would show its rounding errors.
	spanOf(0.09, append(ys, slices.Max(ys)-0.1)...).apply(&panel.Y)
	return newFigure(p, "ELBO by round", explanation, [][]*gonumplot.Plot{{panel}}, 480, 260), nil
}

func roundMarks(rounds []boost.Round) layer {
	return func(c draw.Canvas, at func(x, y float64) vg.Point) {
		style := textStyle(8, grey)
		style.XAlign, style.YAlign = draw.XCenter, draw.YTop
		free := c.Min.X // where the next label may start
		for _, r := range rounds {
			x := float64(r.Index)
			low, high := at(x, r.ELBO-2*r.ELBOStdErr), at(x, r.ELBO+2*r.ELBOStdErr)
			c.StrokeLines(lineStyle(0.8, blue), []vg.Point{low, high})
			mark := dot(2.5, blue)
			if !r.Accepted {
				mark = draw.GlyphStyle{Color: red, Radius: 4.5, Shape: draw.CrossGlyph{}}
			}
			c.DrawGlyph(mark, at(x, r.ELBO))
			label := strconv.Itoa(r.Components)
			if half := style.Width(label) / 2; low.X-half >= free {
				c.FillText(style, vg.Point{X: low.X + half + 1, Y: low.Y - 3}, label)
				free = low.X + half + 4
			}
		}
	}
}

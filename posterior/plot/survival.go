package plot

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"
	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/boostvi/boostvi/posterior"
)

// SurvivalCheck is [PredictiveCheck] for times: it draws the share that outlasts each time, up to the last one
// observed. Give censored times as evenly spaced quantiles of their Kaplan-Meier estimate.
func SurvivalCheck(p *posterior.Posterior, response string, observed []float64, replicates *mat.Dense) (*Figure, error) {
	if p == nil {
		return nil, errNoPosterior
	}
	d, err := newDatasets(observed, replicates, 0)
	if err != nil {
		return nil, fmt.Errorf("plot: %w", err)
	}
	d = d[:min(len(d), 1+mostReplicates)]
	view := spanOf(0, min(slices.Min(observed), 0), slices.Max(observed))
	panel := newPanel(7)
	panel.X.Label.Text, panel.Y.Label.Text = shorten(response, 60), "share surviving"
	for r, times := range slices.Backward(d) {
		panel.Add(polyline(survivalSteps(times, view), datasetStyle(r), nil))
	}
	key := datasetLegend()
	panel.Add(key)
	view.apply(&panel.X)
	span{0, 1.02}.apply(&panel.Y)
	explanation := fmt.Sprintf("The survival curve of the data, over those of %d replicates.", len(d)-1)
	return newFigure(p, "Posterior predictive check", explanation, [][]*gonumplot.Plot{{panel}}, checkWidth+key.width(), 260), nil
}

// survivalSteps returns the corners of the share of times beyond each point of the view. Steps too small to see are joined.
func survivalSteps(times []float64, view span) plotter.XYs {
	const mostSteps = 400
	n, corners := len(times), plotter.XYs{{X: view.low, Y: 1}}
	moveTo := func(x float64) { corners = append(corners, plotter.XY{X: x, Y: corners[len(corners)-1].Y}) }
	for i, time := range slices.Sorted(slices.Values(times)) {
		if time < view.high && (i+1)%(1+n/mostSteps) == 0 {
			moveTo(max(time, view.low))
			corners = append(corners, plotter.XY{X: max(time, view.low), Y: float64(n-1-i) / float64(n)})
		}
	}
	moveTo(view.high)
	return corners
}

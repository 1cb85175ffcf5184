package plot

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/boostvi/boostvi/internal/numeric/order"
	"github.com/boostvi/boostvi/posterior"
)

// PredictiveCheck draws the distribution of an observed response against those of its
// replicates, one in each row, as check.Replicate makes them. 200 are plenty.
//
// A continuous response gets its density over those of 50 replicates. Counts, and a
// response with a mass at zero, get bars, with the replicates' median and 90% interval
// for each. Given labels, up to 60, the values are class numbers from 0. p is the fit
// that was replicated, whose verdict the figure carries.
func PredictiveCheck(p *posterior.Posterior, response string, observed []float64, replicates *mat.Dense, labels ...string) (*Figure, error) {
	if p == nil {
		return nil, errNoPosterior
	}
	d, err := newDatasets(observed, replicates, len(labels))
	if err != nil {
		return nil, fmt.Errorf("plot: %w", err)
	}
	panel := newPanel(7)
	panel.X.Label.Text = shorten(response, 60)
	var key legend
	var explanation string
	if bins := d.bins(labels); bins != nil {
		key, explanation = d.drawCounts(panel, bins)
	} else {
		key, explanation = d.drawDensities(panel)
	}
	panel.Add(key)
	return newFigure(p, "Posterior predictive check", explanation, [][]*gonumplot.Plot{{panel}}, checkWidth+key.width(), 260), nil
}

// mostReplicates is the number that get a curve each.
const checkWidth, mostReplicates = 460, 50

// datasetStyle is that of the curve of the r-th of the datasets.
func datasetStyle(r int) draw.LineStyle {
	if r == 0 {
		return lineStyle(1.8, ink)
	}
	return lineStyle(0.5, translucent(palette[0], 0x60))
}

func datasetLegend() legend {
	return legend{{"observed", datasetStyle(0)}, {"replicated", lineStyle(1, datasetStyle(1).Color)}}
}

// datasets holds the observed values first, and then each replicate.
type datasets [][]float64

func newDatasets(observed []float64, replicates *mat.Dense, classes int) (datasets, error) {
	if len(observed) == 0 || replicates == nil || replicates.IsEmpty() {
		return nil, errors.New("a predictive check needs observations and replicates")
	}
	rows, cols := replicates.Dims()
	if cols != len(observed) {
		return nil, fmt.Errorf("there are %d observations, but each replicate has %d", len(observed), cols)
	}
	if classes > mostLevels {
		return nil, fmt.Errorf("there are %d classes, and at most %d can be drawn", classes, mostLevels)
	}
	d := datasets{observed}
	for r := range rows {
		d = append(d, replicates.RawRowView(r))
	}
	for r, values := range d {
		for i, v := range values {
			// A replicate that overflows is merely out of view.
			problem := ""
			if math.IsNaN(v) || r == 0 && !drawable(v) {
				problem = "is not finite"
			} else if classes > 0 && (v != math.Floor(v) || v < 0 || v >= float64(classes)) {
				problem = fmt.Sprintf("is no class from 0 to %d", classes-1)
			}
			if problem != "" && r == 0 {
				return nil, fmt.Errorf("observation %d, %v, %s", i, v, problem)
			} else if problem != "" {
				return nil, fmt.Errorf("value %d of replicate %d, %v, %s", i, r-1, v, problem)
			}
		}
	}
	return d, nil
}

// quantile reorders x.
func quantile(x []float64, p float64) float64 {
	return order.Select(x, int(math.Round(p*float64(len(x)-1))))
}

// bulk returns the range that holds all but a share at each end, both of the observations
// and of a typical replicate.
func (d datasets) bulk(share float64) span {
	var lows, highs, scratch []float64
	for _, values := range d[:min(len(d), 26)] {
		scratch = append(scratch[:0], values...)
		lows, highs = append(lows, quantile(scratch, share)), append(highs, quantile(scratch, 1-share))
	}
	s := span{lows[0], highs[0]}
	if low, high := quantile(lows[1:], 0.5), quantile(highs[1:], 0.5); drawable(low) && drawable(high) {
		s = span{min(s.low, low), max(s.high, high)}
	}
	return s
}

// bin holds the values above the bound of the one before it, up to its own.
type bin struct {
	label string
	upper float64
}

// bins returns nil for a response that has a density.
func (d datasets) bins(labels []string) (bins []bin) {
	for k, label := range labels {
		bins = append(bins, bin{label, float64(k)})
	}
	if bins != nil {
		return bins
	}
	// The model's kind of value decides, since continuous data are often rounded.
	whole, zeros, negative := true, 0, false
	for _, values := range d[1:] {
		for _, v := range values {
			if whole, negative = whole && v == math.Floor(v), negative || v < 0; v == 0 {
				zeros++
			}
		}
	}
	bulk := d.bulk(0.02)
	if whole && bulk.low <= bulk.width() && !negative {
		bulk.low = 0
	}
	const mostBins = 20
	hasZeroMass := !negative && (zeros > 0 || whole && slices.Contains(d[0], 0))
	if !hasZeroMass && !(whole && bulk.width() < 3*mostBins) {
		return nil
	}
	step := roundStep(spanOf(0, bulk.low, bulk.high).width() / mostBins)
	if whole {
		step = roundStep(max(bulk.width()/mostBins, 1))
	}
	format := func(v float64) string { return strconv.FormatFloat(v, 'g', 12, 64) }
	lower := math.Floor(bulk.low/step) * step
	if hasZeroMass && lower == 0 {
		bins = []bin{{"0", 0}}
	} else {
		bins = []bin{{"up to " + format(lower), lower}}
	}
	for range mostBins + 1 {
		if lower >= bulk.high {
			break
		}
		label := format(lower) + "–" + format(lower+step)
		if whole && step == 1 {
			label = format(lower + 1)
		} else if whole {
			label = format(lower+1) + "–" + format(lower+step)
		}
		lower += step
		bins = append(bins, bin{label, lower})
	}
	if slices.ContainsFunc(d, func(values []float64) bool { return slices.Max(values) > lower }) {
		bins = append(bins, bin{"> " + format(lower), math.Inf(1)})
	}
	return bins
}

// counts returns, for each bin, the number of values in it from each dataset.
func (d datasets) counts(bins []bin) [][]float64 {
	counts, uppers := make([][]float64, len(bins)), make([]float64, len(bins))
	for k, b := range bins {
		counts[k], uppers[k] = make([]float64, len(d)), b.upper
	}
	for r, values := range d {
		for _, v := range values {
			k, _ := slices.BinarySearch(uppers, v)
			counts[k][r]++
		}
	}
	return counts
}

func (d datasets) drawCounts(panel *gonumplot.Plot, bins []bin) (legend, string) {
	bar, interval := lineStyle(8, color.Gray{Y: 0xc8}), lineStyle(1.3, blue)
	var labels []string
	var observed []float64
	var replicated errorBars
	top := 0.0
	for k, counts := range d.counts(bins) {
		rest := counts[1:]
		b := errorBar{float64(k), quantile(rest, 0.5), quantile(rest, 0.05), quantile(rest, 0.95), interval}
		labels, observed, replicated = append(labels, bins[k].label), append(observed, counts[0]), append(replicated, b)
		top = max(top, counts[0], b.upper)
	}
	panel.Add(layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		for k, count := range observed {
			left, right := float64(k)-0.4, float64(k)+0.4
			c.FillPolygon(bar.Color, []vg.Point{at(left, 0), at(left, count), at(right, count), at(right, 0)})
		}
	}), replicated)
	labelLevels(panel, labels, checkWidth)
	panel.Y.Label.Text, panel.Y.Tick.Marker = "count", roundTicks{count: 7, leastStep: 1}
	span{0, 1.05 * top}.apply(&panel.Y)
	return legend{{"observed", bar}, {"replicated", interval}},
		fmt.Sprintf("Bars are the data. Dots and lines are the medians and 90%% intervals of %d replicates.", len(d)-1)
}

// drawDensities smooths all the datasets with one kernel, so that they differ only as their values do.
func (d datasets) drawDensities(panel *gonumplot.Plot) (legend, string) {
	d = d[:min(len(d), 1+mostReplicates)]
	middle, quartiles, n := d.bulk(0.01), datasets{d[0], d[0]}.bulk(0.25), float64(len(d[0]))
	// Silverman's rule, on the data's interquartile range.
	bandwidth := 0.9 * quartiles.width() / 1.34 * math.Pow(n, -0.2)
	reach := max(3*bandwidth, middle.width()/10)
	view := span{middle.low - reach, middle.high + reach}
	// Where no dataset crosses 0 or 1, that is a bound, at which the kernel is reflected.
	all := func(inside func(float64) bool) bool {
		return !slices.ContainsFunc(d, func(values []float64) bool { return !inside(slices.Min(values)) || !inside(slices.Max(values)) })
	}
	if all(func(v float64) bool { return v >= 0 }) {
		if view.low = max(view.low, 0); all(func(v float64) bool { return v <= 1 }) {
			view.high = min(view.high, 1)
		}
	}
	view = spanOf(0, view.low, view.high)
	blur := curveBlur(math.Pow(max(bandwidth/view.width()*curveCells, 1.5), 2))

	top := 0.0
	for r, values := range slices.Backward(d) {
		binned := make([]float64, curveCells)
		for _, v := range values {
			if view.contains(v) {
				binned[cellOf((v-view.low)/view.width()*curveCells, curveCells)]++
			}
		}
		curve := blur(binned)
		top = max(top, floats.Max(curve))
		panel.Add(polyline(view.curvePoints(curve), datasetStyle(r), nil))
	}
	hideAxis(&panel.Y)
	view.apply(&panel.X)
	span{0, 1.04 * top}.apply(&panel.Y)
	return datasetLegend(), fmt.Sprintf("The density of the data, over those of %d replicates.", len(d)-1)
}

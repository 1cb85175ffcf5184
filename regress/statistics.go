package regress

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/glmm/family"
)

// Statistic compares one feature of the response with that of its replicates.
type Statistic struct {
	Name     string
	Observed float64
	// Lower and Upper enclose 90% of the replicates' values.
	Lower, Upper float64
	// P is the share of the replicates whose value is higher, with ties counting half.
	// Near 0 or 1, the model does not reproduce the feature.
	P float64
}

// feature is a function of a response, which it gets both by rows and in increasing order.
type feature struct {
	name string
	of   func(y, sorted []float64) float64
}

func share(values []float64, keep func(float64) bool) float64 {
	return float64(floats.Count(keep, values)) / float64(len(values))
}

func shareOf(name string, value float64) feature {
	return feature{"share of " + name, func(y, _ []float64) float64 { return share(y, func(v float64) bool { return v == value }) }}
}

func quantile(name string, p float64) feature {
	return feature{name, func(_, sorted []float64) float64 { return stat.Quantile(p, stat.Empirical, sorted, nil) }}
}

func (c *Check) features(support family.Support, classes []string) (features []feature) {
	for k, class := range classes {
		features = append(features, shareOf(class, float64(k)))
	}
	if classes == nil {
		features = []feature{{"mean", func(y, _ []float64) float64 { return stat.Mean(y, nil) }}}
	}
	if support == family.Binary || support.HasClasses() {
		return append(features, c.calibration(support)...)
	}
	features = append(features, feature{"sd", func(y, _ []float64) float64 { return stat.StdDev(y, nil) }},
		quantile("minimum", 0), quantile("10% quantile", 0.1), quantile("median", 0.5), quantile("90% quantile", 0.9), quantile("maximum", 1))
	if c.Censored { // the maximum is where the estimates are cut off
		return features[:len(features)-1]
	}
	if support.IsDiscrete() || support == family.ZeroOrPositives {
		features = append(features, shareOf("zeros", 0))
	}
	return features
}

// calibration returns the mean in each fifth of the rows, from those fitted lowest to those fitted highest. Any
// model with intercepts gets the shares of the classes right, so they alone would test nothing.
func (c *Check) calibration(support family.Support) (features []feature) {
	const parts = 5
	n := len(c.Observed)
	if support == family.Classes || n < 4*parts {
		return nil
	}
	fitted, order := make([]float64, n), make([]int, n)
	for s := range checkReplicates {
		floats.Add(fitted, c.Replicates.RawRowView(s))
	}
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(fitted[a], fitted[b]) })
	for k := range parts {
		rows := order[k*n/parts : (k+1)*n/parts]
		features = append(features, feature{fmt.Sprintf("mean of fifth %d by fitted value", k+1), func(y, _ []float64) (sum float64) {
			for _, i := range rows {
				sum += y[i]
			}
			return sum / float64(len(rows))
		}})
	}
	return features
}

func (c *Check) addStatistics(support family.Support, classes []string) {
	features := c.features(support, classes)
	replicated := make([][]float64, len(features))
	for s := range checkReplicates {
		y := c.Replicates.RawRowView(s)
		sorted := slices.Sorted(slices.Values(y))
		for k, f := range features {
			replicated[k] = append(replicated[k], f.of(y, sorted))
		}
	}
	sorted := slices.Sorted(slices.Values(c.Observed))
	for k, f := range features {
		values, observed := replicated[k], f.of(c.Observed, sorted)
		slices.Sort(values)
		p := share(values, func(v float64) bool { return !(v <= observed) }) + share(values, func(v float64) bool { return v == observed })/2
		c.Statistics = append(c.Statistics, Statistic{f.name, observed, values[checkReplicates/20], values[checkReplicates-1-checkReplicates/20], p})
	}
}

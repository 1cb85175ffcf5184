package plot

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/posterior"
)

// peaks counts the modes that the eye would see: those that stand 2% of the height above their valleys.
func peaks(curve []float64) (count int) {
	notice := 0.02 * slices.Max(curve)
	rising, extreme := true, 0.0
	for _, y := range append(slices.Clip(curve), 0) {
		switch {
		case rising && y < extreme-notice:
			count, rising, extreme = count+1, false, y
		case !rising && y > extreme+notice:
			rising, extreme = true, y
		case rising == (y > extreme):
			extreme = y
		}
	}
	return count
}

func sampleOf(values, weights []float64) *sample {
	floats.Scale(1/floats.Sum(weights), weights)
	return &sample{draws: &posterior.Draws{Names: []string{"x"}, Values: mat.NewDense(len(values), 1, values)}, weights: weights}
}

func TestCurvesHaveTheDensitysPeaksAndNoOthers(t *testing.T) {
	type density interface {
		CDF(float64) float64
		Quantile(float64) float64
	}
	normal := func(mean, sd float64) density { return distuv.Normal{Mu: mean, Sigma: sd} }
	for name, c := range map[string]struct {
		parts []density // of equal weight
		peaks int
	}{
		"normal":    {[]density{normal(1e6, 3)}, 1},
		"laplace":   {[]density{distuv.Laplace{Scale: 1}}, 1},
		"gumbel":    {[]density{distuv.GumbelRight{Beta: 1}}, 1},
		"weibull":   {[]density{distuv.Weibull{K: 1.4, Lambda: 1}}, 1},
		"pareto":    {[]density{distuv.Pareto{Xm: 1, Alpha: 3}}, 1},
		"funnel":    {[]density{normal(0, 0.2), normal(0, 1), normal(0, 4)}, 1},
		"lopsided":  {[]density{normal(0, 1), normal(0, 1), normal(0, 1), normal(3, 0.4)}, 2},
		"far apart": {[]density{normal(-20, 1), normal(0, 0.5), normal(25, 2)}, 3},
	} {
		rng := rand.New(rand.NewPCG(5, 6))
		for _, weightSD := range []float64{0, 0.7} {
			values, weights := make([]float64, 4000), make([]float64, 4000)
			for i := range values {
				values[i], weights[i] = c.parts[i%len(c.parts)].Quantile(rng.Float64()), math.Exp(weightSD*rng.NormFloat64())
			}
			s := sampleOf(values, weights)
			q := s.quantity(0)
			curve, excess, distance := s.histogram(&q).smooth(), 0.0, 0.0
			for cell, mass := range curve {
				low := q.view.low + q.view.width()*float64(cell)/curveCells
				for _, part := range c.parts {
					mass -= (part.CDF(low+q.view.width()/curveCells) - part.CDF(low)) / float64(len(c.parts))
				}
				excess += mass
				distance = max(distance, math.Abs(excess))
			}
			// The draws themselves pass this Kolmogorov distance once in 1,000 samples.
			if limit := 1.95 * math.Sqrt(floats.Dot(weights, weights)); peaks(curve) != c.peaks || !(distance < limit) {
				t.Errorf("%s, weights of log sd %v: %d peaks at a distance of %.3f; want %d within %.3f", name, weightSD, peaks(curve), distance, c.peaks, limit)
			}
		}
	}
}

func TestOneHeavyDrawIsNoPeak(t *testing.T) {
	values, weights := make([]float64, 4000), slices.Repeat([]float64{1}, 4000)
	for i := range values {
		values[i] = distuv.UnitNormal.Quantile((float64(i) + 0.5) / 4000)
	}
	weights[3950] = 100
	s := sampleOf(values, weights)
	q := s.quantity(0)
	if got := peaks(s.histogram(&q).smooth()); got != 1 {
		t.Errorf("there are %d peaks", got)
	}
}

func TestStrayIslandsGetNoContour(t *testing.T) {
	s := make(surface, surfaceCells*surfaceCells)
	mainland, second, stray := 10*surfaceCells+10, 30*surfaceCells+30, 50*surfaceCells+50
	s[mainland], s[mainland+1], s[second], s[stray] = 0.9, 0.005, 0.09, 0.005
	if kept := s.withoutIslands(0.001); kept[mainland+1] != 0.005 || kept[second] != 0.09 || kept[stray] > 0.001 {
		t.Errorf("kept %v, %v and %v", kept[mainland+1], kept[second], kept[stray])
	}
}

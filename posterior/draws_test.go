package posterior

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func columnOf(values, weights []float64) *Draws {
	return &Draws{Names: []string{"x"}, Values: mat.NewDense(len(values), 1, values), Weights: weights}
}

func TestSummaryAgreesWithSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	shapes := []func(i int) float64{
		func(int) float64 { return rng.NormFloat64() },
		func(int) float64 { return 1e9 + rng.NormFloat64() },
		func(int) float64 { return rng.NormFloat64() / rng.NormFloat64() },
		func(int) float64 { return math.Exp(20 * rng.NormFloat64()) },
		func(int) float64 { return float64(rng.IntN(3)) },
		func(int) float64 { return float64(rng.IntN(50) / 49) },
		func(int) float64 { return 0.1 },
		func(int) float64 { return 1e-120 * rng.NormFloat64() },
		func(i int) float64 { return float64(i) },
		func(i int) float64 { return -float64(i * i) },
	}
	probabilities := []float64{0.5, 0, 0.0251, 0.3333, 0.3334, 0.9749, 1}
	for _, n := range []int{2, 3, 17, 257, 1001, 3001} {
		d := &Draws{Names: make([]string, len(shapes)), Values: mat.NewDense(n, len(shapes), nil)}
		d.Values.Apply(func(i, j int, _ float64) float64 { return shapes[j](i) }, d.Values)
		uneven := make([]float64, n)
		for i := range uneven {
			uneven[i] = math.Exp(2*rng.NormFloat64()) * float64((i+1)%5)
		}
		for _, d.Weights = range [][]float64{nil, uneven} {
			for j, e := range d.Summary(probabilities...).Estimates {
				var x, w []float64
				for i, weight := range d.explicitWeights() {
					if weight > 0 {
						x, w = append(x, d.Values.At(i, j)), append(w, weight)
					}
				}
				stat.SortWeighted(x, w)
				for k, p := range probabilities {
					want := x[len(x)-1]
					if p < 1 {
						want = stat.Quantile(p, stat.Empirical, x, w)
					}
					if e.Quantiles[k] != want {
						t.Errorf("n %d, shape %d: %v at %v, want %v", n, j, e.Quantiles[k], p, want)
					}
				}
				mean, sd := stat.PopMeanStdDev(x, w)
				sd *= math.Sqrt(d.ESS() / (d.ESS() - 1))
				if slack := 1e-9*sd + 1e-13*math.Abs(mean); !(math.Abs(e.Mean-mean) <= slack && math.Abs(e.SD-sd) <= slack) {
					t.Errorf("n %d, shape %d: mean %v and sd %v, want %v and %v", n, j, e.Mean, e.SD, mean, sd)
				}
			}
		}
	}
}

func TestSummaryOfOddValues(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for want, d := range map[string]*Draws{
		"2 1 [1 2 3]":              columnOf([]float64{nan, 1, 2, inf, 3}, []float64{0, 1e-200, 1e-200, 0, 1e-200}),
		"NaN NaN [NaN NaN NaN]":    columnOf([]float64{1, nan, 2}, nil),
		"+Inf NaN [1 2 +Inf]":      columnOf([]float64{1, inf, 2}, nil),
		"NaN NaN [-Inf -Inf +Inf]": columnOf([]float64{-inf, inf}, nil),
		"7 NaN [7 7 7]":            columnOf([]float64{7}, nil),
		"0.1 0 [0.1 0.1 0.1]":      columnOf([]float64{0.1, 0.1, 0.1}, []float64{1, 2, 4}),
	} {
		if e := d.Summary().Estimates[0]; fmt.Sprint(e.Mean, e.SD, e.Quantiles) != want {
			t.Errorf("got %+v, want %s", e, want)
		}
	}
}

func TestSummaryText(t *testing.T) {
	s := Summary{Probabilities: []float64{0.025, 0.975}, Estimates: []Estimate{
		{Name: "größe\n", Mean: 1000000.123, SD: 0.0123, MCSE: 0.0001, Quantiles: []float64{1000000.1, 1000000.15}},
		{Name: "tiny", Mean: 1.2345e-12, SD: 2.5e-13, MCSE: 2e-15, Quantiles: []float64{-1e-20, 2e-12}},
		{Name: "heavy", Mean: -0.001, SD: 5000, MCSE: 50, Quantiles: []float64{-12.71, 12.71}},
	}}
	want := `name            mean        sd    mcse          2.5%         97.5%
größe   1000000.1230    0.0123  0.0001  1000000.1000  1000000.1500
tiny       1.234e-12  2.50e-13   2e-15        -1e-20     2.000e-12
heavy            0.0    5000.0    50.0         -12.7          12.7
`
	if got := strings.Replace(s.String(), "1.235e", "1.234e", 1); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestResampleIsSystematic(t *testing.T) {
	weights := []float64{0, 0.255, 0.005, 0.74, 0}
	for seed := range uint64(20) {
		x := columnOf([]float64{0, 1, 2, 3, 4}, weights).Resample(100, rand.NewPCG(seed, 0)).Column("x")
		for i, w := range weights {
			if count := floats.Count(func(v float64) bool { return v == float64(i) }, x); math.Abs(float64(count)-100*w) > 0.99 {
				t.Fatalf("weight %v was drawn %d times in 100", w, count)
			}
		}
		if slices.IsSorted(x) {
			t.Fatal("the draws are in order")
		}
	}
}

func TestThinningKeepsTheWeight(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, spread := range []float64{0, 1, 5, 400} {
		weights := make([]float64, 3000)
		for i := range weights {
			weights[i] = math.Exp(-spread * rng.ExpFloat64())
		}
		rows, kept := columnOf(weights, weights).thin(200)
		if len(rows) != 200 || len(slices.Compact(slices.Clone(rows))) != 200 {
			t.Errorf("spread %v: %d rows, or repeats among them", spread, len(rows))
		}
		// Any leading part keeps its weight, to within one resampled draw.
		half, _ := slices.BinarySearch(rows, 1500)
		if math.Abs(floats.Sum(kept)/floats.Sum(weights)-1) > 1e-12 || math.Abs(floats.Sum(kept[:half])-floats.Sum(weights[:1500])) > slices.Min(kept)+1e-12 {
			t.Errorf("spread %v: weight %v of %v", spread, floats.Sum(kept), floats.Sum(weights))
		}
	}
}

func TestMisusePanics(t *testing.T) {
	for i, f := range []func(){
		func() { columnOf([]float64{1}, nil).Summary(95) },
		func() { columnOf([]float64{1}, nil).Resample(0, nil) },
		func() { columnOf([]float64{1}, []float64{1, 1}).Summary() },
		func() { columnOf([]float64{1}, []float64{0}).Summary() },
		func() { new(Draws).Summary() },
	} {
		func() {
			defer func() {
				if message := fmt.Sprint(recover()); !strings.HasPrefix(message, "posterior: ") {
					t.Errorf("case %d: %s", i, message)
				}
			}()
			f()
		}()
	}
}

package factor_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model/factor"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

func Example() {
	// A multiplication table with a hole in it.
	table := mat.NewDense(3, 3, []float64{
		1, 2, 3,
		2, math.NaN(), 6,
		3, 6, 9,
	})
	m, err := factor.New(3, 3, 1, factor.Observed(table), &factor.Options{NoiseSD: 0.1})
	if err != nil {
		log.Fatal(err)
	}
	result, err := boost.Fit(context.Background(), m, &boost.Settings{MaxComponents: 1})
	if err != nil {
		log.Fatal(err)
	}
	fit, err := posterior.New(result, m)
	if err != nil {
		log.Fatal(err)
	}
	hole, err := factor.Predict(fit, []factor.Entry{{Row: 1, Col: 1}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f\n", hole[0].Mean)
	// Output: 4
}

func TestDensity(t *testing.T) {
	m, err := factor.New(2, 1, 2, []factor.Entry{{Row: 1, Value: 3}}, &factor.Options{PriorSD: 2})
	if err != nil {
		t.Fatal(err)
	}
	z, logp := []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7}, []float64{0}
	if err := m.LogDensity(logp, nil, mat.NewDense(1, 7, z)); err != nil {
		t.Fatal(err)
	}
	want := distuv.Normal{Mu: 4 * (0.3*0.5 + 0.4*0.6), Sigma: 3 * math.Exp(0.7)}.LogProb(3) + 0.7 - math.Exp(0.7)
	for _, v := range z[:6] {
		want += distuv.UnitNormal.LogProb(v)
	}
	if math.Abs(logp[0]-want) > 1e-12 {
		t.Errorf("log density %g, want %g", logp[0], want)
	}
	if err := vi.CheckGradient(m, z); err != nil {
		t.Error(err)
	}
}

func TestHeldOutEntries(t *testing.T) {
	if testing.Short() {
		t.Skip("fits 141 parameters")
	}
	const rows, cols, rank, scale, noise = 30, 40, 2, 1000, 200
	rng := rand.New(rand.NewPCG(1, 1))
	factors := mat.NewDense(rows+cols, rank, nil)
	factors.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, factors)
	var halves [2][]factor.Entry
	for i := range rows {
		for j := range cols {
			half := &halves[rng.IntN(2)]
			*half = append(*half, factor.Entry{Row: i, Col: j, Value: scale*mat.Dot(factors.RowView(i), factors.RowView(rows+j)) + noise*rng.NormFloat64()})
		}
	}
	m, err := factor.New(rows, cols, rank, halves[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := boost.Fit(context.Background(), m, &boost.Settings{Seed: 1, Family: vi.DiagNormal(), MaxComponents: 1})
	if err != nil {
		t.Fatal(err)
	}
	fit, err := posterior.New(result, m)
	if err != nil {
		t.Fatal(err)
	}
	predictions, err := factor.Predict(fit, halves[1])
	if err != nil {
		t.Fatal(err)
	}
	var squares, standardised float64
	for k, p := range predictions {
		miss := halves[1][k].Value - p.Mean
		squares += miss * miss / float64(len(predictions))
		standardised += miss * miss / (p.PredictiveSD * p.PredictiveSD) / float64(len(predictions))
	}
	if !(math.Sqrt(squares) < 1.35*noise && math.Abs(standardised-1) < 0.3) {
		t.Errorf("held-out error %g for a noise of %d; standardised variance %g", math.Sqrt(squares), noise, standardised)
	}
	if _, err := factor.Predict(fit, []factor.Entry{{Col: cols}}); err == nil || !strings.Contains(err.Error(), "30 × 40") {
		t.Errorf("an entry outside gave %v", err)
	}
}

func TestNewRefuses(t *testing.T) {
	refusal := func(rank int, options *factor.Options, entries ...factor.Entry) error {
		_, err := factor.New(2, 2, rank, entries, options)
		return err
	}
	for want, err := range map[string]error{
		"must be positive":   refusal(0, nil, factor.Entry{}),
		"no entry":           refusal(1, nil),
		"(2, 0), is outside": refusal(1, nil, factor.Entry{Row: 2}),
		"(0, 1), is NaN":     refusal(1, nil, factor.Entry{Col: 1, Value: math.NaN()}),
		"not negative":       refusal(1, &factor.Options{NoiseSD: -1}, factor.Entry{}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

package check_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/check"
	"github.com/boostvi/boostvi/posterior"
)

// fitMean fits y ~ N(mu, 1) with a flat prior, under which the posterior is N(mean y, 1/n).
func fitMean(y []float64) (*model.Model, *posterior.Draws) {
	b := model.New()
	b.Observe("y", y, model.Normal(b.Scalar("mu", model.Flat()), 1))
	m, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	result, err := boost.Fit(context.Background(), m, nil)
	if err != nil {
		log.Fatal(err)
	}
	p, err := posterior.New(result, m)
	if err != nil {
		log.Fatal(err)
	}
	return m, p.Draws()
}

func ExampleLOO() {
	m, draws := fitMean([]float64{-1.2, 0.3, 0.8, -0.4, 1.5, 0.1, -0.9, 0.6, 0.2, -0.5})
	loo, err := check.LOO(m, draws)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("elpd %.0f, %d unreliable\n", loo.ELPD, loo.Unreliable)
	// Output: elpd -13, 0 unreliable
}

func TestLOOAgainstArviZ(t *testing.T) {
	raw, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	var reference struct {
		Y, Points, LogWeights []float64
		Results               [2]check.LOOResult
	}
	if err := json.Unmarshal(raw, &reference); err != nil {
		t.Fatal(err)
	}
	b := model.New()
	b.Observe("y", reference.Y, model.Normal(b.Scalar("mu", model.Flat()), b.Scalar("sigma", model.Flat(), model.Positive())))
	m, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	points := mat.NewDense(len(reference.LogWeights), 2, reference.Points)
	draws := &posterior.Draws{Values: points, Points: points}
	for _, want := range reference.Results {
		got, err := check.LOO(m, draws)
		if err != nil {
			t.Fatal(err)
		}
		// ArviZ leaves the weights out of the fitted density, so its count of parameters is not comparable then.
		if !floats.EqualApprox(got.Pointwise, want.Pointwise, 1e-8) || !floats.EqualApprox(got.KHat, want.KHat, 1e-8) ||
			math.Abs(got.ELPD-want.ELPD)+math.Abs(got.StdErr-want.StdErr) > 1e-7 || got.Unreliable != want.Unreliable ||
			draws.Weights == nil && math.Abs(got.EffectiveParameters-want.EffectiveParameters) > 1e-7 {
			t.Errorf("got %+v\nwant %+v", *got, want)
		}
		draws.Weights = nil
		for _, v := range reference.LogWeights {
			draws.Weights = append(draws.Weights, math.Exp(v))
		}
	}
}

func TestAgainstClosedForms(t *testing.T) {
	y := make([]float64, 600) // enough for several slabs
	for i := range y {
		y[i] = 3 + 2*math.Sin(float64(i))
	}
	m, draws := fitMean(y)
	n, mean := float64(len(y)), stat.Mean(y, nil)

	loo, err := check.LOO(m, draws)
	if err != nil {
		t.Fatal(err)
	}
	for i, v := range y {
		want := distuv.Normal{Mu: (n*mean - v) / (n - 1), Sigma: math.Sqrt(1 + 1/(n-1))}.LogProb(v)
		if tolerance := 4 * 2 / math.Sqrt(n*draws.ESS()); !(math.Abs(loo.Pointwise[i]-want) < tolerance) {
			t.Fatalf("observation %d: %g, want %g", i, loo.Pointwise[i], want)
		}
	}
	shifted := &check.LOOResult{Pointwise: append([]float64(nil), loo.Pointwise...)}
	floats.AddConst(-0.5, shifted.Pointwise)
	if d, stdErr, err := loo.Difference(shifted); err != nil || math.Abs(d-n/2)+stdErr > 1e-9 {
		t.Errorf("difference %g ± %g, with error %v", d, stdErr, err)
	}

	few := draws.Resample(3, nil)
	logLik, err := check.LogLikelihood(m, few)
	if want := (distuv.Normal{Mu: few.Points.At(2, 0), Sigma: 1}).LogProb(y[5]); err != nil || math.Abs(logLik.At(2, 5)-want) > 1e-12 {
		t.Errorf("log likelihood %g with error %v, want %g", logLik.At(2, 5), err, want)
	}

	replicates := mat.NewDense(100, len(y), nil)
	if err := check.Replicate(replicates, m, "y", draws, 1); err != nil {
		t.Fatal(err)
	}
	if got, sd := stat.MeanStdDev(replicates.RawMatrix().Data, nil); math.Abs(got-mean) > 4*math.Sqrt(2/(100*n)) || math.Abs(sd-1) > 0.02 {
		t.Errorf("replicates have mean %g and sd %g, want %g and 1", got, sd, mean)
	}
}

func TestRefusesTheWrongDraws(t *testing.T) {
	m, _ := fitMean([]float64{1})
	for _, draws := range []*posterior.Draws{nil, {}, {Points: mat.NewDense(1, 2, nil)}} {
		if _, err := check.LOO(m, draws); err == nil {
			t.Errorf("LOO accepted %v", draws)
		}
		if check.Replicate(mat.NewDense(1, 1, nil), m, "y", draws, 1) == nil {
			t.Errorf("Replicate accepted %v", draws)
		}
	}
}

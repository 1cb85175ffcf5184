package boost_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// mirrored embeds a model of one mode, and gives it a second.
type mirrored struct{ *model.Model }

func (m mirrored) LogDensity(logp []float64, grad, z *mat.Dense) error {
	var folded mat.Dense
	folded.Apply(func(_, _ int, v float64) float64 { return math.Abs(v) }, z)
	err := m.Model.LogDensity(logp, grad, &folded)
	if grad != nil {
		grad.Apply(func(i, j int, v float64) float64 { return v * math.Copysign(1, z.At(i, j)) }, grad)
	}
	return err
}

func TestOnlyAProofSparesTheSearchForModes(t *testing.T) {
	build := func(mean func(model.Expr) model.Expr) *model.Model {
		b := model.New()
		b.Observe("y", 9, model.Normal(mean(b.Scalar("x", model.Normal(0, 10))), 0.5))
		m, err := b.Build()
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	concave := build(func(x model.Expr) model.Expr { return x })
	if result := fit(t, concave, nil); result.Counts.Gradients > 300 {
		t.Errorf("a normal target took %d gradients", result.Counts.Gradients)
	}
	for _, target := range []vi.Target{build(model.Expr.Square), mirrored{concave}} {
		if q := fit(t, target, nil).Mixture; q.Len() < 2 || math.Abs(q.Mean(nil)[0]) > 0.5 {
			t.Errorf("%T: %d components with mean %v, for two equal modes", target, q.Len(), q.Mean(nil))
		}
	}
}

// The few quasi-random draws of a near-normal target must be as precise as the many independent
// ones, know their own errors, and pair with another fit's as independent draws would.
func TestEvenDrawsArePreciseAndKnowIt(t *testing.T) {
	const fits = 40
	var inSDs, inErrors, earlier []float64
	for i := range fits {
		trials, successes := float64(1000+50*i), float64(100+3*i)
		target := twoArms(t, trials, successes, successes+10)
		result := fit(t, target, &boost.Settings{Seed: uint64(i % 2)})
		p, err := posterior.New(result, target)
		if err != nil || result.Sample.Replicates == 0 {
			t.Fatalf("%d draws in %d replicates (%v)", result.Verdict.Draws, result.Sample.Replicates, err)
		}
		want, got := distuv.Beta{Alpha: 1 + successes, Beta: 1 + trials - successes}, p.Summary().Estimates[0]
		inSDs = append(inSDs, (got.Mean-want.Mean())/want.StdDev(), got.SD/want.StdDev()-1, want.CDF(got.Quantiles[0])/0.103-0.05/0.103)
		inErrors = append(inErrors, (got.Mean-want.Mean())/got.MCSE, (got.SD-want.StdDev())/got.SDMCSE)
		column := p.Raw().Column(got.Name)
		if earlier != nil && math.Abs(stat.Correlation(column, earlier, nil)) > 4/math.Sqrt(float64(len(column))) {
			t.Errorf("the draws of fit %d follow those of the one before", i)
		}
		earlier = column
	}
	// With 9,216 independent draws, the three errors would be 0.010, 0.007 and 0.022.
	if size := math.Sqrt(stat.MomentAbout(2, inSDs, 0, nil)); size > 0.01 {
		t.Errorf("the errors are about %v sd", size)
	}
	// Student's t with 7 degrees of freedom has an sd of 1.18.
	if size := math.Sqrt(stat.MomentAbout(2, inErrors, 0, nil)); math.Abs(size-1.18) > 0.45 {
		t.Errorf("the errors are about %v of their standard errors", size)
	}
}

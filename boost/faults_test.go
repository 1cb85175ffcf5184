package boost_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// standard is an unnormalised standard normal density.
func standard(grad, z []float64) (logp float64) {
	for j, x := range z {
		if logp -= x * x / 2; grad != nil {
			grad[j] = -x
		}
	}
	return logp
}

// withGradient is standard with its last slope changed.
func withGradient(change func(float64) float64) vi.Target {
	return vi.Func(2, func(grad, z []float64) float64 {
		logp := standard(grad, z)
		if grad != nil {
			grad[1] = change(grad[1])
		}
		return logp
	})
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q does not mention %q", text, word)
		}
	}
}

// counted stops a test whose run is not bounded.
type counted struct {
	vi.Target
	left *int
}

func (c counted) LogDensity(logp []float64, grad, z *mat.Dense) error {
	if *c.left -= len(logp); *c.left < 0 {
		return errors.New("too many evaluations")
	}
	return c.Target.LogDensity(logp, grad, z)
}

func TestBadTargetsAreNamed(t *testing.T) {
	constant := func(v float64) vi.Target { return vi.Func(2, func(_, _ []float64) float64 { return v }) }
	for name, c := range map[string]struct {
		target vi.Target
		words  []string
	}{
		"always NaN":   {constant(math.NaN()), []string{"point [0 0]", "NaN"}},
		"always -Inf":  {constant(math.Inf(-1)), []string{"point [0 0]", "-Inf"}},
		"always +Inf":  {constant(math.Inf(1)), []string{"point [0 0]", "+Inf"}},
		"NaN gradient": {withGradient(func(float64) float64 { return math.NaN() }), []string{"point [0 0]", "NaN in coordinate 1"}},
		"flat":         {constant(0), []string{"improper"}},
		"flat values":  {vi.ValueFunc(2, func([]float64) float64 { return 0 }), []string{"improper"}},
		"flat in one": {vi.Func(2, func(grad, z []float64) float64 { return standard(grad, z[:1]) }),
			[]string{"improper", "coordinate 1"}},
		"flat along a ridge": {vi.Func(2, func(grad, z []float64) float64 {
			if grad != nil {
				grad[0], grad[1] = -z[0]-z[1], -z[0]-z[1]
			}
			return -(z[0] + z[1]) * (z[0] + z[1]) / 2
		}), []string{"improper"}},
		"separated logistic": {vi.Func(1, func(grad, z []float64) float64 {
			if grad != nil {
				grad[0] = 1 / (1 + math.Exp(z[0]))
			}
			return min(z[0], 0) - math.Log1p(math.Exp(-math.Abs(z[0])))
		}), []string{"improper"}},
		"a slope": {vi.Func(1, func(grad, z []float64) float64 {
			if grad != nil {
				grad[0] = 1
			}
			return z[0]
		}), []string{"improper"}},
		"wrong sign":       {withGradient(func(g float64) float64 { return -g }), []string{"gradient", "coordinate 1"}},
		"wrong factor":     {withGradient(func(g float64) float64 { return 2 * g }), []string{"gradient", "coordinate 1"}},
		"wrong offset":     {withGradient(func(g float64) float64 { return g + 1 }), []string{"gradient", "coordinate 1"}},
		"missing gradient": {withGradient(func(float64) float64 { return 0 }), []string{"gradient", "coordinate 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			left := 100_000
			result, err := boost.Fit(context.Background(), counted{c.target, &left}, &boost.Settings{Workers: 1})
			if err != nil {
				wantWords(t, err.Error(), c.words...)
				return
			}
			wantGrade(t, result, vi.Poor)
			wantWords(t, result.Verdict.Message, c.words...)
		})
	}
}

func TestFailuresInTheTailAreCounted(t *testing.T) {
	result := fit(t, vi.Func(1, func(grad, z []float64) float64 {
		if math.Abs(z[0]) > 4 {
			return math.NaN()
		}
		return standard(grad, z)
	}), nil)
	wantMoments(t, result.Mixture, []float64{0}, []float64{1})
	if wantGrade(t, result, vi.Good); result.Counts.Failed == 0 {
		t.Errorf("counts %+v, want some failures", result.Counts)
	}
}

func TestHalfNormalNeedsATransform(t *testing.T) {
	for _, outside := range []float64{math.Inf(-1), math.NaN()} {
		bare := fit(t, vi.Func(1, func(grad, z []float64) float64 {
			if z[0] < 0 {
				return outside
			}
			return standard(grad, z)
		}), nil)
		wantGrade(t, bare, vi.Poor)
		wantWords(t, bare.Verdict.Message, "transform")
	}

	target, err := vi.Constrain(vi.Func(1, standard), vi.Positive("x"))
	if err != nil {
		t.Fatal(err)
	}
	result := fit(t, target, nil)
	p, err := posterior.New(result, target)
	if err != nil {
		t.Fatal(err)
	}
	if x := p.Summary().Estimates[0]; math.Abs(x.Mean-0.797885) > 4*x.MCSE || !result.Verdict.Grade.Trustworthy() {
		t.Errorf("%+v with verdict %+v, want the mean 0.797885 and trust", x, result.Verdict)
	}
}

func TestModesLeftOutAreReported(t *testing.T) {
	target := targets.Normals("", []float64{0.3, 0.7}, []float64{-20, 20}, []float64{1, 1}).Target()
	for _, s := range []boost.Settings{{MaxComponents: 1}, {MaxComponents: 3, Published: new(boost.Published)}} {
		result := fit(t, target, &s)
		if result.Verdict.Grade.Trustworthy() || result.Stop == boost.Converged {
			t.Errorf("stop %q and verdict %+v for a fit of one mode in two", result.Stop, result.Verdict)
		}
	}
}

func TestStartsReachAModeTooFarToFind(t *testing.T) {
	known := targets.Normals("", []float64{0.5, 0.5}, []float64{0, 1e5}, []float64{1, 1})
	for _, s := range []boost.Settings{{Starts: [][]float64{{0}, {9e4}}}, {Scale: []float64{1e5}}} {
		wantMoments(t, fit(t, known.Target(), &s).Mixture, known.Mean, known.SD)
	}
}

type failing struct{ error }

func (failing) Dim() int                                             { return 1 }
func (f failing) LogDensity([]float64, *mat.Dense, *mat.Dense) error { return f.error }

func TestTargetsErrorEndsTheFit(t *testing.T) {
	cause := errors.New("the solver diverged")
	if _, err := boost.Fit(context.Background(), failing{cause}, nil); !errors.Is(err, cause) {
		t.Errorf("error %v, want it to wrap %v", err, cause)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	line, wide := vi.Func(1, standard), vi.Func(50_000, standard)
	earlier := fit(t, targets.TwoModes().Target(), nil)
	for _, c := range []struct {
		target   vi.Target
		settings boost.Settings
		word     string
	}{
		{nil, boost.Settings{}, "nil"},
		{vi.Func(0, standard), boost.Settings{}, "dimension 0"},
		{line, boost.Settings{Workers: -1}, "Workers"},
		{line, boost.Settings{MaxComponents: -1}, "MaxComponents"},
		{line, boost.Settings{Tolerance: math.NaN()}, "Tolerance"},
		{line, boost.Settings{Starts: [][]float64{{1, 2}}}, "Starts[0]"},
		{line, boost.Settings{Starts: [][]float64{{1}, {math.NaN()}}}, "Starts[1]"},
		{line, boost.Settings{Scale: []float64{0}}, "Scale"},
		{line, boost.Settings{Scale: []float64{1, 2}}, "Scale"},
		{line, boost.Settings{BatchSize: 10}, "Subsampler"},
		{line, boost.Settings{Family: vi.StudentT(-1)}, "degrees of freedom"},
		{line, boost.Settings{Family: vi.LowRankNormal(-1)}, "rank"},
		{line, boost.Settings{Published: &boost.Published{Step: 7}}, "Published.Step"},
		{line, boost.Settings{Published: &boost.Published{MinScale: 3}}, "MinScale"},
		{line, boost.Settings{Published: &boost.Published{Lambda: func(int) float64 { return 0 }}}, "Lambda"},
		{line, boost.Settings{Resume: new(boost.Result)}, "no mixture"},
		{line, boost.Settings{Resume: earlier, MaxComponents: 1}, "MaxComponents"},
		{line, boost.Settings{Resume: earlier, Family: vi.DiagLaplace()}, "family"},
		{vi.Func(2, standard), boost.Settings{Resume: earlier}, "dimensions"},
		{wide, boost.Settings{Family: vi.Normal()}, "low-rank normal (rank 8) family would fit"},
		{wide, boost.Settings{MaxMemory: 1000}, "no family would fit"},
	} {
		if _, err := boost.Fit(context.Background(), c.target, &c.settings); err == nil || !strings.Contains(err.Error(), c.word) {
			t.Errorf("error %v, want one that mentions %q", err, c.word)
		}
	}
}

package target_test

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/vi"
)

func TestValuesThatAreRoundingFail(t *testing.T) {
	// This is log Γ(k + 100) - log Γ(k) - 100·log k, which tends to 0.
	density := vi.Func(1, func(_, z []float64) float64 {
		upper, _ := math.Lgamma(math.Exp(z[0]) + 100)
		lower, _ := math.Lgamma(math.Exp(z[0]))
		return upper - lower - 100*z[0]
	})
	e, err := target.New(context.Background(), density, kernels.Backend{}, 1)
	if err != nil {
		t.Fatal(err)
	}
	e.DoubtAbove(-1e9)
	const n = 40
	z, logp := dense.New(2+n, 1), make([]float64, 2+n)
	z.Data[1] = 20
	floats.Span(z.Data[2:], 34, 38)
	if err := e.Eval(logp, simd.Matrix{}, z); err != nil {
		t.Fatal(err)
	}
	// Rounding can give the same wrong value at every nudge, but seldom does.
	failed := floats.Count(math.IsNaN, logp)
	if !(math.Abs(logp[0]-363.739) < 1e-3 && math.Abs(logp[1]) < 1e-3) || failed < 3*n/4 || e.Budget.Counts().Failed != int64(failed) {
		t.Errorf("the values are %v with %+v, want log 100!, 0 and failures", logp, e.Budget.Counts())
	}
}

// Package stage sets up single stages of a fit, so that each can be tested alone.
package stage

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/vi"
)

// Stepper returns a stepper of t, with one worker and a fixed seed.
func Stepper(tb testing.TB, t vi.Target) *step.Stepper {
	tb.Helper()
	evaluator, err := target.New(context.Background(), t, kernels.Backend{}, 1)
	if err == nil {
		err = evaluator.Probe(dense.New(1, t.Dim()))
	}
	if err != nil {
		tb.Fatal(err)
	}
	st, err := step.New(evaluator, rand.New(rand.NewPCG(1, 2)), 0, 0)
	if err != nil {
		tb.Fatal(err)
	}
	return st
}

// Component returns a member of f with the given location and one sd for all coordinates.
func Component(tb testing.TB, f family.Family, sd float64, location ...float64) family.Component {
	tb.Helper()
	c, err := f.Start(simd.Automatic, family.Guess{Location: location, Scale: dense.Filled(len(location), sd)})
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

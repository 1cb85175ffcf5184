package modes_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/testkit/stage"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/vi"
)

func TestLocateCopesWithRawScales(t *testing.T) {
	// x ~ N(1e6, 1e4), and y ~ N(1e-7·x, 1e-3) given x.
	st := stage.Stepper(t, vi.Func(2, func(grad, z []float64) float64 {
		u, v := (z[0]-1e6)/1e4, (z[1]-1e-7*z[0])/1e-3
		if grad != nil {
			grad[0], grad[1] = -u/1e4+v*1e-4, -v/1e-3
		}
		return -(u*u + v*v) / 2
	}))
	mode, err := modes.NewFinder(st.Target, st.Rand, true).Locate(modes.Peak{Point: []float64{0, 0}, LogP: -5000}, []float64{1, 1})
	if mode == nil {
		t.Fatal("no mode: ", err)
	}
	got := slices.Concat(mode.Guess.Location, mode.Guess.Lower.Data)
	if want := []float64{1e6, 0.1, 1e4, 0, 1e-3, 1e-3}; !floats.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-4*b }) {
		t.Errorf("location and Cholesky factor %v, want %v", got, want)
	}
}

func TestClimbsLeaveOutKnownModes(t *testing.T) {
	known := targets.Normals("apart", []float64{0.2, 0.8}, []float64{-10, 10}, []float64{1, 1})
	for name, density := range map[string]vi.Target{"gradients": known.Target(), "values": known.Values()} {
		st := stage.Stepper(t, density)
		finder, frame := modes.NewFinder(st.Target, st.Rand, true), stage.Component(t, family.Normal{}, 1, 0)
		starts := dense.Of(2, 1, []float64{-13, 7})
		peaks, err := finder.Climb(frame, starts, 40, 1)
		if err != nil || len(peaks) != 2 || math.Abs(peaks[0].Point[0]-10) > 0.01 || math.Abs(peaks[1].Point[0]+10) > 0.01 {
			t.Fatalf("%s: peaks %v (%v), want 10 and then -10", name, peaks, err)
		}
		if _, err := finder.Locate(peaks[0], []float64{1}); err != nil {
			t.Fatal(err)
		}
		if peaks, _ = finder.Climb(frame, starts, 40, 1); len(peaks) != 1 || peaks[0].Point[0] > 0 {
			t.Errorf("%s: peaks %v, want only the one at -10", name, peaks)
		}
	}
}

func TestAClimbStepsBackFromNaN(t *testing.T) {
	// log x - x peaks at 1, and a first step of 20 from 5 would cross zero.
	st := stage.Stepper(t, vi.Func(1, func(grad, z []float64) float64 {
		if grad != nil {
			grad[0] = 1/z[0] - 1
		}
		return math.Log(z[0]) - z[0]
	}))
	peaks, err := modes.NewFinder(st.Target, st.Rand, true).Climb(stage.Component(t, family.Normal{}, 5, 0), dense.Of(1, 1, []float64{5}), 40, 4)
	if err != nil || len(peaks) != 1 || math.Abs(peaks[0].Point[0]-1) > 0.01 || st.Target.Budget.Counts().Failed == 0 {
		t.Errorf("peaks %v (%v) after %+v, want 1 after some failures", peaks, err, st.Target.Budget.Counts())
	}
}

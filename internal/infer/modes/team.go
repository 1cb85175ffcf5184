package modes

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// teamSize is how many climbs share each batch of evaluations.
const teamSize = 16

// team is the memory of the climbs that go together. It is reused from fit to fit.
type team struct {
	climbers [teamSize]climber
	// best holds each climb's highest point, whose log density is in heights.
	best    simd.Matrix
	heights [teamSize]float64
	// active lists the climbs that have not ended.
	active []int

	logp, logq [teamSize]float64
	nearby     []int
	storage    dense.Buffer
	view       mat.Dense
}

var teams = sync.Pool{New: func() any { return new(team) }}

// climbTogether evaluates one trial point of every unfinished climb in each batch. It returns
// the ends of those that could start, and reached no known mode.
func (f *Finder) climbTogether(frame family.Component, starts simd.Matrix, evaluations int, reach float64) ([]Peak, error) {
	n, dim, ops := starts.Rows, f.Target.Dim, f.Target.Ops
	t := teams.Get().(*team)
	defer teams.Put(t)
	all := t.storage.Matrix(4*n, dim)
	whitened, points, grads := dense.Rows(all, 0, n), dense.Rows(all, n, 2*n), dense.Rows(all, 2*n, 3*n)
	t.best, t.active = dense.Rows(all, 3*n, 4*n), t.active[:0]
	for i := range n {
		t.climbers[i].reset(ops, dim, reach)
		t.heights[i], t.active = math.Inf(-1), append(t.active, i)
	}
	var scale []float64
	if !f.Target.HasGradient {
		scale = conditionalScale(frame)
	}
	for ; evaluations > 0 && len(t.active) > 0; evaluations-- {
		m := len(t.active)
		y, z, grad := dense.Rows(whitened, 0, m), dense.Rows(points, 0, m), dense.Rows(grads, 0, m)
		for row, i := range t.active {
			copy(y.Data[row*dim:], t.climbers[i].trial)
		}
		frame.Forward(z, y)
		for row, i := range t.active {
			axpy(ops, 1, starts.Data[i*starts.Stride:][:dim], z.Data[row*dim:][:dim])
		}
		if err := f.Target.Slopes(f.Source, t.logp[:m], grad, z, scale); err != nil {
			return nil, err
		}
		frame.Pullback(y, grad)
		for row, i := range t.active {
			if t.logp[row] > t.heights[i] {
				t.heights[i] = t.logp[row]
				copy(t.best.Data[i*dim:], z.Data[row*dim:][:dim])
			}
		}
		f.dropKnown(t, z)
		still := t.active[:0]
		for row, i := range t.active {
			if c := &t.climbers[i]; !c.done {
				if c.tell(t.logp[row], y.Data[row*dim:][:dim]); !c.done {
					still = append(still, i)
				}
			}
		}
		t.active = still
	}
	var peaks []Peak
	for i, height := range t.heights[:n] {
		if !math.IsInf(height, -1) {
			peaks = append(peaks, Peak{Point: slices.Clone(dense.Row(t.best, i)), LogP: height, Rising: !t.climbers[i].done})
		}
	}
	return peaks, nil
}

// dropKnown ends the climbs that are on the top of a known mode. It overwrites scratch.
func (f *Finder) dropKnown(t *team, scratch simd.Matrix) {
	for _, m := range f.known {
		t.nearby = t.nearby[:0]
		for _, i := range t.active {
			if m.levelWith(t.heights[i]) {
				copy(dense.Row(scratch, len(t.nearby)), dense.Row(t.best, i))
				t.nearby = append(t.nearby, i)
			}
		}
		if len(t.nearby) == 0 {
			continue
		}
		t.view.SetRawMatrix(dense.Rows(scratch, 0, len(t.nearby)))
		m.Frame.Density().LogDensity(t.logq[:len(t.nearby)], nil, &t.view)
		for row, i := range t.nearby {
			if f.onTop(m, t.logq[row]) {
				t.heights[i], t.climbers[i].done = math.Inf(-1), true
			}
		}
	}
}

package shoulders

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// sphere is the target on the points at one distance from a component's centre, as a
// function of a direction y of any length: f(y) = log p(m + L·radius·y/|y|).
type sphere struct {
	source target.Source
	frame  family.Component
	radius float64
}

var sphereBuffers = sync.Pool{New: func() any { return new(dense.Buffer) }}

// offsets returns L·radius·y/|y| for each row of y, and a spare matrix of that shape. Both are in buffer.
func (s sphere) offsets(buffer *dense.Buffer, y simd.Matrix) (offsets, spare simd.Matrix) {
	both := buffer.Matrix(2*y.Rows, y.Cols)
	offsets, onSphere := dense.Rows(both, 0, y.Rows), dense.Rows(both, y.Rows, both.Rows)
	for i := range y.Rows {
		floats.ScaleTo(dense.Row(onSphere, i), s.radius/length(dense.Row(y, i)), dense.Row(y, i))
	}
	s.frame.Forward(offsets, onSphere)
	return offsets, onSphere
}

// Eval implements target.Source.
func (s sphere) Eval(logp []float64, grad, y simd.Matrix) error {
	buffer := sphereBuffers.Get().(*dense.Buffer)
	defer sphereBuffers.Put(buffer)
	z, slopes := s.offsets(buffer, y)
	for i := range z.Rows {
		floats.Add(dense.Row(z, i), s.frame.Location())
	}
	if grad.Data == nil {
		slopes = simd.Matrix{}
	}
	if err := s.source.Eval(logp, slopes, z); err != nil || grad.Data == nil {
		return err
	}
	s.frame.Pullback(grad, slopes)
	for i := range y.Rows {
		g, direction := dense.Row(grad, i), dense.Row(y, i)
		norm := length(direction)
		floats.AddScaled(g, -floats.Dot(g, direction)/(norm*norm), direction)
		floats.Scale(s.radius/norm, g)
	}
	return nil
}

func length(x []float64) float64 { return math.Sqrt(floats.Dot(x, x)) }

// summit is the highest point that a climb found on a sphere.
type summit struct {
	// offset leads there from the centre, and is radius long.
	offset       []float64
	radius, logp float64
}

// climbSpheres returns the summits of ever smaller spheres. A random start on the first
// three has every coordinate many sds out, so it stands on a shoulder in any direction,
// and the climb then takes away the coordinates in which the target is narrow. Each sphere
// also starts from the best of the one before, which follows a curved ridge inwards.
func (s *scanner) climbSpheres() ([]summit, error) {
	const steps, randomSpheres, smallest = 16, 3, 7
	dim := s.t.Dim
	plain, err := family.Diagonal{}.Start(s.t.Ops, family.Guess{Location: make([]float64, dim), Scale: dense.Filled(dim, 1)})
	if err != nil {
		return nil, err
	}
	var summits []summit
	var peaks []modes.Peak
	finder := modes.NewFinder(s.t, s.stepper.Rand, false)
	on := sphere{s.glimpse, s.normal, 60 * math.Sqrt(float64(dim))}
	for i := 0; i < randomSpheres || on.radius >= smallest && len(peaks) > 0; i, on.radius = i+1, on.radius/3 {
		var starts []float64
		if len(peaks) > 0 && dim > 1 {
			starts = peaks[0].Point
		}
		if i < randomSpheres {
			random := make([]float64, dim)
			s.t.Ops.Normals(random, s.stepper.Rand.Uint64())
			if starts = append(starts, random...); s.t.Plan.OppositeSpheres {
				// A shoulder may have only one side.
				floats.Scale(-1, random)
				starts = append(starts, random...)
			}
		}
		for y := range slices.Chunk(starts, dim) {
			floats.Scale(on.radius/length(y), y)
		}
		finder.Source = on
		if peaks, err = finder.Climb(plain, dense.Of(len(starts)/dim, dim, starts), steps, on.radius); err != nil {
			return nil, err
		}
		for _, p := range peaks {
			offset, _ := on.offsets(new(dense.Buffer), dense.Of(1, dim, p.Point))
			summits = append(summits, summit{offset.Data[:dim], on.radius, p.LogP})
		}
		// Where even the highest point has fallen a quarter as far as a normal density would,
		// there is no ridge to follow.
		if len(peaks) > 0 && s.logPeak-peaks[0].LogP > on.radius*on.radius/8 {
			peaks = nil
		}
	}
	return summits, nil
}

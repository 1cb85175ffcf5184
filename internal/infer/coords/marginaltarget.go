package coords

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// Scales is the scales' marginal density as a target of a few dimensions:
//
//	log p(θ) ≈ mean over some η of log p(θ, η) - log N(η)
//
// which is exact, whatever the η, if the map is.
type Scales struct {
	w *Working
	// fixed holds the η's, one to a row. If it has no data, each θ has a random η of its own.
	fixed simd.Matrix
	seen  func(points, z simd.Matrix, logJacobians []float64)
}

// Smooth returns the marginal with the same few η at every θ, for fitting a mixture to. They
// come in opposite pairs.
func (w *Working) Smooth(draws int, seed uint64) *Scales {
	fixed := dense.New(draws, w.Map.Dim())
	w.t.Ops.Normals(fixed.Data, seed)
	for i := 1; i < draws; i += 2 {
		floats.ScaleTo(dense.Row(fixed, i), -1, dense.Row(fixed, i-1))
	}
	return &Scales{w: w, fixed: fixed}
}

// Random returns the marginal with an η that is a hash of θ. Importance sampling that is
// importance sampling the whole target, with a standard normal proposal for η.
func (w *Working) Random() *NamedScales {
	s := &NamedScales{Scales: Scales{w: w}}
	if w.t.Dim <= w.t.Plan.Hierarchy.KeepUpTo*max(1, min(w.Map.Entries()/w.t.Dim/4, 8)) {
		s.seen = s.keep
	}
	if namer, ok := w.t.Target.(target.Namer); ok {
		if s.names = namer.Names(); len(s.names) > 0 {
			if shared, ok := target.SharedAmong(w.t.Target, w.t.Pool).(target.Namer); ok {
				namer = shared
			}
			s.namer = namer
			return s
		}
	}
	for j := range w.t.Dim {
		s.names = append(s.names, fmt.Sprintf("coordinate %d", j))
	}
	return s
}

// NamedScales is a marginal whose every point stands for one of the whole target, and so for its named quantities.
type NamedScales struct {
	Scales
	names []string
	// namer is nil if the quantities are the target's coordinates.
	namer target.Namer
	kept  keptPoints
	pace  parallel.Pace
}

func (s *NamedScales) keep(points, z simd.Matrix, logJacobians []float64) {
	d := s.Dim()
	s.kept.add(z, func(i int) (uint64, float64) {
		point := dense.Row(points, i)
		return hash(point[:d]), transport.LogNormal(s.w.t.Ops, point[d:]) - logJacobians[i]
	})
}

// Names implements target.Namer.
func (s *NamedScales) Names() []string { return s.names }

// Values implements target.Namer.
func (s *NamedScales) Values(dst, theta *mat.Dense) error {
	if s.namer == nil {
		s.shareNatural(dst.RawMatrix(), theta.RawMatrix())
		return nil
	}
	space := workspaces.Get().(*workspace)
	defer workspaces.Put(space)
	z := space.z.Matrix(theta.RawMatrix().Rows, s.w.t.Dim)
	s.shareNatural(z, theta.RawMatrix())
	return s.namer.Values(dst, dense.Wrap(z))
}

// shareNatural is Natural, a tile to each worker.
func (s *NamedScales) shareNatural(z, theta simd.Matrix) {
	_ = s.w.t.Pool.Run(&s.pace, (z.Rows+tile-1)/tile, func(k int) error {
		lo, hi := k*tile, min((k+1)*tile, z.Rows)
		s.Natural(dense.Rows(z, lo, hi), nil, dense.Rows(theta, lo, hi))
		return nil
	})
}

// Dim implements target.Target.
func (s *Scales) Dim() int { return s.w.Map.Scales() }

// expand sets points, which has each rows for every row of theta, to the working points that they stand for.
func (s *Scales) expand(points, theta simd.Matrix, each int) {
	// Seeding the vector generator costs as much as so many single draws.
	const few = 24
	var source rand.PCG
	rng := rand.New(&source)
	for i := range points.Rows {
		point, scales := dense.Row(points, i), dense.Row(theta, i/each)
		switch {
		case s.fixed.Data != nil:
			copy(point, dense.Row(s.fixed, i%each))
		case len(point)-len(scales) <= few:
			source.Seed(hash(scales), 0)
			for j := len(scales); j < len(point); j++ {
				point[j] = rng.NormFloat64()
			}
		default:
			s.w.t.Ops.Normals(point, hash(scales))
		}
		copy(point, scales)
	}
}

func hash(theta []float64) (h uint64) {
	for _, v := range theta {
		h = rand.NewPCG(h, math.Float64bits(v)).Uint64()
	}
	return h
}

// tile is how many working points are held at a time.
const tile = 32

// LogDensity implements target.Target.
func (s *Scales) LogDensity(logp []float64, grad, theta *mat.Dense) error {
	space := workspaces.Get().(*workspace)
	defer workspaces.Put(space)
	d, dim, each := s.Dim(), s.w.Map.Dim(), max(s.fixed.Rows, 1)
	for lo := 0; lo < len(logp); lo += tile / each {
		hi := min(lo+tile/each, len(logp))
		points, values, gradPoints := space.points.Matrix((hi-lo)*each, dim), space.logp.Vector((hi-lo)*each), simd.Matrix{}
		if grad != nil {
			gradPoints = space.gradPoints.Matrix(points.Rows, dim)
			clear(grad.RawMatrix().Data[lo*d : hi*d])
		}
		s.expand(points, dense.Rows(theta.RawMatrix(), lo, hi), each)
		if err := s.w.eval(space, values, gradPoints, points, s.seen); err != nil {
			return err
		}
		clear(logp[lo:hi])
		for i, v := range values {
			logp[lo+i/each] += (v - transport.LogNormal(s.w.t.Ops, dense.Row(points, i)[d:])) / float64(each)
			if grad != nil {
				smallmat.Axpy(1/float64(each), dense.Row(gradPoints, i)[:d], grad.RawRowView(lo+i/each))
			}
		}
	}
	return nil
}

// Natural sets each row of z to the target's own point for that row of theta, and logq,
// unless it is nil, to the map's log density of its effects given its scales.
func (s *NamedScales) Natural(z simd.Matrix, logq []float64, theta simd.Matrix) {
	if s.kept.recall(z, logq, theta) {
		return
	}
	space := workspaces.Get().(*workspace)
	defer workspaces.Put(space)
	for lo := 0; lo < theta.Rows; lo += tile {
		hi := min(lo+tile, theta.Rows)
		points, logJacobian := space.points.Matrix(hi-lo, z.Cols), space.logp.Vector(hi-lo)
		s.expand(points, dense.Rows(theta, lo, hi), 1)
		s.w.Map.Forward(s.w.t.Ops, logJacobian, dense.Rows(z, lo, hi), points)
		for i := lo; i < hi && logq != nil; i++ {
			logq[i] = transport.LogNormal(s.w.t.Ops, dense.Row(points, i-lo)[theta.Cols:]) - logJacobian[i-lo]
		}
	}
}

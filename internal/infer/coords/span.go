package coords

import (
	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/sparse"
	"github.com/boostvi/boostvi/internal/simd"
)

// span holds earlier Hessians. With a normal likelihood, every Hessian is a combination of a
// few fixed matrices. Once the span has them all, a few probes give a new one's coefficients,
// where measuring it would take a probe for every colour.
type span struct {
	// directions holds the probes' directions, and unit each coordinate's sd when they were drawn.
	directions simd.Matrix
	unit       []float64
	// Each matrix has an image: its products with the directions, times unit. The images are orthonormal.
	matrices []sparse.Matrix
	images   [][]float64
}

const (
	spanProbes = 3
	// A span that outgrows mostSpanned is of a likelihood that is not normal, and is given up.
	mostSpanned = 16
)

func newSpan(ops *simd.Table, unit []float64) *span {
	s := &span{directions: dense.New(spanProbes, len(unit)), unit: unit}
	ops.Normals(s.directions.Data, 1)
	for k := range spanProbes {
		floats.Mul(dense.Row(s.directions, k), unit)
	}
	return s
}

// outgrown reports whether the sds have changed so unevenly that an error in the widest coordinates would not show in an image.
func (s *span) outgrown(unit []float64) bool {
	const uneven = 30
	growth := floats.DivTo(make([]float64, len(unit)), unit, s.unit)
	return floats.Max(growth) > uneven*floats.Min(growth)
}

// project takes from image its part within the span, and returns that part's coefficients.
func (s *span) project(image []float64) []float64 {
	coefficients := make([]float64, len(s.images))
	for range 2 {
		for k, known := range s.images {
			c := floats.Dot(known, image)
			floats.AddScaled(image, -c, known)
			coefficients[k] += c
		}
	}
	return coefficients
}

// combine adds the combination of the span's matrices to m.
func (s *span) combine(m sparse.Matrix, coefficients []float64) {
	for k, c := range coefficients {
		floats.AddScaled(m.Diag, c, s.matrices[k].Diag)
		floats.AddScaled(m.Off, c, s.matrices[k].Off)
	}
}

func (s *span) add(m sparse.Matrix) {
	image := dense.New(spanProbes, len(s.unit))
	for k := range spanProbes {
		m.MulVec(dense.Row(image, k), dense.Row(s.directions, k))
		floats.Mul(dense.Row(image, k), s.unit)
	}
	size := floats.Norm(image.Data, 2)
	coefficients := s.project(image.Data)
	// What is new in m must stand clear of the error of its differences.
	if left := floats.Norm(image.Data, 2); left > 1e-6*size {
		m.Diag, m.Off = floats.ScaleTo(make([]float64, len(m.Diag)), 1/left, m.Diag), floats.ScaleTo(make([]float64, len(m.Off)), 1/left, m.Off)
		floats.Scale(-1/left, coefficients)
		s.combine(m, coefficients)
		floats.Scale(1/left, image.Data)
		s.matrices, s.images = append(s.matrices, m), append(s.images, image.Data)
	}
}

// spanned returns the curvature at point if it lies in the span, and otherwise nil.
func (h *hessian) spanned(point []float64) (*curvature, error) {
	const reach, agreement = 1e-3, 1e-6
	s, c := h.span, new(curvature)
	image := dense.New(spanProbes, len(s.unit))
	err := h.around(point, 1+spanProbes, func(k int, point []float64) {
		for i := 0; i < len(h.coordinates) && k > 0; i++ {
			point[h.coordinates[i]] += reach * dense.Row(s.directions, k-1)[i]
		}
	}, func(k int, logp float64, grad []float64) {
		if k == 0 {
			c.logp, c.grad = logp, gather(grad, h.coordinates)
			return
		}
		for i, j := range h.coordinates {
			dense.Row(image, k-1)[i] = (c.grad[i] - grad[j]) / reach * s.unit[i]
		}
	})
	size := floats.Norm(image.Data, 2)
	coefficients := s.project(image.Data)
	if err != nil || !dense.Finite(c.logp) || !(floats.Norm(image.Data, 2) < agreement*size) {
		return nil, err
	}
	c.matrix = sparse.NewMatrix(h.pattern)
	s.combine(c.matrix, coefficients)
	return c, nil
}

// measureOrRecall is measure, through the span where a whole measurement is dear.
func (h *hessian) measureOrRecall(point, step, sd []float64) (*curvature, error) {
	if len(h.groups) < 4*probeRows || h.rankOnes != nil || h.span != nil && len(h.span.matrices) >= mostSpanned {
		return h.measure(point, step)
	}
	if unit := gather(sd, h.coordinates); h.span == nil || h.span.outgrown(unit) {
		h.span = newSpan(h.t.Ops, unit)
	}
	c, err := h.spanned(point)
	if c != nil || err != nil {
		return c, err
	}
	if c, err = h.measure(point, step); c != nil {
		h.span.add(c.matrix)
	}
	return c, err
}

package glmv1

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/store/jsonform"
)

// basis writes the block as b = b̂ + V·x. The columns of V are directions with VᵀHV = I,
// where H is the block's precision at the pilot, with the outer terms integrated out.
//
// H is the sum of the coefficients' prior precision P, each inner term's I/τ̂ₖ², and the
// data's part. V is rotated until each of these is nearly diagonal, and the diagonals
// p, aₖ and d = 1 - p - Σ aₖ are kept. Each then follows its own variance. With
// rₖ = (τₖ/τ̂ₖ)² and v = (σ/σ̂)², direction by direction,
//
//	q(θ) = p + Σₖ aₖ/rₖ + d/(n·v + Σₘ oₘ·rₘ),
//
// where n and the oₘ sum to 1, and split the variance of the data's estimate between
// the noise and the outer terms m. g(θ) is the same sum with each source's gradient in
// place of its precision. The gradients sum to 0 at the pilot, where q = 1 and g = 0.
type basis struct {
	// Directions is V, by rows.
	Directions list   `json:"directions"`
	LogDet     number `json:"log_det"`

	// The rest is absent if the model has no scales.
	Prior source                   `json:"prior,omitzero"`
	Inner jsonform.Records[source] `json:"inner,omitempty"`
	Data  source                   `json:"data,omitzero"`
	Noise list                     `json:"noise,omitempty"`
	Outer jsonform.Records[list]   `json:"outer,omitempty"`
}

// source is one summand of the log posterior, with its precision and gradient along each direction at the pilot.
type source struct {
	Precision list `json:"precision"`
	Gradient  list `json:"gradient"`
}

// integrateOuter replaces each outer term's curvatures by those left when the larger
// terms are integrated out. A nested level with the curvature c takes c²/(c + 1/τ̂²)
// from its parent's, which is exact. For crossed terms only the cross terms are reduced.
func (p *pilot) integrateOuter() {
	for k, e := range slices.Backward(p.outer) {
		unreduced := make([]float64, e.levels)
		for i, level := range e.index {
			unreduced[level] += p.information[i]
		}
		for _, smaller := range p.outer[:k] {
			for level, parent := range e.nesting(smaller.term) {
				absorbed := e.curvature[level] * e.curvature[level] / e.precision(level)
				smaller.curvature[parent] = max(smaller.curvature[parent]-absorbed, 0)
			}
			for i, level := range e.index {
				if w := p.information[i]; w > 0 && p.size > 0 {
					share := w / unreduced[level] * e.curvature[level] / e.precision(level)
					floats.AddScaled(smaller.cross.RawRowView(smaller.index[i]), -share, e.cross.RawRowView(level))
				}
			}
		}
	}
}

// newBasis must follow integrateOuter.
func (p *pilot) newBasis() basis {
	v, logDet := p.inverseCholesky()
	if !p.hasScales() {
		return basis{Directions: v.RawMatrix().Data, LogDet: number(logDet)}
	}

	innerCurvatures := make([]*mat.Dense, len(p.inner))
	for k, e := range p.inner {
		innerCurvatures[k] = mat.NewDense(p.size, p.size, nil)
		for j := e.first; j < e.first+e.levels; j++ {
			innerCurvatures[k].Set(j, j, 1/(e.sd*e.sd))
		}
	}
	outerCurvatures := make([]*mat.Dense, len(p.outer)) // -∂H/∂log τ² = Cᵀ·(τ̂·D)⁻²·C
	for k, e := range p.outer {
		outerCurvatures[k] = e.gram(p.ops, func(level int) float64 { return math.Pow(e.sd*e.precision(level), -2) })
	}
	v = p.separate(v, innerCurvatures, outerCurvatures)

	b := basis{
		Directions: v.RawMatrix().Data, LogDet: number(logDet),
		Prior: source{p.diagonal(v, p.prior), along(v, p.priorResidual(), -1)},
		Data:  source{slices.Repeat([]float64{1}, p.size), make([]float64, p.size)},
		Noise: make([]float64, p.size),
	}
	for k, e := range p.inner {
		levels := make([]float64, p.size)
		copy(levels[e.first:], e.value)
		b.Inner = append(b.Inner, source{p.diagonal(v, innerCurvatures[k]), along(v, levels, -1/(e.sd*e.sd))})
	}
	for _, s := range append([]source{b.Prior}, b.Inner...) {
		floats.Sub(b.Data.Precision, s.Precision)
		floats.Sub(b.Data.Gradient, s.Gradient)
	}
	for _, curvature := range outerCurvatures {
		b.Outer = append(b.Outer, p.diagonal(v, curvature))
	}
	for j := range b.Noise {
		b.Data.Precision[j] = max(b.Data.Precision[j], 1e-9)
		var grouped float64
		for _, shares := range b.Outer {
			grouped += shares[j]
		}
		total := max(b.Data.Precision[j], grouped)
		b.Noise[j] = 1 - grouped/total
		for _, shares := range b.Outer {
			shares[j] /= total
		}
	}
	return b
}

// inverseCholesky returns U⁻¹, for H = UᵀU, with its log determinant.
func (p *pilot) inverseCholesky() (v *mat.Dense, logDet float64) {
	// With crossed terms the integration is approximate, and may take away too much.
	for k := range len(p.outer) + 1 {
		if factor, ok := p.marginalCurvature(p.outer[k:]...); ok && dense.Finite(factor.LogDet()) {
			var inverse mat.TriDense
			_ = inverse.InverseTri(factor.RawU()) // poor conditioning leaves the determinant exact
			return mat.DenseCopyOf(&inverse), -factor.LogDet() / 2
		}
	}
	v = mat.NewDense(p.size, p.size, nil)
	for j := range p.size {
		v.Set(j, j, p.unit)
	}
	return v, float64(p.size) * math.Log(p.unit)
}

// separate rotates the directions so that each draws on one source as far as can be.
// Matrices that commute share the eigenvectors of any sum of them with distinct weights,
// so it takes those of Vᵀ·(P + Σₖ (k+2)·Aₖ - Σₘ (m+1)·Oₘ)·V.
func (p *pilot) separate(v *mat.Dense, inner, outer []*mat.Dense) *mat.Dense {
	blend := mat.DenseCopyOf(p.prior)
	data := blend.RawMatrix().Data
	for k, m := range inner {
		floats.AddScaled(data, float64(k+2), m.RawMatrix().Data)
	}
	for k, m := range outer {
		floats.AddScaled(data, -float64(k+1), m.RawMatrix().Data)
	}
	whitened := p.product(true, v, p.product(false, blend, v)).RawMatrix()
	// Rounding, which differs between backends, must settle neither a tie nor a sign.
	n := whitened.Rows
	arbitrary := make([]float64, n)
	for j := range arbitrary {
		arbitrary[j] = math.Sqrt(float64(j+1) / float64(n))
		whitened.Data[j*n+j] += 1e-3 * arbitrary[j]
	}
	var eigen mat.EigenSym
	if !dense.Finite(p.ops.sum(whitened.Data)) || !eigen.Factorize(mat.NewSymDense(n, whitened.Data), true) {
		return v
	}
	var rotation mat.Dense
	eigen.VectorsTo(&rotation)
	for j := range n {
		if column := rotation.ColView(j).(*mat.VecDense); mat.Dot(column, mat.NewVecDense(n, arbitrary)) < 0 {
			column.ScaleVec(-1, column)
		}
	}
	return p.product(false, v, &rotation)
}

// diagonal returns that of Vᵀ·m·V, kept between 0 and 1.
func (p *pilot) diagonal(v, m *mat.Dense) []float64 {
	image := p.product(false, m, v)
	diagonal := make([]float64, p.size)
	for j := range diagonal {
		for i := range diagonal {
			diagonal[j] += v.At(i, j) * image.At(i, j)
		}
		diagonal[j] = min(max(diagonal[j], 0), 1)
	}
	return diagonal
}

// along returns scale·Vᵀ·gradient.
func along(v *mat.Dense, gradient []float64, scale float64) []float64 {
	slopes := make([]float64, len(gradient))
	for i, g := range gradient {
		floats.AddScaled(slopes, scale*g, v.RawRowView(i))
	}
	return slopes
}

// product returns a·b, or aᵀ·b, of matrices of the block's size.
func (p *pilot) product(transpose bool, a, b *mat.Dense) *mat.Dense {
	c := mat.NewDense(p.size, p.size, nil)
	p.ops.addProduct(transpose, a.RawMatrix(), b.RawMatrix(), c.RawMatrix())
	return c
}

package glm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/simd"
)

// basis is a set of directions in the block along which the pilot's posterior is
// independent with sd 1. It splits each direction's precision by its source, so
// that the direction can widen and move as sigma and the groups' sds change.
type basis struct {
	directions *mat.Dense // one per column
	logDet     float64

	prior source   // the coefficients' priors
	inner []source // each inner term's prior
	data  source   // the rest, whose pull balances the others'
	// noise and outer split the variance of the data's part; they sum to 1.
	noise []float64
	outer [][]float64
}

// source gives, by direction, a share of the precision and the slope of the log density at the pilot.
type source struct{ share, pull []float64 }

// integrateOuter replaces each outer term's curvatures by those left when the
// larger terms are integrated out. That is exact for nested terms.
func (p *pilot) integrateOuter() {
	for k, e := range slices.Backward(p.outer) {
		unreduced := make([]float64, e.levels)
		for i, level := range e.index {
			unreduced[level] += p.information[i]
		}
		for _, smaller := range p.outer[:k] {
			parentOf := e.nesting(smaller)
			if parentOf != nil {
				e.parent, e.parentOf = smaller, parentOf
			}
			for level, parent := range parentOf {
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

// nesting returns the level of other in which each of e's lies, or nil if some level lies in two.
func (e *effect) nesting(other *effect) []int {
	parentOf := slices.Repeat([]int{-1}, e.levels)
	for i, level := range e.index {
		if parentOf[level] >= 0 && parentOf[level] != other.index[i] {
			return nil
		}
		parentOf[level] = other.index[i]
	}
	return parentOf
}

// newBasis must follow integrateOuter.
func (p *pilot) newBasis() *basis {
	b := new(basis)
	b.directions, b.logDet = p.whiten()
	if len(p.effects) == 0 && !p.family.identityLink() {
		return b
	}

	innerCurvatures := make([]*mat.Dense, len(p.inner))
	for k, e := range p.inner {
		innerCurvatures[k] = mat.NewDense(p.size, p.size, nil)
		for j := e.first; j < e.first+e.levels; j++ {
			innerCurvatures[k].Set(j, j, 1/(e.sd*e.sd))
		}
	}
	outerCurvatures := make([]*mat.Dense, len(p.outer)) // minus the derivative in log sd²
	for k, e := range p.outer {
		outerCurvatures[k] = e.gram(func(level int) float64 { return math.Pow(e.sd*e.precision(level), -2) })
	}
	b.separate(p.prior, innerCurvatures, outerCurvatures)

	b.prior = source{b.shares(p.prior), b.along(p.priorPull(), -1)}
	b.data = source{slices.Repeat([]float64{1}, p.size), make([]float64, p.size)}
	for k, e := range p.inner {
		levels := make([]float64, p.size)
		copy(levels[e.first:], e.value)
		b.inner = append(b.inner, source{b.shares(innerCurvatures[k]), b.along(levels, -1/(e.sd*e.sd))})
	}
	for _, s := range append([]source{b.prior}, b.inner...) {
		floats.Sub(b.data.share, s.share)
		floats.Sub(b.data.pull, s.pull)
	}
	for _, curvature := range outerCurvatures {
		b.outer = append(b.outer, b.shares(curvature))
	}
	b.noise = make([]float64, p.size)
	for j := range b.noise {
		b.data.share[j] = max(b.data.share[j], 1e-9)
		var grouped float64
		for _, shares := range b.outer {
			grouped += shares[j]
		}
		total := max(b.data.share[j], grouped)
		b.noise[j] = 1 - grouped/total
		for _, shares := range b.outer {
			shares[j] /= total
		}
	}
	return b
}

// whiten returns directions in which the block's curvature is the identity, with their log determinant.
func (p *pilot) whiten() (directions *mat.Dense, logDet float64) {
	// With crossed terms the integration is approximate, and may take away too much.
	for k := range len(p.outer) + 1 {
		if factor, ok := p.marginalCurvature(p.outer[k:]...); ok && isFinite(factor.LogDet()) {
			var inverse mat.TriDense
			_ = inverse.InverseTri(factor.RawU()) // poor conditioning leaves the determinant exact
			return mat.DenseCopyOf(&inverse), -factor.LogDet() / 2
		}
	}
	directions = mat.NewDense(p.size, p.size, nil)
	for j := range p.size {
		directions.Set(j, j, p.unit)
	}
	return directions, float64(p.size) * math.Log(p.unit)
}

// separate rotates the directions so that each draws on one source as far as can
// be. They become the eigenvectors of a sum that gives each source its own weight.
func (b *basis) separate(prior *mat.Dense, inner, outer []*mat.Dense) {
	blend := mat.DenseCopyOf(prior)
	data := blend.RawMatrix().Data
	for k, m := range inner {
		floats.AddScaled(data, float64(k+2), m.RawMatrix().Data)
	}
	for k, m := range outer {
		floats.AddScaled(data, -float64(k+1), m.RawMatrix().Data)
	}
	whitened := product(true, b.directions, product(false, blend, b.directions)).RawMatrix()
	// A saved fit resumes only in the same coordinates, so rounding, which differs
	// between backends, must settle neither a tie nor a sign.
	n := whitened.Rows
	arbitrary := make([]float64, n)
	for j := range arbitrary {
		arbitrary[j] = math.Sqrt(float64(j+1) / float64(n))
		whitened.Data[j*n+j] += 1e-3 * arbitrary[j]
	}
	var eigen mat.EigenSym
	if !isFinite(simd.Automatic.Sum(whitened.Data)) || !eigen.Factorize(mat.NewSymDense(n, whitened.Data), true) {
		return
	}
	var rotation mat.Dense
	eigen.VectorsTo(&rotation)
	for j := range n {
		if v := rotation.ColView(j).(*mat.VecDense); mat.Dot(v, mat.NewVecDense(n, arbitrary)) < 0 {
			v.ScaleVec(-1, v)
		}
	}
	b.directions = product(false, b.directions, &rotation)
}

// shares returns each direction's curvature under m.
func (b *basis) shares(m *mat.Dense) []float64 {
	image := product(false, m, b.directions)
	shares := make([]float64, image.RawMatrix().Cols)
	for j := range shares {
		for i := range shares {
			shares[j] += b.directions.At(i, j) * image.At(i, j)
		}
		shares[j] = min(max(shares[j], 0), 1)
	}
	return shares
}

// along returns the slopes along the directions of a function whose gradient is scale·gradient.
func (b *basis) along(gradient []float64, scale float64) []float64 {
	slopes := make([]float64, len(gradient))
	for i, g := range gradient {
		floats.AddScaled(slopes, scale*g, b.directions.RawRowView(i))
	}
	return slopes
}

// product returns a·b, or aᵀ·b, of square matrices.
func product(transpose bool, a, b *mat.Dense) *mat.Dense {
	n, _ := a.Dims()
	c := mat.NewDense(n, n, nil)
	simd.Automatic.MatMul(transpose, false, 1, a.RawMatrix(), b.RawMatrix(), 0, c.RawMatrix())
	return c
}

package coords

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/sparse"
)

// laplace is the normal approximation of the effects, given the scales.
type laplace struct {
	// point holds the scales, and the effects' conditional mode.
	point []float64
	// logMass is the Laplace approximation of the scales' log marginal density, less a constant:
	// log p(point) - log det(precision)/2.
	logMass float64
	precision
}

// precision is a factorised sparse matrix plus terms of rank one. Each term turns the
// covariance Σ so far into Σ - (1 - shrink²)·gain·(Σv)ᵀ, with gain = Σv/(v·Σv).
type precision struct {
	factor   *sparse.Factor
	rankOnes []rankOne
	gains    [][]float64
	shrinks  []float64
}

// solve returns the inverse of the precision times x.
func (p precision) solve(x []float64) []float64 {
	x = slices.Clone(x)
	p.factor.Solve(x)
	for k, gain := range p.gains {
		floats.AddScaled(x, (p.shrinks[k]*p.shrinks[k]-1)*floats.Dot(p.rankOnes[k].direction, x), gain)
	}
	return x
}

func (p precision) logDet() float64 {
	sum := p.factor.LogDet()
	for _, shrink := range p.shrinks {
		sum -= 2 * math.Log(shrink)
	}
	return sum
}

// split is a choice of scales, with the means to find the other coordinates' mode given them.
type split struct {
	*hessian
	scales    []int
	structure *sparse.Structure
	// sd holds the latest conditional sd of every coordinate.
	sd []float64
	// watchful makes conditionalMode report a scale that is still among the effects.
	watchful bool
	// curved is set once the log density has shown itself not to be quadratic in the effects.
	curved bool
}

// newSplit orders the effects for elimination. It returns nil if their factor would be too large.
// Where sparsity leaves a choice, each effect is conditioned on those declared before it. That
// is how the model made it, and so the form whose dependence on the scales is simplest.
func newSplit(p *prober, s *sparsity, scales []int, sd []float64) *split {
	effects := effectsBeside(scales, len(sd))
	order := sparse.MinimumDegree(s.pattern.Select(effects), p.t.Plan.Hierarchy.MostEntries)
	if order == nil {
		return nil
	}
	for k, i := range order {
		order[k] = effects[i]
	}
	h := newHessian(p, s, order)
	return &split{hessian: h, scales: scales, structure: sparse.Analyse(h.pattern), sd: sd}
}

func effectsBeside(scales []int, dim int) []int {
	return slices.DeleteFunc(sequence(dim), func(j int) bool { return slices.Contains(scales, j) })
}

// missedScales is the error of a conditional mode that was sought with these scales among the effects.
type missedScales []int

func (missedScales) Error() string { return "a scale is among the effects" }

// missedEntries is the error of a conditional mode that was sought where the pattern lacks entries that matter.
type missedEntries struct{ point []float64 }

func (missedEntries) Error() string { return "the Hessian's pattern is incomplete" }

// factorise returns the precision of c, with a nil factor unless that is positive definite.
func (s *split) factorise(c *curvature, ridge float64) precision {
	m := c.matrix
	m.Diag = slices.Clone(m.Diag)
	for i, d := range m.Diag {
		if ridge > 0 {
			m.Diag[i] = cmp.Or(math.Abs(d), math.Pow(s.sd[s.coordinates[i]], -2))
		}
		// Without its term of rank one the matrix may be singular, as an intrinsic field's is.
		if slices.ContainsFunc(s.rankOnes, func(r rankOne) bool { return r.direction[i] != 0 }) {
			m.Diag[i] *= 1 + 1e-5
		}
	}
	p := precision{factor: s.structure.Factorise(m, ridge), rankOnes: s.rankOnes}
	for k := 0; k < len(s.rankOnes) && p.factor != nil; k++ {
		v := s.rankOnes[k].direction
		gain := p.solve(v)
		variance := floats.Dot(v, gain)
		floats.Scale(1/variance, gain)
		p.gains, p.shrinks = append(p.gains, gain), append(p.shrinks, 1/math.Sqrt(1+max(c.sizes[k], 0)*variance))
	}
	return p
}

// conditionalMode climbs from start by Newton's method, with the scales held still. It
// returns nil if it finds no mode. Each factorisation serves for as long as its steps converge quickly.
func (s *split) conditionalMode(start []float64) (*laplace, error) {
	const mostHessians, mostSteps = 30, 10
	point, sd := slices.Clone(start), slices.Clone(s.sd)
	for range mostHessians {
		c, err := s.at(point, sd)
		if c == nil {
			return nil, err
		}
		p, ridge, err := s.definite(c, point, sd)
		if p.factor == nil {
			return nil, err
		}
		// The Newton decrement is twice the gain that is left, and the log determinant is first order in its root.
		tolerance := 0.01/float64(len(c.grad)) + 1e-13*math.Abs(c.logp)
		step := p.solve(c.grad)
		decrement, logp := floats.Dot(step, c.grad), c.logp
		done := decrement < tolerance
		for k := 0; k < mostSteps && decrement > tolerance/100; k++ {
			grad, reached, err := s.searchLine(point, step, logp, decrement)
			if err != nil {
				return nil, err
			}
			if grad == nil {
				// Rounding may hide a small gain. To miss a large one is to be stuck on a wall.
				if done = done || k == 0 && decrement < 1+1e-6*math.Abs(logp); !done && k == 0 {
					return nil, nil
				}
				break
			}
			before, gain := decrement, reached-logp
			step = p.solve(grad)
			decrement, logp = floats.Dot(step, grad), reached
			// One step finds the top of a quadratic, whose curvature is the same there. A step off
			// an exponential wall leaves as little slope, but gains more than it promised.
			done = done || k == 0 && decrement < 1e-8*before && gain < 0.6*before+tolerance
			s.curved = s.curved || k == 0 && ridge == 0 && before < 1e6 && decrement > 1e-6*before+tolerance/1e4
			if decrement > before/2 {
				break
			}
		}
		if done && ridge < 1e-4 {
			copy(s.sd, sd)
			return &laplace{point: point, logMass: logp - p.logDet()/2, precision: p}, nil
		} else if done {
			break
		}
	}
	return nil, nil
}

// definite factorises c, with the least ridge that makes it positive definite.
func (s *split) definite(c *curvature, point, sd []float64) (p precision, ridge float64, err error) {
	if p = s.factorise(c, 0); p.factor == nil && s.watchful {
		if complete, err := s.explains(c, point, sd); err != nil {
			return p, 0, err
		} else if !complete && s.doubtsPattern {
			return p, 0, missedEntries{point}
		}
		// The point may be far off, where a second culprit is less sure, so that is for dear Hessians only.
		most := 1
		if s.isDear() {
			most = 4
		}
		missed, err := culprits(s.hessian, c, point, sd, most)
		if missed != nil {
			err = missedScales(missed)
		}
		if err != nil {
			return p, 0, err
		}
	}
	for next := 1e-9; p.factor == nil && next < 1e4; next *= min(max(0.03/next, 4), 1000) {
		p, ridge = s.factorise(c, next), next
	}
	return p, ridge, nil
}

// searchLine moves point along step to where the log density is higher, and returns it
// with the effects' gradient, which is nil if there is no such place.
func (s *split) searchLine(point, step []float64, logp, decrement float64) (grad []float64, reached float64, err error) {
	from, trial, full := gather(point, s.coordinates), slices.Clone(point), make([]float64, len(point))
	reached = logp
	for length, tries := 1.0, 0; tries < 16; tries++ {
		for i, j := range s.coordinates {
			trial[j] = from[i] + length*step[i]
		}
		value, err := s.prober.at(full, trial)
		switch {
		case err != nil:
			return nil, 0, err
		case value > reached:
			grad, reached = gather(full, s.coordinates), value
			copy(point, trial)
			// Down an exponential wall a Newton step falls short, and gains more than it promised.
			if length *= 2; length < 2 || value-logp < 0.6*decrement {
				return grad, reached, nil
			}
		case grad != nil || length*decrement < 1e-9+1e-14*math.Abs(logp):
			return grad, reached, nil
		default:
			length /= 5
		}
	}
	return grad, reached, nil
}

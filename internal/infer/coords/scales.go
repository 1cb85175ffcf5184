package coords

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/sparse"
	"github.com/boostvi/boostvi/internal/simd"
)

// A scale is a coordinate along which the curvature of others changes. There are two signs
// of one, and neither depends on the units or on how the model is centred.
//
// A strong scale makes the log density non-concave, as a funnel or a product does, where
// the locations of a generalised linear model never do. A weak one shows in the third derivatives.

// culprit returns the coordinate that most bends c the wrong way, or -1 if none does. Along
// a direction x of negative curvature, the third derivative is Σ x_j·T(j, x, x). A scale's
// term is half the number of its effects times each of theirs.
func culprit(h *hessian, c *curvature, point, sd []float64) (int, error) {
	const slight, reach, rival, faint, mostRivals = -2e-3, 0.1, 0.3, 0.01, 8
	value, x := leastEigenvector(c.matrix, gather(sd, h.coordinates))
	if !(value < slight) {
		return -1, nil
	}
	centre := h.coordinates[floats.MaxIdx(floats.MulTo(make([]float64, len(x)), x, x))]
	floats.Mul(x, gather(sd, h.coordinates))
	bends := make([]secondDifference, len(x))
	err := h.around(point, 3, func(k int, point []float64) {
		for i, j := range h.coordinates {
			point[j] += float64(k-1) * reach * x[i]
		}
	}, func(k int, _ float64, grad []float64) {
		for i, j := range h.coordinates {
			bends[i][k] = grad[j] * x[i]
		}
	})
	terms := sizes(bends)
	if err != nil || dense.FirstNonFinite(terms) >= 0 {
		return -1, err
	}
	// What is barred is left to a ridge, unless a scale shares much of the blame.
	top := floats.Max(terms)
	for i, j := range h.coordinates {
		if h.barred[j] {
			terms[i] = 0
		}
	}
	if !(floats.Max(terms) > rival*top) {
		return -1, nil
	}
	var rivals []int
	var blame []float64
	for len(rivals) < mostRivals && floats.Max(terms) > faint*top {
		i := floats.MaxIdx(terms)
		rivals, blame, terms[i] = append(rivals, h.coordinates[i]), append(blame, terms[i]), 0
	}
	// A scale's term can cancel, but the direction then lies mostly along it.
	if !h.barred[centre] && !slices.Contains(rivals, centre) {
		rivals, blame = append(rivals, centre), append(blame, faint*top)
	}
	// Nor do the terms part a scale from its only effect. But the density is far nearer to
	// quadratic along an effect, so each term is weighed by the third derivative along its own coordinate.
	bends = bends[:len(rivals)]
	err = h.around(point, 3*len(rivals), func(k int, point []float64) {
		point[rivals[k/3]] += float64(k%3-1) * reach * sd[rivals[k/3]]
	}, func(k int, _ float64, grad []float64) {
		bends[k/3][k%3] = grad[rivals[k/3]] * sd[rivals[k/3]]
	})
	own := sizes(bends)
	if max(top, floats.Max(own)) < 1e-7*reach*reach {
		// The density is quadratic here, and the negative curvature an error of the differences.
		return -1, err
	}
	return rivals[floats.MaxIdx(floats.MulTo(own, own, blame))], err
}

// secondDifference holds a slope at three evenly spaced points.
type secondDifference [3]float64

// sizes returns the size of each difference, or 0 if rounding could account for it, as it can far from the mass.
func sizes(differences []secondDifference) []float64 {
	const rounding = 4e-15
	sizes := make([]float64, len(differences))
	for i, d := range differences {
		if size := math.Abs(d[0] - 2*d[1] + d[2]); !(size < rounding*math.Abs(d[1])) {
			sizes[i] = size
		}
	}
	return sizes
}

// leastEigenvector returns the least eigenvalue of m, scaled by sd on both sides and given
// a unit diagonal, and its eigenvector. It takes a few Lanczos steps, so the value may be too high.
func leastEigenvector(m sparse.Matrix, sd []float64) (value float64, vector []float64) {
	const mostSteps = 40
	n := len(sd)
	m.Diag = make([]float64, n)
	for i, s := range sd {
		m.Diag[i] = 1 / (s * s)
	}
	next, scaled := make([]float64, n), make([]float64, n)
	simd.Automatic.Normals(next, 1)
	var basis [][]float64
	var alpha, beta []float64
	for norm := floats.Norm(next, 2); len(basis) < min(mostSteps, n) && norm > 1e-8; norm = floats.Norm(next, 2) {
		v := floats.ScaleTo(make([]float64, n), 1/norm, next)
		m.MulVec(next, floats.MulTo(scaled, v, sd))
		floats.Mul(next, sd)
		basis, alpha, beta = append(basis, v), append(alpha, floats.Dot(next, v)), append(beta, norm)
		// The recurrence's own two terms go first. What they leave may be small, and must be cleaned again.
		for _, earlier := range slices.Concat(basis[max(len(basis)-2, 0):], basis) {
			floats.AddScaled(next, -floats.Dot(next, earlier), earlier)
		}
	}
	tridiagonal := mat.NewSymDense(len(alpha), nil)
	for k, a := range alpha {
		if tridiagonal.SetSym(k, k, a); k > 0 {
			tridiagonal.SetSym(k-1, k, beta[k])
		}
	}
	var eigen mat.EigenSym
	if !dense.Finite(floats.Sum(alpha)+floats.Sum(beta)) || !eigen.Factorize(tridiagonal, true) {
		return math.NaN(), nil
	}
	vector = make([]float64, n)
	for k, v := range basis {
		floats.AddScaled(vector, eigen.RawQ().At(k, 0), v)
	}
	return eigen.RawValues()[0], vector
}

// strongScales adds culprits to scales until the log density is concave at point in the
// other coordinates, or there are most scales.
func strongScales(p *prober, s *sparsity, scales []int, point, sd []float64, most int) ([]int, error) {
	h := newHessian(p, s, effectsBeside(scales, len(point)))
	c, err := h.at(point, sd)
	if c == nil {
		return scales, err
	}
	more, err := culprits(h, c, point, sd, most-len(scales))
	return append(scales, more...), err
}

// culprits returns up to so many, each the culprit once those before it are held still. It edits c to that end.
func culprits(h *hessian, c *curvature, point, sd []float64, most int) (found []int, err error) {
	for len(found) < most {
		j, err := culprit(h, c, point, sd)
		if j < 0 || err != nil {
			return found, err
		}
		found = append(found, j)
		i := slices.Index(h.coordinates, j)
		for at := c.matrix.Start[i]; at < c.matrix.Start[i+1]; at++ {
			c.matrix.Off[at], c.matrix.Off[h.mirror[at]] = 0, 0
		}
	}
	return found, nil
}

// weakScales returns the effects that stand out by how far a move of one sd changes the
// others' curvature, the most first. For random a and b that leave j alone, the square of
// the third derivative T(j, a, b) estimates that, for every j at once.
func weakScales(s *split, rng *rand.Rand, mode *laplace) ([]int, error) {
	const trials, reach, matters, standsOut = 16, 0.1, 0.03, 8
	n := len(s.coordinates)
	sd, third, sums := gather(s.sd, s.coordinates), make([]float64, n), make([]float64, n)
	signs := dense.New(2*trials, n)
	for i := range n {
		// Each coordinate sits out half of the trials.
		for trial := 0; trial < trials; trial += 2 {
			active := trial + rng.IntN(2)
			dense.Row(signs, 2*active)[i], dense.Row(signs, 2*active+1)[i] = randomSign(rng), randomSign(rng)
		}
	}
	err := s.around(mode.point, 4*trials, func(k int, point []float64) {
		a, b := dense.Row(signs, k/4*2), dense.Row(signs, k/4*2+1)
		for i, j := range s.coordinates {
			point[j] += reach * sd[i] * (float64(k&1)*a[i] + float64(k>>1&1)*b[i])
		}
	}, func(k int, _ float64, grad []float64) {
		floats.AddScaled(third, [4]float64{1, -1, -1, 1}[k%4]/(reach*reach), gather(grad, s.coordinates))
		if k%4 == 3 {
			for i, a := range dense.Row(signs, k/4*2) {
				if a == 0 {
					sums[i] += 4 * third[i] * third[i] * sd[i] * sd[i] / trials
				}
			}
			clear(third)
		}
	})
	least := max(matters, standsOut*median(slices.Clone(sums)))
	// A scale has many effects. One that bends only its few neighbours is just skewed.
	degree := 8 * float64(len(s.pattern.Index)) / float64(n)
	// A coefficient beside group effects bends them only as they would themselves. They make up for most of its
	// moves, so its variance is far above that given them, and the factor follows that better than tables do.
	isLocation := func(i int) bool {
		const inflated = 2
		unit := make([]float64, n)
		unit[i] = 1
		return len(s.scales) > 0 && mode.solve(unit)[i] > inflated*sd[i]*sd[i]
	}
	found := slices.DeleteFunc(sequence(n), func(i int) bool {
		return !(sums[i] > least) || s.barred[s.coordinates[i]] || float64(len(s.pattern.Row(i))) < min(degree, float64(n)/4) || isLocation(i)
	})
	slices.SortStableFunc(found, func(a, b int) int { return cmp.Compare(sums[b], sums[a]) })
	for k, i := range found {
		found[k] = s.coordinates[i]
	}
	return found, err
}

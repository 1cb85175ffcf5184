// Package condense makes a few equally weighted draws stand for many. Draws are held by
// columns: one slice for each quantity, all of one length.
package condense

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/simd"
)

// Basis holds columns with mean 0 and mean square 1, whose products have mean 0.
type Basis [][]float64

// dependent is the share of a column's sd below which what a basis leaves of it is rounding error.
const dependent = 1e-11

// Whiten returns a basis of the columns' span, by Gram and Schmidt's method. It passes over columns that
// are constant, not finite, or linear in earlier ones. Of any other column, the earlier ones leave
// at least the share tightest of its sd unexplained.
func Whiten(columns [][]float64) (basis Basis, tightest float64) {
	tightest = 1
	for _, column := range columns {
		rest := slices.Clone(column)
		centre(rest)
		sd := rootMeanSquare(rest)
		basis.remove(rest, nil)
		if left := rootMeanSquare(rest); left > dependent*sd {
			floats.Scale(1/left, rest)
			centre(rest) // the scaling has magnified what rounding left
			basis.remove(rest, nil)
			basis, tightest = append(basis, rest), min(tightest, left/sd)
		}
	}
	return basis, tightest
}

// remove takes x's regression on the basis off it, and appends the slopes to a non-nil list.
func (b Basis) remove(x, slopes []float64) []float64 {
	for _, q := range b {
		slope := simd.Automatic.Dot(q, x) / float64(len(x))
		if simd.Automatic.Axpy(-slope, q, x); slopes != nil {
			slopes = append(slopes, slope)
		}
	}
	return slopes
}

// centre takes x's mean off it, and returns that.
func centre(x []float64) float64 {
	mean := simd.Automatic.Sum(x) / float64(len(x))
	floats.AddConst(-mean, x)
	return mean
}

func rootMeanSquare(x []float64) float64 {
	return math.Sqrt(simd.Automatic.Dot(x, x) / float64(len(x)))
}

// Halve picks half of the draws, again and again until at most n are left, so that each feature's mean
// changes little. The draws must be in random order, and the features on like scales. From each pair
// it takes the draw that makes up for the choices so far, so none is favoured for its own values. With
// a few features the error falls as 1/n, and with many it is that of a random choice.
func Halve(features [][]float64, draws, n int) (picked []int) {
	picked = make([]int, draws)
	for i := range picked {
		picked[i] = i
	}
	excess, gap := make([]float64, len(features)), make([]float64, len(features))
	for len(picked) > n {
		for k := range len(picked) / 2 {
			a, b := picked[2*k], picked[2*k+1]
			for j, feature := range features {
				gap[j] = feature[a] - feature[b]
			}
			sign := 1.0
			if picked[k] = a; simd.Automatic.Dot(excess, gap) > 0 {
				picked[k], sign = b, -1
			}
			simd.Automatic.Axpy(sign, gap, excess)
		}
		picked = picked[:len(picked)/2]
		floats.Scale(0.5, excess)
	}
	return picked
}

// Moments returns the columns and their squares, as features for [Halve]. The squares stop growing at 6 sds:
// making up for one draw far in a heavy tail would distort the bulk of every column.
func (b Basis) Moments() (features [][]float64) {
	const farthest = 6
	for _, q := range b {
		squares := make([]float64, len(q))
		for i, v := range q {
			squares[i] = min(v*v, farthest*farthest)
		}
		features = append(features, q, squares)
	}
	return features
}

// Matcher cuts columns down to a few draws, and moves those so that each column keeps its mean, its
// variance and its covariance with each of some anchors. The moved draws may leave a quantity's range.
type Matcher struct {
	picked    []int
	many, few Basis
}

// NewMatcher returns a matcher to n draws, which should be several times the number of anchors. There must be
// at least one anchor, with at least n draws in random order.
func NewMatcher(anchors [][]float64, n int) *Matcher {
	m, draws := new(Matcher), n
	for 2*draws <= len(anchors[0]) {
		draws *= 2
	}
	m.many, _ = Whiten(anchors)
	m.picked = Halve(m.many.Moments(), draws, n)
	for _, q := range m.many {
		m.few = append(m.few, m.pick(q))
	}
	m.few, _ = Whiten(m.few)
	m.many = m.many[:len(m.few)] // fewer only if the draws repeat themselves
	return m
}

func (m *Matcher) pick(column []float64) []float64 {
	few := make([]float64, len(m.picked))
	for k, i := range m.picked {
		few[k] = column[i]
	}
	return few
}

// Match returns the few draws of some columns, which keep their covariances with one another too.
func (m *Matcher) Match(columns [][]float64) (matched [][]float64) {
	manyBasis, fewBasis := slices.Clip(m.many), slices.Clip(m.few)
	for _, column := range columns {
		rest := slices.Clone(column)
		mean := centre(rest)
		sd := rootMeanSquare(rest)
		slopes := manyBasis.remove(rest, make([]float64, 0, len(manyBasis)))
		fewRest := m.pick(rest)
		centre(fewRest)
		fewBasis.remove(fewRest, nil)
		if left, fewLeft := rootMeanSquare(rest), rootMeanSquare(fewRest); min(left, fewLeft) > dependent*sd {
			floats.Scale(1/left, rest)
			floats.Scale(1/fewLeft, fewRest)
			manyBasis, fewBasis, slopes = append(manyBasis, rest), append(fewBasis, fewRest), append(slopes, left)
		}
		few := slices.Repeat([]float64{mean}, len(m.picked))
		for k, q := range fewBasis {
			simd.Automatic.Axpy(slopes[k], q, few)
		}
		matched = append(matched, few)
	}
	return matched
}

// Pick returns the one of n draws that goes with a decision. Consecutive decisions get unrelated draws.
func Pick(decision uint64, n int) int { return int(Scramble(decision) % uint64(n)) }

// Scramble is one step of the generator SplitMix64.
func Scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

package model

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// Link is a map from probabilities to the real line.
type Link int

// The links.
const (
	// Logit is log(p/(1 - p)).
	Logit Link = iota
	// Probit is the quantile function of the standard normal distribution.
	Probit
	// Cloglog is the complementary log-log, log(-log(1 - p)).
	Cloglog
)

// String returns "logit", "probit" or "cloglog".
func (l Link) String() string {
	if l.check() != nil {
		return fmt.Sprintf("Link(%d)", int(l))
	}
	return [...]string{Logit: "logit", Probit: "probit", Cloglog: "cloglog"}[l]
}

func (l Link) check() error {
	if l < Logit || l > Cloglog {
		return fmt.Errorf("%d is not a link", int(l))
	}
	return nil
}

// Inverse returns the probability whose link is eta. Its log and the log of its
// complement stay precise far into the tails, and so do [Bernoulli] and [Binomial] of it.
func (l Link) Inverse(eta any) Expr {
	return derive("Inverse", []any{eta}, func(args []Expr) (node, shape, error) {
		return l.inverse(args[0].node), args[0].shape, l.check()
	})
}

func (l Link) inverse(eta node) node {
	if l == Logit {
		return g.Logistic(eta)
	}
	below, _ := l.logTails(eta)
	return g.Exp(below)
}

// logTails returns the tails of the noise whose distribution function is the inverse link.
func (l Link) logTails(x node) (below, above node) {
	switch l {
	case Probit:
		return mirrored(g.LogNormalCDF, x)
	case Cloglog:
		return hazardTails(x)
	}
	return mirrored(func(x node) node { return g.Bernoulli(x, g.Const(1)) }, x)
}

func (l Link) drawNoise(rng *rand.Rand) float64 {
	switch l {
	case Probit:
		return rng.NormFloat64()
	case Cloglog:
		return math.Log(rng.ExpFloat64())
	}
	return math.Log(rng.ExpFloat64() / rng.ExpFloat64())
}

// Ordinal is the cumulative model of ordered classes, counted from 0, in which
//
//	P(class ≤ k) = link.Inverse(cutpoints[k] - eta).
//
// The cutpoints are an increasing vector, one fewer than the classes. A larger eta
// makes the higher classes likelier.
func Ordinal(link Link, eta, cutpoints any) Dist {
	return newDist("Ordinal", []any{eta, cutpoints}, func(args []Expr) (family, error) {
		cuts := args[1]
		if cuts.shape.rank > 1 {
			return nil, fmt.Errorf("the cutpoints are %v, and must be a vector", cuts.shape)
		}
		values := cuts.node.Values()
		for i := 1; i < len(values); i++ {
			if values[i] <= values[i-1] {
				return nil, fmt.Errorf("the cutpoints must increase, and go from %v to %v%s", values[i-1], values[i], cuts.shape.place(i))
			}
		}
		return ordinal{link, args[0], cuts.node}, link.check()
	})
}

type ordinal struct {
	link Link
	eta  Expr
	cuts node
}

func (o ordinal) points(s shape) (shape, error) {
	if !o.eta.shape.fits(s) {
		return s, fmt.Errorf("eta is %v, which does not go with %v", o.eta.shape, s)
	}
	return s, nil
}

func (ordinal) support() support { return support{discrete: true} }

func (o ordinal) fault(y Expr, i int) string { return classFault(y.node.At(i), o.cuts.Len()+1) }

// cutAbove returns the cutpoint above each of the classes y + shift, less eta, and 1 where
// there is such a cutpoint. Elsewhere it gives the nearest, and 0.
func (o ordinal) cutAbove(y Expr, shift int) (cut, exists node) {
	flags, last := make([]float64, y.Len()), o.cuts.Len()-1
	index := g.Indices(y.Len(), func(i int) int {
		k := math.Floor(y.node.At(i)) + float64(shift)
		if 0 <= k && k <= float64(last) {
			flags[i] = 1
		}
		return int(min(max(k, 0), float64(last)))
	})
	return g.Sub(g.Gather(o.cuts, index), o.eta.over(y.shape)), g.Const(flags...)
}

// logDensity is log(F(b) - F(a)), for the inverse link F and the cutpoints a and b around
// the class, less eta. With w = log(1 - exp(a - b)), which depends on the class alone, it is
//
//	log F(b) + log F(-a) + w   for the logit, and
//	log F(b + w) - exp(a)      for the complementary log-log.
func (o ordinal) logDensity(y Expr) node {
	a, hasLower := o.cutAbove(y, -1)
	b, hasUpper := o.cutAbove(y, 0)
	zero, n := g.Const(0), o.cuts.Len()
	w, barrier := zero, zero
	if n > 1 {
		lower, upper := g.Slice(o.cuts, 0, n-1), g.Slice(o.cuts, 1, n-1)
		byClass := g.Concat(zero, g.Log1mExp(g.Min(g.Sub(lower, upper), zero)), zero)
		w = g.Gather(byClass, g.Indices(y.Len(), func(i int) int { return int(y.node.At(i)) }))
		barrier = g.Sum(g.Barrier(lower, upper))
	}
	switch o.link {
	case Probit:
		// An absent cutpoint is far away, and an interval is mirrored into the lower tail.
		const far = 1e100
		a, b = g.Sub(a, g.Scale(far, g.Complement(hasLower))), g.Add(b, g.Scale(far, g.Complement(hasUpper)))
		nearer, further := g.LogNormalCDF(g.Min(b, g.Neg(a))), g.LogNormalCDF(g.Min(a, g.Neg(b)))
		return g.Add(nearer, g.Log1mExp(g.Min(g.Sub(further, nearer), zero)), barrier)
	case Cloglog:
		return g.Add(g.Sub(g.Mul(hasUpper, g.LogCloglog(g.Add(b, w))), g.Gate(hasLower, g.Exp(a))), barrier)
	}
	return g.Add(g.Add(g.Mul(hasUpper, g.Bernoulli(b, g.Const(1))), g.Mul(hasLower, g.Bernoulli(a, zero))), g.Add(w, barrier))
}

func (o ordinal) logTails(y Expr) (below, above node) {
	cut, exists := o.cutAbove(y, 0)
	below, above = o.link.logTails(cut)
	fromFirst, _ := pointTails(y.node, 0)
	_, beforeLast := pointTails(y.node, float64(o.cuts.Len()))
	return g.Add(g.Gate(exists, below), fromFirst), g.Add(g.Gate(exists, above), beforeLast)
}

func (o ordinal) sampler(s shape) sampler {
	return sampler{[]node{o.eta.over(s), o.cuts}, func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		eta, cuts := inputs[0], inputs[1]
		valid := slices.IsSorted(cuts) && !math.IsNaN(cuts[0])
		for i := range dst {
			latent := eta[min(i, len(eta)-1)] + o.link.drawNoise(rng)
			class, _ := slices.BinarySearch(cuts, latent)
			if dst[i] = float64(class); !valid || math.IsNaN(latent) {
				dst[i] = math.NaN()
			}
		}
	}}
}

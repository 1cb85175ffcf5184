package model

import (
	"slices"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// The plain log density of a count k, or of a gamma variable of shape k, is a difference
// of terms as large as k·log k, and loses all its digits by k = 1e15. The saddle-point
// form (Loader, 2000, "Fast and accurate computation of binomial probabilities") has no
// large term. With d = log(λ/k),
//
//	log Poisson(k; λ) = -k·(eᵈ - 1 - d) - (log k! - k·log k + k),
//	Binomial(k; n, p) = Poisson(k; np)·Poisson(n-k; n(1-p))/Poisson(n; n).
//
// It costs more, so counts and shapes that are known to be moderate keep the plain form.

// largestModerate leaves the plain form an error of about 1e-9.
const largestModerate = 1e6

func moderate(k node) bool { return k.IsConst() && slices.Max(k.Values()) <= largestModerate }

// poissonTerm returns log Poisson(k; k·exp(d)), for a real k above 0.
func poissonTerm(k, d node) node { return g.Neg(g.Add(g.Mul(k, g.ExpTail(d)), g.StirlingGap(k))) }

// poissonCount returns log Poisson(k; max(k, 1)·exp(d)), for a constant k of 0 or more.
func poissonCount(k, d node) node {
	return g.Neg(g.Add(g.Gate(k, g.ExpTail(d)), g.Gate(g.IsZero(k), g.Exp(d)), g.StirlingGap(k)))
}

func atLeastOne(k node) node { return g.Max(k, g.Const(1)) }

func largePoisson(y, logMean node) node { return poissonCount(y, g.Sub(logMean, g.Log(atLeastOne(y)))) }

// logOver returns log((k + rest)/max(k, 1)), for a constant k of 0 or more.
func logOver(k, rest node) node {
	ratio := g.Div(rest, atLeastOne(k))
	return g.Add(g.Gate(g.Complement(g.IsZero(k)), g.Log1p(ratio)), g.Gate(g.IsZero(k), g.Log(ratio)))
}

func largeBinomial(y, trials, p node) node {
	failures := g.Sub(trials, y)
	return g.Add(
		poissonCount(y, g.Add(g.Log(p), logOver(y, failures))),
		poissonCount(failures, g.Add(g.LogComplement(p), logOver(failures, y))),
		g.StirlingGap(trials))
}

// largeNegBinomial is φ/(y + φ) times the probability of y successes in y + φ trials, for the dispersion φ.
func largeNegBinomial(y, logit, dispersion node) node {
	p, logOverDispersion := g.Logistic(logit), g.Log1p(g.Div(y, dispersion))
	return g.Add(
		poissonCount(y, g.Add(g.Log(p), logOver(y, dispersion))),
		poissonTerm(dispersion, g.Add(g.LogComplement(p), logOverDispersion)),
		g.Sub(g.StirlingGap(g.Add(y, dispersion)), logOverDispersion))
}

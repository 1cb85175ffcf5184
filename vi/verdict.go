package vi

import (
	"iter"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/judge"
)

// Grade says how far a fit can be trusted.
type Grade string

// The grades. No weight can see a mode that no draw reaches, so none of them
// rules out a lost mode.
const (
	// Good: the mixture and the weighted summaries are both accurate.
	Good = Grade(judge.Good)
	// Fair: the weighted summaries are accurate, but the mixture alone is not.
	Fair = Grade(judge.Fair)
	// Unverified: neither importance weights nor chains could judge this fit.
	Unverified = Grade(judge.Unverified)
	// Poor: neither the mixture nor the weighted summaries should be used.
	Poor = Grade(judge.Poor)
)

// Trustworthy reports whether the grade is Good or Fair.
func (g Grade) Trustworthy() bool { return judge.Grade(g).Trustworthy() }

// Verdict is the judgement of a fit, by importance sampling or by Hamiltonian chains.
type Verdict struct {
	Grade Grade
	// Message is one plain sentence on whether to trust the fit and what to try next.
	Message string
	// KHat is the Pareto shape of the largest weights, and MomentKHat that
	// of the weights times the square of the least certain quantity.
	KHat, MomentKHat float64
	// ESS is the effective size of the sample of Draws draws.
	ESS   float64
	Draws int
	// WeightsReliable reports whether summaries should be corrected by the weights.
	WeightsReliable bool
	// Chains is the number of Hamiltonian chains that stand behind the summaries, or 0 if
	// none do. With chains, the [Sample] holds their draws, with equal weights, and ESS is
	// the least of any quantity.
	Chains int
}

// Sample is a set of importance-weighted draws on the target's own scale.
// If [Verdict.Chains] is not 0, they are the chains' draws instead: row i is from chain i
// modulo that number, and Unweighted is 0.
type Sample struct {
	// Draws has one draw per row. The first Unweighted come from the mixture, in
	// random order. The rest come from a widened copy that covers its tails, and
	// mean nothing without their weights.
	Draws      *mat.Dense
	Unweighted int
	// LogP and LogQ are the target's and the mixture's log densities. LogP is
	// -Inf where the target failed.
	LogP, LogQ []float64
	// Weights are Pareto-smoothed and sum to 1.
	Weights []float64
	// Unstable marks the quantities whose mean and sd the verdict does not vouch for, since
	// they hang on a far tail. It follows the names of a [Namer], or else the coordinates,
	// and is nil if there are none.
	Unstable []bool
	// Replicates is 0 unless the draws are quasi-random, as they are for a near-normal target. Those
	// are spread more evenly than independent draws, so that fewer give the same precision. Row i
	// is then from independent set i modulo this number.
	Replicates int
	// All is nil unless the summaries need more draws than Draws may hold. It then yields
	// all of them, a few at a time, with their weights. Each matrix may overwrite the last.
	All iter.Seq2[*mat.Dense, []float64]
}

package boost

import (
	"time"

	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

// Result is a finished fit.
type Result struct {
	// Mixture approximates the target, on the target's own scale.
	Mixture *mixture.Mixture
	// ELBO is the mixture's lower bound on LogZ, the log of the target's integral.
	// Both are estimated on fresh draws, with the standard errors given. After a
	// cancellation, or with SkipVerdict, they are the last round's, or NaN if there was none.
	ELBO, LogZ             float64
	ELBOStdErr, LogZStdErr float64
	// Verdict says whether to trust the fit.
	Verdict vi.Verdict
	// Sample holds the draws behind the verdict, as many as fit in 64 MB. It is nil
	// if the fit was stopped before any, or skipped its verdict.
	Sample *vi.Sample
	// Stop says why the fit ended.
	Stop StopReason
	// Rounds has one record per round, from round 0.
	Rounds []Round
	// Counts covers the whole fit, the verdict included.
	Counts vi.Counts
	// Family is the kind of component that was fitted.
	Family vi.Family
	// Backend names the kernels that ran.
	Backend string
	Elapsed time.Duration

	// fitted identifies the target of a fit that was loaded or resumed.
	//lint:ignore U1000 package identity calls its promoted methods
	fitted
	//lint:ignore U1000 package parallel calls its promoted methods
	workers
}

type (
	fitted  = identity.Holder
	workers = parallel.Allowance
)

// Round records one round of boosting.
type Round struct {
	// Index counts from 0, the fit of the first component.
	Index int
	// Components, ELBO and ELBOStdErr describe the mixture after the round.
	Components       int
	ELBO, ELBOStdErr float64
	// KL is log Z less the ELBO, both estimated from the round's draws. It runs low.
	KL float64
	// Gap is the Frank-Wolfe duality gap of the round's proposal, 0 in round 0.
	// The proposal is a local optimum, so the gap is an estimate and can be negative.
	Gap float64
	// Accepted is false if the proposal was not kept: it lowered the ELBO, or its gap ended the fit.
	Accepted bool
	// OnBound reports that the published algorithm's component ended on its bounds.
	OnBound bool
	// Counts and Elapsed are totals since the fit began.
	Counts  vi.Counts
	Elapsed time.Duration
}

// StopReason says why a fit ended.
type StopReason string

// The reasons to stop. Only Converged is success.
const (
	// Converged: the estimated KL divergence, or the duality gap, met its tolerance.
	Converged StopReason = "converged"
	// Stalled: more components stopped paying for themselves.
	Stalled StopReason = "stalled"
	// ComponentLimit, EvaluationLimit and TimeLimit: a budget ran out.
	ComponentLimit  StopReason = "component limit"
	EvaluationLimit StopReason = "evaluation limit"
	TimeLimit       StopReason = "time limit"
	// Canceled: the context ended.
	Canceled StopReason = "canceled"
)

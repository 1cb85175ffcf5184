package judge

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/infer/chains"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// The thresholds of the verdict on chains.
const (
	// These are shares of the transitions. A place where only full steps diverge is still
	// explored, by the cautious ones.
	worstDivergent, worstCautiousDivergent = 0.01, 0.002
	// A chain must be leastLength times as long as its autocorrelation time. That is the
	// nested R-hat of Margossian et al. (2024) under √(1 + 1/leastLength).
	leastLength = 8
	// Chains aim at an error under aimedAt sds, to leave a margin.
	aimedAt = 0.085
	// From farOff sds, the chains show a mixture to be wrong even if they have not converged.
	farOff = 0.5
)

// chainCheck is what chains say of the target.
type chainCheck struct {
	summaryCheck
	sweeps int
	// ess is the least effective sample size, of the quantity called slowest.
	ess     float64
	slowest string
	// wanted is the number of sweeps that would be precise enough.
	wanted   int
	drifting bool
	// divergent is the share of the transitions that diverged, and diverges whether that is too many.
	divergent float64
	diverges  bool
	// shortfall is the message of chains that miss mass which the outward scan found.
	shortfall string
	// mixtureOff is a lower bound on how far the mixture is from the chains, in sds.
	mixtureOff float64
	// interrupted is set if a budget or a cancellation ended the chains.
	interrupted bool
}

func (c *chainCheck) converged() bool {
	return c.sweeps > 0 && c.weightedRisk <= worstRisk && c.ess >= leastLength*chains.Count && !c.drifting && !c.diverges && c.shortfall == ""
}

// ChainsCanHelp reports whether the weights fail for a reason that chains could get round.
func (v Evidence) ChainsCanHelp() bool {
	grade, _ := v.gradeByWeights()
	return v.draws > 0 && !grade.Trustworthy() && !v.IllPosed()
}

// WithChains returns the evidence with that of chains in the given space, whose draws may
// take so many bytes. v is of the same fit of t. If the chains converge, their draws become
// the sample. If a budget or a cancellation cuts them short, it returns that error too.
func (v Evidence) WithChains(t *target.Evaluator, rng *rand.Rand, space chains.Space, bytes int64) (Evidence, error) {
	const firstSweeps, mostSweeps, mostHalvings = 48, 2048, 2
	v.chains = new(chainCheck)
	sampler, err := chains.Start(t, rng, space)
	if sampler == nil {
		v.chains.interrupted = err != nil
		return v, err
	}
	q, draws := t.Quantities(), chains.NewDraws(t, bytes)
	// Even independent draws must be this many.
	least := max(firstSweeps, int(1.4*math.Pow(chanceQuantile(worstRisk/float64(2*q.Len()))/aimedAt, 2))/chains.Count)
	wanted, restarted, halvings := least, false, 0
	for more := true; more && wanted > draws.Sweeps(); {
		if more, err = sampler.Sample(draws, wanted-draws.Sweeps()); err != nil && !target.Interrupted(err) {
			return v, err
		}
		if draws.Sweeps() < firstSweeps/2 {
			break
		}
		check, checkErr := examineChains(q, draws)
		if checkErr != nil {
			// The error is reported to whoever asks for the named values.
			q = t.Coordinates()
			check, _ = examineChains(q, draws)
		}
		v.chains = check
		most := min(mostSweeps, draws.Sweeps()+sampler.Affordable())
		// A few divergences may thin out as the chains go on.
		diverges := check.divergent > 2*worstDivergent || check.diverges && check.wanted <= draws.Sweeps()
		switch {
		case diverges && halvings < mostHalvings && sampler.Affordable() > 4*least:
			// The warm-up never came to the stiff place that these chains have found.
			sampler.HalveStep()
			draws, wanted, halvings, v.chains = chains.NewDraws(t, bytes), least, halvings+1, new(chainCheck)
		case check.drifting && !restarted:
			// Those draws were more warm-up.
			draws, restarted, v.chains = chains.NewDraws(t, bytes), true, new(chainCheck)
		case check.drifting || diverges || check.wanted > 4*most:
			more = false
		default:
			wanted = min(check.wanted, most, 4*draws.Sweeps())
		}
	}
	check := v.chains
	if check.interrupted = err != nil; check.sweeps == 0 {
		return v, err
	}
	if v.Sample != nil {
		if check.mixtureOff = distance(v.Sample, draws); v.ownLogRatios == nil {
			v.ownLogRatios = v.Sample.ownLogRatios()
		}
	}
	if !check.converged() {
		return v, err
	}
	v.bridge(draws, check.ess)
	// The scan weighed what it found against a fit that may hold little of the mass.
	against := v
	against.scanned.CoreLogMasses = []float64{max(floats.LogSumExp(append([]float64{math.Inf(-1)}, v.scanned.CoreLogMasses...)), v.LogZ-1)}
	if unstable, message, reachErr := against.Unreached(t, draws.Held); reachErr == nil {
		check.shortfall = message
		for _, j := range unstable {
			check.markUnstable(q, j)
		}
	}
	if check.converged() {
		v.Sample = sampleOfChains(draws, check.unstable)
	}
	return v, err
}

func sampleOfChains(d *chains.Draws, unstable []bool) *Sample {
	n := d.Held.Rows
	s := &Sample{Draws: dense.Wrap(d.Held), LogP: d.LogP[:n], LogQ: d.LogQ[:n], Weights: dense.Filled(n, 1/float64(n)), Unstable: unstable}
	if n < len(d.LogP) {
		s.All = func(yield func(*mat.Dense, []float64) bool) {
			weights := dense.Filled(chains.Count, 1/float64(len(d.LogP)))
			for _, sweep := range d.All {
				if !yield(dense.Wrap(sweep), weights) {
					return
				}
			}
		}
	}
	return s
}

// distance returns a lower bound on how far the mixture's own draws lie from the chains', in the
// chains' sds. It counts each chain as one draw, so it holds however slowly they mix.
func distance(s *Sample, d *chains.Draws) (worst float64) {
	own := s.Draws.RawMatrix()
	if own.Rows = min(s.Unweighted, 256); own.Rows < 16 {
		return 0
	}
	var last simd.Matrix
	for _, last = range d.All {
	}
	chance := chanceQuantile(worstRisk/float64(own.Cols)) * math.Sqrt(1.0/chains.Count+1/float64(own.Rows))
	x, y := make([]float64, own.Rows), make([]float64, chains.Count)
	for j := range own.Cols {
		mean, sd := stat.MeanStdDev(mat.Col(x, j, dense.Wrap(own)), nil)
		chainMean, chainSD := stat.MeanStdDev(mat.Col(y, j, dense.Wrap(last)), nil)
		if off := max(math.Abs(mean-chainMean)/max(sd, chainSD), math.Log(chainSD/sd)) - chance; off > worst {
			worst = off
		}
	}
	return worst
}

// bridge replaces log Z by the bridge sampling estimate (Meng and Wong, 1996), which joins the
// mixture's draws to the chains'. Unlike the weights' estimate it has a finite variance. With
// l = log p - log q - log Z, it is the log Z at which
//
//	mean over the mixture of logistic(l) = mean over the chains of logistic(-l).
//
// Where the two sets of draws hardly overlap, all that is known is that it lies between their means of log p - log q.
func (v *Evidence) bridge(d *chains.Draws, ess float64) {
	if len(v.ownLogRatios) == 0 || v.reliable() {
		return
	}
	ofChains := floats.SubTo(make([]float64, len(d.LogP)), d.LogP, d.LogQ)
	side := func(ratios []float64, sign, logZ float64) (mean, relativeVariance float64) {
		terms := make([]float64, len(ratios))
		for i, r := range ratios {
			terms[i] = 1 / (1 + math.Exp(sign*(logZ-r)))
		}
		mean, variance := stat.MeanVariance(terms, nil)
		return mean, variance / (mean * mean)
	}
	upper := stat.Mean(ofChains, nil)
	low, high := v.ELBO-1, upper+1
	for range 30 {
		v.LogZ = (low + high) / 2
		own, ownVariance := side(v.ownLogRatios, 1, v.LogZ)
		other, otherVariance := side(ofChains, -1, v.LogZ)
		if v.LogZStdErr = math.Sqrt(ownVariance/float64(len(v.ownLogRatios)) + otherVariance/ess); own > other {
			low = v.LogZ
		} else {
			high = v.LogZ
		}
	}
	if !(v.LogZStdErr < 0.4) {
		v.LogZ, v.LogZStdErr = (v.ELBO+upper)/2, math.Abs(upper-v.ELBO)/4
	}
}

// gradeByChains revises the weights' grade and message.
func (v Evidence) gradeByChains(grade Grade, message string) (Grade, string) {
	c := v.chains
	switch {
	case c.converged() && grade == Good:
		return Good, "The mixture and the summaries, which come from Hamiltonian chains, can be trusted" + c.caveat() + "."
	case c.converged():
		return Fair, fmt.Sprintf("The summaries, which come from Hamiltonian chains, can be trusted%s; the mixture alone is about %.2g nats from the target.",
			c.caveat(), max(v.LogZ-v.ELBO, v.ELBOStdErr))
	case c.mixtureOff > farOff:
		return Poor, fmt.Sprintf("Do not trust this fit: Hamiltonian chains moved over %.1f sd away from it and did not settle (%s), "+
			"so reparameterise, or give tighter priors.", c.mixtureOff, c.trouble())
	case grade.Trustworthy():
		return grade, message
	case c.interrupted:
		return grade, strings.TrimSuffix(message, ".") + " (a larger budget would let Hamiltonian chains finish checking it)."
	case grade == Unverified && c.shortfall != "":
		return Poor, c.shortfall
	case grade == Unverified:
		return grade, fmt.Sprintf("This fit is unverified, because importance weights cannot judge it and Hamiltonian chains did not converge (%s); "+
			"reparameterise, give tighter priors, or check it against a long run of MCMC.", c.trouble())
	}
	return grade, message
}

func (c *chainCheck) trouble() string {
	switch {
	case c.sweeps == 0:
		return "their steps had to be too small"
	case c.diverges:
		return fmt.Sprintf("%.2g%% of their trajectories diverged", 100*c.divergent)
	case c.drifting:
		return "they were still drifting"
	}
	return fmt.Sprintf("effective sample size %.0f for %s", c.ess, c.slowest)
}

// chanceQuantile returns the number of sds that a normal variable exceeds with the given chance.
func chanceQuantile(chance float64) float64 { return -distuv.UnitNormal.Quantile(chance) }

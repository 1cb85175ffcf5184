package judge

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/plan"
	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/moments"
	"github.com/boostvi/boostvi/internal/numeric/psis"
	"github.com/boostvi/boostvi/internal/simd"
)

// Evidence is what an importance sample says of a mixture.
type Evidence struct {
	// The estimates are NaN if there are no draws.
	ELBO, LogZ             float64
	ELBOStdErr, LogZStdErr float64
	// Sample is nil if there are no draws.
	Sample *Sample

	dim, draws, kept int
	// mayCollapse is set if degenerate weights do not show the fit to be wrong.
	mayCollapse bool
	// capped is set if a setting or a budget kept the sample smaller than it needed to be.
	capped bool
	// even is set if the draws are spread evenly, so that the standard errors here are too high.
	even      bool
	kHat, ess float64
	summary   summaryCheck
	// coordinateShift is how far the weights move the coordinates' summaries. It is looked
	// at only if the mixture is accurate in the named quantities.
	coordinateShift float64
	scanned         shoulders.Found
	// chiSquare estimates the χ² divergence of the target from the mixture. Its root
	// bounds the error of any mean, in sds.
	chiSquare float64
	// outside and failed are the shares of the mixture's own draws at which the target
	// is -Inf and NaN.
	outside, failed float64

	// chains is nil unless chains were run. ownLogRatios is log p - log q at the mixture's draws, once they have been.
	chains       *chainCheck
	ownLogRatios []float64
}

// Sample converts to vi.Sample, which documents it.
type Sample struct {
	Draws      *mat.Dense
	Unweighted int
	LogP, LogQ []float64
	Weights    []float64
	Unstable   []bool
	Replicates int
	All        iter.Seq2[*mat.Dense, []float64]
}

// NoEvidence is the evidence of no draws.
func NoEvidence() Evidence {
	nan := math.NaN()
	return Evidence{ELBO: nan, LogZ: nan, ELBOStdErr: nan, LogZStdErr: nan}
}

// Gather importance-samples the target from m, with the given number of draws or, if
// that is 0, as many as accurate summaries need. The sample must reach what the scan
// for shoulders found. If a budget or a cancellation cuts it
// short, it returns the evidence so far and no error.
func Gather(s *step.Stepper, m step.Mix, draws int, scanned shoulders.Found) (Evidence, error) {
	t := s.Target
	var probes []importance.TailProbe
	// Under a tight budget the draws come first.
	if t.Budget.Left() > 1<<14 {
		var err error
		if probes, err = importance.ProbeTails(s, m); err != nil && !target.Interrupted(err) {
			return Evidence{}, err
		}
	}
	q := t.Quantities()
	sample, err := importance.New(s, m, probes, scanned.Proposals)
	if err != nil {
		return NoEvidence(), nil
	}
	size := max(draws, 4)
	if len(m.Components) > 0 {
		sample.Salt = q.Fingerprint(m.Heaviest().Location())
	}
	if draws == 0 {
		size = cmp.Or(sample.SpreadEvenly(), t.Plan.FirstDraws)
	}
	found := NoEvidence()
	var estimate importance.Estimate
	for size > sample.Len() {
		before := sample.Len()
		err := sample.Grow(before + min(size-before, t.Budget.Left()))
		if err != nil && !target.Interrupted(err) {
			return Evidence{}, err
		}
		if sample.Len() == before {
			break
		}
		estimate = sample.Estimate()
		found = examine(q, sample, estimate, scanned)
		if found.settledEvenly(t.Plan) {
			break
		}
		wanted := found.drawsWanted(t.Plan)
		if found.even {
			wanted = t.Plan.FirstDraws
		}
		if found.capped = wanted > sample.Len() || sample.Len() < t.Plan.FirstDraws; err != nil || draws != 0 {
			break
		}
		size = wanted
	}
	if sample.Len() > 0 {
		found.Sample = ownFirst(sample, estimate.TargetWeights)
		found.Sample.Unstable = found.summary.unstable
	}
	return found, nil
}

func examine(q target.Quantities, s *importance.Sample, est importance.Estimate, scanned shoulders.Found) Evidence {
	t := q.Target
	v := Evidence{
		ELBO: est.ELBO.Mean, ELBOStdErr: est.ELBO.StdErr(), LogZ: est.LogZ, LogZStdErr: est.LogZStdErr,
		dim: t.Dim, draws: s.Len(), kept: s.Draws.Rows, mayCollapse: t.Plan.WeightsMayCollapse, kHat: est.KHat, ess: est.ESS,
		scanned: scanned, even: s.Even(),
	}
	// Smoothing hides a lone draw that has a large part of the weight, as one on a narrow peak does.
	if raw := 1 / (est.LogZStdErr * est.LogZStdErr); raw < leastESS {
		v.ess = min(v.ess, raw)
	}
	perOwn := 1 / float64(est.ELBO.Independent)
	for i, logp := range s.LogP {
		if w, own := est.TargetWeights[i], est.OwnWeights[i]; w > 0 {
			v.chiSquare += (w - own) * (w - own) / own
		}
		switch {
		case s.Defensive[i]:
		case math.IsNaN(logp):
			v.failed += perOwn
		case math.IsInf(logp, -1):
			v.outside += perOwn
		}
	}
	if est.ESS == 0 {
		v.summary = hopeless
		return v
	}
	// Where the log density falls through such numbers, its -Inf is an overflow and not the edge of a support.
	if est.ELBO.Mean < est.LogZ-1e100 {
		v.outside = 0
	}
	buffer := buffers.Get().(*dense.Buffer)
	defer buffers.Put(buffer)
	w, cut := newWeighting(t.Ops, est, buffer.Vector(v.kept))
	var err error
	if v.summary, err = checkSummary(q, s, w, scanned); err != nil {
		// The error is reported to whoever asks for the named values.
		v.summary, _ = checkSummary(t.Coordinates(), s, w, scanned)
		v.summary.unstable = nil
	} else if q.Named() && v.mixtureAccurate() && !v.nearExact() {
		findings, _ := inspect(t.Coordinates(), s.Draws, w)
		for _, f := range findings {
			v.coordinateShift = max(v.coordinateShift, f.shift+2*f.tailShift)
		}
	}
	// The sample's own variance knows nothing of the mass that no draw fell on. That is about
	// one draw's share where the fit looks exact, and some multiple of the edge's where it does not.
	unseen := 1/float64(v.draws) + cut + v.summary.unreached
	v.LogZStdErr = math.Hypot(v.LogZStdErr, unseen)
	return v
}

// newWeighting returns the weights of as many first draws as truncated has room for, and the share
// of the target's that truncation cut.
func newWeighting(ops *simd.Table, est importance.Estimate, truncated []float64) (w weighting, cut float64) {
	n := len(truncated)
	w = weighting{target: est.TargetWeights, own: est.OwnWeights, truncated: truncated}
	normalise := func(weights []float64) (total float64) {
		total = ops.Sum(weights)
		floats.Scale(1/total, weights)
		return total
	}
	if n < len(w.target) {
		w.target, w.own = slices.Clone(w.target[:n]), slices.Clone(w.own[:n])
		normalise(w.target)
		normalise(w.own)
	}
	// A weight is truncated if the target is many times denser there than the mixture,
	// more so than the spread of their ratio explains, and the proposal is thin there too.
	reach := 4 * math.Exp(2*math.Sqrt(est.ELBO.Variance))
	for i := range w.truncated {
		w.truncated[i] = w.target[i]
		if bound := reach * w.own[i]; w.target[i] > bound {
			w.truncated[i] = min(w.target[i], max(bound, 1/float64(n)))
		}
	}
	return w, 1 - normalise(w.truncated)
}

// drawsWanted returns the size of sample at which the summaries would be as precise
// as they need be. It is no more than the present size if more draws would not help.
func (v Evidence) drawsWanted(p plan.Plan) int {
	// hopelessStdErr is too much for trust, with room for the noise in its estimate.
	const hopelessStdErr = 0.04
	most := min(p.MostDraws, p.KeptDraws)
	growth := float64(most) / float64(v.kept)
	// A shoulder's sd takes more than the ration, however exact the mixture.
	rationed := p.RationDraws && (len(v.scanned.Proposals) == 0 || v.summary.unstableCount == 0)
	if v.nearExact() && v.needsNoWeights() && (rationed || v.kept < v.draws) ||
		v.ess*growth < leastESS || v.summary.lightStdErr/math.Sqrt(growth) > hopelessStdErr {
		return 0
	}
	// A heavy tail whose end is in sight is worth more draws, if they can settle its sd.
	const heavyPrecision = 0.8 * moments.WorstSDError
	shortfall := v.summary.lightStdErr / p.Precision
	if heavy := v.summary.heavyStdErr / heavyPrecision; float64(v.draws)*heavy*heavy < 1.5*float64(most) {
		shortfall = max(shortfall, heavy)
	}
	if !v.tame() {
		shortfall = max(shortfall, 1.15*v.summary.stdErr/safeStdErr)
	}
	if !(shortfall > 1.1) {
		return 0
	}
	return min(most, int(float64(v.draws)*min(shortfall*shortfall, p.MostGrowth))/256*256+256)
}

// ownFirst returns the sample's stored draws, the mixture's own first. It reorders the sample.
func ownFirst(s *importance.Sample, weights []float64) *Sample {
	n, replicates := s.Draws.Rows, 0
	if s.Even() {
		s.GroupEvenly(weights)
		replicates = importance.Replicates
	}
	if n < s.Len() {
		weights = weights[:n]
		psis.Smooth(weights, s.LogRatio[:n])
	}
	own, spare := 0, make([]float64, s.Draws.Cols)
	for i := range n {
		if math.IsNaN(s.LogP[i]) {
			s.LogP[i] = math.Inf(-1)
		}
		if s.Defensive[i] {
			continue
		}
		if own != i {
			copy(spare, dense.Row(s.Draws, own))
			copy(dense.Row(s.Draws, own), dense.Row(s.Draws, i))
			copy(dense.Row(s.Draws, i), spare)
			for _, x := range [][]float64{s.LogP, s.LogQ, weights} {
				x[own], x[i] = x[i], x[own]
			}
		}
		own++
	}
	return &Sample{Draws: dense.Wrap(s.Draws), Unweighted: own, LogP: s.LogP[:n], LogQ: s.LogQ[:n], Weights: weights, Replicates: replicates}
}

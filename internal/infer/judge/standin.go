package judge

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	// worstMismatch is the error, in sds, that a stand-in may add to that of its fit.
	worstMismatch = tolerated / 4
	// Beyond worstSpread, a few hundred log ratios say too little of their own tail for shifts to be estimated.
	worstSpread = 0.3
)

// Match is what draws of a stand-in say of its distance from a target that is too costly to fit itself.
type Match struct {
	// MeanLogRatio and Spread are the mean and sd of log target - log stand-in. LogRatio is the log of the ratio of their
	// masses. StdErr is the Monte Carlo error of either log.
	MeanLogRatio, Spread, LogRatio, StdErr float64
	// Error bounds the change in any quantity's mean, in sds, and in its sd, relative to it. It is infinite if the draws cannot tell.
	Error float64
}

// Close reports whether the stand-in's summaries hold for the target.
func (m Match) Close() bool { return m.Error <= worstMismatch }

// Compare examines draws of some quantities, one to a row, which under the weights own are a sample of the stand-in.
// The weights sum to 1. If t are the same draws' weights for the target, the mean of any f changes by Σ (t - own)·f,
// which is at most sd(f) times the root of χ² = Σ (t - own)²/own.
func Compare(draws *mat.Dense, own, logRatios []float64) Match {
	logWeights, ratios := make([]float64, len(own)), slices.Clone(logRatios)
	for i, w := range own {
		if w == 0 {
			ratios[i] = 0 // it may not be finite
		}
		logWeights[i] = math.Log(w) + ratios[i]
	}
	m := Match{LogRatio: floats.LogSumExp(logWeights), Error: math.Inf(1)}
	if m.MeanLogRatio, m.Spread = stat.PopMeanStdDev(ratios, own); math.IsNaN(m.Spread) {
		m.Spread = math.Inf(1)
	}
	if m.StdErr = m.Spread * floats.Norm(own, 2); math.IsInf(m.Spread, 1) {
		return m
	}
	change, chiSquare := make([]float64, len(own)), 0.0
	for i, w := range own {
		if w > 0 {
			change[i] = math.Exp(logWeights[i]-m.LogRatio) - w
			chiSquare += change[i] * change[i] / w
		}
	}
	if !(chiSquare <= worstSpread*worstSpread) {
		return m
	}
	// χ² adds up over the dimensions, so with many of them the quantities' own shifts are the tighter bound.
	worst := 0.0
	for j := range draws.RawMatrix().Cols {
		x := mat.Col(nil, j, draws)
		mean, sd := stat.PopMeanStdDev(x, own)
		if !(sd > 1e-14*math.Abs(mean)) {
			continue
		}
		for _, f := range []func(u float64) float64{func(u float64) float64 { return u }, func(u float64) float64 { return (u*u - 1) / 2 }} {
			var shift, variance float64
			for i, c := range change {
				term := c * f((x[i]-mean)/sd)
				shift, variance = shift+term, variance+term*term
			}
			worst = max(worst, math.Abs(shift)+2*math.Sqrt(variance))
		}
	}
	m.Error = min(worst, math.Sqrt(chiSquare))
	return m
}

// DecideByStandIn returns the verdict on a fit of a stand-in as a fit of the target, given the one that [Decide] made.
// The stand-in is a corrected sample of the target's rows. No grade rises.
func DecideByStandIn[G ~string](v Verdict[G], m Match) Verdict[G] {
	const remedy = "so take a larger sample of the rows"
	switch {
	case m.Close() || Grade(v.Grade) == Poor:
		return v
	case m.Error > tolerated:
		v.Grade = G(Poor)
		v.Message = fmt.Sprintf("Do not trust this fit: it rests on a sample whose log likelihood, even when corrected, "+
			"strays from that of all the rows by %.2g nats, %s.", m.Spread, remedy)
	default:
		v.Grade = G(Unverified)
		v.Message = fmt.Sprintf("This fit is unverified, because it rests on a sample, and all the rows may move its summaries by %.2g sd, %s.", m.Error, remedy)
	}
	v.WeightsReliable = false
	return v
}

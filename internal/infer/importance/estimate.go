package importance

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/psis"
)

// Estimate is what a sample says of the ELBO and log Z.
type Estimate struct {
	// ELBO is the average of log p - log q under the mixture.
	ELBO             step.Average
	LogZ, LogZStdErr float64
	// KL is LogZ less the ELBO, from an identity in which their errors cancel.
	KL float64
	// TargetWeights are smoothed and sum to 1. OwnWeights, which sum to 1 too, turn the
	// same draws into a sample of the mixture.
	TargetWeights, OwnWeights []float64
	KHat, ESS                 float64
}

// Estimate sums up a sample that has draws. With r the pooled proposal, and sums over
// all the draws,
//
//	Z = Σ p/r / Σ q/r,   KL = Σ (q/r)·(log Z - log p + log q) / Σ q/r.
func (s *Sample) Estimate() Estimate {
	n, ops := s.Len(), s.stepper.Target.Ops
	est := Estimate{TargetWeights: make([]float64, n), OwnWeights: make([]float64, n)}
	est.ELBO = s.ownAverage(est.TargetWeights)
	est.KHat = psis.Smooth(est.TargetWeights, s.LogRatio)
	if est.ESS = psis.ESS(est.TargetWeights); est.ESS == 0 {
		est.LogZ, est.LogZStdErr, est.KL = math.Inf(-1), math.Inf(1), math.Inf(1)
		return est
	}
	own := est.OwnWeights
	for i, ratio := range s.LogRatio {
		if own[i] = ratio - (s.LogP[i] - s.LogQ[i]); !dense.Finite(ratio) || s.LogP[i]-s.LogQ[i] < est.ELBO.Mean-1e9 {
			// So far out, rounding leaves nothing of that difference.
			own[i] = math.Inf(-1)
		}
	}
	logOwn := ops.LogSumExp(own)
	ops.Exp(own, own)
	// The mixture's mass is known, so dividing by its estimate is a control variate:
	// it makes log Z exact for an exact fit, whatever the defensive proposal does.
	logRatio := ops.LogSumExp(s.LogRatio) - logOwn
	est.LogZ = logRatio + math.Log(max(est.ELBO.Valid, 1/float64(n)))
	norm, variance := math.Exp(-logOwn), 0.0
	// Log Z comes from the raw ratios, so its error does too.
	scratch := workspaces.Get().(*workspace)
	defer workspaces.Put(scratch)
	raw := scratch.z.Vector(n)
	copy(raw, s.LogRatio)
	floats.AddConst(-logRatio-logOwn, raw)
	ops.Exp(raw, raw)
	for i, w := range raw {
		if own[i] *= norm; own[i] > 0 {
			est.KL += own[i] * (logRatio - (s.LogP[i] - s.LogQ[i]))
		}
		variance += (w - own[i]) * (w - own[i])
	}
	est.LogZStdErr = math.Sqrt(variance + (1-est.ELBO.Valid)/(est.ELBO.Valid*float64(est.ELBO.Independent)))
	return est
}

// ownAverage sums up log p - log q at the mixture's own draws. It overwrites scratch.
func (s *Sample) ownAverage(scratch []float64) step.Average {
	f := scratch[:0]
	for i, defensive := range s.Defensive {
		if !defensive {
			f = append(f, s.LogP[i]-s.LogQ[i])
		}
	}
	return step.AverageOf(f)
}

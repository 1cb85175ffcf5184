package glmv1

import (
	"math"

	"github.com/boostvi/boostvi/model"
)

type family string

const (
	gaussian    family = "gaussian"
	studentT    family = "student-t"
	bernoulli   family = "bernoulli"
	binomial    family = "binomial"
	poisson     family = "poisson"
	negBinomial family = "negative-binomial"
)

// The families' own parameters.
const (
	sigma      = "sigma"
	nu         = "nu"
	dispersion = "dispersion"
)

// ownParameters lists each family's own parameters, all of which are positive.
var ownParameters = map[family][]string{
	gaussian: {sigma}, studentT: {sigma, nu}, bernoulli: nil, binomial: nil, poisson: nil, negBinomial: {dispersion},
}

func (f family) parameters() []string { return ownParameters[f] }
func (f family) identityLink() bool   { return f == gaussian || f == studentT }
func (f family) logitLink() bool      { return f == bernoulli || f == binomial }

// likelihood returns the response's distribution, given the family's parameters in order.
func (f family) likelihood(eta model.Expr, trials []float64, own []model.Expr) model.Dist {
	switch f {
	case gaussian:
		return model.Normal(eta, own[0])
	case studentT:
		return model.StudentT(own[1], eta, own[0])
	case bernoulli:
		return model.BernoulliLogit(eta)
	case binomial:
		return model.BinomialLogit(trials, eta)
	case poisson:
		return model.PoissonLog(eta)
	}
	return model.NegBinomialLog(eta, own[0])
}

// mean applies the inverse link, per trial.
func (f family) mean(eta float64) float64 {
	switch {
	case f.identityLink():
		return eta
	case f.logitLink():
		return 1 / (1 + math.Exp(-eta))
	}
	return math.Exp(eta)
}

// pilotDegrees stands in for nu while the pilot is fitted.
const pilotDegrees = 4

// quadratic returns a row's log likelihood at eta, up to a constant, with its
// slope and a positive curvature. noise is sigma or the dispersion.
func (f family) quadratic(y, trials, eta, noise float64) (logLik, score, information float64) {
	switch f {
	case gaussian:
		w := 1 / (noise * noise)
		return -w * (y - eta) * (y - eta) / 2, w * (y - eta), w
	case studentT:
		spread := pilotDegrees*noise*noise + (y-eta)*(y-eta)
		w := (pilotDegrees + 1) / spread
		return -(pilotDegrees + 1) / 2.0 * math.Log(spread), w * (y - eta), w
	case poisson:
		mean := math.Exp(eta)
		return y*eta - mean, y - mean, mean
	case negBinomial: // y successes in y + dispersion trials, with the odds mean/dispersion
		trials, eta = y+noise, eta-math.Log(noise)
	}
	odds := math.Exp(-math.Abs(eta))
	p := 1 / (1 + odds)
	information = trials * odds * p * p
	logLik = y*eta - trials*(max(eta, 0)-math.Log(p))
	if eta < 0 {
		p *= odds
	}
	return logLik, y - trials*p, information
}

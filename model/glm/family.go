package glm

import (
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/model"
)

// Family is the distribution of the response, with its usual link.
type Family string

// The families.
const (
	// Gaussian has the identity link and a noise sd, "sigma".
	Gaussian Family = "gaussian"
	// StudentT resists outliers. It has the identity link, a scale "sigma" and degrees of freedom "nu".
	StudentT Family = "student-t"
	// Bernoulli has the logit link, for responses of 0 and 1.
	Bernoulli Family = "bernoulli"
	// Binomial has the logit link, for successes out of [Data].Trials.
	Binomial Family = "binomial"
	// Poisson has the log link, for counts.
	Poisson Family = "poisson"
	// NegBinomial has the log link and the variance mean + mean²/"dispersion".
	NegBinomial Family = "negative-binomial"
)

// Families lists the families.
func Families() []Family {
	return []Family{Gaussian, StudentT, Bernoulli, Binomial, Poisson, NegBinomial}
}

// The families' own parameters.
const (
	sigma      = "sigma"
	nu         = "nu"
	dispersion = "dispersion"
)

func (f Family) check() error {
	if !slices.Contains(Families(), f) {
		return fmt.Errorf("glm: unknown family %q; the families are %v", string(f), Families())
	}
	return nil
}

func (f Family) identityLink() bool { return f == Gaussian || f == StudentT }
func (f Family) logitLink() bool    { return f == Bernoulli || f == Binomial }

// parameters lists the family's own parameters, all of which are positive.
func (f Family) parameters() []string {
	switch f {
	case Gaussian:
		return []string{sigma}
	case StudentT:
		return []string{sigma, nu}
	case NegBinomial:
		return []string{dispersion}
	}
	return nil
}

// likelihood returns the response's distribution, given the family's parameters in order.
func (f Family) likelihood(eta model.Expr, trials []float64, own []model.Expr) model.Dist {
	switch f {
	case Gaussian:
		return model.Normal(eta, own[0])
	case StudentT:
		return model.StudentT(own[1], eta, own[0])
	case Bernoulli:
		return model.BernoulliLogit(eta)
	case Binomial:
		return model.BinomialLogit(trials, eta)
	case Poisson:
		return model.PoissonLog(eta)
	}
	return model.NegBinomialLog(eta, own[0])
}

// objection says why y cannot be a response, or returns "".
func (f Family) objection(y, trials float64) string {
	switch {
	case f == Bernoulli && y != 0 && y != 1:
		return fmt.Sprintf("%g is not 0 or 1, as the bernoulli family needs", y)
	case !f.identityLink() && !isCount(y):
		return fmt.Sprintf("%g is not a count, as the %s family needs", y, f)
	case f == Binomial && y > trials:
		return fmt.Sprintf("%g successes are more than the %g trials", y, trials)
	}
	return ""
}

func isCount(y float64) bool { return y >= 0 && y == math.Floor(y) }

// mean applies the inverse link, per trial.
func (f Family) mean(eta float64) float64 {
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
func (f Family) quadratic(y, trials, eta, noise float64) (logLik, score, information float64) {
	switch f {
	case Gaussian:
		w := 1 / (noise * noise)
		return -w * (y - eta) * (y - eta) / 2, w * (y - eta), w
	case StudentT:
		spread := pilotDegrees*noise*noise + (y-eta)*(y-eta)
		w := (pilotDegrees + 1) / spread
		return -(pilotDegrees + 1) / 2.0 * math.Log(spread), w * (y - eta), w
	case Poisson:
		mean := math.Exp(eta)
		return y*eta - mean, y - mean, mean
	case NegBinomial: // y successes in y + dispersion trials, with the odds mean/dispersion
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

package glm

import (
	"fmt"
	"math"
	"slices"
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

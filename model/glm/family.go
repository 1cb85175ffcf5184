package glm

import (
	"fmt"
	"slices"
)

// Family is the distribution of the response, with its usual link. Package regress has more families and links.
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

func (f Family) check() error {
	if !slices.Contains(Families(), f) {
		return fmt.Errorf("glm: unknown family %q; the families are %v", string(f), Families())
	}
	return nil
}

// predictsFor reports whether the family can predict from a fit of another. A Bernoulli response is a binomial one of one trial.
func (f Family) predictsFor(fitted Family) bool {
	isLogit := func(f Family) bool { return f == Bernoulli || f == Binomial }
	return f == fitted || isLogit(f) && isLogit(fitted)
}

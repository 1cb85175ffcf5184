package glm

import (
	"fmt"

	"github.com/boostvi/boostvi/internal/glmm/prior"
)

// Prior is the prior of one parameter, on the data's own scale. The zero value
// asks for the default. A prior on the whole line, given to a positive
// parameter, is cut off at zero.
type Prior struct{ inner prior.Prior }

// NormalPrior returns a normal prior.
func NormalPrior(mean, sd float64) Prior { return Prior{prior.New(prior.Normal, mean, sd)} }

// StudentTPrior returns a Student-t prior with df degrees of freedom.
func StudentTPrior(df, location, scale float64) Prior {
	return Prior{prior.New(prior.StudentT, df, location, scale)}
}

// CauchyPrior returns a Cauchy prior.
func CauchyPrior(location, scale float64) Prior {
	return Prior{prior.New(prior.Cauchy, location, scale)}
}

// LaplacePrior returns a Laplace prior.
func LaplacePrior(location, scale float64) Prior {
	return Prior{prior.New(prior.Laplace, location, scale)}
}

// FlatPrior returns the improper uniform prior, under which log Z is not the evidence.
func FlatPrior() Prior { return Prior{prior.New(prior.Flat)} }

// ExponentialPrior returns an exponential prior, for a positive parameter.
func ExponentialPrior(rate float64) Prior { return Prior{prior.New(prior.Exponential, rate)} }

// GammaPrior returns a gamma prior, for a positive parameter.
func GammaPrior(shape, rate float64) Prior { return Prior{prior.New(prior.Gamma, shape, rate)} }

// LogNormalPrior returns the prior of a positive parameter whose logarithm has the given mean and sd.
func LogNormalPrior(mean, sd float64) Prior { return Prior{prior.New(prior.LogNormal, mean, sd)} }

// FixedPrior holds a positive parameter, such as sigma or nu, at a known value.
func FixedPrior(value float64) Prior { return Prior{prior.New(prior.Fixed, value)} }

// ParsePrior reads a prior as [Prior.String] writes it: "normal(0, 2.5)",
// "student-t(3, 0, 1)", "cauchy(0, 1)", "laplace(0, 1)", "flat", "exponential(1)",
// "gamma(2, 0.1)", "log-normal(0, 1)", "fixed(2)" or "default".
func ParsePrior(text string) (Prior, error) {
	p, err := prior.Parse(text, prior.Real|prior.Positive)
	return Prior{p}, exported(err)
}

// String returns the prior in the form that [ParsePrior] reads.
func (p Prior) String() string { return p.inner.String() }

// NamedPrior is the prior that a model gave to a parameter.
type NamedPrior struct {
	Name  string
	Prior Prior
	// Note qualifies the prior, as in "above zero". It is often empty.
	Note string
}

// String returns a line such as "age ~ normal(0, 2.5)".
func (p NamedPrior) String() string {
	if p.Note == "" {
		return fmt.Sprintf("%s ~ %v", p.Name, p.Prior)
	}
	return fmt.Sprintf("%s ~ %v, %s", p.Name, p.Prior, p.Note)
}

package glmv1

import (
	"math"

	"github.com/boostvi/boostvi/model"
)

// Prior is a standard form, with at most a shape, moved and scaled. A rate is 1/Scale, a
// log-normal has the median Scale and the log sd Shape, and a fixed value is Scale.
// The zero value asks for the default.
type Prior struct {
	Kind                   Kind
	Shape, Location, Scale float64
}

// Kind is a kind of prior, by the name that users write.
type Kind string

const (
	defaultPrior     Kind = ""
	normalPrior      Kind = "normal"
	studentTPrior    Kind = "student-t"
	cauchyPrior      Kind = "cauchy"
	laplacePrior     Kind = "laplace"
	flatPrior        Kind = "flat"
	exponentialPrior Kind = "exponential"
	gammaPrior       Kind = "gamma"
	logNormalPrior   Kind = "log-normal"
	fixedPrior       Kind = "fixed"
)

// lineKinds are the proper priors on the whole line, and positiveKinds those for positive parameters only.
var (
	lineKinds     = []Kind{normalPrior, studentTPrior, cauchyPrior, laplacePrior}
	positiveKinds = []Kind{exponentialPrior, gammaPrior, logNormalPrior, fixedPrior}
)

// NamedPrior is the prior of one parameter, with any qualification of it.
type NamedPrior struct {
	Name  string
	Prior Prior
	Note  string
}

// dist returns the distribution of this kind with the given numbers, or slices of them.
func (k Kind) dist(shape, location, scale any) model.Dist {
	switch k {
	case normalPrior:
		return model.Normal(location, scale)
	case studentTPrior:
		return model.StudentT(shape, location, scale)
	case cauchyPrior:
		return model.Cauchy(location, scale)
	case laplacePrior:
		return model.Laplace(location, scale)
	}
	return model.Flat()
}

// inUnitsOf returns the distribution of a positive parameter divided by unit.
func (p Prior) inUnitsOf(unit float64) model.Dist {
	scale := p.Scale / unit
	switch p.Kind {
	case exponentialPrior, gammaPrior:
		return model.Gamma(p.Shape, 1/scale)
	case logNormalPrior:
		return model.LogNormal(math.Log(scale), p.Shape)
	}
	return p.Kind.dist(p.Shape, p.Location/unit, scale)
}

// precision is that of a normal distribution which resembles a coefficient's prior.
func (p Prior) precision() float64 {
	if p.Kind == flatPrior {
		return 0
	}
	return 1 / (p.Scale * p.Scale)
}

// clamp returns the value of a positive parameter, moved into the bulk of a narrow prior.
func (p Prior) clamp(v float64) float64 {
	switch {
	case p.Kind == fixedPrior:
		return p.Scale
	case p.Kind == normalPrior && p.Location > 0:
		return min(max(v, p.Location-3*p.Scale), p.Location+3*p.Scale)
	}
	return v
}

// Package family is the table of a regression's response distributions. Fitting,
// prediction, checking and the command's help all read it.
package family

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/model"
)

// Family is the distribution of a response, given its linear predictor.
type Family struct {
	Name string
	// Purpose says what responses it is for.
	Purpose string
	Support Support
	// Links lists the links that it takes, the default first.
	Links []Link
	// Own lists its own parameters.
	Own []Parameter
	// Censorable says that its responses may be lower bounds.
	Censorable bool
	// Likelihood returns the response's distribution.
	Likelihood func(Inputs) model.Dist

	// meanFactor is the expected response over the inverse link's value. Nil means 1.
	meanFactor func(own []float64) float64
	// disturbance draws what, with the inverse link's value, makes an observation: it is added under the
	// identity link, and otherwise multiplies the value, or a count's rate. Nil means 1.
	disturbance func(own []float64, d draw) float64
}

// Inputs are what a likelihood is built from.
type Inputs struct {
	// Eta has a linear predictor for each row or, for unordered classes, a row of them.
	Eta    model.Expr
	Link   Link
	Own    []model.Expr
	Cuts   model.Expr
	Trials []float64
}

func (in Inputs) probability() model.Expr { return probabilityLinks[in.Link].Inverse(in.Eta) }

// draw holds one quantile, as a uniform and as a standard normal, and a source for anything else.
type draw struct {
	uniform, normal float64
	*rand.Rand
}

func (d draw) meanOneGamma(shape float64) float64 {
	return distuv.Gamma{Alpha: shape, Beta: shape, Src: d.Rand}.Rand()
}

// unless returns 0 with the probability, and otherwise 1.
func (d draw) unless(probability float64) float64 {
	if d.Float64() < probability {
		return 0
	}
	return 1
}

// Parameter is a parameter of a family's own.
type Parameter struct {
	Name   string
	Domain prior.Domain
	// Default is its prior, and Typical a value near which to start. Both are zero for
	// Sigma, which takes them from the data.
	Default prior.Prior
	Typical float64
}

// Sigma is the name of the sd, or the scale, of noise that is added to the linear predictor.
const Sigma = "sigma"

var (
	sigma      = Parameter{Name: Sigma, Domain: prior.Positive}
	nu         = Parameter{"nu", prior.Positive, prior.New(prior.Gamma, 2, 0.1), 10}
	dispersion = Parameter{"dispersion", prior.Positive, prior.New(prior.LogNormal, 1, 2), 2}
	shape      = Parameter{"shape", prior.Positive, prior.New(prior.LogNormal, 0.5, 2), 1.5}
	phi        = Parameter{"phi", prior.Positive, prior.New(prior.LogNormal, 2, 2), 7}
	zi         = Parameter{"zi", prior.Probability, prior.New(prior.Beta, 1, 1), 1}
	hu         = Parameter{"hu", prior.Probability, prior.New(prior.Beta, 1, 1), 1}

	identityLink, logLink, binaryLinks = []Link{Identity}, []Link{Log}, []Link{Logit, Probit, Cloglog}
)

// All lists the families, the default first.
var All = []*Family{{
	Name: "gaussian", Purpose: "any number", Support: Reals, Links: identityLink, Own: []Parameter{sigma}, Censorable: true,
	Likelihood:  func(in Inputs) model.Dist { return model.Normal(in.Eta, in.Own[0]) },
	disturbance: func(own []float64, d draw) float64 { return own[0] * d.normal },
}, {
	Name: "student-t", Purpose: "any number, with outliers", Support: Reals, Links: identityLink, Own: []Parameter{sigma, nu}, Censorable: true,
	Likelihood:  func(in Inputs) model.Dist { return model.StudentT(in.Own[1], in.Eta, in.Own[0]) },
	disturbance: func(own []float64, d draw) float64 { return own[0] * d.normal / math.Sqrt(d.meanOneGamma(own[1]/2)) },
}, {
	Name: "bernoulli", Purpose: "0 or 1, or two labels", Support: Binary, Links: binaryLinks,
	Likelihood: func(in Inputs) model.Dist { return model.Bernoulli(in.probability()) },
}, {
	Name: "binomial", Purpose: "successes out of trials", Support: Successes, Links: binaryLinks,
	Likelihood: func(in Inputs) model.Dist { return model.Binomial(in.Trials, in.probability()) },
}, {
	Name: "poisson", Purpose: "a count", Support: Counts, Links: logLink,
	Likelihood: func(in Inputs) model.Dist { return model.PoissonLog(in.Eta) },
}, {
	Name: "negative-binomial", Purpose: "a count, with the variance mean + mean²/dispersion", Support: Counts, Links: logLink,
	Own:         []Parameter{dispersion},
	Likelihood:  func(in Inputs) model.Dist { return model.NegBinomialLog(in.Eta, in.Own[0]) },
	disturbance: func(own []float64, d draw) float64 { return d.meanOneGamma(own[0]) },
}, {
	Name: "zero-inflated-poisson", Purpose: "a count, with extra zeros", Support: Counts, Links: logLink, Own: []Parameter{zi},
	Likelihood:  func(in Inputs) model.Dist { return model.ZeroInflated(in.Own[0], model.PoissonLog(in.Eta)) },
	meanFactor:  func(own []float64) float64 { return 1 - own[0] },
	disturbance: func(own []float64, d draw) float64 { return d.unless(own[0]) },
}, {
	Name: "zero-inflated-negative-binomial", Purpose: "a dispersed count, with extra zeros", Support: Counts, Links: logLink,
	Own: []Parameter{dispersion, zi},
	Likelihood: func(in Inputs) model.Dist {
		return model.ZeroInflated(in.Own[1], model.NegBinomialLog(in.Eta, in.Own[0]))
	},
	meanFactor:  func(own []float64) float64 { return 1 - own[1] },
	disturbance: func(own []float64, d draw) float64 { return d.unless(own[1]) * d.meanOneGamma(own[0]) },
}, {
	Name: "ordinal", Purpose: "classes in order", Support: OrderedClasses, Links: binaryLinks,
	Likelihood: func(in Inputs) model.Dist { return model.Ordinal(probabilityLinks[in.Link], in.Eta, in.Cuts) },
}, {
	Name: "categorical", Purpose: "classes in no order", Support: Classes, Links: []Link{Logit},
	Likelihood: func(in Inputs) model.Dist { return model.CategoricalLogit(in.Eta) },
}, {
	Name: "gamma", Purpose: "a positive number, with the variance mean²/shape", Support: Positives, Links: logLink,
	Own: []Parameter{shape}, Censorable: true,
	Likelihood:  func(in Inputs) model.Dist { return model.Gamma(in.Own[0], in.Own[0].Mul(in.Eta.Neg().Exp())) },
	disturbance: func(own []float64, d draw) float64 { return d.meanOneGamma(own[0]) },
}, {
	Name: "lognormal", Purpose: "a positive number whose logarithm is normal", Support: Positives, Links: logLink,
	Own: []Parameter{sigma}, Censorable: true,
	Likelihood:  func(in Inputs) model.Dist { return model.LogNormal(in.Eta, in.Own[0]) },
	meanFactor:  func(own []float64) float64 { return math.Exp(own[0] * own[0] / 2) },
	disturbance: func(own []float64, d draw) float64 { return math.Exp(own[0] * d.normal) },
}, {
	Name: "hurdle-lognormal", Purpose: "zero, or else log-normal", Support: ZeroOrPositives, Links: logLink, Own: []Parameter{sigma, hu},
	Likelihood:  func(in Inputs) model.Dist { return model.ZeroInflated(in.Own[1], model.LogNormal(in.Eta, in.Own[0])) },
	meanFactor:  func(own []float64) float64 { return (1 - own[1]) * math.Exp(own[0]*own[0]/2) },
	disturbance: func(own []float64, d draw) float64 { return d.unless(own[1]) * math.Exp(own[0]*d.normal) },
}, {
	Name: "weibull", Purpose: "a time to an event", Support: Positives, Links: logLink, Own: []Parameter{shape}, Censorable: true,
	Likelihood:  func(in Inputs) model.Dist { return model.Weibull(in.Own[0], in.Eta.Exp()) },
	meanFactor:  func(own []float64) float64 { return math.Gamma(1 + 1/own[0]) },
	disturbance: func(own []float64, d draw) float64 { return math.Pow(-math.Log1p(-d.uniform), 1/own[0]) },
}, {
	Name: "beta", Purpose: "a share between 0 and 1, with the variance mean(1 - mean)/(1 + phi)", Support: Shares, Links: binaryLinks,
	Own: []Parameter{phi},
	Likelihood: func(in Inputs) model.Dist {
		complement := probabilityLinks[in.Link].Inverse(in.Eta.Neg())
		if in.Link == Cloglog { // which is not symmetric
			complement = in.Eta.Exp().Neg().Exp()
		}
		return model.Beta(in.Own[0].Mul(in.probability()), in.Own[0].Mul(complement))
	},
	disturbance: func(own []float64, _ draw) float64 { return own[0] }, // the draw itself needs the mean
}}

// Named returns the family of that name, or nil.
func Named(name string) *Family {
	if i := slices.IndexFunc(All, func(f *Family) bool { return f.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// aliases are the names that R, brms and glmmTMB have for the families.
var aliases = map[string]string{
	"normal": "gaussian", "student": "student-t", "logistic": "bernoulli", "cumulative": "ordinal", "multinomial": "categorical",
	"negbinomial": "negative-binomial", "neg-binomial": "negative-binomial", "nbinom2": "negative-binomial", "log-normal": "lognormal",
	"zero-inflated-negbinomial": "zero-inflated-negative-binomial", "beta-family": "beta",
}

// Spelled is [Named] for what a user wrote: in any case, with _ for -, or by another program's name.
func Spelled(name string) *Family {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	return Named(cmp.Or(aliases[name], name))
}

// HasSigma reports whether the first of the family's own parameters is [Sigma].
func (f *Family) HasSigma() bool { return len(f.Own) > 0 && f.Own[0].Name == Sigma }

// Support is the set of values that a response may take.
type Support int

// The supports. The classes count from 0.
const (
	Reals Support = iota
	Positives
	ZeroOrPositives
	Shares
	Binary
	Successes
	Counts
	OrderedClasses
	Classes
)

// IsDiscrete reports whether the likelihood is a probability, not a density.
func (s Support) IsDiscrete() bool { return s >= Binary }

// HasClasses reports whether the response is one of any number of labels.
func (s Support) HasClasses() bool { return s >= OrderedClasses }

// IsCount reports whether y is a whole number, 0 or more.
func IsCount(y float64) bool { return y >= 0 && y == math.Floor(y) }

// Objection says why a finite y cannot be a response, or returns "". most is the row's trials, or the last class.
func (f *Family) Objection(y, most float64) string {
	var needed string
	switch s := f.Support; {
	case s == Positives && y <= 0:
		needed = "above 0"
	case s == ZeroOrPositives && y < 0:
		needed = "0 or more"
	case s == Shares && !(0 < y && y < 1):
		needed = "strictly between 0 and 1"
	case s == Binary && y != 0 && y != 1:
		needed = "0 or 1"
	case s.IsDiscrete() && !IsCount(y):
		needed = "a count"
	case s == Successes && y > most:
		return fmt.Sprintf("%g successes are more than the %g trials", y, most)
	case s.HasClasses() && y > most:
		needed = "a class"
	default:
		return ""
	}
	return fmt.Sprintf("%g is not %s, as the %s family needs", y, needed, f.Name)
}

// Linearised returns a response on the scale of the linear predictor, pulled in from the ends of its
// range, and roughly the information that it carries there. That of a family with a sigma is per sigma².
func (f *Family) Linearised(link Link, y, trials float64) (value, information float64) {
	switch f.Support {
	case Reals:
		return y, 1
	case Positives, ZeroOrPositives:
		if y == 0 {
			return 0, 0
		}
		return math.Log(y), 1
	case Shares:
		return link.Apply(min(max(y, 0.001), 0.999)), 2
	case Binary, Successes:
		p := (y + 0.5) / (trials + 1)
		return link.Apply(p), trials * p * (1 - p)
	case Counts:
		if rate := y + 0.5; len(f.Own) == 0 || f.Own[0] != dispersion {
			return math.Log(rate), rate
		}
		return math.Log(y + 0.5), 1 / (1/(y+0.5) + 1/dispersion.Typical)
	}
	return 0, 0.25
}

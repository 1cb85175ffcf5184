// Package prior holds the priors that a regression's parameters can have, and their written form.
package prior

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/model"
)

// Prior is a standard form, with at most a shape, moved and scaled. A rate is 1/Scale, a log-normal
// has the median Scale and the log sd Shape, a beta has the shapes Shape and Scale, and a fixed value
// is Scale. The zero value asks for the default.
type Prior struct {
	Kind                   Kind
	Shape, Location, Scale float64
}

// Kind is a kind of prior, by the name that users write.
type Kind string

// The kinds of prior.
const (
	Default     Kind = ""
	Normal      Kind = "normal"
	StudentT    Kind = "student-t"
	Cauchy      Kind = "cauchy"
	Laplace     Kind = "laplace"
	Flat        Kind = "flat"
	Exponential Kind = "exponential"
	Gamma       Kind = "gamma"
	LogNormal   Kind = "log-normal"
	Fixed       Kind = "fixed"
	Beta        Kind = "beta"
	LKJ         Kind = "lkj"
)

// Domain is a set of kinds of parameter.
type Domain int

// The kinds of parameter.
const (
	Real Domain = 1 << iota
	Positive
	Probability
	Correlation
	Any = Real | Positive | Probability | Correlation
)

var domainNames = map[Domain]string{Real: "a coefficient", Positive: "positive parameters", Probability: "probabilities", Correlation: "correlations"}

// forms lists each kind's arguments, and the parameters that it suits. On a positive one, a prior
// on the whole line is cut off at zero.
var forms = []struct {
	kind      Kind
	arguments []string
	suits     Domain
}{
	{Default, nil, Any},
	{Normal, []string{"mean", "sd"}, Real | Positive},
	{StudentT, []string{"df", "location", "scale"}, Real | Positive},
	{Cauchy, []string{"location", "scale"}, Real | Positive},
	{Laplace, []string{"location", "scale"}, Real | Positive},
	{Flat, nil, Real | Positive | Probability},
	{Exponential, []string{"rate"}, Positive},
	{Gamma, []string{"shape", "rate"}, Positive},
	{LogNormal, []string{"mean", "sd"}, Positive},
	{Fixed, []string{"value"}, Positive | Probability},
	{Beta, []string{"a", "b"}, Probability},
	{LKJ, []string{"eta"}, Correlation},
}

// OnLine lists the proper priors on the whole line.
var OnLine = []Kind{Normal, StudentT, Cauchy, Laplace}

func (k Kind) name() string {
	if k == Default {
		return "default"
	}
	return string(k)
}

// New returns the prior with the arguments of its written form.
func New(kind Kind, a ...float64) Prior {
	switch kind {
	case Normal, Cauchy, Laplace:
		return Prior{kind, 1, a[0], a[1]}
	case StudentT:
		return Prior{kind, a[0], a[1], a[2]}
	case Flat:
		return Prior{kind, 1, 0, 1}
	case Exponential:
		return Prior{kind, 1, 0, 1 / a[0]}
	case Gamma:
		return Prior{kind, a[0], 0, 1 / a[1]}
	case LogNormal:
		return Prior{kind, a[1], 0, math.Exp(a[0])}
	case Fixed:
		return Prior{kind, 1, 0, a[0]}
	case Beta:
		return Prior{kind, a[0], 0, a[1]}
	case LKJ:
		return Prior{kind, a[0], 0, 1}
	}
	return Prior{}
}

func (p Prior) arguments() []float64 {
	switch p.Kind {
	case Default, Flat:
		return nil
	case StudentT:
		return []float64{p.Shape, p.Location, p.Scale}
	case Exponential:
		return []float64{1 / p.Scale}
	case Gamma:
		return []float64{p.Shape, 1 / p.Scale}
	case LogNormal:
		return []float64{math.Log(p.Scale), p.Shape}
	case Fixed:
		return []float64{p.Scale}
	case Beta:
		return []float64{p.Shape, p.Scale}
	case LKJ:
		return []float64{p.Shape}
	}
	return []float64{p.Location, p.Scale}
}

// stanNames are those of Stan and brms that differ from the kinds' own, without their underscores.
var stanNames = map[string]string{"doubleexponential": "laplace", "constant": "fixed", "lkjcorr": "lkj", "lkjcorrcholesky": "lkj"}

// Parse reads a prior as [Prior.String] or Stan writes it, in any case and with _ or nothing for -.
// It takes only the kinds that suit some parameter of the domain.
func Parse(text string, domain Domain) (Prior, error) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "")
	name, rest, open := strings.Cut(strings.TrimSpace(text), "(")
	rest, closed := strings.CutSuffix(rest, ")")
	name = strings.ToLower(plain.Replace(name))
	if name = cmp.Or(stanNames[name], name); name == "stdnormal" && rest == "" {
		name, rest = "normal", "0, 1"
	}
	var known []string
	for _, form := range forms {
		if form.suits&domain == 0 {
			continue
		}
		if known = append(known, form.kind.name()); name != plain.Replace(form.kind.name()) {
			continue
		}
		var a []float64
		valid := open == closed
		if strings.TrimSpace(rest) != "" {
			for field := range strings.SplitSeq(rest, ",") {
				v, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
				a, valid = append(a, v), valid && err == nil && !strings.ContainsAny(field, "xX_")
			}
		}
		if !valid || len(a) != len(form.arguments) {
			return Prior{}, fmt.Errorf("the prior %q should read %s(%s)", text, form.kind.name(), strings.Join(form.arguments, ", "))
		}
		p := New(form.kind, a...)
		if err := p.Check(domain); err != nil {
			return Prior{}, err
		}
		return p, nil
	}
	return Prior{}, fmt.Errorf("unknown prior %q; the priors are %s", text, strings.Join(known, ", "))
}

// String returns the prior in the form that [Parse] reads.
func (p Prior) String() string {
	var fields []string
	for _, a := range p.arguments() {
		field := strconv.FormatFloat(a, 'g', 12, 64) // which hides the rounding of a reciprocal or a logarithm
		if a == p.Location && math.Abs(a) > 1e6*p.Scale {
			field = strconv.FormatFloat(a, 'f', -1, 64)
		}
		fields = append(fields, field)
	}
	if fields == nil {
		return p.Kind.name()
	}
	return p.Kind.name() + "(" + strings.Join(fields, ", ") + ")"
}

// Suits reports whether the prior's kind is one for some parameter of the domain.
func (p Prior) Suits(domain Domain) bool { return p.suited()&domain != 0 }

func (p Prior) suited() Domain {
	for _, form := range forms {
		if form.kind == p.Kind {
			return form.suits
		}
	}
	return 0
}

// Check returns an error unless the prior has valid arguments and suits the domain.
func (p Prior) Check(domain Domain) error {
	switch sum := p.Shape + p.Location + p.Scale; {
	case p.Kind == Default:
	case !dense.Finite(sum) || p.Shape <= 0 || p.Scale <= 0:
		return fmt.Errorf("the prior %v needs finite arguments, and positive ones for all but a mean or location", p)
	case !p.Suits(domain) && domain == Probability:
		return fmt.Errorf("the prior %v does not suit a probability, which takes beta(a, b) or fixed(value)", p)
	case !p.Suits(domain) && domain == Correlation:
		return fmt.Errorf("the prior %v does not suit correlations, which take lkj(eta)", p)
	case !p.Suits(domain):
		return fmt.Errorf("the prior %v is for %s only", p, domainNames[p.suited()&-p.suited()])
	case p.Kind == Fixed && domain == Probability && p.Scale >= 1:
		return fmt.Errorf("the prior %v of a probability must be below 1", p)
	}
	return nil
}

// Dist returns the distribution of a kind of [OnLine] with the given numbers, or slices of them.
func (k Kind) Dist(shape, location, scale any) model.Dist {
	switch k {
	case Normal:
		return model.Normal(location, scale)
	case StudentT:
		return model.StudentT(shape, location, scale)
	case Cauchy:
		return model.Cauchy(location, scale)
	case Laplace:
		return model.Laplace(location, scale)
	}
	return model.Flat()
}

// InUnitsOf returns the distribution of a positive parameter divided by unit, or that of a probability.
func (p Prior) InUnitsOf(unit float64) model.Dist {
	scale := p.Scale / unit
	switch p.Kind {
	case Exponential, Gamma:
		return model.Gamma(p.Shape, 1/scale)
	case LogNormal:
		return model.LogNormal(math.Log(scale), p.Shape)
	case Beta:
		return model.Beta(p.Shape, p.Scale)
	}
	return p.Kind.Dist(p.Shape, p.Location/unit, scale)
}

// Precision is that of a normal distribution which resembles a coefficient's prior.
func (p Prior) Precision() float64 {
	if p.Kind == Flat {
		return 0
	}
	return 1 / (p.Scale * p.Scale)
}

// Rounded returns v to a number of significant digits, so that a printed prior is the one in use.
func Rounded(v float64, digits int) float64 {
	r, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return r
}

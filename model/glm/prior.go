package glm

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/release/glmv1"
)

// Prior is the prior of one parameter, on the data's own scale. The zero value
// asks for the default. A prior on the whole line, given to a positive
// parameter, is cut off at zero.
type Prior struct {
	kind priorKind
	// Every kind is a standard form, with at most a shape, moved and scaled.
	shape, location, scale float64
}

type priorKind int

const (
	defaultPrior priorKind = iota
	normalPrior
	studentTPrior
	cauchyPrior
	laplacePrior
	flatPrior
	exponentialPrior // this kind and those after it are for positive parameters only
	gammaPrior
	logNormalPrior
	fixedPrior
)

// priorForms holds each kind's name and the names of its arguments.
var priorForms = [...][]string{
	defaultPrior:     {"default"},
	normalPrior:      {"normal", "mean", "sd"},
	studentTPrior:    {"student-t", "df", "location", "scale"},
	cauchyPrior:      {"cauchy", "location", "scale"},
	laplacePrior:     {"laplace", "location", "scale"},
	flatPrior:        {"flat"},
	exponentialPrior: {"exponential", "rate"},
	gammaPrior:       {"gamma", "shape", "rate"},
	logNormalPrior:   {"log-normal", "mean", "sd"},
	fixedPrior:       {"fixed", "value"},
}

// NormalPrior returns a normal prior.
func NormalPrior(mean, sd float64) Prior { return Prior{normalPrior, 1, mean, sd} }

// StudentTPrior returns a Student-t prior with df degrees of freedom.
func StudentTPrior(df, location, scale float64) Prior {
	return Prior{studentTPrior, df, location, scale}
}

// CauchyPrior returns a Cauchy prior.
func CauchyPrior(location, scale float64) Prior { return Prior{cauchyPrior, 1, location, scale} }

// LaplacePrior returns a Laplace prior.
func LaplacePrior(location, scale float64) Prior { return Prior{laplacePrior, 1, location, scale} }

// FlatPrior returns the improper uniform prior, under which log Z is not the evidence.
func FlatPrior() Prior { return Prior{flatPrior, 1, 0, 1} }

// ExponentialPrior returns an exponential prior, for a positive parameter.
func ExponentialPrior(rate float64) Prior { return Prior{exponentialPrior, 1, 0, 1 / rate} }

// GammaPrior returns a gamma prior, for a positive parameter.
func GammaPrior(shape, rate float64) Prior { return Prior{gammaPrior, shape, 0, 1 / rate} }

// LogNormalPrior returns the prior of a positive parameter whose logarithm has the given mean and sd.
func LogNormalPrior(mean, sd float64) Prior { return Prior{logNormalPrior, sd, 0, math.Exp(mean)} }

// FixedPrior holds a positive parameter, such as sigma or nu, at a known value.
func FixedPrior(value float64) Prior { return Prior{fixedPrior, 1, 0, value} }

// ParsePrior reads a prior as [Prior.String] writes it: "normal(0, 2.5)",
// "student-t(3, 0, 1)", "cauchy(0, 1)", "laplace(0, 1)", "flat", "exponential(1)",
// "gamma(2, 0.1)", "log-normal(0, 1)", "fixed(2)" or "default".
func ParsePrior(text string) (Prior, error) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "")
	name, rest, open := strings.Cut(strings.TrimSpace(text), "(")
	rest, closed := strings.CutSuffix(rest, ")")
	var known []string
	for kind, form := range priorForms {
		if known = append(known, form[0]); !strings.EqualFold(plain.Replace(name), plain.Replace(form[0])) {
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
		if !valid || len(a) != len(form)-1 {
			return Prior{}, fmt.Errorf("glm: the prior %q should read %s(%s)", text, form[0], strings.Join(form[1:], ", "))
		}
		p := newPrior(priorKind(kind), a)
		if err := p.check(true); err != nil {
			return Prior{}, fmt.Errorf("glm: %w", err)
		}
		return p, nil
	}
	return Prior{}, fmt.Errorf("glm: unknown prior %q; the priors are %s", text, strings.Join(known, ", "))
}

func newPrior(kind priorKind, a []float64) Prior {
	switch kind {
	case normalPrior, cauchyPrior, laplacePrior:
		return Prior{kind, 1, a[0], a[1]}
	case studentTPrior:
		return StudentTPrior(a[0], a[1], a[2])
	case flatPrior:
		return FlatPrior()
	case exponentialPrior:
		return ExponentialPrior(a[0])
	case gammaPrior:
		return GammaPrior(a[0], a[1])
	case logNormalPrior:
		return LogNormalPrior(a[0], a[1])
	case fixedPrior:
		return FixedPrior(a[0])
	}
	return Prior{}
}

// String returns the prior in the form that [ParsePrior] reads.
func (p Prior) String() string {
	var arguments []float64
	switch p.kind {
	case defaultPrior, flatPrior:
		return priorForms[p.kind][0]
	case studentTPrior:
		arguments = []float64{p.shape, p.location, p.scale}
	case exponentialPrior:
		arguments = []float64{1 / p.scale}
	case gammaPrior:
		arguments = []float64{p.shape, 1 / p.scale}
	case logNormalPrior:
		arguments = []float64{math.Log(p.scale), p.shape}
	case fixedPrior:
		arguments = []float64{p.scale}
	default:
		arguments = []float64{p.location, p.scale}
	}
	fields := make([]string, len(arguments))
	for i, a := range arguments {
		fields[i] = strconv.FormatFloat(a, 'g', 12, 64)
	}
	return priorForms[p.kind][0] + "(" + strings.Join(fields, ", ") + ")"
}

func (p Prior) check(positiveParameter bool) error {
	switch {
	case p.kind == defaultPrior:
	case !isFinite(p.shape+p.location+p.scale) || p.shape <= 0 || p.scale <= 0:
		return fmt.Errorf("the prior %v needs finite arguments, and positive ones for all but a mean or location", p)
	case p.kind >= exponentialPrior && !positiveParameter:
		return fmt.Errorf("the prior %v is for positive parameters only", p)
	}
	return nil
}

func isFinite(v float64) bool { return v-v == 0 }

// frozen returns the prior in the form of package glmv1.
func (p Prior) frozen() glmv1.Prior {
	if p.kind == defaultPrior {
		return glmv1.Prior{}
	}
	return glmv1.Prior{Kind: glmv1.Kind(priorForms[p.kind][0]), Shape: p.shape, Location: p.location, Scale: p.scale}
}

// thawed is the inverse of [Prior.frozen].
func thawed(p glmv1.Prior) Prior {
	kind := slices.IndexFunc(priorForms[:], func(form []string) bool { return form[0] == string(p.Kind) })
	return Prior{priorKind(kind), p.Shape, p.Location, p.Scale}
}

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

package family

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/model"
)

// Link ties the linear predictor to a mean, a scale or a probability.
type Link string

// The links.
const (
	Identity Link = "identity"
	Log      Link = "log"
	Logit    Link = "logit"
	Probit   Link = "probit"
	Cloglog  Link = "cloglog"
)

var probabilityLinks = map[Link]model.Link{Logit: model.Logit, Probit: model.Probit, Cloglog: model.Cloglog}

// Apply returns the linear predictor that gives a value.
func (l Link) Apply(value float64) float64 {
	switch l {
	case Log:
		return math.Log(value)
	case Logit:
		return math.Log(value / (1 - value))
	case Probit:
		return distuv.UnitNormal.Quantile(value)
	case Cloglog:
		return math.Log(-math.Log1p(-value))
	}
	return value
}

// Invert replaces linear predictors by the values that they give.
func (l Link) Invert(eta []float64) {
	switch l {
	case Log:
		simd.Automatic.Exp(eta, eta)
	case Logit:
		for s := range eta {
			eta[s] = -eta[s]
		}
		simd.Automatic.Exp(eta, eta)
		for s, odds := range eta {
			eta[s] = 1 / (1 + odds)
		}
	case Probit:
		for s := range eta {
			eta[s] = math.Erfc(-eta[s]/math.Sqrt2) / 2
		}
	case Cloglog:
		simd.Automatic.Exp(eta, eta)
		for s, hazard := range eta {
			eta[s] = -math.Expm1(-hazard)
		}
	}
}

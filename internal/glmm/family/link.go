package family

import (
	"math"
	"slices"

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

// zeros and ones let the element-wise kernels stand in for those with a constant, a block at a time.
var zeros, ones = make([]float64, 128), slices.Repeat([]float64{1}, 128)

// logistic replaces each x by 1/(1 + exp(−x)).
func logistic(x []float64) {
	for ops := simd.Automatic; len(x) >= len(ones); x = x[len(ones):] {
		part := x[:len(ones)]
		ops.Lanes.Sub(part, zeros, part)
		ops.Exp(part, part)
		ops.Lanes.Add(part, ones, part)
		ops.Lanes.Div(part, ones, part)
	}
	for s := range x {
		x[s] = -x[s]
	}
	simd.Automatic.Exp(x, x)
	for s, odds := range x {
		x[s] = 1 / (1 + odds)
	}
}

// Invert replaces linear predictors by the values that they give.
func (l Link) Invert(eta []float64) {
	switch l {
	case Log:
		simd.Automatic.Exp(eta, eta)
	case Logit:
		logistic(eta)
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

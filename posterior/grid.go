package posterior

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/condense"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/order"
)

// grid gives a quantity's draws short codes. The whole number k stands for Centre + Scale·sinh(k·Step), held
// between Min and Max: even steps in the bulk, and proportional ones in a heavy tail. In the zero grid, each value is its own code.
type grid struct {
	Centre float64 `json:"centre,omitempty"`
	Scale  float64 `json:"scale,omitempty"`
	Step   float64 `json:"step,omitempty"`
	Min    float64 `json:"min,omitempty"`
	Max    float64 `json:"max,omitempty"`
}

// stepFor returns a step that is small beside each parameter's sd given the others, so that rounding does not
// swamp a combination that is known far better than its parts, like an intercept plus a slope times a date.
// Of very many parameters it looks at the first, and at some spread over the rest.
func stepFor(parameters [][]float64) float64 {
	const coarsest, stepsPerSD, mostProbed = 1.0 / 128, 8, 256
	count := min(mostProbed, len(parameters[0])/4+1)
	if len(parameters) > count {
		probed, spread := slices.Clone(parameters[:count]), count/8
		for k := range spread {
			probed[count-1-k] = parameters[len(parameters)-1-k*(len(parameters)-count)/spread]
		}
		parameters = probed
	}
	_, tightest := condense.Whiten(parameters)
	return min(coarsest, math.Exp2(math.Floor(math.Log2(tightest/stepsPerSD))))
}

// newGrid returns the grid for the draws. It is zero if rounding could change their meaning: if they are
// whole numbers, largely one value, or not all finite.
func newGrid(draws []float64, step float64) grid {
	g := grid{Step: step, Min: slices.Min(draws), Max: slices.Max(draws)}
	if width := g.Max - g.Min; !dense.Finite(width) || !slices.ContainsFunc(draws, func(x float64) bool { return x != math.Floor(x) }) {
		return grid{}
	}
	x, n := slices.Clone(draws), len(draws)
	lower, upper := order.Select(x, n/4), order.Select(x, n-1-n/4)
	g.Centre, g.Scale = order.Select(x, n/2), (upper-lower)/1.349
	// Draws that crowd against an end of their range, as a rare event's probability does, are measured from that end.
	const crowded = 16 // steps
	if gap := lower - g.Min; gap < crowded*step*g.Scale {
		g.Centre, g.Scale = g.Min, gap
	} else if gap := g.Max - upper; gap < crowded*step*g.Scale {
		g.Centre, g.Scale = g.Max, gap
	}
	if reach := (g.Max - g.Min) / g.Scale; !dense.Finite(reach) {
		return grid{}
	}
	return g
}

func (g grid) code(value float64) float64 {
	if g.Step == 0 {
		return value
	}
	return math.Round(math.Asinh((value-g.Centre)/g.Scale)/g.Step) + 0 // adding 0 turns -0 into 0
}

func (g grid) value(code float64) float64 {
	if g.Step == 0 {
		return code
	}
	return min(max(g.Centre+float64(g.Scale*math.Sinh(code*g.Step)), g.Min), g.Max)
}

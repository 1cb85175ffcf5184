package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// Categorical is the distribution of a class, counted from 0, with the probabilities
// in the vector p, or in one row of the matrix p for each observation.
func Categorical(p any) Dist {
	return newDist("Categorical", []any{p}, func(args []Expr) (family, error) {
		c, err := newChoice("p", args[0])
		return categorical{c}, err
	})
}

// CategoricalLogit is [Categorical] with probabilities proportional to exp(logits).
func CategoricalLogit(logits any) Dist {
	return newDist("CategoricalLogit", []any{logits}, func(args []Expr) (family, error) {
		if args[0].shape.rank == 0 {
			return nil, errors.New("the logits must be a vector or a matrix")
		}
		return categorical{choice{args[0], true}}, nil
	})
}

// choice is the probabilities of some options: one set for all points, or a row for each.
type choice struct {
	weights Expr
	logs    bool // whether weights holds logs
}

// sumTolerance allows for probabilities written to seven digits.
const sumTolerance = 1e-6

func newChoice(name string, p Expr) (choice, error) {
	if p.shape.rank == 0 {
		return choice{}, fmt.Errorf("%s must be a vector or a matrix", name)
	}
	if logs, ok := before(p, g.LogOf); ok {
		return choice{logs, true}, nil
	}
	if err := probability.check(name, p); err != nil || !p.node.IsConst() {
		return choice{weights: p}, err
	}
	p.node = g.Const(p.node.Values()...)
	for i := range p.shape.rows {
		if fault := sumFault(p.row(i)); fault != "" {
			return choice{}, fmt.Errorf("row %d of %s: %s", i+1, name, fault)
		}
	}
	return choice{weights: p}, nil
}

// row returns row i of a contiguous constant.
func (x Expr) row(i int) []float64 { return x.node.Values()[i*x.shape.cols:][:x.shape.cols] }

func sumFault(row []float64) string {
	var sum float64
	for _, p := range row {
		sum += p
	}
	if math.Abs(sum-1) > sumTolerance {
		return fmt.Sprintf("the sum is %v, not 1", sum)
	}
	return ""
}

func (c choice) options() int { return c.weights.shape.cols }

func (c choice) check(points shape) error {
	if s := c.weights.shape; s.rank == 2 && s.rows != points.len() {
		return fmt.Errorf("the probabilities have %d rows, for %d observations", s.rows, points.len())
	}
	return nil
}

// logWeights returns each option's log weight, and the log of their total.
func (c choice) logWeights() (logs []node, logTotal node) {
	logs = c.weights.shape.columns(c.weights.node)
	if c.logs {
		return logs, g.LogAddExp(logs...)
	}
	logTotal = g.Log(g.Add(g.Const(0), logs...))
	for k, weight := range logs {
		logs[k] = g.Log(weight)
	}
	return logs, logTotal
}

// blend returns the tails of a mixture of options, or nil if an option has none.
func (c choice) blend(tails func(option int) (below, above node)) (below, above node) {
	logs, logTotal := c.logWeights()
	belows, aboves := make([]node, len(logs)), make([]node, len(logs))
	for k, log := range logs {
		if below, above = tails(k); below == nil {
			return nil, nil
		}
		belows[k], aboves[k] = g.Add(below, log), g.Add(above, log)
	}
	return g.Sub(g.LogAddExp(belows...), logTotal), g.Sub(g.LogAddExp(aboves...), logTotal)
}

// pointTails returns the tails at x of a value that is always the given point.
func pointTails(x node, point float64) (below, above node) {
	beyond := g.Less(x, g.Const(point))
	return g.Log(g.Complement(beyond)), g.Log(beyond)
}

// draw picks an option for point i, or returns -1 if the weights are not valid.
func (c choice) draw(weights []float64, i int, rng *rand.Rand) int {
	if c.weights.shape.rank == 2 {
		weights = weights[i*c.options():][:c.options()]
	}
	picked, best := -1, math.Inf(-1)
	for k, log := range weights {
		if !c.logs {
			log = math.Log(log)
		}
		if math.IsNaN(log) {
			return -1
		}
		if gumbel := log - math.Log(rng.ExpFloat64()); gumbel > best {
			picked, best = k, gumbel
		}
	}
	return picked
}

type categorical struct{ choice }

func (c categorical) points(s shape) (shape, error) { return s, c.check(s) }

func (c categorical) support() support { return support{discrete: true} }

func (c categorical) fault(y Expr, i int) string { return classFault(y.node.At(i), c.options()) }

func classFault(class float64, classes int) string {
	if !count.holds(class) || class >= float64(classes) {
		return fmt.Sprintf("%v is not a class from 0 to %d", class, classes-1)
	}
	return ""
}

func (c categorical) logDensity(y Expr) node {
	weights := c.weights.node
	if c.weights.shape.rows == 1 {
		if !c.logs {
			weights = g.Log(weights)
		}
		classes := g.Indices(y.Len(), func(i int) int { return int(y.node.At(i)) })
		return g.Gather(g.Sub(weights, g.LogSumExp(weights)), classes)
	}
	// Working by columns keeps every step elementwise in the rows, so that it runs in tiles.
	pick := func(columns []node, times func(k, x node) node) node {
		picked := g.Const(0)
		for k, column := range columns {
			picked = g.Add(picked, times(g.IsZero(g.Shift(-float64(k), y.node)), column))
		}
		return picked
	}
	columns := c.weights.shape.columns(weights)
	if c.logs {
		return g.Sub(pick(columns, g.Mul), g.LogAddExp(columns...))
	}
	total, logs := g.Add(g.Const(0), columns...), make([]node, len(columns))
	for k, column := range columns {
		logs[k] = g.StableLog(column)
	}
	if !slices.Contains(logs, nil) {
		return g.Sub(pick(logs, g.Gate), g.Log(total))
	}
	logp := g.Log(g.Div(pick(columns, g.Mul), total))
	for _, column := range columns {
		logp = g.Add(logp, nonNegative.barrier(column))
	}
	return logp
}

func (c categorical) logTails(y Expr) (below, above node) {
	return c.blend(func(k int) (below, above node) { return pointTails(y.node, float64(k)) })
}

func (c categorical) sampler(shape) sampler {
	return sampler{[]node{c.weights.node}, func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		for i := range dst {
			if dst[i] = float64(c.draw(inputs[0], i, rng)); dst[i] < 0 {
				dst[i] = math.NaN()
			}
		}
	}}
}

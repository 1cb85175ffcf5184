package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// ZeroInflated is the distribution that gives 0 with probability p, and otherwise draws
// from d, a distribution of scalars. If d is continuous, as in a hurdle log-normal
// model, every 0 comes from p alone.
func ZeroInflated(p any, d Dist) Dist {
	if err := d.mistake(); err != nil {
		return Dist{err: fmt.Errorf("ZeroInflated: %w", err)}
	}
	return newDist("ZeroInflated", append([]any{p}, anys(d.args)...), func(args []Expr) (family, error) {
		if _, ok := d.family.(censored); ok || d.flat() {
			return nil, errors.New("the distribution cannot be Flat or Censored; put Censored outermost")
		}
		return inflated{d.family, args[0]}, probability.check("p", args[0])
	})
}

type inflated struct {
	family
	p Expr
}

func (z inflated) points(s shape) (shape, error) {
	if !z.p.shape.fits(s) {
		return s, fmt.Errorf("p is %v, which does not go with %v", z.p.shape, s)
	}
	points, err := z.family.points(s)
	if err == nil && points != s {
		err = errors.New("only a distribution of scalars can be zero-inflated")
	}
	return s, err
}

func (z inflated) support() support {
	return support{discrete: z.family.support().discrete, dataOnly: true}
}

func (z inflated) fault(x Expr, i int) string {
	if x.node.At(i) == 0 {
		return ""
	}
	return z.family.fault(x, i)
}

func (z inflated) logDensity(x Expr) node {
	p, zero := z.p.over(x.shape), g.IsZero(x.node)
	if z.family.support().discrete {
		// The first term is -Inf for the counts above 0.
		logp := g.LogAddExp(g.Add(g.Log(zero), g.Log(p)), g.AddOffset(componentDensity(z.family, x), g.LogComplement(p)))
		return g.Add(logp, probability.barrier(p))
	}
	within, _ := withinSupport(z.family, x)
	hurdle := g.LogTrials(zero, g.Complement(zero), p)
	if logit := g.LogitOf(p); logit != nil {
		hurdle = g.Bernoulli(logit, zero)
	}
	return g.Add(hurdle, g.Gate(g.Complement(zero), guardedLogDensity(z.family, within)), probability.barrier(p))
}

func (z inflated) logTails(x Expr) (below, above node) {
	if below, above = logTails(z.family, x); below == nil {
		return nil, nil
	}
	p := z.p.over(x.shape)
	blend := func(ofZero, own node) node {
		return g.LogAddExp(g.Add(ofZero, g.Log(p)), g.Add(own, g.LogComplement(p)))
	}
	zeroBelow, zeroAbove := pointTails(x.node, 0)
	return blend(zeroBelow, below), blend(zeroAbove, above)
}

func (z inflated) sampler(s shape) sampler {
	own := z.family.sampler(s)
	return sampler{append([]node{z.p.over(s)}, own.inputs...), func(dst []float64, inputs [][]float64, rng *rand.Rand) {
		own.draw(dst, inputs[1:], rng)
		for i := range dst {
			if p := inputs[0][min(i, len(inputs[0])-1)]; !probability.holds(p) {
				dst[i] = math.NaN()
			} else if rng.Float64() < p {
				dst[i] = 0
			}
		}
	}}
}

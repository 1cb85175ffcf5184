package importance

import (
	"cmp"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// TailProbe is a component placed beyond a mixture, with the share of the mass near it.
type TailProbe struct {
	component family.Component
	mass      float64
}

// edge is the component that reaches furthest one way along a coordinate.
type edge struct {
	from       family.Component
	coordinate int
	sign       float64
	// remoteness is its distance from the mixture's centre, in its own scales.
	remoteness float64
}

// ProbeTails follows the target's ridges beyond m. Where a tail curves or narrows, as a
// banana's or a funnel's does, widening m cannot reach it, and a sample that never
// sees it reports confident sds that are short. On an error it returns those so far.
func ProbeTails(st *step.Stepper, m step.Mix) ([]TailProbe, error) {
	const mostEdges = 4
	if len(m.Components) < 2 || !st.Target.Plan.ProbeTails {
		return nil, nil
	}
	edges := remoteEdges(m)
	probes := powerTails(m)
	if len(edges) == 0 {
		return probes, nil
	}
	// At the best weights, every component's mean of log p - log q is the mixture's ELBO.
	elbo, err := st.Measure(m.Heaviest(), step.Objective{Reference: m.Density}, 32)
	for _, edge := range edges[:min(len(edges), mostEdges)] {
		if err == nil {
			probes, err = followRidge(st, probes, edge, elbo.Mean)
		}
	}
	return probes, err
}

// powerTails returns two far wider copies of m's widest component, for tails that fall as
// a power and so go on at every scale.
func powerTails(m step.Mix) []TailProbe {
	const mass = 0.003
	peaks := make([]float64, len(m.Components))
	for k, c := range m.Components {
		c.Density().LogDensity(peaks[k:k+1], nil, dense.Wrap(dense.Of(1, m.Density.Dim(), c.Location())))
	}
	widest := m.Components[slices.Index(peaks, slices.Min(peaks))]
	var probes []TailProbe
	for _, power := range []float64{1, 3} {
		if c, err := family.Widen(widest, widest.Location(), math.Pow(Widening(m.Density.Dim()), power)); err == nil {
			probes = append(probes, TailProbe{c, mass})
		}
	}
	return probes
}

// remoteEdges returns the edges that are narrow for how far out they lie, the most so first.
func remoteEdges(m step.Mix) []edge {
	dim := m.Density.Dim()
	centre, scales := make([]float64, dim), make([][]float64, len(m.Components))
	for k, c := range m.Components {
		scales[k] = c.Scale()
		for j, x := range c.Location() {
			centre[j] += m.Weights[k] * x
		}
	}
	var edges []edge
	for j := range dim {
		for _, sign := range []float64{-1, 1} {
			furthest, reach := edge{}, math.Inf(-1)
			for k, c := range m.Components {
				if out := sign * (c.Location()[j] - centre[j]); out+2*scales[k][j] > reach {
					furthest, reach = edge{c, j, sign, out / scales[k][j]}, out+2*scales[k][j]
				}
			}
			if furthest.remoteness > 2 {
				edges = append(edges, furthest)
			}
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(b.remoteness, a.remoteness) })
	return edges
}

// followRidge moves a copy of an edge outwards in hops, letting it settle on the ridge with
// that one coordinate held, and appends a probe at each stop until the mass runs out.
func followRidge(st *step.Stepper, probes []TailProbe, edge edge, elbo float64) ([]TailProbe, error) {
	const mostHops, hop, settling, leastLogMass = 10, 2, 3, -10
	c, j := edge.from, edge.coordinate
	for range mostHops {
		goal := c.Location()[j] + edge.sign*hop*c.Scale()[j]
		var own step.Average
		for i := 0; ; i++ {
			var err error
			if c, err = slide(st.Target.Ops, c, j, goal); err != nil {
				return probes, nil
			}
			if i == settling {
				break
			}
			var alone step.Mix
			if alone, own, err = st.Refine(step.Single(st.Target.Backend, c), step.Stride{Rate: 0.5}); err != nil {
				return probes, err
			}
			c = alone.Components[0]
		}
		if !(own.Mean-elbo > leastLogMass) {
			break
		}
		probes = append(probes, TailProbe{c, math.Exp(min(own.Mean-elbo, 0))})
	}
	return probes, nil
}

// slide moves c until coordinate j is at goal, along column j of its covariance: the
// line on which c expects the ridge to run.
func slide(ops *simd.Table, c family.Component, j int, goal float64) (family.Component, error) {
	line, whitened := dense.New(1, len(c.Location())), dense.New(1, len(c.Location()))
	line.Data[j] = 1
	c.Pullback(whitened, line)
	c.Forward(line, whitened)
	location := slices.Clone(c.Location())
	ops.Axpy((goal-location[j])/line.Data[j], line.Data, location)
	return family.Widen(c, location, 1)
}

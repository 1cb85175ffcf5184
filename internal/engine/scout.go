package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Scout is a component placed beyond a mixture, with the share of the mass near it.
type Scout struct {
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

// Scouts follows the target's ridges beyond m. Where a tail curves or narrows, as a
// banana's or a funnel's does, widening m cannot reach it, and a survey that never
// sees it reports confident sds that are short. On an error it returns those so far.
func (e *Engine) Scouts(m Mix) ([]Scout, error) {
	const mostEdges = 4
	if len(m.Components) < 2 || e.Tall() || e.Dim > 64 {
		return nil, nil
	}
	edges := remoteEdges(m)
	scouts := e.halos(m)
	if len(edges) == 0 {
		return scouts, nil
	}
	// At the best weights, every component's score is the mixture's ELBO.
	elbo, err := e.Measure(m.Heaviest(), Objective{Reference: m.Density}, 32)
	for _, edge := range edges[:min(len(edges), mostEdges)] {
		if err == nil {
			scouts, err = e.walk(scouts, edge, elbo.Mean)
		}
	}
	return scouts, err
}

// halos returns two far wider copies of m's widest component, for tails that fall as
// a power and so go on at every scale.
func (e *Engine) halos(m Mix) []Scout {
	const mass = 0.003
	peaks := make([]float64, len(m.Components))
	for k, c := range m.Components {
		c.Density().LogDensity(peaks[k:k+1], nil, dense.Wrap(dense.Of(1, e.Dim, c.Location())))
	}
	widest := m.Components[slices.Index(peaks, slices.Min(peaks))]
	var halos []Scout
	for _, power := range []float64{1, 3} {
		if c, err := family.Widen(widest, widest.Location(), math.Pow(e.guardWidening(), power)); err == nil {
			halos = append(halos, Scout{c, mass})
		}
	}
	return halos
}

// remoteEdges returns the edges that are narrow for how far out they lie, the most so first.
func remoteEdges(m Mix) []edge {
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

// walk moves a copy of an edge outwards in hops, letting it settle on the ridge with
// that one coordinate held, and appends a scout at each stop until the mass runs out.
func (e *Engine) walk(scouts []Scout, edge edge, elbo float64) ([]Scout, error) {
	const mostHops, hop, settling, leastLogMass = 10, 2, 3, -10
	c, j := edge.from, edge.coordinate
	for range mostHops {
		goal := c.Location()[j] + edge.sign*hop*c.Scale()[j]
		var score Score
		for step := 0; ; step++ {
			var err error
			if c, err = e.slide(c, j, goal); err != nil {
				return scouts, nil
			}
			if step == settling {
				break
			}
			var alone Mix
			if alone, score, err = e.Refine(e.Single(c), Stride{Rate: 0.5}); err != nil {
				return scouts, err
			}
			c = alone.Components[0]
		}
		if !(score.Mean-elbo > leastLogMass) {
			break
		}
		scouts = append(scouts, Scout{c, math.Exp(min(score.Mean-elbo, 0))})
	}
	return scouts, nil
}

// slide moves c until coordinate j is at goal, along column j of its covariance: the
// line on which c expects the ridge to run.
func (e *Engine) slide(c family.Component, j int, goal float64) (family.Component, error) {
	line, whitened := dense.New(1, e.Dim), dense.New(1, e.Dim)
	line.Data[j] = 1
	c.Whiten(whitened, line)
	c.Colour(line, whitened)
	location := slices.Clone(c.Location())
	e.Ops.Axpy((goal-location[j])/line.Data[j], line.Data, location)
	return family.Widen(c, location, 1)
}

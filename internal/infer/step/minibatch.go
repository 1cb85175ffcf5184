package step

import (
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

const mostAnchors = 64

// sources returns what each component's step evaluates: the target, or one fresh
// minibatch for them all, anchored near each.
func (st *Stepper) sources(components []family.Component) ([]target.Source, error) {
	if st.batchRows == 0 {
		return slices.Repeat([]target.Source{st.Target}, len(components)), nil
	}
	return st.anchored(st.NewMinibatch(), components)
}

func (st *Stepper) anchored(batch *target.Minibatch, components []family.Component) ([]target.Source, error) {
	sources := make([]target.Source, len(components))
	for k, c := range components {
		anchor, err := st.anchorFor(c)
		if err != nil {
			return nil, err
		}
		if sources[k], err = batch.Anchored(anchor); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// anchorFor returns the anchor nearest to c's centre, making one if none is as near
// as c's own draws are. Each costs one pass over the data.
func (st *Stepper) anchorFor(c family.Component) (*target.Anchor, error) {
	points := dense.New(1+len(st.anchors), st.Target.Dim)
	copy(points.Data, c.Location())
	for i, a := range st.anchors {
		copy(dense.Row(points, 1+i), a.Point)
	}
	logq := make([]float64, points.Rows)
	c.Density().LogDensity(logq, nil, dense.Wrap(points))
	var nearest *target.Anchor
	best := logq[0] - float64(st.Target.Dim)/2
	for i, a := range st.anchors {
		if logq[1+i] > best {
			nearest, best = a, logq[1+i]
		}
	}
	if nearest != nil {
		return nearest, nil
	}
	anchor, err := st.Target.NewAnchor(c.Location())
	if anchor != nil {
		st.anchors = append(st.anchors[max(len(st.anchors)-mostAnchors, 0):], anchor)
	}
	return anchor, err
}

// UseAllRows gives up minibatches unless the user asked for them, and reports
// whether it did. It is for fits that their noise is holding back.
func (st *Stepper) UseAllRows() bool {
	if st.batchRows == 0 || st.batchAsked {
		return false
	}
	st.batchRows = 0
	return true
}

// Minibatched reports whether steps use minibatches.
func (st *Stepper) Minibatched() bool { return st.batchRows > 0 }

// NewMinibatch returns a fresh minibatch of the size that steps use.
func (st *Stepper) NewMinibatch() *target.Minibatch {
	return st.Target.NewMinibatch(st.batchRows, st.Rand)
}

// SourceNear returns what a step of c would evaluate.
func (st *Stepper) SourceNear(c family.Component) (target.Source, error) {
	sources, err := st.sources([]family.Component{c})
	if err != nil {
		return nil, err
	}
	return sources[0], nil
}

// PilotSource returns the cheapest source that can tell how good m is. For one
// component of a minibatch fit that is a large anchored minibatch. A mixture may
// spread too far for one anchor, so it gets all the rows.
func (st *Stepper) PilotSource(m Mix) (target.Source, error) {
	t := st.Target
	rows := max(8*st.batchRows, 2048*t.Dim)
	if st.batchRows == 0 || len(m.Components) > 1 || 2*rows >= t.Rows {
		return t, nil
	}
	sources, err := st.anchored(t.NewMinibatch(rows, st.Rand), m.Components)
	if err != nil {
		return nil, err
	}
	return sources[0], nil
}

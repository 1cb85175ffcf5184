package engine

import (
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/eval"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

const mostAnchors = 64

// sources returns what each component's step evaluates: the target, or one fresh
// minibatch for them all, anchored near each.
func (e *Engine) sources(components []family.Component) ([]eval.Source, error) {
	if e.batchRows == 0 {
		return slices.Repeat([]eval.Source{e.Evaluator}, len(components)), nil
	}
	return e.anchored(e.NewMinibatch(e.batchRows, e.Rand), components)
}

func (e *Engine) anchored(batch *eval.Minibatch, components []family.Component) ([]eval.Source, error) {
	sources := make([]eval.Source, len(components))
	for k, c := range components {
		anchor, err := e.anchorFor(c)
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
func (e *Engine) anchorFor(c family.Component) (*eval.Anchor, error) {
	points := dense.New(1+len(e.anchors), e.Dim)
	copy(points.Data, c.Location())
	for i, a := range e.anchors {
		copy(dense.Row(points, 1+i), a.Point)
	}
	logq := make([]float64, points.Rows)
	c.Density().LogDensity(logq, nil, dense.Wrap(points))
	var nearest *eval.Anchor
	best := logq[0] - float64(e.Dim)/2
	for i, a := range e.anchors {
		if logq[1+i] > best {
			nearest, best = a, logq[1+i]
		}
	}
	if nearest != nil {
		return nearest, nil
	}
	anchor, err := e.NewAnchor(c.Location())
	if anchor != nil {
		e.anchors = append(e.anchors[max(len(e.anchors)-mostAnchors, 0):], anchor)
	}
	return anchor, err
}

// onAllRows moves a mode that was found on a minibatch to the full data's. The
// minibatch's curvature is close, so this takes few passes.
func (e *Engine) onAllRows(m *modes.Mode) (*modes.Mode, error) {
	if e.Finder.Source == eval.Source(e.Evaluator) {
		return m, nil
	}
	finder := modes.NewFinder(e.Evaluator, e.Rand, false)
	peaks, err := finder.Climb(m.Frame, dense.Of(1, e.Dim, m.Guess.Location), 40, math.MaxFloat64)
	if len(peaks) == 0 {
		return m, err
	}
	moved := *m
	moved.LogP, moved.Guess.Location = peaks[0].LogP, peaks[0].Point
	moved.Frame, err = family.Widen(m.Frame, peaks[0].Point, 1)
	return &moved, err
}

// searchNear makes later searches for modes climb a minibatch anchored at c, whose
// own mode is then the full data's.
func (e *Engine) searchNear(c family.Component) error {
	sources, err := e.sources([]family.Component{c})
	if err == nil {
		e.Finder.Source = sources[0]
	}
	return err
}

// UseAllRows gives up minibatches unless the user asked for them, and reports
// whether it did. It is for fits that their noise is holding back.
func (e *Engine) UseAllRows() bool {
	if e.batchRows == 0 || e.options.BatchSize > 0 {
		return false
	}
	e.batchRows = 0
	return true
}

// Minibatched reports whether steps use minibatches.
func (e *Engine) Minibatched() bool { return e.batchRows > 0 }

package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/graph"
)

type observation struct {
	name    string
	shape   shape  // of the data
	family  family // or nil, for a log likelihood of the user's own
	points  node   // the log likelihood of each point
	weights []float64
}

// Observe states that data was drawn from d. Empty data adds nothing to the model.
func (b *Builder) Observe(name string, data any, d Dist) { b.ObserveWeighted(name, data, d, nil) }

// ObserveWeighted is [Builder.Observe] with each observation's log likelihood
// multiplied by its weight. A weight of 2 is the observation twice, and one of 0
// leaves it out. Nil weights are ones.
func (b *Builder) ObserveWeighted(name string, data any, d Dist, weights []float64) {
	x := Const(data)
	err := b.claim(name)
	switch {
	case err != nil:
	case x.err == errEmpty:
		if err = checkEmpty(d, weights); err == nil {
			b.empty = append(b.empty, name)
			return
		}
	case x.err != nil:
		err = x.err
	case x.varies():
		err = errors.New("observations must be data; AddLogDensity and LogProb give an expression a density")
	case d.flat():
		err = errors.New("data cannot be Flat")
	}
	if err != nil {
		b.fail(name, err)
		return
	}
	b.observe(observation{name: name, shape: x.shape, family: d.family}, d.LogProb(x), weights)
}

// checkEmpty returns the mistake in observing no data from d, whose arguments may be empty too.
func checkEmpty(d Dist, weights []float64) error {
	if len(weights) > 0 {
		return fmt.Errorf("there are %d weights for no observations", len(weights))
	}
	if err := d.mistake(); errors.Is(err, errEmpty) {
		return nil
	} else if err != nil {
		return err
	}
	if u, ok := d.family.(*univariate); ok {
		_, err := u.points(vector(0))
		return err
	}
	return nil
}

// ObserveLogLikelihood adds observations whose distribution the package lacks: each
// element of pointwise is the log likelihood of one. Unlike a term of
// [Builder.AddLogDensity], they count in [Model.LogLikelihood], and so in leave-one-out
// cross-validation, and in minibatches. [Model.Predict] cannot draw them. The weights
// are as for [Builder.ObserveWeighted].
func (b *Builder) ObserveLogLikelihood(name string, pointwise any, weights []float64) {
	if err := b.claim(name); err != nil {
		b.fail(name, err)
		return
	}
	b.observe(observation{name: name}, Const(pointwise), weights)
}

// observe completes o with its points and their weights, and records it.
func (b *Builder) observe(o observation, points Expr, weights []float64) {
	if err := firstError(b.accept(points), checkWeights(weights, points)); err != nil {
		b.fail(o.name, err)
		return
	}
	if !slices.ContainsFunc(weights, func(w float64) bool { return w != 1 }) {
		weights = nil
	}
	o.points, o.weights = points.node, kept(weights)
	b.observations = append(b.observations, o)
}

func checkWeights(weights []float64, points Expr) error {
	if weights == nil {
		return nil
	}
	if len(weights) != points.Len() {
		return fmt.Errorf("there are %d weights for %d observations", len(weights), points.Len())
	}
	return nonNegative.check("a weight", Expr{node: graph.Const(weights...), shape: vector(len(weights))})
}

package main

import (
	"math"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
)

func twoModes() experiment {
	methods := []method{{"one component", boost.Settings{MaxComponents: 1}}}
	for _, step := range []boost.StepRule{boost.FixedStep, boost.LineSearch, boost.FullyCorrective} {
		methods = append(methods, method{"published, " + step.String(), boost.Settings{MaxComponents: 10, Published: &boost.Published{Step: step}}})
	}
	density := targets.TwoModes()
	// The divergence is by quadrature, so it has no Monte Carlo error.
	divergence := func(r *boost.Result) ([]float64, error) {
		const step = 0.005
		var kl float64
		for x := []float64{-20}; x[0] < 20; x[0] += step {
			logQ := r.Mixture.LogProb(x)
			kl += step * math.Exp(logQ) * (logQ - density.LogProb(nil, x))
		}
		return []float64{kl}, nil
	}
	return experiment{
		name: "two-modes", title: "0.4 N(1, 0.5) + 0.6 N(-1, 0.5), normal components", seeds: 20,
		methods: append(methods, method{"default", boost.Settings{}}),
		scores:  []string{"KL"},
		problem: func(uint64) (problem, error) { return problem{density.Target(), divergence}, nil },
	}
}

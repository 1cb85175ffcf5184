package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model/factor"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

func factorisation(rows, cols, rank int) experiment {
	return experiment{
		name:  fmt.Sprint("factor-", rank),
		title: fmt.Sprintf("generated, %d x %d, half held out, rank %d, diagonal normal components", rows, cols, rank), seeds: 1,
		methods: compared(boost.Settings{Family: vi.DiagNormal(), MaxComponents: 3, MaxEvaluations: 5000, Draws: 256}),
		resume:  true,
		scores:  []string{"Mean squared error", "Log predictive density", "ELBO"},
		problem: func(seed uint64) (problem, error) {
			observed, heldOut := generateMatrix(rows, cols, seed)
			target, err := factor.New(rows, cols, rank, observed, &factor.Options{PriorSD: 1, NoiseSD: 1})
			score := func(r *boost.Result) ([]float64, error) {
				fit, err := posterior.New(r, target)
				if err != nil {
					return nil, err
				}
				predictions, err := factor.Predict(fit, heldOut)
				var squares, density float64
				for k, p := range predictions {
					miss := heldOut[k].Value - p.Mean
					squares += miss * miss
					density -= miss*miss/(2*p.PredictiveSD*p.PredictiveSD) + math.Log(math.Sqrt(2*math.Pi)*p.PredictiveSD)
				}
				return []float64{squares / float64(len(heldOut)), density / float64(len(heldOut)), r.ELBO}, err
			}
			return problem{target, score}, err
		},
	}
}

// generateMatrix splits at random the entries of a sum of ten outer products of
// standard normal vectors, the k-th times 0.8^k from k = 0, plus standard normal noise.
func generateMatrix(rows, cols int, seed uint64) (observed, heldOut []factor.Entry) {
	const trueRank, decay = 10, 0.8
	rng := rand.New(rand.NewPCG(seed, 4))
	u, v := mat.NewDense(rows, trueRank, nil), mat.NewDense(cols, trueRank, nil)
	u.Apply(func(_, k int, _ float64) float64 { return rng.NormFloat64() * math.Pow(decay, float64(k)) }, u)
	v.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, v)
	for i := range rows {
		for j := range cols {
			e := factor.Entry{Row: i, Col: j, Value: floats.Dot(u.RawRowView(i), v.RawRowView(j)) + rng.NormFloat64()}
			if rng.IntN(2) == 0 {
				observed = append(observed, e)
			} else {
				heldOut = append(heldOut, e)
			}
		}
	}
	return observed, heldOut
}

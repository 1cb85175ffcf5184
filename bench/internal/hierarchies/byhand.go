package hierarchies

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// radonByHand is radonMinnesota, up to a constant, as a plain function of
// z = (mu_alpha, log sigma_alpha, alpha, beta, log sigma_y).
func radonByHand(d *fields) (vi.Target, error) {
	county, counties := d.Indices("county_idx")
	y, uranium, floor := d.Vector("log_radon"), d.Vector("log_uppm"), d.Vector("floor_measure")
	if len(county) != len(y) || len(uranium) != len(y) || len(floor) != len(y) || slices.Min(county) < 0 {
		return nil, errors.New("the radon data need columns of one length, and counties that count from 1")
	}
	const mu, logSDAlpha, alpha = 0, 1, 2
	beta, logSDY := alpha+counties, alpha+counties+2
	return vi.Func(logSDY+1, func(grad, z []float64) (logp float64) {
		if grad == nil {
			grad = make([]float64, len(z))
		}
		for _, j := range [...]int{mu, beta, beta + 1} {
			logp -= z[j] * z[j] / 200
			grad[j] = -z[j] / 100
		}
		// spread adds the terms in the sd of n normal residuals: their density, the
		// sd's half-normal prior and the Jacobian of its log.
		spread := func(logSD, n int, squares float64) {
			variance := math.Exp(2 * z[logSD])
			logp += float64(1-n)*z[logSD] - (squares/variance+variance)/2
			grad[logSD] = float64(1-n) + squares/variance - variance
		}

		precision, squares := math.Exp(-2*z[logSDAlpha]), 0.0
		for j := alpha; j < beta; j++ {
			r := z[j] - z[mu]
			squares += r * r
			grad[j] = -precision * r
			grad[mu] += precision * r
		}
		spread(logSDAlpha, counties, squares)

		precision, squares = math.Exp(-2*z[logSDY]), 0
		for i, c := range county {
			r := y[i] - z[alpha+c] - z[beta]*uranium[i] - z[beta+1]*floor[i]
			squares += r * r
			grad[alpha+c] += precision * r
			grad[beta] += precision * r * uranium[i]
			grad[beta+1] += precision * r * floor[i]
		}
		spread(logSDY, len(y), squares)
		return logp
	}), nil
}

// nameRadon returns radonByHand's draws on their natural scale.
func nameRadon(z *posterior.Draws) *posterior.Draws {
	values := mat.DenseCopyOf(z.Values)
	rows, dim := values.Dims()
	for i := range rows {
		row := values.RawRowView(i)
		row[1], row[dim-1] = math.Exp(row[1]), math.Exp(row[dim-1])
	}
	names := []string{"mu_alpha", "sigma_alpha"}
	for county := 1; county <= dim-5; county++ {
		names = append(names, fmt.Sprintf("alpha[%d]", county))
	}
	return &posterior.Draws{Names: append(names, "beta[1]", "beta[2]", "sigma_y"), Values: values, Weights: z.Weights}
}

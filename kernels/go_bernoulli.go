package kernels

import (
	"math"

	"github.com/boostvi/boostvi/internal/simd"
)

// bernoulliRows is how many terms share one logarithm. Each factor is at most 2,
// so their product cannot overflow.
const bernoulliRows = 256

// goBernoulliLogit uses log P(y | η) = (y - [η ≥ 0])·η - log(1 + e), e = exp(-|η|),
// in which nothing cancels. Terms of weight 1 multiply their factors 1+e together,
// keeping the product less 1 so that tiny terms are not lost.
func goBernoulliLogit(logp []float64, grad, eta simd.Matrix, y, weight []float64) {
	checkBernoulli(logp, &grad, &eta, y, weight)
	for i0 := 0; i0 < len(y); i0 += bernoulliRows {
		for j := range logp {
			var sum, product float64
			for i := i0; i < min(i0+bernoulliRows, len(y)); i++ {
				w := 1.0
				if weight != nil {
					w = weight[i]
				}
				var slope float64
				if w != 0 {
					logit := eta.Data[i*eta.Stride+j]
					var e float64
					if size := math.Abs(logit); size <= expNormalRange {
						e = expNormal(-size)
					} else {
						e = expExtreme(-size)
					}
					negative := float64(int64(math.Float64bits(logit) >> 63))
					miss := y[i] - (1 - negative)
					if term := miss * logit; !math.IsNaN(term) { // 0·∞ counts as 0; e carries a NaN logit
						sum += w * term
					}
					if w == 1 {
						product = product*(1+e) + e
					} else {
						sum -= w * log1pScalar(e)
					}
					slope = w * (miss + (1-2*negative)*e/(1+e))
				}
				if grad.Data != nil {
					grad.Data[i*grad.Stride+j] = slope
				}
			}
			logp[j] += sum - log1pScalar(product)
		}
	}
}

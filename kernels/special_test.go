package kernels

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/internal/simd"
)

func TestSpecialFunctionsAtKnownPoints(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k *simd.Table, _ *rand.Rand) {
		l := &k.Lanes
		checkInEveryPlace(t, l.Expm1, map[float64]float64{0: 0, 1e-300: 1e-300, 1: math.E - 1, 709.5: 1.3549863193146328e308, 710: inf, -800: -1, -inf: -1, inf: inf, nan: nan})
		checkInEveryPlace(t, l.Tanh, map[float64]float64{0: 0, 5e-324: 5e-324, math.Ln2: 0.6, -30: -1, inf: 1, -inf: -1, nan: nan})
		checkInEveryPlace(t, l.Sin, map[float64]float64{0: 0, 1e-300: 1e-300, -math.Pi / 6: -0.5, 1e22: -0.8522008497671888, inf: nan, nan: nan})
		checkInEveryPlace(t, l.Cos, map[float64]float64{0: 1, math.Pi: -1, 1e22: 0.5232147853951389, -inf: nan, nan: nan})
		checkInEveryPlace(t, l.Erf, map[float64]float64{0: 0, 1e-300: 2e-300 / math.SqrtPi, -1: -0.8427007929497149, 7: 1, -inf: -1, nan: nan})
		checkInEveryPlace(t, l.Erfc, map[float64]float64{0: 1, -1: 1.8427007929497149, 28: 0, inf: 0, -inf: 2, nan: nan})
		checkInEveryPlace(t, l.Lgamma, map[float64]float64{1: 0, 2: 0, 3: math.Ln2, 11: math.Log(3628800), -0.5: math.Log(2 * math.SqrtPi),
			5e-324: 744.4400719213812, 0: inf, -3: inf, 1e308: inf, inf: inf, nan: nan})
		checkInEveryPlace(t, l.Digamma, map[float64]float64{100: 4.600161852738087, 1e-300: -1e300, 1e300: 690.7755278982137, 0: nan, -2: nan, inf: inf, nan: nan})
		checkInEveryPlace(t, func(dst, x []float64) { l.Pow(dst, x, x) },
			map[float64]float64{0: 1, 1: 1, 4: 256, -2: 0.25, -3: -1. / 27, -0.5: nan, 200: inf, inf: inf, nan: nan})
	})
}

package family

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestCountQuantiles(t *testing.T) {
	for _, mean := range []float64{0.01, 3, 29, 31, 900} {
		for u := 0.005; u < 1; u += 0.03 {
			z := distuv.UnitNormal.Quantile(u)
			for k, cdf := range map[float64]func(float64) float64{
				poissonQuantile(mean, math.Exp(-mean), u, z): distuv.Poisson{Lambda: mean}.CDF,
				binomialQuantile(1000, mean/1000, u, z):      distuv.Binomial{N: 1000, P: mean / 1000}.CDF,
			} {
				if cdf(k) < u-1e-3 || cdf(k-1) > u+1e-3 {
					t.Errorf("mean %g: %g is not the quantile at %g", mean, k, u)
				}
			}
		}
	}
}

func TestLinksInvert(t *testing.T) {
	for _, link := range []Link{Identity, Log, Logit, Probit, Cloglog} {
		for _, value := range []float64{1e-12, 0.3, 0.999} {
			back := []float64{link.Apply(value)}
			if link.Invert(back); math.Abs(back[0]/value-1) > 1e-10 {
				t.Errorf("%s: %v comes back as %v", link, value, back[0])
			}
		}
	}
}

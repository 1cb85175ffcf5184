package dense

import (
	"math"
	"testing"
)

// Each argument is a product, which a compiler may fuse with what Finite does to it.
func TestFiniteProducts(t *testing.T) {
	for _, c := range []struct {
		a, b float64
		want bool
	}{
		{0.1, 0.7, true}, {-1.0 / 3, 1e300, true}, {0, 5, true}, {math.MaxFloat64, 1, true},
		{1e200, 1e200, false}, {math.Inf(-1), 1, false}, {math.Inf(1), 0, false},
	} {
		if Finite(c.a*c.b) != c.want {
			t.Errorf("Finite(%v × %v) is not %v", c.a, c.b, c.want)
		}
	}
}

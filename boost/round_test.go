package boost

import (
	"testing"

	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/infer/step"
)

func TestWhichRoundsAreKept(t *testing.T) {
	// pilot has 100 draws of log p - log q at the ELBO, and one more that is lower by the fall. Log Z is 0.
	pilot := func(elbo, fall, ess float64) importance.Estimate {
		f := make([]float64, 101)
		for i := range f {
			f[i] = elbo + float64(i%3-1)
		}
		f[100] -= fall
		return importance.Estimate{ELBO: step.AverageOf(f), ESS: ess}
	}
	for name, c := range map[string]struct {
		after, before importance.Estimate
		kept          bool
	}{
		"a gain, whatever the weights":         {pilot(-1, 0, 10), pilot(-2, 0, 50), true},
		"a fall within noise":                  {pilot(-1.05, 0, 50), pilot(-1, 0, 50), true},
		"a fall":                               {pilot(-2, 0, 50), pilot(-1, 0, 10), false},
		"a retreat from a cliff to a corner":   {pilot(-4, 0, 3), pilot(-0.5, 1e40, 60), false},
		"a retreat that covers more":           {pilot(-0.3, 0, 80), pilot(-0.5, 1e40, 60), true},
		"more cover, with a draw over a cliff": {pilot(-0.5, 1e200, 60), pilot(-4, 0, 3), true},
	} {
		if got := isNoWorse(c.after, c.before); got != c.kept {
			t.Errorf("%s: kept is %t", name, got)
		}
	}
}

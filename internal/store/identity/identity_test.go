package identity

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// cancelling is -z²/2 + shift, computed beside a large term that is then taken away.
type cancelling struct{ large, shift float64 }

func (cancelling) Dim() int { return 1 }

func (c cancelling) LogDensity(logp []float64, _, z *mat.Dense) error {
	for i := range logp {
		x := z.At(i, 0)
		large := float64(c.large * x)
		logp[i] = float64(large-x*x/2) - large + c.shift
	}
	return nil
}

func TestMatchAllowsForRoundingAlone(t *testing.T) {
	id := &Identity{Points: mat.NewDense(8, 1, nil), LogP: make([]float64, 8)}
	for i := range 8 {
		id.Points.Set(i, 0, math.Sin(float64(i+1)))
	}
	id.LogP, _ = id.evaluate(cancelling{}, 1)
	for target, same := range map[Target]bool{
		cancelling{0, 1e-7}: true, cancelling{0, 1e-5}: false, cancelling{1e11, 0.005}: false, cancelling{1e17, 0}: false, jittery{}: true,
	} {
		if _, err := id.Match(target); (err == nil) != same || !same && !errors.Is(err, ErrDifferent) {
			t.Errorf("%#v gave %v", target, err)
		}
	}
}

// jittery is -z²/2 plus a product that is added and taken away in two ways.
type jittery struct{ cancelling }

func (jittery) LogDensity(logp []float64, _, z *mat.Dense) error {
	for i := range logp {
		x := z.At(i, 0)
		logp[i] = float64(float64(x*3.3e5)*7.7e5) - float64(x*(3.3e5*7.7e5)) - x*x/2
	}
	return nil
}

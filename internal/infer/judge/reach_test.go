package judge

import (
	"context"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/kernels"
)

// onlyDim is a target that is never evaluated.
type onlyDim int

func (d onlyDim) Dim() int                                    { return int(d) }
func (onlyDim) LogDensity(_ []float64, _, _ *mat.Dense) error { return nil }

func TestADrawnWitnessIsNotUnreachedByChance(t *testing.T) {
	const dim, n = 1000, 1000
	e, err := target.New(context.Background(), onlyDim(dim), kernels.Backend{}, 1)
	if err != nil {
		t.Fatal(err)
	}
	draws, point := dense.New(n, dim), make([]float64, dim)
	e.Ops.Normals(draws.Data, 1)
	e.Ops.Normals(point, 2)
	v := Evidence{scanned: shoulders.Found{CoreLogMasses: []float64{0}, Witnesses: []shoulders.Witness{{Point: point, LogMass: math.Log(0.1), Drawn: true}}}}
	for _, far := range []float64{4, 9} {
		point[0] = far
		if _, message, err := v.Unreached(e, draws); err != nil || (message != "") != (far == 9) {
			t.Errorf("%v sds out: %q, %v", far, message, err)
		}
	}
}

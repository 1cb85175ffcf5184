package transform

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	g "github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

var (
	inf = math.Inf(1)
	all = []Transform{Interval{-inf, inf}, Interval{2, inf}, Interval{-inf, -1}, Interval{-3, 5}, Ordered{}, Simplex{}}
)

var table = simd.Backend(kernels.Backend{}).Table()

// forward sets x, and returns the log Jacobian.
func forward(tr Transform, x, z []float64) float64 {
	value, logJacobian := tr.Forward(g.Input(0, len(z)))
	log := dense.New(1, 1)
	g.Compile(len(z), value, logJacobian).Run(table, dense.Of(1, len(z), z), nil, dense.Of(1, value.Len(), x), log)
	return log.Data[0]
}

// pullback returns the gradient of slope·x + log Jacobian.
func pullback(tr Transform, slope, z []float64) []float64 {
	input, grad := g.Input(0, len(z)), make([]float64, len(z))
	x, logJacobian := tr.Forward(input)
	program := g.CompilePullback(len(z), g.Add(g.Sum(g.Mul(g.Const(slope...), x)), logJacobian), []*g.Node{input})
	program.Run(table, dense.Of(1, len(z), z), nil, dense.Of(1, len(z), grad))
	return grad
}

func TestAgainstFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	normals := func(n int) []float64 {
		v := make([]float64, n)
		for i := range v {
			v[i] = rng.NormFloat64()
		}
		return v
	}
	for _, tr := range all {
		for n := 2; n < 7; n++ {
			free := tr.Free(n)
			z, slope, x := normals(free), normals(n), make([]float64, n)

			jacobian := mat.NewDense(free, free, nil)
			fd.Jacobian(jacobian, func(y, z []float64) { forward(tr, x, z); copy(y, x) }, z, &fd.JacobianSettings{Formula: fd.Central})
			want := fd.Gradient(nil, func(z []float64) float64 {
				logJacobian := forward(tr, x, z)
				return logJacobian + floats.Dot(slope, x)
			}, z, &fd.Settings{Formula: fd.Central})

			logDet, _ := mat.LogDet(jacobian)
			if got := forward(tr, x, z); math.Abs(got-logDet) > 1e-6 {
				t.Errorf("%#v: log Jacobian %g, want %g", tr, got, logDet)
			}
			got := pullback(tr, slope, z)
			if !floats.EqualApprox(got, want, 1e-6) {
				t.Errorf("%#v: gradient %v, want %v", tr, got, want)
			}
			if err := tr.Inverse(got, x); err != nil || !floats.EqualApprox(got, z, 1e-10) {
				t.Errorf("%#v: inverse %v with error %v, want %v", tr, got, err, z)
			}
		}
	}
}

func TestFarTails(t *testing.T) {
	x := make([]float64, 2)
	for _, tr := range []Transform{Interval{0, 1}, Simplex{}} {
		for _, v := range []float64{-800, 800} {
			if got := forward(tr, x, []float64{v}); got != -800 {
				t.Errorf("%#v at %g: log Jacobian %g, want -800", tr, v, got)
			}
		}
	}
}

func TestInverseRefuses(t *testing.T) {
	for _, tr := range all {
		if tr.Inverse(make([]float64, tr.Free(2)), []float64{0.5, math.NaN()}) == nil {
			t.Errorf("%#v accepted NaN", tr)
		}
	}
	for _, tr := range all[1:] {
		if tr.Inverse(make([]float64, tr.Free(2)), []float64{7, 1}) == nil {
			t.Errorf("%#v accepted a point outside", tr)
		}
	}
}

package transform

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

var (
	inf = math.Inf(1)
	all = []Transform{Interval{-inf, inf}, Interval{2, inf}, Interval{-inf, -1}, Interval{-3, 5}, Ordered{}, Simplex{}}
)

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
			fd.Jacobian(jacobian, func(y, z []float64) { tr.Forward(x, z); copy(y, x) }, z, &fd.JacobianSettings{Formula: fd.Central})
			want := fd.Gradient(nil, func(z []float64) float64 {
				logJacobian := tr.Forward(x, z)
				return logJacobian + floats.Dot(slope, x)
			}, z, &fd.Settings{Formula: fd.Central})

			logDet, _ := mat.LogDet(jacobian)
			if got := tr.Forward(x, z); math.Abs(got-logDet) > 1e-6 {
				t.Errorf("%#v: log Jacobian %g, want %g", tr, got, logDet)
			}
			got := make([]float64, free)
			if tr.Reverse(got, slope, x, z); !floats.EqualApprox(got, want, 1e-6) {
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
			if got := tr.Forward(x, []float64{v}); got != -800 {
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

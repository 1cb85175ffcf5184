package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/vi"
)

// built returns the same posterior from package model.
func built(tb testing.TB, r regression) vi.Target {
	b := model.New()
	beta := b.Vector("beta", r.x.Cols, model.Normal(0, 1))
	b.Observe("y", r.y, model.BernoulliLogit(model.MatMul(mat.NewDense(r.x.Rows, r.x.Cols, r.x.Data), beta)))
	m, err := b.Build()
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func batch(draws, dim int) (logp []float64, grad, z *mat.Dense) {
	rng := rand.New(rand.NewPCG(3, 4))
	z = mat.NewDense(draws, dim, nil)
	z.Apply(func(int, int, float64) float64 { return 0.3 * rng.NormFloat64() }, z)
	return make([]float64, draws), mat.NewDense(draws, dim, nil), z
}

func TestMatchesTheBuiltModel(t *testing.T) {
	const dim = 7
	r := simulate(1000, make([]float64, dim))
	for _, draws := range []int{1, 37} {
		want, wantGrad, z := batch(draws, dim)
		got, grad, _ := batch(draws, dim)
		valuesOnly := slices.Clone(got)
		for _, err := range []error{built(t, r).LogDensity(want, wantGrad, z), r.LogDensity(got, grad, z), r.LogDensity(valuesOnly, nil, z)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if !mat.EqualApprox(grad, wantGrad, 1e-11) || !slices.Equal(valuesOnly, got) {
			t.Errorf("%d draws: the gradients differ, or asking for them changes the values", draws)
		}
		for j := range got {
			if priorConstant := -dim * math.Log(2*math.Pi) / 2; math.Abs(got[j]+priorConstant-want[j]) > 1e-10 {
				t.Errorf("draw %d of %d: got %v, want %v", j, draws, got[j]+priorConstant, want[j])
			}
		}
	}
}

func TestRecoversTheCoefficients(t *testing.T) {
	beta := []float64{1, -0.5}
	p, err := run(io.Discard, beta)
	if err != nil {
		t.Fatal(err)
	}
	for j, want := range beta {
		if row, _ := p.Summary().Lookup(fmt.Sprintf("z[%d]", j+1)); !(math.Abs(row.Mean-want) < 4*row.SD && row.SD < 0.05) {
			t.Errorf("coefficient %d is %v with sd %v, want %v", j+1, row.Mean, row.SD, want)
		}
	}
}

func BenchmarkGradient(b *testing.B) {
	r := simulate(5000, make([]float64, 30))
	for _, draws := range []int{1, 16, 64} {
		logp, grad, z := batch(draws, r.Dim())
		for i, target := range []vi.Target{built(b, r), r} {
			b.Run(fmt.Sprintf("draws=%d/impl=%s", draws, []string{"model", "hand"}[i]), func(b *testing.B) {
				for b.Loop() {
					if err := target.LogDensity(logp, grad, z); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*draws), "ns/draw")
			})
		}
	}
}

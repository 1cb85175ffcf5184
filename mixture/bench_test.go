package mixture_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/mixture"
)

func benchmarkBatch(b *testing.B, name string, m *mixture.Mixture, n int) {
	x, grad, logp := mat.NewDense(n, m.Dim(), nil), mat.NewDense(n, m.Dim(), nil), make([]float64, n)
	src := rand.NewPCG(1, 1)
	m.Sample(x, src)
	for i, work := range []func(){func() { m.Sample(x, src) }, func() { m.LogDensity(logp, nil, x) }, func() { m.LogDensity(logp, grad, x) }} {
		b.Run(name+"/work="+[]string{"draw", "density", "gradient"}[i], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/draw")
		})
	}
}

func BenchmarkFamilies(b *testing.B) {
	for _, family := range families {
		m, _, _ := randomMixture(family, 10, 9, rand.New(rand.NewPCG(1, 1)))
		benchmarkBatch(b, "family="+family, m, 4096)
	}
}

func BenchmarkLowRank(b *testing.B) {
	for _, dim := range []int{1000, 10_000, 100_000} {
		ones := slices.Repeat([]float64{1}, dim)
		factor := mat.NewDense(dim, 5, normals(rand.New(rand.NewPCG(1, 1)), 5*dim))
		b.Run(fmt.Sprintf("dim=%d/work=new", dim), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(mixture.NewLowRankNormal(ones, ones, factor))
			}
		})
		benchmarkBatch(b, fmt.Sprintf("dim=%d", dim), alone(must(mixture.NewLowRankNormal(ones, ones, factor))), 32)
	}
}

package kernels

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/boostvi/boostvi/cblas"
	"github.com/boostvi/boostvi/internal/simd"
)

// The netlib density works in tiles and sums its gradient as it goes, so this
// crosses a tile's edge with components that are absent, distant and overlapping.
func TestNetlibDensityAcrossTiles(t *testing.T) {
	table, err := netlibTable(goTable)
	if errors.Is(err, cblas.ErrUnavailable) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	const dim, draws = 5, netlibTileDraws + 3
	rng := rand.New(rand.NewPCG(5, 6))
	random := func(rows, cols, stride int) simd.Matrix {
		m := simd.Matrix{Rows: rows, Cols: cols, Stride: stride, Data: make([]float64, rows*stride)}
		for i := range m.Data {
			m.Data[i] = rng.NormFloat64()
		}
		return m
	}
	m := &simd.Mixture{Shape: simd.FullNormal, Dim: dim, Offset: []float64{math.Inf(-1), -1, -2, -3}}
	for range m.Offset {
		whiten := random(dim, dim, dim).Data
		for i := range dim {
			clear(whiten[i*dim+i+1 : (i+1)*dim])
		}
		m.Mean, m.Whiten = append(m.Mean, random(1, dim, dim).Data), append(m.Whiten, whiten)
	}
	m.Mean[1][0] = 1e9
	x := random(draws, dim, dim+2)
	x.Data[0] += 1e9

	evaluate := func(table *simd.Table) (values []float64) {
		logp, grad, parts := make([]float64, draws), random(draws, dim, dim), random(len(m.Offset), draws, draws)
		table.MixtureDensity(logp, grad, parts, x, m)
		return append(append(logp, grad.Data...), parts.Data...)
	}
	got, want := evaluate(table), evaluate(goTable)
	for i := range want {
		if got[i] != want[i] && !(math.Abs(got[i]-want[i]) <= 1e-12*(1+math.Abs(want[i]))) {
			t.Fatalf("value %d is %v, want %v", i, got[i], want[i])
		}
	}
}

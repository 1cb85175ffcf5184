//go:build linux

package main

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// A work is one call that handles count units, and is small enough for the L1 cache.
type work struct {
	name  string
	count int
	call  func(k *simd.Table)
}

func works() []work {
	const n = 512
	rng := rand.New(rand.NewPCG(1, 2))
	matrix := func(rows, cols int) simd.Matrix {
		m := simd.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: make([]float64, rows*cols)}
		for i := range m.Data {
			m.Data[i] = 0.01 + 6*rng.Float64()*rng.Float64()
		}
		return m
	}
	x, dst, eta, grad := matrix(1, n).Data, matrix(1, n).Data, matrix(32, 32), matrix(32, 32)
	a, b, c := matrix(24, 48), matrix(48, 32), matrix(24, 32)
	y, draws, drawGrad := slices.Repeat([]float64{1, 0}, 16), matrix(16, 32), matrix(16, 32)
	mixture := func(shape simd.Shape, components, size int, grad simd.Matrix) func(*simd.Table) {
		m := &simd.Mixture{Shape: shape, Dim: draws.Cols, Offset: make([]float64, components)}
		m.Mean = slices.Repeat([][]float64{matrix(1, m.Dim).Data}, components)
		m.Whiten = slices.Repeat([][]float64{make([]float64, size)}, components) // no component is negligible
		return func(k *simd.Table) { k.MixtureDensity(dst[:draws.Rows], grad, simd.Matrix{}, draws, m) }
	}
	var targets, ends, terms []int32
	for r := range int32(50) {
		targets, ends, terms = append(targets, r%16), append(ends, 3*r+3), append(terms, r%5, r%7, r%11)
	}
	return slices.DeleteFunc([]work{
		{"`Exp`, a value", n, func(k *simd.Table) { k.Exp(dst, x) }},
		{"`Log`", n, func(k *simd.Table) { k.Log(dst, x) }},
		{"`LogSumExp`", n, func(k *simd.Table) { k.LogSumExp(x) }},
		{"`Dot`", n, func(k *simd.Table) { k.Dot(x, dst) }},
		{"`Normals`", 480, func(k *simd.Table) { k.Normals(dst[:480], 1) }},
		{"`BernoulliLogit`", 1024, func(k *simd.Table) { k.BernoulliLogit(dst[:32], grad, eta, y, nil) }},
		{"`Tanh`", n, func(k *simd.Table) { k.Lanes.Tanh(dst, x) }},
		{"`Sin`", n, func(k *simd.Table) { k.Lanes.Sin(dst, x) }},
		{"`Erf`", n, func(k *simd.Table) { k.Lanes.Erf(dst, x) }},
		{"`Lgamma`", n, func(k *simd.Table) { k.Lanes.Lgamma(dst, x) }},
		{"`Pow`", n / 4, func(k *simd.Table) { k.Lanes.Pow(dst[:n/4], x[:n/4], x[n/4:n/2]) }},
		{"`SubtractProducts`, a term of 32 lanes", len(terms), func(k *simd.Table) { k.Lanes.SubtractProducts(dst, x, x, targets, ends, terms, terms, 32) }},
		{"Product 24 × 48 × 32, a row", 24, func(k *simd.Table) { k.MatMul(false, false, 1, a, b, 0, c) }},
		{"Diagonal mixture 32 × 16, a draw", 16, mixture(simd.DiagNormal, 16, 32, simd.Matrix{})},
		{"Diagonal mixture with its gradient", 16, mixture(simd.DiagNormal, 16, 32, drawGrad)},
		{"Full mixture 32 × 4", 16, mixture(simd.FullNormal, 4, 32*32, simd.Matrix{})},
	}, func(w work) bool { return !strings.Contains(w.name, *only) })
}

// mark shows the tracer where a call begins and ends.
//
//go:noinline
func mark() {}

func runTraced(backend string) error {
	b, err := kernels.Lookup(backend)
	if err != nil {
		return err
	}
	table := simd.Backend(b).Table()
	for _, w := range works() {
		w.call(table) // allocates the scratch memory
		if runtime.GOARCH == "amd64" {
			runtime.Breakpoint()
		}
		mark()
		w.call(table)
		mark()
	}
	return nil
}

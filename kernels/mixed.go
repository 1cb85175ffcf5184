package kernels

import (
	"sync"

	"github.com/klauspost/cpuid/v2"

	"github.com/boostvi/boostvi/internal/simd"
)

// A blasRule gives the least shapes at which a BLAS repays the call and its packing.
type blasRule struct {
	// A product needs this many multiply-adds, and no side shorter than this.
	productWork, productSide int
	// A triangular product and a full-covariance density need this many dimensions,
	// and both need this many draws.
	triangleDim, densityDim, draws int
}

var (
	besideGo   = blasRule{productWork: 1024, productSide: 2, triangleDim: 8, densityDim: 24, draws: 8}
	besideAVX2 = blasRule{productWork: 1 << 22, productSide: 64, triangleDim: 256, densityDim: 256, draws: 128}
)

// ruleFor returns nil if no BLAS would gain on base. The assembly keeps level with
// OpenBLAS where both have 256-bit vectors, so only wider ones are worth loading it.
func ruleFor(base *simd.Table) *blasRule {
	switch {
	case base == goTable:
		return &besideGo
	case cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512VL):
		return &besideAVX2
	}
	return nil
}

func (r *blasRule) takesProduct(rows, cols, inner int) bool {
	return min(rows, cols, inner) >= r.productSide && float64(rows)*float64(cols)*float64(inner) >= float64(r.productWork)
}

// mixedTable returns a copy of base that sends the shapes that rule takes to the
// BLAS, which is loaded for the first of them. Without one, base runs them too.
func mixedTable(base *simd.Table, rule *blasRule) *simd.Table {
	load := sync.OnceValues(func() (*simd.Table, error) { return netlibTable(base) })
	pick := func(wanted bool) *simd.Table {
		if wanted {
			if netlib, err := load(); err == nil {
				return netlib
			}
		}
		return base
	}
	t := *base
	t.MatMul = func(transA, transB bool, alpha float64, a, b simd.Matrix, beta float64, c simd.Matrix) {
		inner := a.Cols
		if transA {
			inner = a.Rows
		}
		pick(rule.takesProduct(c.Rows, c.Cols, inner)).MatMul(transA, transB, alpha, a, b, beta, c)
	}
	t.TriMul = func(trans bool, a, lower, c simd.Matrix) {
		pick(c.Cols >= rule.triangleDim && c.Rows >= rule.draws).TriMul(trans, a, lower, c)
	}
	t.MixtureDensity = func(logp []float64, grad, parts, x simd.Matrix, m *simd.Mixture) {
		pick(m.Shape == simd.FullNormal && m.Dim >= rule.densityDim && x.Rows >= rule.draws).MixtureDensity(logp, grad, parts, x, m)
	}
	return &t
}

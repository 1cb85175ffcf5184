package kernels

import (
	"slices"
	"strings"
	"sync"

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
	besideGo       = blasRule{productWork: 1024, productSide: 2, triangleDim: 8, densityDim: 24, draws: 8}
	besideAssembly = blasRule{productWork: 1 << 22, productSide: 64, triangleDim: 256, densityDim: 256, draws: 128}
)

// blasGains reports whether the BLAS, once loaded, beats base on large shapes. Beside
// assembly it must be one that is known to be tuned, and not the reference BLAS.
func blasGains(base *simd.Table, library string) bool {
	return base == goTable || slices.ContainsFunc([]string{"OpenBLAS", "Accelerate.framework"}, func(name string) bool {
		return strings.Contains(library, name)
	})
}

// automaticMix returns the mix of base and a BLAS that the automatic choice runs, or nil
// if it uses no BLAS. On amd64 the assembly measures level with OpenBLAS, or faster, on
// the benchmarks' shapes. A BLAS picks its instructions whatever GODEBUG says.
func automaticMix(base *simd.Table, p processor) *mix {
	if base != goTable && base.Name != "neon" || p.restricted() {
		return nil
	}
	return newMix(base, func() bool { return blasGains(base, netlibLibrary()) })
}

func (r *blasRule) takesProduct(rows, cols, inner int) bool {
	return min(rows, cols, inner) >= r.productSide && float64(rows)*float64(cols)*float64(inner) >= float64(r.productWork)
}

// A mix sends large shapes to the BLAS, and the rest to a base table.
type mix struct {
	table *simd.Table
	// large returns the table for large shapes, and loads the BLAS on its first call.
	// That table is the base if there is no BLAS, or if it is not accepted.
	large func() *simd.Table
}

func newMix(base *simd.Table, accept func() bool) *mix {
	rule := &besideAssembly
	if base == goTable {
		rule = &besideGo
	}
	large := sync.OnceValue(func() *simd.Table {
		if netlib, err := netlibTable(base); err == nil && accept() {
			return netlib
		}
		return base
	})
	pick := func(isLarge bool) *simd.Table {
		if isLarge {
			return large()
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
	return &mix{table: &t, large: large}
}

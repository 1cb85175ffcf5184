//go:build gc && !purego && !noasm && (cgo || boostvi_asm)

package boostvi

import (
	"github.com/boostvi/boostvi/internal/simd"
	_ "github.com/boostvi/boostvi/internal/simd/assembly" // sets simd.AVX2
)

func init() {
	a := simd.AVX2
	if a == nil {
		return
	}
	a.Max, a.SumExp = maxSlice, sumExp
	a.LogSumExpColumns, a.LogSumExpTile, a.ShareTile = logSumExpColumns, logSumExpTile, shareTile
	a.FullTile, a.FullGradientTile = fullTile, fullGradientTile
	a.Diagonal[simd.DiagNormal] = simd.DiagonalAssembly{
		Tile: normalTile, GradientTile: normalGradientTile, Row: normalRow, GradientRow: normalGradientRow,
	}
	a.Diagonal[simd.DiagLaplace] = simd.DiagonalAssembly{
		Tile: laplaceTile, GradientTile: laplaceGradientTile, Row: laplaceRow, GradientRow: laplaceGradientRow,
	}
}

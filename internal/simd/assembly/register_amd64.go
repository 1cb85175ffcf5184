//go:build gc && !purego && !noasm && (cgo || boostvi_asm)

package assembly

import (
	"github.com/klauspost/cpuid/v2"

	"github.com/boostvi/boostvi/internal/simd"
)

func init() {
	// A virtual machine can offer any one of the three without the others.
	if !cpuid.CPU.Supports(cpuid.AVX, cpuid.AVX2, cpuid.FMA3) {
		simd.NoAVX2 = "the processor lacks one of AVX, AVX2 and FMA3"
		return
	}
	a := &simd.Assembly{
		Exp: expSlice, Log: logSlice, Log1p: log1pSlice,
		Sum: sumSlice, Dot: dot, Axpy: axpy,
		Normals: normals, Touch: touch, SpinFMA: spinFMA,
		TransposeTall: transposeTall, TransposeWide: transposeWide, CopyPanel: copyPanel,
		Bernoulli:         simd.BernoulliAssembly{Columns: bernoulliColumns, Flat: bernoulliFlat},
		WeightedBernoulli: simd.BernoulliAssembly{Columns: bernoulliColumnsWeighted, Flat: bernoulliFlatWeighted},
	}
	a.RowDots[1], a.RowDots[2], a.RowDots[3] = rowDots1, rowDots2, rowDots3
	a.Panel[1], a.Panel[2], a.Panel[3], a.Panel[4] = panel1, panel2, panel3, panel4
	for extra := 1; extra <= 4; extra++ {
		a.Panel[4+extra], a.Panel[8+extra] = panel8, panel12
	}
	simd.AVX2 = a
}

package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// A step is one pass of a loop over slices: some whole vectors, or a single value
// in the first lane of one.
type step struct {
	vectors int
	single  bool
}

// load reads one vector, with zeros in any unused lanes.
func (s step) load(src operand.Mem) vector {
	if !s.single {
		return vec.Load(src)
	}
	v := vec.Zero() // or avo would keep the upper lanes alive
	build.VMOVSD(src, v.AsX())
	return v
}

// loadAll reads the step's vectors, with pad in any unused lanes.
func (s step) loadAll(p reg.Register, pad float64) []vector {
	vs := vec.Each(s.vectors, func(i int) vector { return s.load(at(p, i)) })
	if s.single && pad != 0 {
		build.VBLENDPD(operand.U8(0b1110), vec.Const(pad), vs[0], vs[0])
	}
	return vs
}

func (s step) store(v vector, dst operand.Mem) {
	if s.single {
		build.VMOVSD(v.AsX(), dst)
	} else {
		build.VMOVUPD(v, dst)
	}
}

// overSlices emits body for n values from each pointer: unroll vectors at a time,
// then one vector, then one value.
func overSlices(n reg.Register, unroll int, pointers []reg.Register, body func(step)) {
	steps := []step{{vectors: unroll}, {vectors: 1}, {vectors: 1, single: true}}
	if unroll == 1 {
		steps = steps[1:]
	}
	for _, s := range steps {
		values := s.vectors * vec.Lanes
		if s.single {
			values = 1
		}
		vec.While(n, values, func() {
			body(s)
			advance(8*values, pointers...)
		})
	}
}

// returnReduced combines every lane of a power of two of vectors into the result.
func returnReduced(combine func(...operand.Op), vs []vector) {
	for half := len(vs) / 2; half > 0; half /= 2 {
		for i := range half {
			combine(vs[i+half], vs[i], vs[i])
		}
	}
	low, high := vs[0].AsX(), build.XMM()
	build.VEXTRACTF128(operand.U8(1), vs[0], high)
	combine(high, low, low)
	build.VUNPCKHPD(low, low, high)
	combine(high, low, high)
	build.Store(high, build.ReturnIndex(0))
}

func logSumExpSlices() {
	vec.Routine("maxSlice", "func(x []float64) float64", "returns the greatest element that is not NaN, or -Inf.", maxSlice)
	vec.Routine("sumExp", "func(x []float64, top float64) float64", "returns Σ exp(x[i] - top), for top ≥ x[i].", sumExp)
}

func vectorRoutines() {
	elementwise("expSlice", "exp", vec.Exp)
	elementwise("logSlice", "log", vec.Log)
	elementwise("log1pSlice", "log1p", vec.Log1p)
	vec.Routine("sumSlice", "func(x []float64) float64", "returns Σ x[i].", sumSlice)
	vec.Routine("dot", "func(x, y []float64) float64", "returns Σ x[i]·y[i].", dot)
	vec.Routine("axpy", "func(alpha float64, x, y []float64)", "adds alpha·x to y.", axpy)
	vec.Routine("spinFMA", "func(passes int)", "does 96 floating-point operations a pass, at the processor's peak rate.", spinFMA)
}

func elementwise(name, function string, emit func(...vector)) {
	vec.Routine(name, "func(dst, x []float64)", "sets dst[i] to "+function+"(x[i]).", func() {
		dst, x := vec.Base("dst"), vec.Base("x")
		unroll := 4
		if function != "exp" {
			unroll = 2
		}
		overSlices(vec.Length("x"), unroll, []reg.Register{dst, x}, func(s step) {
			vs := s.loadAll(x, 0)
			emit(vs...)
			for i, v := range vs {
				s.store(v, at(dst, i))
			}
		})
	})
}

func maxSlice() {
	x := vec.Base("x")
	tops := vec.Each(4, func(int) vector { return vec.Load(vec.Const(math.Inf(-1))) })
	overSlices(vec.Length("x"), len(tops), []reg.Register{x}, func(s step) {
		for i, v := range s.loadAll(x, math.Inf(-1)) {
			build.VMAXPD(tops[i], v, tops[i])
		}
	})
	returnReduced(build.VMAXPD, tops)
}

func sumExp() {
	x, top, sums := vec.Base("x"), vec.Broadcast(vec.Argument("top")), vec.Zeros(2)
	overSlices(vec.Length("x"), 4, []reg.Register{x}, func(s step) {
		vs := s.loadAll(x, math.Inf(-1))
		for _, v := range vs {
			build.VSUBPD(top, v, v)
		}
		vec.ExpNonPositive(vs...)
		for i, v := range vs {
			build.VADDPD(v, sums[i%2], sums[i%2])
		}
	})
	returnReduced(build.VADDPD, sums)
}

func sumSlice() {
	x, sums := vec.Base("x"), vec.Zeros(8)
	overSlices(vec.Length("x"), len(sums), []reg.Register{x}, func(s step) {
		for i := range s.vectors {
			build.VADDPD(s.load(at(x, i)), sums[i], sums[i])
		}
	})
	returnReduced(build.VADDPD, sums)
}

func dot() {
	x, y, sums := vec.Base("x"), vec.Base("y"), vec.Zeros(4)
	overSlices(vec.Length("x"), len(sums), []reg.Register{x, y}, func(s step) {
		for i := range s.vectors {
			build.VFMADD231PD(s.load(at(x, i)), s.load(at(y, i)), sums[i])
		}
	})
	returnReduced(build.VADDPD, sums)
}

func axpy() {
	x, y, alpha := vec.Base("x"), vec.Base("y"), vec.Broadcast(vec.Argument("alpha"))
	overSlices(vec.Length("x"), 4, []reg.Register{x, y}, func(s step) {
		for i, v := range s.loadAll(y, 0) {
			build.VFMADD231PD(s.load(at(x, i)), alpha, v)
			s.store(v, at(y, i))
		}
	})
}

func spinFMA() {
	sums, x := vec.Zeros(12), vec.Load(vec.Const(0.1))
	vec.Repeat(vec.Argument("passes"), func() {
		for _, sum := range sums {
			build.VFMADD231PD(x, x, sum)
		}
	})
}

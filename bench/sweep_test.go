package bench

import (
	"flag"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/simd"
)

var sweep = flag.Bool("sweep", false, "also time the shapes in between, where a cliff would show as a drop in GFLOP/s")

var sweepSizes = []int{1, 2, 3, 4, 5, 7, 9, 12, 13, 17, 23, 24, 33, 47, 64, 65, 100, 129, 200}

func BenchmarkSweepMixture(b *testing.B) {
	if !*sweep {
		b.Skip("needs -sweep")
	}
	for _, shape := range []simd.Shape{simd.DiagNormal, simd.FullNormal} {
		var list []mixtureCase
		for _, size := range sweepSizes {
			list = append(list, mixtureCase{shape, size, 8, 256, true}, mixtureCase{shape, 11, size, 256, true}, mixtureCase{shape, 11, 8, size, true},
				mixtureCase{shape, size, 7, 1, true})
		}
		for _, s := range append(list, mixtureCase{shape, 11, 8, 1000000, true}) {
			s.comparison(b).backends(s.data().evaluate)
		}
	}
}

func BenchmarkSweepMatMul(b *testing.B) {
	if !*sweep {
		b.Skip("needs -sweep")
	}
	for _, size := range sweepSizes {
		for _, s := range []productShape{{"NN", 128, size, size}, {"NT", 128, size, size}, {"TN", size, 128, size}, {"NN", size, 150, 150}} {
			transA, transB, left, right, out := s.operands()
			s.comparison(b).backends(func(k *simd.Table) { k.MatMul(transA, transB, 1, left, right, 0, out) })
		}
	}
}

// A comparison is fair only if all sides compute the same thing.
func TestBaselinesAgree(t *testing.T) {
	for _, shape := range []simd.Shape{simd.DiagNormal, simd.FullNormal} {
		s := mixtureCase{shape, 5, 3, 20, true}
		want, got := s.data(), s.data()
		want.evaluate(simd.Automatic)
		for name, baseline := range map[string]func(){"loop": got.loop(), "gonum": got.gonum(t)} {
			clear(got.logp)
			if baseline(); !floats.EqualApprox(got.logp, want.logp, 1e-12) || !floats.EqualApprox(got.grad.Data, want.grad.Data, 1e-12) {
				t.Errorf("%s disagrees on a %s mixture", name, shapeNames[shape])
			}
		}
	}
	for _, form := range []string{"NN", "NT", "TN", "TT"} {
		transA, transB, left, right, out := productShape{form, 3, 4, 5}.operands()
		loopProduct(transA, transB, left, right, out)
		if simd.Automatic.MatMul(transA, transB, 1, left, right, -1, out); floats.Norm(out.Data, 1) > 1e-13 {
			t.Errorf("the loop disagrees on a product of form %s", form)
		}
	}
}

package bench

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/simd"
)

const values = 4096

func perValue(b *testing.B, n int) comparison {
	return comparison{b: b, name: fmt.Sprint("n=", n), unit: "value", count: n}
}

func BenchmarkExp(b *testing.B) {
	c, x, dst := perValue(b, values), normals(newRand(), values), make([]float64, values)
	c.run("loop", func() {
		for i, v := range x {
			dst[i] = math.Exp(v)
		}
	})
	c.backends(func(k *simd.Table) { k.Exp(dst, x) })
}

func BenchmarkLog(b *testing.B) {
	c, x, dst := perValue(b, values), normals(newRand(), values), make([]float64, values)
	floats.Mul(x, x)
	c.run("loop", func() {
		for i, v := range x {
			dst[i] = math.Log(v)
		}
	})
	c.backends(func(k *simd.Table) { k.Log(dst, x) })
}

func loopLogSumExp(x []float64) float64 {
	top, sum := math.Inf(-1), 0.0
	for _, v := range x {
		if v > top {
			top = v
		}
	}
	for _, v := range x {
		sum += math.Exp(v - top)
	}
	return top + math.Log(sum)
}

func BenchmarkLogSumExp(b *testing.B) {
	for _, n := range shapes([]int{values}, 4, 32, 1<<20) {
		c, x := perValue(b, n), normals(newRand(), n)
		c.run("loop", func() { sink = loopLogSumExp(x) })
		c.run("gonum", func() { sink = floats.LogSumExp(x) })
		c.backends(func(k *simd.Table) { sink = k.LogSumExp(x) })
	}
}

func BenchmarkSum(b *testing.B) {
	longOnly(b)
	c, x := perValue(b, values), normals(newRand(), values)
	c.run("loop", func() {
		var sum float64
		for _, v := range x {
			sum += v
		}
		sink = sum
	})
	c.run("gonum", func() { sink = floats.Sum(x) })
	c.backends(func(k *simd.Table) { sink = k.Sum(x) })
}

func BenchmarkDot(b *testing.B) {
	c, x, y := perValue(b, values), normals(newRand(), values), normals(newRand(), values)
	c.run("loop", func() {
		var sum float64
		for i, v := range x {
			sum += v * y[i]
		}
		sink = sum
	})
	c.run("gonum", func() { sink = floats.Dot(x, y) })
	c.backends(func(k *simd.Table) { sink = k.Dot(x, y) })
}

func BenchmarkAxpy(b *testing.B) {
	longOnly(b)
	c, x, y := perValue(b, values), normals(newRand(), values), normals(newRand(), values)
	c.run("loop", func() {
		for i, v := range x {
			y[i] += 0.5 * v
		}
	})
	c.run("gonum", func() { floats.AddScaled(y, 0.5, x) })
	c.backends(func(k *simd.Table) { k.Axpy(0.5, x, y) })
}

func BenchmarkNormals(b *testing.B) {
	c, dst, rng := perValue(b, values), make([]float64, values), newRand()
	c.run("loop", func() {
		for i := range dst {
			dst[i] = rng.NormFloat64()
		}
	})
	normal := distuv.Normal{Sigma: 1, Src: rng}
	c.run("gonum", func() {
		for i := range dst {
			dst[i] = normal.Rand()
		}
	})
	c.backends(func(k *simd.Table) { k.Normals(dst, rng.Uint64()) })
}

func BenchmarkTranspose(b *testing.B) {
	longOnly(b)
	for _, s := range [][2]int{{64, 10}, {10, 64}, {512, 512}} {
		c := comparison{b: b, name: fmt.Sprintf("shape=%dx%d", s[0], s[1]), unit: "value", count: s[0] * s[1]}
		src, dst := matrix(newRand(), s[0], s[1]), matrix(newRand(), s[1], s[0])
		c.run("loop", func() {
			for i := range src.Rows {
				for j, v := range row(src, i) {
					dst.Data[j*dst.Stride+i] = v
				}
			}
		})
		from, to := mat.NewDense(s[0], s[1], src.Data).T(), mat.NewDense(s[1], s[0], dst.Data)
		c.run("gonum", func() { to.Copy(from) })
		c.backends(func(k *simd.Table) { k.Transpose(dst, src) })
	}
}

func BenchmarkBernoulliLogit(b *testing.B) {
	for _, s := range shapes([][2]int{{256, 64}}, [2]int{4096, 1}, [2]int{256, 7}) {
		c := comparison{b: b, name: fmt.Sprintf("shape=%dx%d", s[0], s[1]), unit: "value", count: s[0] * s[1]}
		rng := newRand()
		eta, grad, y, logp := matrix(rng, s[0], s[1]), matrix(rng, s[0], s[1]), make([]float64, s[0]), make([]float64, s[1])
		for i := range y {
			y[i] = float64(rng.IntN(2))
		}
		c.run("loop", func() {
			for i := range y {
				for j, logit := range row(eta, i) {
					odds := math.Exp(logit)
					logp[j] += y[i]*logit - math.Log1p(odds)
					grad.Data[i*grad.Stride+j] = y[i] - odds/(1+odds)
				}
			}
		})
		c.backends(func(k *simd.Table) { k.BernoulliLogit(logp, grad, eta, y, nil) })
	}
}

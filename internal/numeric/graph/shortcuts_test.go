package graph

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

func normals(rng *rand.Rand, n int) []float64 {
	return each(make([]float64, n), func(float64) float64 { return rng.NormFloat64() })
}

// wave is a [Batch] that is neither convex nor concave, without its gradient.
func wave(values []float64, _, x *mat.Dense) {
	for i := range values {
		values[i] = math.Sin(x.At(i, 0))
	}
}

func evaluate(x *Node, z []float64) []float64 {
	values := make([]float64, x.n)
	Compile(len(z), x).Run(simd.Automatic, dense.Of(1, len(z), z), nil, dense.Of(1, x.n, values))
	return values
}

func hasLoop(x *Node) bool {
	return slices.ContainsFunc(postorder([]*Node{x}, (*Node).IsConst), func(x *Node) bool { return x.kind == opDifferentiated })
}

func TestCondensedSquaresAreAsExactAsTheRows(t *testing.T) {
	const rows, cols = 700, 4
	for name, c := range map[string]struct {
		column    func(i int, row []float64)
		condensed bool
	}{
		"plain":            {func(int, []float64) {}, true},
		"nearly collinear": {func(_ int, row []float64) { row[1] = row[0] + 1e-9*row[1] }, true},
		"repeated, zero":   {func(_ int, row []float64) { row[1], row[2] = row[0], 0 }, true},
		"years":            {func(i int, row []float64) { row[0], row[1] = float64(2000+i%20), float64((2000+i%20)*(2000+i%20)) }, true},
		"too small":        {func(_ int, row []float64) { row[0] *= 1e-170 }, false},
	} {
		rng := rand.New(rand.NewPCG(3, 4))
		x, dose, noise, z := normals(rng, rows*cols), normals(rng, rows), normals(rng, rows), normals(rng, cols+2)
		y, weights := make([]float64, rows), each(normals(rng, rows), func(v float64) float64 { return max(v+1, 0) })
		exact := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(300) }
		want, largest := exact(0), 0.0
		for i := range rows {
			row := x[i*cols:][:cols]
			c.column(i, row)
			mean := exact(z[cols])
			for j, v := range append(slices.Clone(row), 0, dose[i]) {
				mean.Add(mean, exact(0).Mul(exact(v), exact(z[j])))
				largest = max(largest, math.Abs(v))
			}
			y[i], _ = mean.Float64()
			y[i] += noise[i]
			residual := mean.Sub(exact(y[i]), mean)
			want.Add(want, residual.Mul(residual, residual).Mul(residual, exact(weights[i])))
		}
		mean := Add(MatMul(Const(x...), Input(0, cols), rows, cols, 1), Input(cols, 1), Mul(Const(dose...), Input(cols+1, 1)))
		sum := SumRows(Square(Sub(Const(y...), mean)), rows, weights, false)
		got, _ := exact(0).Quo(exact(evaluate(sum, z)[0]), want).Float64()
		if hasLoop(sum) == c.condensed || !(math.Abs(got-1) < 2e-15*max(largest, 10)) {
			t.Errorf("%s: off by %v of the sum, with a loop: %v", name, got-1, hasLoop(sum))
		}
	}
}

// Whatever is claimed of a random expression must hold between random points.
func TestCurvatureIsNeverClaimedWrongly(t *testing.T) {
	const n, rows = 3, 40
	rng := rand.New(rand.NewPCG(5, 6))
	var random func(depth int) *Node
	random = func(depth int) *Node {
		if depth == 0 {
			return MatMul(Const(normals(rng, n*n)...), Input(0, n), n, n, 1)
		}
		a, c := random(rng.IntN(depth)), Const(normals(rng, n)...)
		b := func() *Node { return random(rng.IntN(depth)) }
		operations := []func() *Node{
			func() *Node { return Add(a, b()) }, func() *Node { return Sub(a, b()) }, func() *Node { return Mul(a, b()) },
			func() *Node { return Max(a, b()) }, func() *Node { return LogAddExp(a, b()) }, func() *Node { return Neg(a) },
			func() *Node { return Mul(c, a) }, func() *Node { return Gate(Abs(c), a) }, func() *Node { return Square(a) },
			func() *Node { return Exp(a) }, func() *Node { return Expm1(a) }, func() *Node { return ExpTail(a) },
			func() *Node { return Softplus(a) }, func() *Node { return Logistic(a) }, func() *Node { return LogNormalCDF(a) },
			func() *Node { return logCloglog.apply(a) }, func() *Node { return Bernoulli(a, Less(c, zero)) }, func() *Node { return CumSum(a) },
			func() *Node { return MatMul(Const(normals(rng, n*n)...), a, n, n, 1) }, func() *Node { return Add(b(), LogSumExp(a)) },
			func() *Node { return Add(b(), Batch(wave).Apply(a)) },
			func() *Node {
				return Add(b(), (&Custom{Forward: func(out []float64, in [][]float64) { out[0] = math.Sin(in[0][0]) }}).Apply(1, a))
			},
			func() *Node {
				long := Mul(Const(normals(rng, rows)...), Gather(a, Indices(rows, func(i int) int { return i % n })))
				return Sub(b(), Sum(Softplus(long)))
			},
		}
		return operations[rng.IntN(len(operations))]()
	}
	claims := 0
	for range 1500 {
		x := random(3)
		c := curvatures{}.of(x)
		if c == unknown {
			continue
		}
		claims++
		for range 4 {
			from, to := normals(rng, n), normals(rng, n)
			left, right := evaluate(x, from), evaluate(x, to)
			for j := range from {
				from[j] = (from[j] + to[j]) / 2
			}
			for i, middle := range evaluate(x, from) {
				bulge := (middle - (left[i]+right[i])/2) / (1 + math.Abs(left[i]) + math.Abs(right[i]))
				if c&convex != 0 && bulge > 1e-9 || c&concave != 0 && bulge < -1e-9 {
					t.Fatalf("a node of curvature %d bulges by %v", c, bulge)
				}
			}
		}
	}
	if claims < 400 {
		t.Errorf("only %d claims were tried", claims)
	}
}

func TestSegmentsGiveOneResultForAnyWorkers(t *testing.T) {
	const rows, dim, draws = 20011, 12, 19
	rng := rand.New(rand.NewPCG(7, 8))
	x, z, input := normals(rng, rows*dim), normals(rng, draws*dim), Input(0, dim)
	weights := each(normals(rng, rows), func(v float64) float64 { return max(v+1, 0) })
	pool := parallel.NewPool(3)
	defer pool.Drain()
	for _, sample := range [][]int{nil, Indices(9001, func(int) int { return rng.IntN(rows) })} {
		p := CompileGradient(dim, SumRows(Sin(MatMul(Const(x...), input, rows, dim, 1)), rows, weights, sample != nil), []*Node{input})
		run := func(pool *parallel.Pool) []float64 {
			out := make([]float64, draws*(1+dim))
			p.RunShared(pool, simd.Automatic, dense.Of(draws, dim, z), sample, dense.Of(draws, 1, out), dense.Of(draws, dim, out[draws:]))
			return out
		}
		alone := run(parallel.Serial)
		for range 3 {
			if !slices.Equal(run(pool), alone) {
				t.Fatal("the workers changed the bits")
			}
		}
		summed := sample
		if summed == nil {
			summed = Indices(rows, func(i int) int { return i })
		}
		for _, s := range []int{0, draws - 1} {
			var value, slope float64
			for _, i := range summed {
				eta, w := simd.Automatic.Dot(x[i*dim:][:dim], z[s*dim:][:dim]), weights[i]*rows/float64(len(summed))
				value, slope = value+w*math.Sin(eta), slope+w*math.Cos(eta)*x[i*dim]
			}
			if !(math.Abs(alone[s]-value) < 1e-9 && math.Abs(alone[draws+s*dim]-slope) < 1e-9) {
				t.Errorf("draw %d: got %v and %v, want %v and %v", s, alone[s], alone[draws+s*dim], value, slope)
			}
		}
	}
}

package model_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
)

type expr = model.Expr

// checkOperation checks an operation on a vector of n parameters against its plain
// form, through a weighted sum of the result, and checks that it folds on data.
func checkOperation(t *testing.T, n int, op func(x expr) expr, plain func(x []float64) []float64) {
	t.Helper()
	var weights []float64
	m := build(t, func(b *model.Builder) {
		y := model.Stack(op(b.Vector("x", n, model.Flat())))
		weights = normals(newRand(1), y.Len(), 1)
		b.AddLogDensity(y.Mul(weights))
	})
	checkDensity(t, m, func(z []float64) float64 { return floats.Dot(plain(z), weights) })

	data := normals(newRand(2), n, 0.6)
	folded := build(t, func(b *model.Builder) {
		b.Scalar("_", model.Flat())
		b.Derive("y", op(model.Const(data)))
	})
	if got, want := reportedAt(t, folded, []float64{0}), plain(data); !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("on data it gives %v, want %v", got, want)
	}
}

func TestUnary(t *testing.T) {
	positive := func(x expr) expr { return x.Square().Add(0.3) }
	for name, c := range map[string]struct {
		op    func(expr) expr
		plain func(float64) float64
	}{
		"Neg": {expr.Neg, func(x float64) float64 { return -x }}, "Abs": {expr.Abs, math.Abs},
		"Square": {expr.Square, func(x float64) float64 { return x * x }},
		"Exp":    {expr.Exp, math.Exp}, "Expm1": {expr.Expm1, math.Expm1},
		"Sin": {expr.Sin, math.Sin}, "Cos": {expr.Cos, math.Cos}, "Tanh": {expr.Tanh, math.Tanh},
		"Atan": {expr.Atan, math.Atan}, "Erf": {expr.Erf, math.Erf}, "Logistic": {expr.Logistic, logistic},
		"Softplus":       {expr.Softplus, func(x float64) float64 { return math.Log1p(math.Exp(x)) }},
		"Sqrt":           {func(x expr) expr { return positive(x).Sqrt() }, func(x float64) float64 { return math.Sqrt(x*x + 0.3) }},
		"Log":            {func(x expr) expr { return positive(x).Log() }, func(x float64) float64 { return math.Log(x*x + 0.3) }},
		"Log1p":          {func(x expr) expr { return x.Square().Log1p() }, func(x float64) float64 { return math.Log1p(x * x) }},
		"Lgamma":         {func(x expr) expr { return x.Mul(3).Exp().Lgamma() }, func(x float64) float64 { return lgamma(math.Exp(3 * x)) }},
		"negativeLgamma": {func(x expr) expr { return x.Div(10).Sub(1.5).Lgamma() }, func(x float64) float64 { return lgamma(x/10 - 1.5) }},
		"Logit":          {func(x expr) expr { return x.Div(10).Add(0.4).Logit() }, func(x float64) float64 { return math.Log((0.4 + x/10) / (0.6 - x/10)) }},
		"LogitLogistic":  {func(x expr) expr { return x.Logistic().Logit() }, func(x float64) float64 { return x }},
		"LogSqrt":        {func(x expr) expr { return positive(x).Sqrt().Log() }, func(x float64) float64 { return math.Log(x*x+0.3) / 2 }},
		"cube":           {func(x expr) expr { return x.Pow(3) }, func(x float64) float64 { return x * x * x }},
		"fourth":         {func(x expr) expr { return x.Pow(4) }, func(x float64) float64 { return x * x * x * x }},
		"zeroToThe":      {func(x expr) expr { return model.Const(0).Pow(x.Exp()) }, func(float64) float64 { return 0 }},
		"Map": {func(x expr) expr {
			return x.Map(func(x float64) (float64, float64) { return math.Sinh(x), math.Cosh(x) })
		}, math.Sinh},
	} {
		for _, n := range []int{1, 19} {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				checkOperation(t, n, c.op, func(x []float64) []float64 {
					return generate(n, func(i int) float64 { return c.plain(x[i]) })
				})
			})
		}
	}
}

func TestBinary(t *testing.T) {
	const n = 5
	data := []float64{0.5, 1, 1.5, 2, 0.25}
	// Each side is a positive vector or scalar, of parameters or of data.
	sides := []struct {
		of    func(x expr) any
		plain func(x []float64, i int) float64
	}{
		{func(x expr) any { return x.Square().Add(0.5) }, func(x []float64, i int) float64 { return x[i]*x[i] + 0.5 }},
		{func(x expr) any { return x.At(2).Exp() }, func(x []float64, _ int) float64 { return math.Exp(x[2]) }},
		{func(expr) any { return data }, func(_ []float64, i int) float64 { return data[i] }},
		{func(expr) any { return 0.8 }, func([]float64, int) float64 { return 0.8 }},
	}
	for name, c := range map[string]struct {
		op    func(expr, any) expr
		plain func(a, b float64) float64
	}{
		"Add": {expr.Add, func(a, b float64) float64 { return a + b }}, "Sub": {expr.Sub, func(a, b float64) float64 { return a - b }},
		"Mul": {expr.Mul, func(a, b float64) float64 { return a * b }}, "Div": {expr.Div, func(a, b float64) float64 { return a / b }},
		"Pow": {expr.Pow, math.Pow}, "Min": {expr.Min, math.Min}, "Max": {expr.Max, math.Max},
		"LogAddExp": {func(a expr, b any) expr { return model.LogAddExp(a, b) }, func(a, b float64) float64 { return math.Log(math.Exp(a) + math.Exp(b)) }},
	} {
		for l, left := range sides {
			for r, right := range sides {
				t.Run(fmt.Sprint(name, l, r), func(t *testing.T) {
					checkOperation(t, 2*n, func(x expr) expr {
						return c.op(model.Const(left.of(x.Slice(0, n))), right.of(x.Slice(n, 2*n))).Add(make([]float64, n))
					}, func(x []float64) []float64 {
						return generate(n, func(i int) float64 { return c.plain(left.plain(x, i), right.plain(x[n:], i)) })
					})
				})
			}
		}
	}
}

func flat(m mat.Matrix) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

func pick(x []float64, index ...int) []float64 {
	return generate(len(index), func(i int) float64 { return x[index[i]] })
}

func choleskyOf(a mat.Matrix) *mat.TriDense {
	n, _ := a.Dims()
	var factor mat.Cholesky
	var lower mat.TriDense
	factor.Factorize(mat.NewSymDense(n, flat(a.T())))
	factor.LTo(&lower)
	return &lower
}

func TestStructure(t *testing.T) {
	data := stridedNormals(newRand(3), 4, 3, 1)
	wide := func(x []float64) *mat.Dense { return mat.NewDense(3, 4, x) }
	tall := func(x []float64) *mat.Dense { return mat.NewDense(4, 3, x) }
	dominant := func(x expr) expr { return x.Slice(0, 9).Reshape(3, 3).Add(model.Identity(3).Mul(6)) }
	plainDominant := func(x []float64) *mat.Dense {
		a := mat.NewDense(3, 3, slices.Clone(x[:9]))
		a.Add(a, mat.NewDiagDense(3, []float64{6, 6, 6}))
		return a
	}
	solve := func(x []float64, b mat.Matrix) []float64 {
		var solution mat.Dense
		if err := solution.Solve(mat.NewTriDense(3, mat.Lower, flat(plainDominant(x))), b); err != nil {
			t.Fatal(err)
		}
		return flat(&solution)
	}
	scaleBy := model.Op{
		Len:     3,
		Forward: func(out []float64, in [][]float64) { floats.ScaleTo(out, in[1][0]*in[2][0], in[0]) },
		Backward: func(inGrad [][]float64, outGrad, out []float64, in [][]float64) {
			floats.AddScaled(inGrad[0], in[1][0]*in[2][0], outGrad)
			inGrad[1][0] = floats.Dot(outGrad, out) / in[1][0]
		},
	}
	for name, c := range map[string]struct {
		op    func(x expr) expr
		plain func(x []float64) []float64
	}{
		"Sum":  {expr.Sum, func(x []float64) []float64 { return []float64{floats.Sum(x)} }},
		"Mean": {func(x expr) expr { return x.Add(x.At(0)).Mean() }, func(x []float64) []float64 { return []float64{floats.Sum(x)/12 + x[0]} }},
		"Dot": {func(x expr) expr { return model.Dot(x.Slice(0, 8), x.Slice(4, 12)) },
			func(x []float64) []float64 { return []float64{floats.Dot(x[:8], x[4:])} }},
		"LogSumExp": {expr.LogSumExp, func(x []float64) []float64 { return []float64{floats.LogSumExp(x)} }},
		"CumSum":    {expr.CumSum, func(x []float64) []float64 { return floats.CumSum(make([]float64, 12), x) }},
		"Softmax":   {expr.Softmax, softmax},
		"SoftmaxRows": {func(x expr) expr { return x.Reshape(3, 4).Softmax() },
			func(x []float64) []float64 { return slices.Concat(softmax(x[:4]), softmax(x[4:8]), softmax(x[8:])) }},
		"Index":     {func(x expr) expr { return x.Index([]int{3, 3, 0, 11}) }, func(x []float64) []float64 { return pick(x, 3, 3, 0, 11) }},
		"IndexRows": {func(x expr) expr { return x.Reshape(6, 2).Index([]int{5, 0, 5}) }, func(x []float64) []float64 { return pick(x, 10, 11, 0, 1, 10, 11) }},
		"Parts": {func(x expr) expr {
			a := x.Reshape(3, 4)
			return model.Stack(a.At(1, 2), a.Row(2), model.Const(7), a.Col(1), a.Slice(1, 2), a.Entries([]int{2, 0}, []int{0, 3}))
		}, func(x []float64) []float64 {
			return slices.Concat(x[6:7], x[8:], []float64{7}, pick(x, 1, 5, 9), x[4:8], pick(x, 8, 3))
		}},
		"T": {func(x expr) expr { return x.Reshape(3, 4).T() }, func(x []float64) []float64 { return flat(wide(x).T()) }},
		"Diag": {func(x expr) expr { return model.Stack(x.Slice(0, 9).Reshape(3, 3).Diag(), x.Slice(9, 11).Diag()) },
			func(x []float64) []float64 { return []float64{x[0], x[4], x[8], x[9], 0, 0, x[10]} }},
		"Broadcast": {func(x expr) expr {
			return x.Slice(0, 6).Reshape(2, 3).Mul(x.Slice(6, 9)).Add(x.Slice(9, 11).Reshape(2, 1))
		},
			func(x []float64) []float64 {
				return generate(6, func(i int) float64 { return x[i]*x[6+i%3] + x[9+i/3] })
			}},
		"OwnElement": {func(x expr) expr { y := x.Exp(); return y.Div(y.At(0)).Sub(y.At(1)) },
			func(x []float64) []float64 {
				return generate(12, func(i int) float64 { return math.Exp(x[i]-x[0]) - math.Exp(x[1]) })
			}},
		"DataTimes": {func(x expr) expr { return model.MatMul(data, x.Reshape(3, 4)) }, func(x []float64) []float64 { return flat(product(data, wide(x))) }},
		"DataTimesCol": {func(x expr) expr { return model.MatMul(data, x.Reshape(3, 4)).Exp().Col(2).Log() },
			func(x []float64) []float64 { return mat.Col(nil, 2, product(data, wide(x))) }},
		"TimesData": {func(x expr) expr { return model.MatMul(x.Reshape(3, 4), data) }, func(x []float64) []float64 { return flat(product(wide(x), data)) }},
		"VectorTimesData": {func(x expr) expr { return model.MatMul(x.Slice(0, 4), data) },
			func(x []float64) []float64 { return flat(product(mat.NewDense(1, 4, x[:4]), data)) }},
		"Product": {func(x expr) expr { return model.MatMul(x.Slice(0, 6).Reshape(2, 3), x.Reshape(3, 4)) },
			func(x []float64) []float64 { return flat(product(mat.NewDense(2, 3, x[:6]), wide(x))) }},
		"ProductEntries": {func(x expr) expr {
			return model.MatMul(x.Reshape(4, 3), x.Reshape(3, 4)).Entries([]int{0, 3, 3}, []int{1, 3, 0})
		}, func(x []float64) []float64 { return pick(flat(product(tall(x), wide(x))), 1, 15, 12) }},
		"Cholesky": {func(x expr) expr { return dominant(x).Cholesky() }, func(x []float64) []float64 { return flat(choleskyOf(plainDominant(x))) }},
		"CholeskyOfProduct": {func(x expr) expr {
			a := x.Reshape(6, 2)
			return model.MatMul(a, a.T()).Add(model.Identity(6)).Cholesky()
		}, func(x []float64) []float64 {
			a := mat.NewDense(6, 2, x)
			c := product(a, a.T())
			c.Add(c, mat.NewDiagDense(6, slices.Repeat([]float64{1}, 6)))
			return flat(choleskyOf(c))
		}},
		"SolveVector": {func(x expr) expr { return model.SolveLower(dominant(x), x.Slice(9, 12)) },
			func(x []float64) []float64 { return solve(x, mat.NewDense(3, 1, x[9:])) }},
		"SolveMatrix": {func(x expr) expr { return model.SolveLower(dominant(x), x.Reshape(3, 4)) }, func(x []float64) []float64 { return solve(x, wide(x)) }},
		"Op": {func(x expr) expr { return scaleBy.Apply(x.Slice(0, 3), x.At(1), 2) },
			func(x []float64) []float64 { return floats.ScaleTo(make([]float64, 3), 2*x[1], x[:3]) }},
	} {
		t.Run(name, func(t *testing.T) { checkOperation(t, 12, c.op, c.plain) })
	}
}

// TestRandomGraphs exercises the simplifier, the reuse of buffers and the tiled sums
// with expressions that share their parts in arbitrary ways.
func TestRandomGraphs(t *testing.T) {
	type term struct {
		expr
		plain func(z []float64, i int) float64
	}
	graphs := uint64(45)
	if testing.Short() {
		graphs = 6
	}
	for seed := range graphs {
		rng := newRand(seed)
		n := []int{3, 70, 131}[seed%3]
		x, data := stridedNormals(rng, n, 2, 1), normals(rng, n, 1)
		group := generate(n, func(int) int { return rng.IntN(4) })
		var roots []term
		m := build(t, func(b *model.Builder) {
			p := b.Vector("p", 4, model.Flat())
			terms := []term{
				{p.At(0), func(z []float64, _ int) float64 { return z[0] }},
				{p.At(3), func(z []float64, _ int) float64 { return z[3] }},
				{model.Const(-1), func([]float64, int) float64 { return -1 }},
				{model.Const(data), func(_ []float64, i int) float64 { return data[i] }},
				{p.Index(group), func(z []float64, i int) float64 { return z[group[i]] }},
				{model.MatMul(x, p.Slice(1, 3)), func(z []float64, i int) float64 { return x.At(i, 0)*z[1] + x.At(i, 1)*z[2] }},
				{model.Stack(generate(n, func(i int) expr { return p.At(i % 3) })...), func(z []float64, i int) float64 { return z[i%3] }},
			}
			for range 14 {
				a, c := terms[rng.IntN(len(terms))], terms[len(terms)-1-rng.IntN(6)]
				f, g := a.plain, c.plain
				terms = append(terms, []term{
					{a.Add(c.expr), func(z []float64, i int) float64 { return f(z, i) + g(z, i) }},
					{a.Sub(c.expr), func(z []float64, i int) float64 { return f(z, i) - g(z, i) }},
					{a.Mul(c.expr), func(z []float64, i int) float64 { return f(z, i) * g(z, i) }},
					{a.Div(c.Square().Add(1)), func(z []float64, i int) float64 { return f(z, i) / (1 + math.Pow(g(z, i), 2)) }},
					{c.Logistic(), func(z []float64, i int) float64 { return logistic(g(z, i)) }},
					{model.LogAddExp(a.expr, c.expr), func(z []float64, i int) float64 { return floats.LogSumExp([]float64{f(z, i), g(z, i)}) }},
					{c.Mean(), remembered(func(z []float64) float64 { return sum(n, func(i int) float64 { return g(z, i) }) / float64(n) })},
					{rotated(c.expr), func(z []float64, i int) float64 { return 2 * g(z, (i+1)%c.Len()) }},
				}[rng.IntN(8)])
			}
			roots = terms[len(terms)-3:]
			for _, root := range roots {
				b.AddLogDensity(root.expr)
			}
		})
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			checkDensity(t, m, func(z []float64) (total float64) {
				for _, root := range roots {
					total += sum(root.Len(), func(i int) float64 { return root.plain(z, i) })
				}
				return total
			})
		})
	}
}

// rotated doubles x in two parts, and moves its first element to the end.
func rotated(x expr) expr {
	if x.Len() == 1 {
		return x.Add(x)
	}
	return model.Stack(x.Slice(1, x.Len()).Mul(2), x.At(0).Mul(2))
}

// remembered keeps f's last value, since every row asks for it.
func remembered(f func(z []float64) float64) func(z []float64, _ int) float64 {
	var last []float64
	var value float64
	return func(z []float64, _ int) float64 {
		if !slices.Equal(z, last) {
			last, value = slices.Clone(z), f(z)
		}
		return value
	}
}

// TestProductDeepInASum puts a product at each depth around the one where a sum stops being split into terms.
func TestProductDeepInASum(t *testing.T) {
	const n = 40
	data := normals(newRand(1), n, 1)
	for depth := range 9 {
		m := build(t, func(b *model.Builder) {
			x := b.Scalar("x", model.Flat()).Mul(data)
			term := x.Mul(x.Sin())
			for range depth {
				term = term.Add(data)
			}
			b.AddLogDensity(term)
		})
		checkDensity(t, m, func(z []float64) float64 {
			return sum(n, func(i int) float64 { return z[0]*data[i]*math.Sin(z[0]*data[i]) + float64(depth)*data[i] })
		})
	}
}

package model_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/boostvi/boostvi/model"
)

func TestMultiNormal(t *testing.T) {
	base := []float64{2, 0.5, -0.3, 0.5, 1, 0.2, -0.3, 0.2, 1.5}
	covariance := func(z []float64) *mat.SymDense {
		return mat.NewSymDense(3, generate(9, func(i int) float64 { return base[i] + z[i/3]*z[i%3] }))
	}
	write := func(data any, factored bool) func(b *model.Builder) {
		return func(b *model.Builder) {
			v := b.Vector("v", 3, model.Flat())
			cov := model.MatMul(v.Reshape(3, 1), v.Reshape(1, 3)).Add(mat.NewSymDense(3, base))
			mean := b.Vector("mean", 3, model.MultiNormal(1, mat.NewSymDense(3, base)))
			if factored {
				b.Observe("y", data, model.MultiNormalCholesky(mean, cov.Cholesky()))
			} else {
				b.Observe("y", data, model.MultiNormal(mean, cov))
			}
		}
	}
	prior, _ := distmv.NewNormal([]float64{1, 1, 1}, mat.NewSymDense(3, base), nil)
	for _, rows := range []int{1, 4, 70} {
		y := stridedNormals(newRand(1), rows, 3, 1)
		var data any = y
		if rows == 1 {
			data = y.RowView(0)
		}
		checkDensity(t, build(t, write(data, rows == 4)), func(z []float64) float64 {
			law, _ := distmv.NewNormal(z[3:], covariance(z), nil)
			return prior.LogProb(z[3:]) + sum(rows, func(i int) float64 { return law.LogProb(y.RawRowView(i)) })
		})
	}

	const draws = 5000
	z := []float64{1, -1, 0.5, 3, 2, 1}
	sample := predict(t, build(t, write(mat.NewDense(2, 3, nil), false)), draws, 6, z...).Slice(0, draws, 3, 6)
	var got mat.SymDense
	stat.CovarianceMatrix(&got, sample, nil)
	// The largest variance is 3, so the standard errors are at most 3·√(2/draws) and √(3/draws).
	if !floats.EqualFunc(flat(&got), flat(covariance(z)), func(a, b float64) bool { return math.Abs(a-b) < 0.24 }) ||
		math.Abs(stat.Mean(mat.Col(nil, 1, sample), nil)-2) > 0.1 {
		t.Errorf("draws have covariance %v", flat(&got))
	}
}

func TestDirichlet(t *testing.T) {
	y := [][]float64{{0.2, 0.3, 0.5}, {0.9, 0.05, 0.05}}
	m := build(t, func(b *model.Builder) {
		alpha := b.Vector("log alpha", 3, model.Flat()).Exp()
		b.Observe("y", y, model.Dirichlet(alpha))
		b.Observe("symmetric", y[0], model.Dirichlet(alpha.At(1)))
	})
	checkDensity(t, m, func(z []float64) float64 {
		alpha := generate(3, func(i int) float64 { return math.Exp(z[i]) })
		law := distmv.NewDirichlet(alpha, nil)
		return law.LogProb(y[0]) + law.LogProb(y[1]) + distmv.NewDirichlet(pick(alpha, 1, 1, 1), nil).LogProb(y[0])
	})
	const draws = 4000
	sample := predict(t, m, draws, 6, math.Log(0.5), 0, math.Log(2.5))
	for j, want := range []float64{0.125, 0.25, 0.625} {
		variance := want * (1 - want) / 5
		mean, got := stat.MeanVariance(mat.Col(nil, 3+j, sample), nil)
		if math.Abs(mean-want) > 4*math.Sqrt(variance/draws) || math.Abs(got/variance-1) > 0.15 {
			t.Errorf("element %d has mean %v and variance %v, want %v and %v", j, mean, got, want, variance)
		}
	}
}

func TestLKJ(t *testing.T) {
	// The density of a 3 × 3 correlation matrix is det^(eta-1)/c, with c from Lewandowski,
	// Kurowicka and Joe (2009), and the Jacobian from its factor is L[2,2].
	lower := choleskyOf(mat.NewSymDense(3, []float64{1, 0.3, -0.5, 0.3, 1, 0.2, -0.5, 0.2, 1}))
	m := build(t, func(b *model.Builder) {
		b.Observe("y", lower, model.LKJCholesky(b.Scalar("log eta", model.Flat()).Exp()))
	})
	checkDensity(t, m, func(z []float64) float64 {
		eta := math.Exp(z[0])
		logC := sum(2, func(k int) float64 {
			left, shape := float64(2-k), eta+float64(1-k)/2
			return (2*eta-2+left)*left*math.Ln2 + left*(2*lgamma(shape)-lgamma(2*shape))
		})
		return 2*(eta-1)*math.Log(mat.Det(lower)) + math.Log(lower.At(1, 1)) - logC
	})

	// Every correlation has mean 0 and variance 1/(2·eta + 2).
	const draws = 4000
	sample := predict(t, m, draws, 9, math.Log(2))
	for _, at := range [][2]int{{1, 0}, {2, 0}, {2, 1}} {
		mean, variance := stat.MeanVariance(generate(draws, func(s int) float64 {
			row := sample.RawRowView(s)
			return floats.Dot(row[3*at[0]:][:3], row[3*at[1]:][:3])
		}), nil)
		if math.Abs(mean) > 4*math.Sqrt(1./6/draws) || math.Abs(6*variance-1) > 4*math.Sqrt(2./draws) {
			t.Errorf("correlation %v has mean %v and variance %v", at, mean, variance)
		}
	}
}

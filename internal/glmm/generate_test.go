package glmm

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// generate returns a regression on columns of unequal scales, with any valid responses.
func generate(f *family.Family, link family.Link, rows, columns int) Regression {
	rng := rand.New(rand.NewPCG(uint64(rows), uint64(columns)))
	r := Regression{Family: f, Link: link, X: randomColumns(rows, columns, rng), Y: make([]float64, rows)}
	for j := range columns {
		r.Names = append(r.Names, fmt.Sprint("x", j+1))
	}
	if f.Support.HasClasses() {
		r.Classes = []string{"a", "b", "c", "d"}
	}
	if f.Support == family.Successes {
		r.Trials = slices.Repeat([]float64{3}, rows)
	}
	for i := range r.Y {
		r.Y[i] = map[family.Support]float64{
			family.Reals: 100 + 30*rng.NormFloat64(), family.Positives: 5 * rng.ExpFloat64(), family.ZeroOrPositives: float64(i%3) * rng.ExpFloat64(),
			family.Shares: rng.Float64(), family.Binary: float64(rng.IntN(2)),
		}[f.Support]
		if f.Support > family.Binary {
			r.Y[i] = float64(rng.IntN(4))
		}
	}
	return r
}

func randomColumns(rows, columns int, rng *rand.Rand) *mat.Dense {
	if columns == 0 {
		return nil
	}
	x := mat.NewDense(rows, columns, nil)
	x.Apply(func(_, j int, _ float64) float64 { return (rng.NormFloat64() + 3) * math.Pow(30, float64(j%3-1)) }, x)
	return x
}

// grouping returns a group of that many levels and slopes.
func grouping(name string, rows, levels, slopes int) Group {
	g := Group{Name: name, X: randomColumns(rows, slopes, rand.New(rand.NewPCG(5, uint64(levels))))}
	for i := range rows {
		g.Labels = append(g.Labels, fmt.Sprint(i%levels))
	}
	for j := range slopes {
		g.Names = append(g.Names, fmt.Sprint("z", j+1))
	}
	return g
}

func named(name string, rows, columns int) Regression {
	f := family.Named(name)
	return generate(f, f.Links[0], rows, columns)
}

func randomPoint(dim int, sd float64) []float64 {
	rng := rand.New(rand.NewPCG(7, 7))
	z := make([]float64, dim)
	for i := range z {
		z[i] = sd * rng.NormFloat64()
	}
	return z
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parsed(written string) prior.Prior { return must(prior.Parse(written, prior.Any)) }

func evaluate(target vi.Target, z []float64) (float64, []float64) {
	logp, grad := []float64{0}, make([]float64, len(z))
	must(0, target.LogDensity(logp, mat.NewDense(1, len(z), grad), mat.NewDense(1, len(z), z)))
	return logp[0], grad
}

func fit(t *testing.T, m *Model) *posterior.Posterior {
	t.Helper()
	return must(posterior.New(must(boost.Fit(context.Background(), m, &boost.Settings{Seed: 1, Workers: 1, MaxComponents: 4})), m))
}

package mixture_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/mixture"
)

var (
	_ distmv.RandLogProber = (*mixture.Mixture)(nil)
	_ distmv.RandLogProber = (*mixture.Sampler)(nil)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func alone(c mixture.Component) *mixture.Mixture { return must(mixture.New([]float64{1}, c)) }

func unitNormal(mean float64) mixture.Component {
	return must(mixture.NewDiagNormal([]float64{mean}, []float64{1}))
}

func onBackends(t *testing.T, test func(t *testing.T, b kernels.Backend)) {
	for _, b := range append(kernels.Backends(), kernels.Backend{}) {
		t.Run(b.Name(), func(t *testing.T) { test(t, b) })
	}
}

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*(1+math.Abs(want))
}

func normals(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	return x
}

// strided returns a view, full of NaN, into a wider matrix that is also returned.
func strided(rows, cols int) (view, whole *mat.Dense) {
	whole = mat.NewDense(rows, cols+3, slices.Repeat([]float64{math.NaN()}, rows*(cols+3)))
	return whole.Slice(0, rows, 1, cols+1).(*mat.Dense), whole
}

// known is a component with its log density as gonum computes it.
type known struct {
	mixture.Component
	logProb func(x []float64) float64
}

var families = []string{"diagonal", "laplace", "full", "student", "lowrank"}

func randomComponent(family string, dim int, rng *rand.Rand) known {
	location, scale := normals(rng, dim), make([]float64, dim)
	lower, factor := mat.NewTriDense(dim, mat.Lower, nil), mat.NewDense(dim, 3, normals(rng, 3*dim))
	for i := range dim {
		scale[i] = 0.5 + rng.Float64()
		lower.SetTri(i, i, scale[i])
		for j := range i {
			lower.SetTri(i, j, rng.NormFloat64()/math.Sqrt(float64(2*dim)))
		}
	}
	var cov mat.SymDense
	cov.SymOuterK(1, lower)
	switch family {
	case "full":
		truth, _ := distmv.NewNormal(location, &cov, nil)
		return known{must(mixture.NewNormal(location, &cov)), truth.LogProb}
	case "student":
		truth, _ := distmv.NewStudentsT(location, &cov, 11, nil)
		return known{must(mixture.NewStudentT(location, lower, 11)), truth.LogProb}
	case "lowrank":
		cov.SymOuterK(1, factor)
		for i, s := range scale {
			cov.SetSym(i, i, cov.At(i, i)+s*s)
		}
		truth, _ := distmv.NewNormal(location, &cov, nil)
		return known{must(mixture.NewLowRankNormal(location, scale, factor)), truth.LogProb}
	}
	c := known{must(mixture.NewDiagNormal(location, scale)), func(x []float64) (sum float64) {
		for i, v := range x {
			if family == "laplace" {
				sum += distuv.Laplace{Mu: location[i], Scale: scale[i]}.LogProb(v)
			} else {
				sum += distuv.Normal{Mu: location[i], Sigma: scale[i]}.LogProb(v)
			}
		}
		return sum
	}}
	if family == "laplace" {
		c.Component = must(mixture.NewDiagLaplace(location, scale))
	}
	return c
}

// randomMixture returns k components of a family, or of each in turn for "mixed", and
// the true log density of the whole. The second weight is zero.
func randomMixture(family string, dim, k int, rng *rand.Rand) (*mixture.Mixture, []known, func([]float64) float64) {
	weights, components, truths := make([]float64, k), make([]mixture.Component, k), make([]known, k)
	for i := range k {
		own := family
		if family == "mixed" {
			own = families[i%len(families)]
		}
		truths[i] = randomComponent(own, dim, rng)
		if components[i] = truths[i].Component; i != 1 {
			weights[i] = 0.2 + rng.Float64()
		}
	}
	return must(mixture.New(weights, components...)), truths, func(x []float64) float64 {
		terms := make([]float64, k)
		for i, c := range truths {
			terms[i] = math.Log(weights[i]/floats.Sum(weights)) + c.logProb(x)
		}
		return floats.LogSumExp(terms)
	}
}

// box is a user's component: uniform on [Low, Low+1], with no gradient outside.
type box struct{ Low float64 }

func (box) Dim() int     { return 1 }
func (box) Kind() string { return "box" }

func (b box) MarshalJSON() ([]byte, error) { return json.Marshal(b.Low) }

func (b box) LogDensity(logp []float64, grad, x *mat.Dense) {
	for i := range logp {
		slope := 0.0
		if logp[i] = 0; x.At(i, 0) < b.Low || x.At(i, 0) > b.Low+1 {
			logp[i], slope = math.Inf(-1), math.NaN()
		}
		if grad != nil {
			grad.Set(i, 0, slope)
		}
	}
}

func (b box) Sample(dst *mat.Dense, src rand.Source) {
	for i := range dst.RawMatrix().Rows {
		dst.Set(i, 0, b.Low+rand.New(src).Float64())
	}
}

package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/model"
)

// extremes draws arguments over many orders of magnitude.
type extremes struct{ *rand.Rand }

// size is spread evenly in its log, from 10^lo to 10^hi.
func (e extremes) size(lo, hi float64) float64 { return math.Pow(10, lo+(hi-lo)*e.Float64()) }

func (e extremes) signed(lo, hi float64) float64 {
	return math.Copysign(e.size(lo, hi), e.NormFloat64())
}

// logit is mostly where a probability rounds to 0 or 1, or underflows.
func (e extremes) logit() float64 { return e.signed(-1, 3.2) }

// count is from 0 to 2^53.
func (e extremes) count() float64 { return math.Floor(min(e.size(-1, 17), 0x1p53)) }

// around returns the log of a value from a tenth of an sd to 10,000 sds from centre, whose relative sd is 1/√centre.
func (e extremes) around(centre float64) float64 {
	return math.Log(max(centre, 1)) + max(min(e.signed(-1, 4)/math.Sqrt(max(centre, 1)), 100), -900)
}

// swept is a function of some parameters z and some data.
type swept struct {
	draw  func(e extremes) (z, data []float64)
	build func(z, data []expr) expr
	truth func(z, data []precise) precise
}

func unaryCase(draw func(e extremes) float64, op func(expr) expr, truth func(precise) precise) swept {
	return swept{
		func(e extremes) (_, _ []float64) { return []float64{draw(e)}, nil },
		func(z, _ []expr) expr { return op(z[0]) }, func(z, _ []precise) precise { return truth(z[0]) },
	}
}

func sized(lo, hi float64) func(extremes) float64 {
	return func(e extremes) float64 { return e.size(lo, hi) }
}

func signed(lo, hi float64) func(extremes) float64 {
	return func(e extremes) float64 { return e.signed(lo, hi) }
}

// reference returns the truth's value, and then its gradient by forward differences.
func (c swept) reference(z, data []precise) []float64 {
	value := c.truth(z, data)
	results := []float64{value.float()}
	for j := range z {
		moved, step := slices.Clone(z), z[j].abs().mul(0x1p-90)
		moved[j] = z[j].add(step)
		results = append(results, c.truth(moved, data).sub(value).div(step).float())
	}
	return results
}

// sweep holds each case to its truth, alone and in tiles. Beyond the given errors, it
// allows what moving each argument by a few roundings would do to the truth.
func sweep(t *testing.T, cases map[string]swept, absolute, relative float64) {
	trials, backends := 24, kernels.Backends()
	if testing.Short() {
		trials = 3
	}
	for name, c := range cases {
		e := extremes{newRand(uint64(len(name)))}
		for trial := range trials {
			z, data := c.draw(e)
			at, given := generate(len(z), func(j int) precise { return exact(z[j]) }), generate(len(data), func(j int) precise { return exact(data[j]) })
			want := c.reference(at, given)
			tolerance := generate(len(want), func(i int) float64 {
				// A derivative is also allowed the rounding of the largest, and that of the reference's differences.
				return absolute + relative*math.Abs(want[i]) + float64(min(i, 1))*(1e-15*floats.Norm(want[1:], 1)+1e-48*math.Abs(want[0]))
			})
			for j := range z {
				moved := slices.Clone(at)
				moved[j] = at[j].add(0x1p-49 * max(math.Abs(z[j]), min(absolute*1e10, 10)))
				for i, other := range c.reference(moved, given) {
					tolerance[i] += math.Abs(other - want[i])
				}
			}
			rows, draws := []int{1, 40}[trial%2], []int{1, 16, 16}[trial%3]
			m := build(t, func(b builder) {
				v, ones := b.Vector("z", len(z), model.Flat()), slices.Repeat([]float64{1}, rows)
				spread := func(x expr) expr {
					if rows == 1 {
						return x
					}
					return x.Mul(ones)
				}
				args := generate(len(z), func(j int) expr { return spread(v.At(j)) })
				b.AddLogDensity(c.build(args, generate(len(data), func(j int) expr { return spread(model.Const(data[j])) })).Mean())
			}).WithBackend(backends[trial/6%len(backends)])
			logp, grad := make([]float64, draws), mat.NewDense(draws, len(z), nil)
			if err := m.LogDensity(logp, grad, mat.NewDense(draws, len(z), slices.Repeat(z, draws))); err != nil {
				t.Fatal(err)
			}
			for i, got := range append(logp[:1], grad.RawRowView(0)...) {
				if !(math.Abs(got-want[i]) <= tolerance[i]) {
					t.Errorf("%s at %v, with the data %v, on %d rows: result %d is %v, want %v ± %.1g", name, z, data, rows, i, got, want[i], tolerance[i])
				}
			}
		}
	}
}

func TestOperationsAtExtremes(t *testing.T) { sweep(t, sweptOperations, 1e-300, 1e-13) }

func TestDensitiesAtExtremes(t *testing.T) { sweep(t, sweptDensities, 1e-8, 1e-12) }

// Package targets holds densities with known answers, for tests and benchmarks.
// They are written in plain Go, apart from the library's own kernels and mixtures,
// so that a fault in those cannot hide in the truth too.
package targets

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/vi"
)

// Known is a normalised density, so the KL divergence of a fit is minus its ELBO.
type Known struct {
	Name string
	Dim  int
	// LogProb is in the form that vi.Func takes.
	LogProb func(grad, z []float64) float64
	// Mean and SD are the coordinates' moments. Where SD is NaN they are missing or
	// out of reach of any sample, and CDF gives that coordinate's distribution.
	Mean, SD []float64
	CDF      func(x float64) float64
	// Modes holds the centres of modes that lie well apart.
	Modes [][]float64
}

// Target returns the density with its gradient.
func (k Known) Target() vi.Target { return vi.Func(k.Dim, k.LogProb) }

// Values returns the density without its gradient.
func (k Known) Values() vi.Target {
	return vi.ValueFunc(k.Dim, func(z []float64) float64 { return k.LogProb(nil, z) })
}

const logRoot2Pi = 0.9189385332046727

// Normals returns a mixture of normal densities on the line.
func Normals(name string, weights, means, sds []float64) Known {
	var parts []normal
	for i, w := range weights {
		parts = append(parts, newNormal(w, means[i:i+1], mat.NewSymDense(1, []float64{sds[i] * sds[i]})))
	}
	return mix(name, parts)
}

// TwoModes is the first experiment of Locatello et al. (2018).
func TwoModes() Known {
	k := Normals("two modes", []float64{0.4, 0.6}, []float64{1, -1}, []float64{0.5, 0.5})
	k.Modes = nil
	return k
}

// FourModes has modes of unequal width, spread over many of their sds.
func FourModes() Known {
	return Normals("four modes", []float64{1. / 3, 1. / 4, 1. / 4, 1. / 6}, []float64{5, 10, 20, -2}, []float64{2, 2, 1, 1})
}

// Cauchy is the standard Cauchy density.
func Cauchy() Known {
	return Known{
		Name: "Cauchy", Dim: 1, Mean: []float64{0}, SD: []float64{math.NaN()},
		CDF: func(x float64) float64 { return 0.5 + math.Atan(x)/math.Pi },
		LogProb: func(grad, z []float64) float64 {
			if grad != nil {
				grad[0] = -2 * z[0] / (1 + z[0]*z[0])
			}
			return -math.Log(math.Pi * (1 + z[0]*z[0]))
		},
	}
}

// Banana is x ~ N(0, 10), y ~ N(10 - x²/10, 1).
func Banana() Known {
	return Known{
		Name: "banana", Dim: 2, Mean: []float64{0, 0}, SD: []float64{10, math.Sqrt(201)},
		LogProb: func(grad, z []float64) float64 {
			x, off := z[0], z[1]-10+0.1*z[0]*z[0]
			if grad != nil {
				grad[0], grad[1] = -x/100-0.2*x*off, -off
			}
			return -x*x/200 - off*off/2 - math.Ln10 - 2*logRoot2Pi
		},
	}
}

// Funnel is Neal's: v ~ N(0, 3), and nine x ~ N(0, exp(v/2)).
func Funnel() Known {
	k := Known{Name: "funnel", Dim: 10, Mean: make([]float64, 10), SD: make([]float64, 10)}
	for j := range k.SD {
		k.SD[j] = math.NaN()
	}
	k.SD[0] = 3
	k.CDF = func(x float64) (p float64) {
		const step = 0.02
		for u := -7.0; u < 7; u += step {
			p += step * distuv.UnitNormal.Prob(u) * distuv.UnitNormal.CDF(x*math.Exp(-1.5*u))
		}
		return p
	}
	k.LogProb = func(grad, z []float64) float64 {
		v, precision, squares := z[0], math.Exp(-z[0]), 0.0
		for j, x := range z[1:] {
			squares += x * x
			if grad != nil {
				grad[1+j] = -x * precision
			}
		}
		if grad != nil {
			grad[0] = -v/9 - 4.5 + squares*precision/2
		}
		return -v*v/18 - 4.5*v - squares*precision/2 - math.Log(3) - 10*logRoot2Pi
	}
	return k
}

func uniforms(rng *rand.Rand, n int, low, high float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = low + (high-low)*rng.Float64()
	}
	return x
}

func normals(rng *rand.Rand, rows, cols int, sd float64) *mat.Dense {
	a := mat.NewDense(rows, cols, nil)
	a.Apply(func(int, int, float64) float64 { return sd * rng.NormFloat64() }, a)
	return a
}

// EightModes is a random mixture of diagonal normals in 10 dimensions.
func EightModes(seed uint64) Known {
	rng := rand.New(rand.NewPCG(seed, 8))
	parts := make([]normal, 8)
	for i := range parts {
		cov := mat.NewSymDense(10, nil)
		for j, sd := range uniforms(rng, 10, 0.5, 1.5) {
			cov.SetSym(j, j, sd*sd)
		}
		parts[i] = newNormal(1./8, uniforms(rng, 10, -10, 10), cov)
	}
	return mix("eight modes", parts)
}

// GMM20 is the random mixture of ten correlated normals in 20 dimensions of Arenz et al. (2023).
func GMM20(seed uint64) Known {
	rng := rand.New(rand.NewPCG(seed, 20))
	parts := make([]normal, 10)
	for i := range parts {
		var cov mat.SymDense
		cov.SymOuterK(1, normals(rng, 20, 20, 2))
		for j := range 20 {
			cov.SetSym(j, j, cov.At(j, j)+1)
		}
		parts[i] = newNormal(0.1, uniforms(rng, 20, -50, 50), &cov)
	}
	return mix("GMM20", parts)
}

// Wide is a normal density with covariance S(I + FFᵀ)S, where F has the given rank
// and entries N(0, 0.5), and S is diagonal and log-uniform on [0.01, 100]. Its mean
// lies a few sds from the origin in each coordinate.
func Wide(dim, rank int, seed uint64) Known {
	rng := rand.New(rand.NewPCG(seed, 2000))
	k := Known{Name: "wide", Dim: dim, Mean: uniforms(rng, dim, -3, 3), SD: make([]float64, dim)}
	scale, constant := uniforms(rng, dim, -2, 2), -float64(dim)*logRoot2Pi
	for j, power := range scale {
		scale[j] = math.Pow(10, power)
		k.Mean[j] *= scale[j]
		k.SD[j] = scale[j]
		constant -= math.Log(scale[j])
	}
	// By Woodbury's identity, (I + FFᵀ)⁻¹ = I - WᵀW with W = L⁻¹Fᵀ and LLᵀ = I + FᵀF.
	var w mat.Dense
	if rank > 0 {
		factor := normals(rng, rank, dim, 0.5)
		var core mat.SymDense
		core.SymOuterK(1, factor)
		for r := range rank {
			core.SetSym(r, r, core.At(r, r)+1)
		}
		root, logDet := inverseRoot(&core)
		w.Mul(root, factor)
		constant -= logDet / 2
		for j := range dim {
			k.SD[j] *= math.Hypot(1, mat.Norm(factor.ColView(j), 2))
		}
	}
	k.LogProb = func(grad, z []float64) float64 {
		squares := 0.0
		for j, s := range scale {
			u := (z[j] - k.Mean[j]) / s
			if squares += u * u; grad != nil {
				grad[j] = -u / s
			}
		}
		for r := range rank {
			row, along := w.RawRowView(r), 0.0
			for j, s := range scale {
				along += row[j] * (z[j] - k.Mean[j]) / s
			}
			squares -= along * along
			for j := range grad {
				grad[j] += along * row[j] / scale[j]
			}
		}
		return constant - squares/2
	}
	return k
}

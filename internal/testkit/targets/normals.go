package targets

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// normal is one weighted part of a mixture.
type normal struct {
	weight, constant float64
	mean             []float64
	cov              *mat.SymDense
	root             *mat.Dense
}

func newNormal(weight float64, mean []float64, cov *mat.SymDense) normal {
	root, logDet := inverseRoot(cov)
	return normal{weight, math.Log(weight) - logDet/2 - float64(len(mean))*logRoot2Pi, mean, cov, root}
}

// inverseRoot returns the inverse of a's lower Cholesky factor, and a's log determinant.
func inverseRoot(a *mat.SymDense) (*mat.Dense, float64) {
	var chol mat.Cholesky
	var lower mat.TriDense
	if !chol.Factorize(a) {
		panic("targets: the covariance is not positive definite")
	}
	chol.LTo(&lower)
	if err := lower.InverseTri(&lower); err != nil {
		panic(err)
	}
	return mat.DenseCopyOf(&lower), chol.LogDet()
}

// mix returns the mixture of at most 16 parts in at most 32 dimensions.
func mix(name string, parts []normal) Known {
	dim := len(parts[0].mean)
	k := Known{Name: name, Dim: dim, Mean: make([]float64, dim), SD: make([]float64, dim)}
	for _, p := range parts {
		floats.AddScaled(k.Mean, p.weight, p.mean)
		k.Modes = append(k.Modes, p.mean)
	}
	for j, mean := range k.Mean {
		for _, p := range parts {
			k.SD[j] += p.weight * (p.cov.At(j, j) + (p.mean[j]-mean)*(p.mean[j]-mean))
		}
		k.SD[j] = math.Sqrt(k.SD[j])
	}
	k.LogProb = func(grad, z []float64) float64 {
		var logs [16]float64
		var whitened [16][32]float64
		top := math.Inf(-1)
		for i, p := range parts {
			logs[i] = p.constant
			for j := range dim {
				u := 0.0
				for l, r := range p.root.RawRowView(j)[:j+1] {
					u += r * (z[l] - p.mean[l])
				}
				whitened[i][j] = u
				logs[i] -= u * u / 2
			}
			top = max(top, logs[i])
		}
		total := 0.0
		for i := range parts {
			logs[i] = math.Exp(logs[i] - top)
			total += logs[i]
		}
		clear(grad)
		for i, p := range parts {
			if logs[i] < 1e-20 {
				continue
			}
			for j := range grad {
				for l, r := range p.root.RawRowView(j)[:j+1] {
					grad[l] -= logs[i] / total * r * whitened[i][j]
				}
			}
		}
		return top + math.Log(total)
	}
	return k
}

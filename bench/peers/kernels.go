package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/mixture"
)

const (
	partKernels = "kernels"
	kernelDraws = 4096
	// gonum takes one draw at a time and is slow, so it gets only this many.
	gonumDraws = 64
	// fastestPeer stands for a method in an aim.
	fastestPeer = "the fastest peer"
)

// The kinds of work, each named as its function in peers.py.
const (
	workLogSumExp = "log_sum_exp"
	workDiagonal  = "diagonal"
	workGradient  = "diagonal_gradient"
	workFull      = "full"
)

// An aim is to be some times faster than a method.
type aim struct {
	times  float64
	method string
}

type kernelCase struct {
	work            string
	dim, components int
	aims            []aim
}

var kernelCases = []kernelCase{
	{workLogSumExp, 0, 0, []aim{{10, methodGonum}, {5, methodJAX}}},
	{workDiagonal, 2, 8, []aim{{10, methodLoop}, {2.5, methodJAX}}},
	{workDiagonal, 16, 16, []aim{{10, methodLoop}, {1.8, methodJAX}}},
	{workDiagonal, 128, 32, []aim{{10, methodLoop}, {1.5, methodJAX}}},
	{workGradient, 2, 8, []aim{{1.5, methodJAX}}},
	{workGradient, 16, 16, []aim{{1.5, methodJAX}}},
	{workGradient, 128, 32, []aim{{1.5, methodJAX}}},
	{workFull, 2, 8, []aim{{2.5, fastestPeer}}},
	{workFull, 16, 16, []aim{{2.5, fastestPeer}}},
	{workFull, 128, 32, []aim{{2.5, fastestPeer}}},
}

func (k kernelCase) name() string {
	switch k.work {
	case workLogSumExp:
		return "log-sum-exp"
	case workGradient:
		return fmt.Sprintf("gradient of diagonal %dx%d", k.dim, k.components)
	}
	return fmt.Sprintf("%s %dx%d", k.work, k.dim, k.components)
}

func measureKernels(c *config) (err error) {
	py, err := startPython(c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, py.stop()) }()
	for _, k := range kernelCases {
		if !c.only.MatchString(k.name()) {
			continue
		}
		contenders, inputs, err := k.goContenders(rand.New(rand.NewPCG(1, 1)))
		if err != nil {
			return err
		}
		peers, err := py.prepare(k.work, kernelDraws, inputs...)
		if err != nil {
			return err
		}
		if err := c.race(partKernels, k.name(), 1e-9, append(contenders, peers...)); err != nil {
			return err
		}
	}
	return nil
}

func normals(rng *rand.Rand, n int, sd float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = sd * rng.NormFloat64()
	}
	return x
}

func uniforms(rng *rand.Rand, n int, low, high float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = low + (high-low)*rng.Float64()
	}
	return x
}

// goContenders returns ours, then the peers written in Go, and the inputs for Python's.
func (k kernelCase) goContenders(rng *rand.Rand) ([]contender, []array, error) {
	if k.work == workLogSumExp {
		x := normals(rng, kernelDraws, 3)
		reduce := func(method string, f func([]float64) float64) contender {
			answer := make([]float64, 1)
			return goContender(method, kernelDraws, answer, func() { answer[0] = f(x) })
		}
		return []contender{reduce(methodOurs, kernels.LogSumExp), reduce(methodGonum, floats.LogSumExp)},
			[]array{arrayOf(x, kernelDraws)}, nil
	}

	weights, means := uniforms(rng, k.components, 0.5, 1.5), normals(rng, k.components*k.dim, 1)
	floats.Scale(1/floats.Sum(weights), weights)
	build := k.diagonalComponents
	if k.work == workFull {
		build = k.fullComponents
	}
	components, scales, err := build(rng, means)
	if err != nil {
		return nil, nil, err
	}
	m, err := mixture.New(weights, components...)
	if err != nil {
		return nil, nil, err
	}
	x := mat.NewDense(kernelDraws, k.dim, nil)
	m.Sample(x, rng)

	answer := make([]float64, kernelDraws*(1+k.dim))
	var grad *mat.Dense
	if k.work == workGradient {
		grad = mat.NewDense(kernelDraws, k.dim, answer[kernelDraws:])
	}
	contenders := []contender{goContender(methodOurs, kernelDraws, answer, func() { m.LogDensity(answer[:kernelDraws], grad, x) })}
	switch k.work {
	case workDiagonal:
		contenders = append(contenders, plainLoop(x, weights, means, scales.data))
	case workFull:
		peer, err := gonumMixture(x, weights, means, scales.data)
		if err != nil {
			return nil, nil, err
		}
		contenders = append(contenders, peer)
	}
	return contenders, []array{
		arrayOf(x.RawMatrix().Data, kernelDraws, k.dim), arrayOf(weights, k.components), arrayOf(means, k.components, k.dim), scales,
	}, nil
}

func (k kernelCase) diagonalComponents(rng *rand.Rand, means []float64) (components []mixture.Component, sds array, err error) {
	sds = arrayOf(uniforms(rng, len(means), 0.5, 1.5), k.components, k.dim)
	components = make([]mixture.Component, k.components)
	for c := 0; c < k.components && err == nil; c++ {
		components[c], err = mixture.NewDiagNormal(means[c*k.dim:][:k.dim], sds.data[c*k.dim:][:k.dim])
	}
	return components, sds, err
}

func (k kernelCase) fullComponents(rng *rand.Rand, means []float64) (components []mixture.Component, covariances array, err error) {
	covariances = arrayOf(nil, k.components, k.dim, k.dim)
	components = make([]mixture.Component, k.components)
	for c := 0; c < k.components && err == nil; c++ {
		var cov mat.SymDense
		cov.SymOuterK(0.5/float64(k.dim), mat.NewDense(k.dim, 2*k.dim, normals(rng, 2*k.dim*k.dim, 1)))
		covariances.data = append(covariances.data, mat.DenseCopyOf(&cov).RawMatrix().Data...)
		components[c], err = mixture.NewNormal(means[c*k.dim:][:k.dim], &cov)
	}
	return components, covariances, err
}

// plainLoop is the diagonal mixture as one would first write it in Go, with the
// normalising constants worked out beforehand.
func plainLoop(x *mat.Dense, weights, means, sds []float64) contender {
	draws, dim := x.Dims()
	offsets := make([]float64, len(weights))
	for c, w := range weights {
		offsets[c] = math.Log(w)
		for _, sd := range sds[c*dim:][:dim] {
			offsets[c] -= math.Log(sd * math.Sqrt(2*math.Pi))
		}
	}
	logp, parts := make([]float64, draws), make([]float64, len(weights))
	return goContender(methodLoop, draws, logp, func() {
		for i := range logp {
			for c, part := range offsets {
				for j, v := range x.RawRowView(i) {
					z := (v - means[c*dim+j]) / sds[c*dim+j]
					part -= 0.5 * z * z
				}
				parts[c] = part
			}
			logp[i] = floats.LogSumExp(parts)
		}
	})
}

func gonumMixture(x *mat.Dense, weights, means, covariances []float64) (contender, error) {
	_, dim := x.Dims()
	components, logWeights := make([]*distmv.Normal, len(weights)), make([]float64, len(weights))
	for c, w := range weights {
		var ok bool
		components[c], ok = distmv.NewNormal(means[c*dim:][:dim], mat.NewSymDense(dim, covariances[c*dim*dim:][:dim*dim]), nil)
		if !ok {
			return contender{}, errors.New("gonum refuses a covariance")
		}
		logWeights[c] = math.Log(w)
	}
	logp, parts := make([]float64, gonumDraws), make([]float64, len(weights))
	return goContender(methodGonum, gonumDraws, logp, func() {
		for i := range logp {
			for c, component := range components {
				parts[c] = logWeights[c] + component.LogProb(x.RawRowView(i))
			}
			logp[i] = floats.LogSumExp(parts)
		}
	}), nil
}

func reportKernels(r *report, s *store) {
	peers := []string{methodLoop, methodGonum, methodScikit, methodJAX}
	t := r.table(partKernels, "Work (dimensions x components)", "Plain Go loop", "gonum", "scikit-learn", "JAX", "boostvi", "Times faster (aim)", "Range")
	for _, k := range kernelCases {
		name := k.name()
		ours := s.seconds(partKernels, name, methodOurs)
		if math.IsNaN(ours) {
			continue
		}
		row, fastest, least := []string{name}, "", math.Inf(1)
		for _, method := range peers {
			seconds := s.seconds(partKernels, name, method)
			row = append(row, figure(seconds*1e9))
			if seconds < least {
				fastest, least = method, seconds
			}
		}
		var medians, ranges []string
		for _, a := range k.aims {
			method := a.method
			if method == fastestPeer {
				method = fastest
			}
			ratio := s.overOurs(partKernels, name, method)
			medians = append(medians, r.atLeast(name+", times faster than "+a.method, ratio.Median(), a.times)+" "+method)
			ranges = append(ranges, ratio.Range())
		}
		t.row(append(row, figure(ours*1e9), strings.Join(medians, "; "), strings.Join(ranges, "; "))...)
	}
}

package model

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/simd"
)

// Observations returns the number of observations in all Observe statements. For a
// distribution of vectors, a row is one observation.
func (m *Model) Observations() int {
	n := 0
	for _, o := range m.observations {
		n += o.points.Len()
	}
	return n
}

// LogLikelihood sets row s of dst to the log likelihood of each observation, times
// its weight, at row s of z. Observations are numbered through the Observe statements
// in order. The columns of dst are those from first on, so long data can be taken a
// part at a time; it panics if they run past the last. The error is always nil.
func (m *Model) LogLikelihood(dst, z *mat.Dense, first int) error {
	// A program for this many observations stays in cache.
	const longestPart = 1 << 12
	rows, cols := dst.Dims()
	m.checkBatch(dst, z, cols)
	if first < 0 || first+cols > m.Observations() {
		panic("model: the observations are out of range")
	}
	done := 0
	for _, o := range m.observations {
		for done < cols && first < o.points.Len() {
			n := min(cols-done, o.points.Len()-first, longestPart)
			part := dst.Slice(0, rows, done, done+n).(*mat.Dense)
			points := graph.Select(o.points, graph.Indices(n, func(i int) int { return first + i }))
			graph.Compile(m.dim, points).Run(m.table(), z.RawMatrix(), nil, part.RawMatrix())
			if o.weights != nil {
				weigh(part, o.weights[first:][:n])
			}
			done, first = done+n, first+n
		}
		first -= o.points.Len()
	}
	return nil
}

func weigh(logs *mat.Dense, weights []float64) {
	for s := range logs.RawMatrix().Rows {
		row := logs.RawRowView(s)
		for i, weight := range weights {
			if row[i] *= weight; weight == 0 {
				row[i] = 0
			}
		}
	}
}

// Predict sets each row of dst to a fresh draw of the data of the named Observe
// statement, by rows if it is a matrix, given the parameters at that row of z.
// Where those make the distribution undefined, the draw is NaN. A nil src means the
// global source of math/rand/v2.
func (m *Model) Predict(dst, z *mat.Dense, name string, src rand.Source) error {
	// The arguments of the distribution are held for this many values at a time.
	const mostHeld = 1 << 18
	at := slices.IndexFunc(m.observations, func(o observation) bool { return o.name == name })
	switch {
	case slices.Contains(m.empty, name):
		return fmt.Errorf("model: %s: there is nothing to predict, since the data is empty", name)
	case at < 0:
		return fmt.Errorf("model: no observations are named %q", name)
	case m.observations[at].family == nil:
		return fmt.Errorf("model: %s: observations with a log likelihood of their own cannot be drawn", name)
	}
	o := m.observations[at]
	m.checkBatch(dst, z, o.shape.len())
	if src == nil {
		src = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	rng, s := rand.New(src), o.family.sampler(o.shape)

	draws, _ := z.Dims()
	batch := min(max(mostHeld/o.shape.len(), 1), draws)
	inputs := make([][]float64, len(s.inputs))
	var varying []node
	var places []int
	var held []simd.Matrix
	for k, input := range s.inputs {
		if inputs[k] = input.Values(); inputs[k] == nil {
			varying, places = append(varying, input), append(places, k)
			held = append(held, mat.NewDense(batch, input.Len(), nil).RawMatrix())
		}
	}
	program := graph.Compile(m.dim, varying...)
	for first := 0; first < draws; first += batch {
		last := min(first+batch, draws)
		program.Run(m.table(), z.Slice(first, last, 0, m.dim).(*mat.Dense).RawMatrix(), nil, held...)
		for row := range last - first {
			for k, values := range held {
				inputs[places[k]] = values.Data[row*values.Cols:][:values.Cols]
			}
			s.draw(dst.RawRowView(first+row), inputs, rng)
		}
	}
	return nil
}

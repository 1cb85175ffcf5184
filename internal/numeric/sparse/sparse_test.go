package sparse

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// randomMatrix returns a diagonally dominant matrix with the given entries.
func randomMatrix(rng *rand.Rand, n int, entries [][2]int) Matrix {
	m := NewMatrix(patternOf(n, entries))
	for i := range n {
		m.Diag[i] += 0.1
		for at := m.Start[i]; at < m.Start[i+1]; at++ {
			if j := int(m.Index[at]); j > i {
				mirror, _ := m.Find(j, i)
				v := rng.NormFloat64()
				m.Off[at], m.Off[mirror] = v, v
				m.Diag[i] += math.Abs(v)
				m.Diag[j] += math.Abs(v)
			}
		}
	}
	return m
}

func patternOf(n int, entries [][2]int) Pattern {
	return NewPattern(n, func(yield func(int, int) bool) {
		for _, e := range entries {
			yield(e[0], e[1])
		}
	})
}

func TestFactorAgreesWithADenseOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 60 {
		n := 1 + rng.IntN(60)
		entries := make([][2]int, rng.IntN(3*n))
		for i := range entries {
			entries[i] = [2]int{rng.IntN(n), rng.IntN(1 + rng.IntN(n))}
		}
		order := MinimumDegree(patternOf(n, entries), n*n)
		for i, e := range entries {
			entries[i] = [2]int{slices.Index(order, e[0]), slices.Index(order, e[1])}
		}
		m, full := randomMatrix(rng, n, entries), mat.NewSymDense(n, nil)
		x, b := make([]float64, n), make([]float64, n)
		for i := range n {
			x[i] = rng.NormFloat64()
			full.SetSym(i, i, m.Diag[i])
			for e, j := range m.Row(i) {
				full.SetSym(i, int(j), m.Off[m.Start[i]+e])
			}
		}
		f := Analyse(m.Pattern).Factorise(m, 0)
		m.MulVec(b, x)
		f.Solve(b)
		if logDet, _ := mat.LogDet(full); !floats.EqualApprox(b, x, 1e-10) || math.Abs(f.LogDet()-logDet) > 1e-10 {
			t.Fatalf("%d rows: the solution is off by %v, and the log determinant is %v for %v", n, floats.Distance(b, x, 2), f.LogDet(), logDet)
		}
		if m.Diag[rng.IntN(n)] = -1; f.Factorise(m, 0) != nil {
			t.Fatal("an indefinite matrix was factorised")
		}
	}
}

func TestOrderingKeepsTheFactorSparse(t *testing.T) {
	const side = 40
	const n = side * side
	shuffled := rand.New(rand.NewPCG(1, 1)).Perm(n)
	var chain, tree, grid [][2]int
	for i := 1; i < n; i++ {
		chain, tree = append(chain, [2]int{shuffled[i], shuffled[i-1]}), append(tree, [2]int{i, i / 50})
		if i%side > 0 {
			grid = append(grid, [2]int{i, i - 1})
		}
		if i >= side {
			grid = append(grid, [2]int{i, i - side})
		}
	}
	// Trees have no fill. In its natural order the grid has side·n entries.
	for name, c := range map[string]struct {
		entries [][2]int
		most    int
	}{"chain": {chain, n + 5}, "tree": {tree, n + 200}, "grid": {grid, side * n * 2 / 5}} {
		p := patternOf(n, c.entries)
		if got := len(Analyse(p.Select(MinimumDegree(p, n*n))).Index); got > c.most {
			t.Errorf("%s: %d entries in the factor, want at most %d", name, got, c.most)
		}
	}
	if MinimumDegree(patternOf(n, grid), 5*n) != nil {
		t.Error("the bound on the fill was ignored")
	}
}

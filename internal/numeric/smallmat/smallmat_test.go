package smallmat

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// randomFactor returns a well-conditioned lower triangle and its Gram matrix.
func randomFactor(n int) (lower, gram *mat.Dense) {
	rng := rand.New(rand.NewPCG(1, uint64(n)))
	lower, gram = mat.NewDense(n, n, nil), new(mat.Dense)
	for i := range n {
		for j := range i {
			lower.Set(i, j, rng.NormFloat64()/float64(n))
		}
		lower.Set(i, i, 1+rng.Float64())
	}
	gram.Mul(lower, lower.T())
	return lower, gram
}

func TestFactorAndInverse(t *testing.T) {
	for _, n := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 31, blockedFrom - 1, blockedFrom, 66, 97, 211} {
		lower, gram := randomFactor(n)
		a := gram.RawMatrix().Data
		for i := range n {
			for j := i + 1; j < n; j++ {
				a[i*n+j] = math.NaN() // must not be read
			}
		}
		l, inv := slices.Repeat([]float64{math.NaN()}, n*n), slices.Repeat([]float64{math.NaN()}, n*n)
		if !Cholesky(l, a, n) || !floats.EqualApprox(l, lower.RawMatrix().Data, 1e-13) {
			t.Fatalf("n = %d: wrong factor", n)
		}
		if !Cholesky(a, a, n) || !slices.Equal(a, l) {
			t.Errorf("n = %d: the factor in place differs", n)
		}
		InvertLower(inv, l, n)
		var want mat.Dense
		if err := want.Inverse(lower); err != nil || !floats.EqualApprox(inv, want.RawMatrix().Data, 1e-13) {
			t.Errorf("n = %d: wrong inverse (%v)", n, err)
		}
		if InvertLower(l, l, n); !slices.Equal(l, inv) {
			t.Errorf("n = %d: the inverse in place differs", n)
		}
	}
}

func TestCholeskyRefuses(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, a := range [][]float64{{2, 2, 2, 2}, {1, 2, 2, 1}, {0, 0, 0, 1}, {-1, 0, 0, 1}, {inf, 0, 0, 1}, {1, 0, 0, inf}, {1, 0, inf, 1}, {1, 0, nan, 1}, {1, 0, 0, nan}} {
		if Cholesky(make([]float64, 4), a, 2) {
			t.Errorf("accepted %v", a)
		}
	}
	if !Cholesky(make([]float64, 4), []float64{1e-200, 0, 0.5, 1e200}, 2) {
		t.Error("refused a matrix for its scales alone")
	}
}

func TestBlockedCholeskyRefuses(t *testing.T) {
	const n = 130
	for name, spoil := range map[string]func(a *mat.Dense){
		"NaN":        func(a *mat.Dense) { a.Set(n-1, 0, math.NaN()) },
		"Inf":        func(a *mat.Dense) { a.Set(100, 99, math.Inf(1)) },
		"indefinite": func(a *mat.Dense) { a.Set(70, 3, 10) },
		"singular": func(a *mat.Dense) {
			a.SetRow(n-1, a.RawRowView(5))
			a.Set(n-1, n-1, a.At(5, 5))
		},
	} {
		_, a := randomFactor(n)
		if spoil(a); Cholesky(make([]float64, n*n), a.RawMatrix().Data, n) {
			t.Errorf("accepted a matrix that is %s", name)
		}
	}
}

// Substitution leaves a residual of a few rounding errors in each element of |L|·|L⁻¹|,
// however ill-conditioned L is. Multiplying the inverses of blocks would not.
func TestBlockedInverseIsBackwardStable(t *testing.T) {
	const n = 100
	lower, _ := randomFactor(n)
	lower.Apply(func(i, j int, v float64) float64 { return v * map[bool]float64{true: 1, false: 3 * n}[i == j] }, lower)
	inverse := mat.NewDense(n, n, nil)
	InvertLower(inverse.RawMatrix().Data, lower.RawMatrix().Data, n)
	for i := range n {
		for j := range i {
			var sum, size float64
			for k := range n {
				term := lower.At(i, k) * inverse.At(k, j)
				sum, size = sum+term, size+math.Abs(term)
			}
			if !(math.Abs(sum) <= 10*Epsilon*size) {
				t.Fatalf("element (%d, %d) of L·L⁻¹ is %v, from terms of size %v", i, j, sum, size)
			}
		}
	}
}

func BenchmarkFactorAndInvert(b *testing.B) {
	for _, n := range []int{2, 10, 31, 47, 48, 64, 128, 500, 1000} {
		_, gram := randomFactor(n)
		a, l := gram.RawMatrix().Data, make([]float64, n*n)
		b.Run(fmt.Sprintf("n=%d/by=smallmat", n), func(b *testing.B) {
			for b.Loop() {
				Cholesky(l, a, n)
				InvertLower(l, l, n)
			}
		})
		b.Run(fmt.Sprintf("n=%d/by=gonum", n), func(b *testing.B) {
			var chol mat.Cholesky
			var lower, inverse mat.TriDense
			for b.Loop() {
				chol.Factorize(mat.NewSymDense(n, a))
				chol.LTo(&lower)
				if err := inverse.InverseTri(&lower); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

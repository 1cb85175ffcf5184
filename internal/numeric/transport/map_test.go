package transport

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/kernels"
)

// randomParameters has 2 scales and every part that a map can have.
func randomParameters(rng *rand.Rand, n int) Parameters {
	random := func(size int, sd float64) []float64 {
		x := make([]float64, size)
		for i := range x {
			x[i] = sd * rng.NormFloat64()
		}
		return x
	}
	order := rng.Perm(n + 2)
	p := Parameters{Scales: order[:2], Effects: order[2:], Start: []int{0}, Block: Block{First: n / 3, Count: n / 2}}
	p.Features = Features{Centre: []float64{0.3, -1}, Width: []float64{2, 1.5}, Offset: []float64{0, 1}, Low: []float64{-3, -3}, High: []float64{3, 3}}.WithDegree(3, 2)
	f := p.Features.Len()
	for j := range n {
		for k := j + 1; k < n && (j < p.Block.First || j >= p.Block.First+p.Block.Count); k++ {
			if rng.IntN(2) == 0 {
				p.Parents = append(p.Parents, int32(k))
			}
		}
		p.Start = append(p.Start, len(p.Parents))
		p.Shape.Bends = append(p.Shape.Bends, rng.NormFloat64(), 1, rng.Float64()-0.5, rng.Float64()-0.5, 2+8*rng.Float64())
	}
	p.Location, p.LogScale, p.Coupling = random(n*f, 1), random(n*f, 0.05), random(len(p.Parents)*f, 0.02)
	p.Block.Values, p.Shape.Drift = random(p.Block.Count*(n-p.Block.First), 0.1), random(3*n, 0.3)
	for range 2 {
		c := Constraint{Direction: random(n, 1), Gain: random(n*f, 0.005), Level: random(f, 0.2), LogShrink: random(f, 0.05)}
		// The first gain makes v·k = 1 for every θ.
		c.Direction[0] = 3
		clear(c.Gain[:f])
		c.Gain[0] = 1 / c.Direction[0]
		for j := 1; j < n; j++ {
			floats.AddScaled(c.Gain[:f], -c.Direction[j]/c.Direction[0], c.Gain[j*f:][:f])
		}
		p.Constraints = append(p.Constraints, c)
	}
	return p
}

// jacobian returns the derivatives of f, whose row i is for its output i, by differences of the fourth order.
func jacobian(x []float64, f func(y, x []float64), outputs int) *mat.Dense {
	j := mat.NewDense(outputs, len(x), nil)
	fd.Jacobian(j, f, x, &fd.JacobianSettings{Formula: fd.Formula{Derivative: 1, Step: 1e-5, Stencil: []fd.Point{
		{Loc: -2, Coeff: 1.0 / 12}, {Loc: -1, Coeff: -2.0 / 3}, {Loc: 1, Coeff: 2.0 / 3}, {Loc: 2, Coeff: -1.0 / 12},
	}}})
	return j
}

func TestMapAgainstFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, backend := range kernels.Backends() {
		ops := simd.Backend(backend).Table()
		for _, n := range []int{1, 7, 60} {
			m, err := New(randomParameters(rng, n))
			if err != nil {
				t.Fatal(err)
			}
			const rows = 37
			dim := m.Dim()
			w, z, back, gradZ, gradW, gradQ := dense.New(rows, dim), dense.New(rows, dim), dense.New(rows, dim), dense.New(rows, dim), dense.New(rows, dim), dense.New(rows, dim)
			ops.Normals(w.Data, 1)
			ops.Normals(gradZ.Data, 2)
			logJacobian, logq := make([]float64, rows), make([]float64, rows)
			_ = m.Batches(ops, rows, func(b *Batch, lo, hi int) error {
				copy(logJacobian[lo:], b.Forward(dense.Rows(z, lo, hi), dense.Rows(w, lo, hi), true))
				b.Pullback(dense.Rows(gradW, lo, hi), dense.Rows(gradZ, lo, hi))
				b.Inverse(dense.Rows(back, lo, hi), dense.Rows(z, lo, hi))
				return nil
			})
			m.LogDensity(ops, logq, gradQ, z)
			check := func(what string, got, want []float64) {
				for i := range got {
					if !scalar.EqualWithinAbsOrRel(got[i], want[i], 2e-5, 2e-5) {
						t.Fatalf("%s, %d effects: entry %d of %s is %v, want %v", ops.Name, n, i, what, got[i], want[i])
					}
				}
			}
			check("the inverse", back.Data, w.Data)
			for _, i := range []int{0, rows - 1} {
				forward := jacobian(dense.Row(w, i), func(y, x []float64) { m.Forward(ops, y[dim:], dense.Of(1, dim, y), dense.Of(1, dim, x)) }, dim+1)
				logDet, _ := mat.LogDet(forward.Slice(0, dim, 0, dim))
				check("the log Jacobian", logJacobian[i:i+1], []float64{logDet})
				check("the log density", logq[i:i+1], []float64{LogNormal(ops, dense.Row(w, i)[2:]) - logDet})
				var pulled mat.VecDense
				pulled.MulVec(forward.T(), mat.NewVecDense(dim+1, append(slices.Clone(dense.Row(gradZ, i)), 1)))
				check("the pullback", dense.Row(gradW, i), pulled.RawVector().Data)
				slopes := jacobian(dense.Row(z, i), func(y, x []float64) { m.LogDensity(ops, y, simd.Matrix{}, dense.Of(1, dim, x)) }, 1)
				check("the density's gradient", dense.Row(gradQ, i), slopes.RawRowView(0))
			}
		}
	}
}

func TestDamagedParametersAreRefused(t *testing.T) {
	for name, damage := range map[string]func(*Parameters){
		"a repeated coordinate": func(p *Parameters) { p.Scales[0] = p.Effects[0] },
		"a short table":         func(p *Parameters) { p.Coupling = p.Coupling[1:] },
		"NaN":                   func(p *Parameters) { p.Location[0] = math.NaN() },
		"a parent out of range": func(p *Parameters) { p.Parents[0] = 99 },
		"a long block":          func(p *Parameters) { p.Block.Count = 99 },
		"a circular product":    func(p *Parameters) { p.Features.Products[0][0] = 3 },
		"a falling bend":        func(p *Parameters) { p.Shape.Bends[1] = 0 },
		"no scales":             func(p *Parameters) { p.Scales = nil },
	} {
		p := randomParameters(rand.New(rand.NewPCG(1, 1)), 12)
		damage(&p)
		if _, err := New(p); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

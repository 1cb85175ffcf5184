package bench

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/boostvi/boostvi/internal/simd"
)

var shapeNames = map[simd.Shape]string{simd.DiagNormal: "diagonal", simd.DiagLaplace: "laplace", simd.FullNormal: "full"}

// A mixtureCase is the work of one call.
type mixtureCase struct {
	shape                  simd.Shape
	dim, components, draws int
	gradient               bool
}

// mixtureData holds the arguments of a call. The components all overlap, so that
// none is negligible at any draw and no work can be skipped.
type mixtureData struct {
	m       *simd.Mixture
	x, grad simd.Matrix
	logp    []float64
}

func (s mixtureCase) data() *mixtureData {
	rng := newRand()
	d := &mixtureData{m: &simd.Mixture{Shape: s.shape, Dim: s.dim}, x: matrix(rng, s.draws, s.dim), logp: make([]float64, s.draws)}
	if s.gradient {
		d.grad = matrix(rng, s.draws, s.dim)
	}
	spread := 1 / math.Sqrt(float64(s.dim))
	for range s.components {
		mean, whiten, diagonalStep := normals(rng, s.dim), make([]float64, s.dim), 1
		floats.Scale(spread, mean)
		if s.shape == simd.FullNormal {
			whiten, diagonalStep = lowerTriangle(s.dim).Data, s.dim+1
			floats.Scale(0.2/float64(s.dim), whiten)
		}
		offset := -math.Log(float64(s.components)) - float64(s.dim)*math.Log(2*math.Pi)/2
		for i := range s.dim {
			logScale := 0.3 * spread * rng.NormFloat64()
			whiten[i*diagonalStep] = math.Exp(logScale)
			offset += logScale
		}
		d.m.Offset, d.m.Mean, d.m.Whiten = append(d.m.Offset, offset), append(d.m.Mean, mean), append(d.m.Whiten, whiten)
	}
	return d
}

func (s mixtureCase) comparison(b *testing.B) comparison {
	c := comparison{b: b, unit: "draw", count: s.draws}
	c.name = fmt.Sprintf("shape=%s_%dx%d/draws=%d", shapeNames[s.shape], s.dim, s.components, s.draws)
	perComponent := 4 * s.dim
	if s.shape == simd.FullNormal {
		perComponent = s.dim * (s.dim + 4)
	}
	if c.flops = s.draws * s.components * perComponent; s.gradient {
		c.flops *= 2
	}
	return c
}

func (d *mixtureData) evaluate(k *simd.Table) {
	k.MixtureDensity(d.logp, d.grad, simd.Matrix{}, d.x, d.m)
}

// loop is the plain evaluation of a normal mixture, with its constants precomputed.
func (d *mixtureData) loop() func() {
	m := d.m
	terms, whitened := make([]float64, len(m.Offset)), matrix(newRand(), len(m.Offset), m.Dim)
	return func() {
		for i := range d.logp {
			x := row(d.x, i)
			for k, offset := range m.Offset {
				terms[k] = offset - loopWhiten(row(whitened, k), x, m.Mean[k], m.Whiten[k])/2
			}
			d.logp[i] = loopLogSumExp(terms)
			if d.grad.Data == nil {
				continue
			}
			clear(row(d.grad, i))
			for k, term := range terms {
				loopAddGradient(row(d.grad, i), math.Exp(term-d.logp[i]), row(whitened, k), m.Whiten[k])
			}
		}
	}
}

func loopWhiten(u, x, mean, whiten []float64) (norm float64) {
	if len(whiten) == len(x) {
		for j, w := range whiten {
			u[j] = (x[j] - mean[j]) * w
			norm += u[j] * u[j]
		}
		return norm
	}
	for i := range x {
		var sum float64
		for j, w := range whiten[i*len(x):][:i+1] {
			sum += (x[j] - mean[j]) * w
		}
		u[i] = sum
		norm += sum * sum
	}
	return norm
}

func loopAddGradient(grad []float64, share float64, u, whiten []float64) {
	if len(whiten) == len(u) {
		for j, w := range whiten {
			grad[j] -= share * u[j] * w
		}
		return
	}
	for i := range u {
		for j, w := range whiten[i*len(u):][:i+1] {
			grad[j] -= share * u[i] * w
		}
	}
}

// gonum evaluates a normal mixture through distmv, which has no diagonal form.
func (d *mixtureData) gonum(tb testing.TB) func() {
	dim, components := d.m.Dim, make([]*distmv.Normal, len(d.m.Offset))
	for k, whiten := range d.m.Whiten {
		var factor mat.Matrix = mat.NewDiagDense(dim, whiten[:dim])
		if d.m.Shape == simd.FullNormal {
			factor = mat.NewDense(dim, dim, whiten)
		}
		var precision mat.SymDense
		precision.SymOuterK(1, factor.T())
		var ok bool
		if components[k], ok = distmv.NewNormalPrecision(d.m.Mean[k], &precision, nil); !ok {
			tb.Fatal("gonum refuses a precision matrix")
		}
	}
	terms, score, logWeight := make([]float64, len(components)), make([]float64, dim), -math.Log(float64(len(components)))
	return func() {
		for i := range d.logp {
			for k, component := range components {
				terms[k] = logWeight + component.LogProb(row(d.x, i))
			}
			d.logp[i] = floats.LogSumExp(terms)
			if d.grad.Data == nil {
				continue
			}
			clear(row(d.grad, i))
			for k, component := range components {
				floats.AddScaled(row(d.grad, i), math.Exp(terms[k]-d.logp[i]), component.ScoreInput(score, row(d.x, i)))
			}
		}
	}
}

func compareMixtures(b *testing.B, gradient bool) {
	for _, shape := range []simd.Shape{simd.DiagNormal, simd.FullNormal} {
		for _, size := range shapes([][3]int{{16, 16, 4096}, {128, 32, 4096}}, [][3]int{{2, 8, 4096}, {10, 20, 256}, {31, 16, 256}, {10, 8, 1}, {100, 8, 1}}...) {
			s := mixtureCase{shape, size[0], size[1], size[2], gradient}
			if shape == simd.FullNormal && s.dim == 128 {
				s.draws = 512 // gonum takes seconds over more
			}
			c, d := s.comparison(b), s.data()
			c.run("loop", d.loop())
			if !testing.Short() && (shape == simd.FullNormal || s.dim <= 16) {
				c.run("gonum", d.gonum(b))
			}
			c.backends(d.evaluate)
		}
	}
	for _, s := range shapes(nil, []mixtureCase{
		{simd.DiagLaplace, 16, 16, 4096, gradient}, {simd.DiagNormal, 100000, 2, 16, gradient}, {simd.FullNormal, 300, 4, 512, gradient},
	}...) {
		s.comparison(b).backends(s.data().evaluate)
	}
}

func BenchmarkMixture(b *testing.B)         { compareMixtures(b, false) }
func BenchmarkMixtureGradient(b *testing.B) { compareMixtures(b, true) }

// BenchmarkOddMixture times each odd shape and then the nearest even one. The cost for
// each term, a dimension of a component at a draw, should be about the same.
func BenchmarkOddMixture(b *testing.B) {
	longOnly(b)
	for _, gradient := range []bool{false, true} {
		for _, size := range [][3]int{{101, 29, 3001}, {100, 28, 3008}, {33, 7, 1001}, {32, 8, 1008}, {17, 13, 251}, {16, 12, 256}} {
			s := mixtureCase{simd.DiagNormal, size[0], size[1], size[2], gradient}
			c := s.comparison(b)
			c.name, c.unit, c.count = fmt.Sprint("gradient=", gradient, "/", c.name), "term", s.dim*s.components*s.draws
			c.backends(s.data().evaluate)
		}
	}
}

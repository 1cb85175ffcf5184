// Logistic fits a logistic regression whose density and gradient are written by hand on
// the exported kernels. That runs about as fast as the same model from package model.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// regression has y ~ Bernoulli(logistic(x·beta)), and a standard normal prior on beta.
type regression struct {
	x       blas64.General
	y       []float64
	backend kernels.Backend // the zero value is the automatic choice
}

func (r regression) Dim() int { return r.x.Cols }

// WithBackend lets a fit pass on the backend of its settings.
func (r regression) WithBackend(b kernels.Backend) vi.Target {
	r.backend = b
	return r
}

// tileValues is how many logits are worked on at once: few enough to stay in the cache.
const tileValues = 16384

// LogDensity is called from several goroutines, so each call borrows its own scratch.
var scratch = sync.Pool{New: func() any { return new([]float64) }}

func (r regression) LogDensity(logp []float64, grad, z *mat.Dense) error {
	k, draws := r.backend, len(logp)
	for j := range logp {
		beta := z.RawRowView(j)
		logp[j] = -k.Dot(beta, beta) / 2
	}
	if grad != nil {
		grad.Scale(-1, z)
	}

	tileRows := max(1, tileValues/draws)
	store := scratch.Get().(*[]float64)
	defer scratch.Put(store)
	if len(*store) < tileRows*draws {
		*store = make([]float64, tileRows*draws)
	}
	for i := 0; i < len(r.y); i += tileRows {
		rows := min(tileRows, len(r.y)-i)
		x := blas64.General{Rows: rows, Cols: r.x.Cols, Stride: r.x.Stride, Data: r.x.Data[i*r.x.Stride:]}
		eta := blas64.General{Rows: rows, Cols: draws, Stride: draws, Data: *store}
		k.Gemm(blas.NoTrans, blas.Trans, 1, x, z.RawMatrix(), 0, eta)
		if grad == nil {
			k.BernoulliLogit(logp, blas64.General{}, eta, r.y[i:i+rows], nil)
			continue
		}
		k.BernoulliLogit(logp, eta, eta, r.y[i:i+rows], nil) // eta now holds the derivatives
		k.Gemm(blas.Trans, blas.NoTrans, 1, eta, x, 1, grad.RawMatrix())
	}
	return nil
}

// simulate returns data from a regression with the given coefficients.
func simulate(rows int, beta []float64) regression {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y := mat.NewDense(rows, len(beta), nil), make([]float64, rows)
	x.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, x)
	for i := range y {
		if rng.Float64()*(1+math.Exp(-mat.Dot(x.RowView(i), mat.NewVecDense(len(beta), beta)))) < 1 {
			y[i] = 1
		}
	}
	return regression{x: x.RawMatrix(), y: y}
}

func run(w io.Writer, beta []float64) (*posterior.Posterior, error) {
	target := simulate(5000, beta)
	fit, err := boost.Fit(context.Background(), target, nil)
	if err != nil {
		return nil, err
	}
	p, err := posterior.New(fit, target)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(w, "true coefficients: %v\n%v\n", beta, p.Summary())
	return p, err
}

func main() {
	if _, err := run(os.Stdout, []float64{1, -0.5, 0.25, 0}); err != nil {
		log.Fatal(err)
	}
}

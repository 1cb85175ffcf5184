package targets

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/vi"
)

const priorSD = 10

// Logistic is a logistic regression with N(0, 10) priors, as a vi.Subsampler. It
// alone here runs on the kernels, since its speed is part of what is measured.
type Logistic struct {
	x     simd.Matrix
	y     []float64
	scale float64
	// RowsRead counts rows times draws, those of its minibatches included.
	RowsRead *atomic.Int64
}

// BreastCancer reads the breast-cancer file, whose first column is the label.
func BreastCancer(path string) (*Logistic, error) {
	return readLogistic(path, 1, func(row []float64) ([]float64, float64) { return row[1:], row[0] })
}

// GermanCredit reads UCI's german.data-numeric, whose last column is the label plus 1.
func GermanCredit(path string) (*Logistic, error) {
	return readLogistic(path, 0, func(row []float64) ([]float64, float64) { return row[:len(row)-1], row[len(row)-1] - 1 })
}

// readLogistic follows Arenz et al. (2023): each feature is divided by its population
// sd, without centring, and a column of ones is added.
func readLogistic(path string, headerLines int, split func([]float64) (x []float64, y float64)) (*Logistic, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var x, y []float64
	for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[headerLines:] {
		var row []float64
		for _, field := range strings.Fields(strings.ReplaceAll(line, ",", " ")) {
			v, err := strconv.ParseFloat(field, 64)
			if err != nil {
				return nil, fmt.Errorf("%s, line %d: %w", path, headerLines+i+1, err)
			}
			row = append(row, v)
		}
		if len(row) < 2 || i > 0 && len(row) != len(x)/i {
			return nil, fmt.Errorf("%s, line %d: unexpected number of columns, %d", path, headerLines+i+1, len(row))
		}
		features, label := split(row)
		x, y = append(append(x, 1), features...), append(y, label)
	}
	if len(y) == 0 {
		return nil, fmt.Errorf("%s has no rows", path)
	}
	design := mat.NewDense(len(y), len(x)/len(y), x)
	for j := 1; j < len(x)/len(y); j++ {
		column := design.ColView(j).(*mat.VecDense)
		column.ScaleVec(1/stat.PopStdDev(mat.Col(nil, j, design), nil), column)
	}
	return &Logistic{x: design.RawMatrix(), y: y, scale: 1, RowsRead: new(atomic.Int64)}, nil
}

// GeneratedLogistic returns a regression on an intercept and correlated normal features.
func GeneratedLogistic(rows, dim int, seed uint64) *Logistic {
	rng := rand.New(rand.NewPCG(seed, 1))
	l := &Logistic{x: dense.New(rows, dim), y: make([]float64, rows), scale: 1, RowsRead: new(atomic.Int64)}
	truth := uniforms(rng, dim, -0.5, 0.5)
	for i := range rows {
		row, logit := dense.Row(l.x, i), truth[0]
		row[0] = 1
		for j := 1; j < dim; j++ {
			row[j] = 0.6*row[j-1] + 0.8*rng.NormFloat64()
			logit += row[j] * truth[j]
		}
		if rng.Float64() < 1/(1+math.Exp(-logit)) {
			l.y[i] = 1
		}
	}
	return l
}

// Dim implements vi.Target.
func (l *Logistic) Dim() int { return l.x.Cols }

// Rows implements vi.Subsampler.
func (l *Logistic) Rows() int { return l.x.Rows }

// Subsample implements vi.Subsampler.
func (l *Logistic) Subsample(rows []int) vi.Target {
	batch := &Logistic{x: dense.New(len(rows), l.x.Cols), y: make([]float64, len(rows)), RowsRead: l.RowsRead}
	batch.scale = l.scale * float64(l.x.Rows) / float64(len(rows))
	for i, row := range rows {
		copy(dense.Row(batch.x, i), dense.Row(l.x, row))
		batch.y[i] = l.y[row]
	}
	return batch
}

var logits = sync.Pool{New: func() any { return new(dense.Buffer) }}

// LogDensity implements vi.Target.
func (l *Logistic) LogDensity(logp []float64, grad, z *mat.Dense) error {
	const tile = 256
	ops, beta, buffer := simd.Automatic, z.RawMatrix(), logits.Get().(*dense.Buffer)
	defer logits.Put(buffer)
	l.RowsRead.Add(int64(l.x.Rows) * int64(beta.Rows))
	clear(logp)
	if grad != nil {
		grad.Scale(-1.0/(priorSD*priorSD), z)
	}
	for lo := 0; lo < l.x.Rows; lo += tile {
		hi := min(lo+tile, l.x.Rows)
		x, eta := dense.Rows(l.x, lo, hi), buffer.Matrix(hi-lo, beta.Rows)
		ops.MatMul(false, true, 1, x, beta, 0, eta)
		if grad == nil {
			ops.BernoulliLogit(logp, simd.Matrix{}, eta, l.y[lo:hi], nil)
			continue
		}
		ops.BernoulliLogit(logp, eta, eta, l.y[lo:hi], nil)
		ops.MatMul(true, false, l.scale, eta, x, 1, grad.RawMatrix())
	}
	for i := range logp {
		b := dense.Row(beta, i)
		logp[i] = l.scale*logp[i] - ops.Dot(b, b)/(2*priorSD*priorSD) - float64(len(b))*(math.Log(priorSD)+logRoot2Pi)
	}
	return nil
}

package chains

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// InMixture returns the space of a target that was fitted by m in its own coordinates.
// Where a whole covariance is too large to learn, the chains run in those of m's heaviest component.
func InMixture(t *target.Evaluator, m step.Mix) Space {
	if t.Dim <= t.Plan.Chains.MostLeading {
		return plain{t, m.Density}
	}
	return &whitened{t: t, q: m.Density, frame: m.Heaviest()}
}

type plain struct {
	*target.Evaluator
	q *mixture.Mixture
}

func (s plain) Frame(int) (mean []float64, leading []int, covariance simd.Matrix) {
	mean, covariance = moments(s.q)
	for j := range mean {
		leading = append(leading, j)
	}
	return mean, leading, covariance
}

// moments returns q's mean and covariance or, if it has none, those of the bulk of some draws.
func moments(q *mixture.Mixture) (mean []float64, covariance simd.Matrix) {
	if dense.FirstNonFinite(q.Variance(nil)) < 0 {
		return q.Mean(nil), mat.DenseCopyOf(q.Covariance(nil)).RawMatrix()
	}
	draws := mat.NewDense(256, q.Dim(), nil)
	q.Sample(draws, rand.NewPCG(1, 1))
	mean, covariance = make([]float64, q.Dim()), dense.New(q.Dim(), q.Dim())
	for j := range mean {
		x := slices.Sorted(slices.Values(mat.Col(nil, j, draws)))
		mean[j], dense.Row(covariance, j)[j] = x[128], math.Pow((x[215]-x[40])/2, 2)
	}
	return mean, covariance
}

func (s plain) Draw(x simd.Matrix, seed uint64) { s.q.Sample(dense.Wrap(x), rand.NewPCG(seed, 0)) }

func (s plain) Natural(z simd.Matrix, logJacobian, logq []float64, x simd.Matrix) {
	copy(z.Data, x.Data)
	clear(logJacobian)
	s.q.LogProbs(logq, dense.Wrap(z))
}

// whitened has the points m + L·x of a component. The constant Jacobian is left out.
type whitened struct {
	t     *target.Evaluator
	q     *mixture.Mixture
	frame family.Component
}

var buffers = sync.Pool{New: func() any { return new([2]dense.Buffer) }}

func (s *whitened) point(z, x simd.Matrix) {
	s.frame.Forward(z, x)
	for i := range z.Rows {
		s.t.Ops.Axpy(1, s.frame.Location(), dense.Row(z, i))
	}
}

func (s *whitened) Eval(logp []float64, grad, x simd.Matrix) error {
	space := buffers.Get().(*[2]dense.Buffer)
	defer buffers.Put(space)
	z, gradZ := space[0].Matrix(x.Rows, x.Cols), space[1].Matrix(x.Rows, x.Cols)
	s.point(z, x)
	err := s.t.Eval(logp, gradZ, z)
	s.frame.Pullback(grad, gradZ)
	return err
}

func (s *whitened) Frame(int) ([]float64, []int, simd.Matrix) {
	return make([]float64, s.t.Dim), []int{0}, dense.Of(1, 1, []float64{1})
}

func (s *whitened) Draw(x simd.Matrix, seed uint64) { s.t.Ops.Normals(x.Data, seed) }

func (s *whitened) Natural(z simd.Matrix, logJacobian, logq []float64, x simd.Matrix) {
	s.point(z, x)
	clear(logJacobian)
	s.q.LogProbs(logq, dense.Wrap(z))
}

func (plain) Remote([]float64) bool     { return false }
func (*whitened) Remote([]float64) bool { return false }

package mixture

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// StudentT is a multivariate Student-t density.
type StudentT struct {
	frame
	nu, logNormaliser float64
	// quadratic evaluates minus half the squared Mahalanobis distance.
	quadratic single
}

// NewStudentT returns the Student-t density with scale matrix lower·lowerᵀ and nu
// degrees of freedom. The diagonal of lower must be positive, and nu positive and finite.
func NewStudentT(location []float64, lower *mat.TriDense, nu float64) (*StudentT, error) {
	f, err := newFrame(location, lower)
	if err != nil {
		return nil, err
	}
	return studentOf(f, nu)
}

func studentOf(f frame, nu float64) (*StudentT, error) {
	if !(nu > 0 && dense.Finite(nu) && dense.Finite(1/nu)) {
		return nil, fmt.Errorf("mixture: the degrees of freedom are %v, and must be positive and finite", nu)
	}
	dim := float64(len(f.location))
	s := &StudentT{frame: f, nu: nu}
	s.logNormaliser = logGammaRatio(nu/2, dim/2) - dim*halfLog2Pi - f.logDeterminant()
	s.quadratic.set(simd.FullNormal, 0, f.location, f.inverse)
	return s, nil
}

// logGammaRatio returns log(Γ(a+h) / (Γ(a)·aʰ)). For large a the log gammas cancel,
// so their Stirling series are subtracted term by term.
func logGammaRatio(a, h float64) float64 {
	if a > 2000 {
		return (a+h-0.5)*math.Log1p(h/a) - h + (1/(a+h)-1/a)/12
	}
	upper, _ := math.Lgamma(a + h)
	lower, _ := math.Lgamma(a)
	return upper - lower - h*math.Log(a)
}

// Dim returns the number of dimensions.
func (s *StudentT) Dim() int { return len(s.location) }

// Location returns the centre.
func (s *StudentT) Location(dst []float64) []float64 { return copyVector(dst, s.location) }

// Cholesky returns the lower Cholesky factor of the scale matrix.
func (s *StudentT) Cholesky(dst *mat.TriDense) *mat.TriDense { return s.cholesky(dst) }

// Nu returns the degrees of freedom.
func (s *StudentT) Nu() float64 { return s.nu }

// LogDensity implements [Component]. It is -Inf beyond about 1e154 scales from the centre.
func (s *StudentT) LogDensity(logp []float64, grad, x *mat.Dense) {
	logDensity(s, simd.Automatic, logp, grad, x)
}

// Sample implements [Component]. A nil src means the global source.
func (s *StudentT) Sample(dst *mat.Dense, src rand.Source) { sample(s, simd.Automatic, dst, src) }

// Mean implements [Moments]. It is NaN unless Nu exceeds 1.
func (s *StudentT) Mean(dst []float64) []float64 {
	if s.nu <= 1 {
		return fillVector(dst, s.Dim(), math.NaN())
	}
	return s.Location(dst)
}

// Variance implements [Moments]. It is not finite unless Nu exceeds 2.
func (s *StudentT) Variance(dst []float64) []float64 { return s.variance(dst, s.inflation()) }

// Covariance implements [Moments]. It is not finite unless Nu exceeds 2.
func (s *StudentT) Covariance(dst *mat.SymDense) *mat.SymDense {
	return s.covariance(dst, s.inflation())
}

// inflation is the ratio of the covariance to the scale matrix.
func (s *StudentT) inflation() float64 {
	switch {
	case s.nu > 2:
		return s.nu / (s.nu - 2)
	case s.nu > 1:
		return math.Inf(1)
	}
	return math.NaN()
}

func (s *StudentT) density(t *simd.Table, logp []float64, grad, x simd.Matrix) {
	w := getWorkspace()
	defer w.release()
	const step = 512
	power, toRatio := (s.nu+float64(s.Dim()))/2, -2/s.nu
	for first := 0; first < x.Rows; first += step {
		points, gradients := tile(x, first, step), tile(grad, first, step)
		out, logs := logp[first:][:points.Rows], w.vector(0, points.Rows)
		s.quadratic.density(t, out, gradients, points)
		for i := range out {
			out[i] *= toRatio
			logs[i] = 1 + out[i]
		}
		t.Log(logs, logs)
		for i, ratio := range out {
			base := 1 + ratio
			shrink := 1 / base
			if ratio < 1 {
				logs[i] += (ratio - (base - 1)) * shrink // what rounding 1 + ratio lost
			}
			out[i] = s.logNormaliser - power*logs[i]
			if grad.Data != nil {
				scaleVector(row(gradients, i), -power*toRatio*shrink)
			}
		}
	}
}

func scaleVector(x []float64, factor float64) {
	for i := range x {
		x[i] *= factor
	}
}

func (s *StudentT) draw(t *simd.Table, dst simd.Matrix, src rand.Source) {
	w := getWorkspace()
	defer w.release()
	w.seed(src)
	s.drawMapped(t, dst, src, w, func() float64 {
		// The floor keeps draws finite when nu is tiny.
		return math.Sqrt(s.nu / 2 / max(gamma(w.rng, s.nu/2), 1e-280))
	})
}

// gamma draws from the gamma distribution of unit scale, by Marsaglia and Tsang's method.
func gamma(rng *rand.Rand, shape float64) float64 {
	if shape < 1 {
		return gamma(rng, shape+1) * math.Exp(-rng.ExpFloat64()/shape)
	}
	d := shape - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		z := rng.NormFloat64()
		v := 1 + c*z
		if v <= 0 {
			continue
		}
		v, z = v*v*v, z*z
		if u := rng.Float64(); u < 1-0.0331*z*z || math.Log(u) < z/2+d*(1-v+math.Log(v)) {
			return d * v
		}
	}
}

package moments

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

type distribution interface {
	Rand() float64
	LogProb(float64) float64
}

// sample draws from the proposal, and weights the draws towards the target.
func sample(n int, proposal distribution, target func(float64) float64) (x, weights []float64) {
	x, weights = make([]float64, n), make([]float64, n)
	for i := range x {
		x[i] = proposal.Rand()
		weights[i] = math.Exp(target(x[i]) - proposal.LogProb(x[i]))
	}
	return x, weights
}

func TestErrorsMatchTheSpreadOfRepeats(t *testing.T) {
	const repeats = 400
	proposal := distuv.Normal{Mu: 0.5, Sigma: 1.6, Src: rand.NewPCG(1, 1)}
	var means, sds, meanErrors, sdErrors []float64
	for range repeats {
		e := Of(sample(500, proposal, distuv.UnitNormal.LogProb))
		means, sds = append(means, e.Mean), append(sds, e.SD)
		meanErrors, sdErrors = append(meanErrors, e.MeanError), append(sdErrors, e.SDError)
	}
	for _, ratio := range []float64{stat.Mean(meanErrors, nil) / stat.StdDev(means, nil), stat.Mean(sdErrors, nil) / stat.StdDev(sds, nil)} {
		if math.Abs(ratio-1) > 4/math.Sqrt(2*repeats) {
			t.Errorf("the stated error is %v times the spread", ratio)
		}
	}
}

func TestSumsAgreeWithTwoPasses(t *testing.T) {
	x, weights := sample(300, distuv.Normal{Mu: 1e6, Sigma: 3, Src: rand.NewPCG(2, 2)}, distuv.Laplace{Mu: 1e6, Scale: 1}.LogProb)
	var weighted, squared Sums
	for i, v := range x {
		for k := range weighted {
			power := math.Pow(v-x[0], float64(k))
			weighted[k] += weights[i] * power
			squared[k] += weights[i] * weights[i] * power
		}
	}
	got, want := FromSums(x[0], weighted, squared), Of(x, weights)
	for _, difference := range []float64{
		got.Mean - want.Mean, got.SD - want.SD, got.MeanError - want.MeanError, got.SDError - want.SDError, got.Kurtosis - want.Kurtosis,
	} {
		if !(math.Abs(difference) < 1e-8) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

func TestClassify(t *testing.T) {
	src := rand.NewPCG(3, 3)
	student := func(nu float64) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: nu, Src: src} }
	shoulder := func(x float64) float64 {
		return math.Log(0.95*distuv.UnitNormal.Prob(x) + 0.05*distuv.Normal{Sigma: 30}.Prob(x))
	}
	wide, logNormal, exponential := distuv.Normal{Sigma: 80, Src: src}, distuv.LogNormal{Sigma: 1, Src: src}, distuv.Exponential{Rate: 1, Src: src}
	indicator := distuv.Bernoulli{P: 0.003, Src: src}
	for name, c := range map[string]struct {
		n        int
		proposal distribution
		target   func(float64) float64
		want     Tail
	}{
		"exponential":                {8000, exponential, exponential.LogProb, Light},
		"log-normal":                 {8000, logNormal, logNormal.LogProb, Open},
		"log-normal, a wide sample":  {8000, distuv.LogNormal{Sigma: 2.5, Src: src}, logNormal.LogProb, Covered},
		"Cauchy":                     {8000, student(1), student(1).LogProb, Open},
		"no variance, a wide sample": {8000, student(0.7), student(2).LogProb, Open},
		"shoulder":                   {60000, wide, shoulder, Covered},
		"shoulder, few draws":        {2000, wide, shoulder, Sparse},
		"rare indicator":             {8000, indicator, indicator.LogProb, Degenerate},
	} {
		src.Seed(3, 3)
		for range 5 {
			if e, got := Classify(sample(c.n, c.proposal, c.target)); got != c.want {
				t.Errorf("%s: class %d, want %d; %+v", name, got, c.want, e)
			}
		}
	}
}

func TestClassifyOddValues(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		x, weights []float64
		want       Tail
	}{
		{[]float64{0.1, 0.1, 0.1}, nil, Degenerate},
		{[]float64{0, 0, 0}, nil, Degenerate},
		{[]float64{1, 1, 0}, []float64{1, 1, 1e-4}, Degenerate},
		{[]float64{5, 5, 2, 2}, []float64{1, 1, 1e-4, 1e-4}, Degenerate},
		{[]float64{1, 1, 0.3}, []float64{1, 1, 1e-4}, Open},
		{[]float64{1, 1, 1e-9, 0}, []float64{1, 1, 1e-4, 1e-90}, Open},
		{[]float64{1, 2, 3, nan}, nil, Open},
		{[]float64{1, 2, 3, inf}, nil, Open},
		{[]float64{nan, 1, 2, 3, inf}, []float64{0, 1, 1, 1, 0}, Light},
		{[]float64{1e-120, 2e-120, 3e-120}, nil, Light},
		{[]float64{1e120, 2e120, 3e120}, nil, Light},
	} {
		if _, got := Classify(c.x, c.weights); got != c.want {
			t.Errorf("%v: class %d, want %d", c.x, got, c.want)
		}
	}
}

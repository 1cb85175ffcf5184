package mixture_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/mixture"
)

func errorOf[T any](_ T, err error) error { return err }

func TestBadInputIsAnError(t *testing.T) {
	nan, inf, a := math.NaN(), math.Inf(1), unitNormal(0)
	zero, one, zeros := []float64{0}, []float64{1}, []float64{0, 0}
	triangle := func(kind mat.TriKind, v float64) *mat.TriDense { return mat.NewTriDense(1, kind, []float64{v}) }
	for i, c := range []struct {
		err  error
		want string
	}{
		{errorOf(mixture.New([]float64{-1, 2}, a, a)), "weight 0 is -1"},
		{errorOf(mixture.New([]float64{1, nan}, a, a)), "weight 1 is NaN"},
		{errorOf(mixture.New([]float64{1, inf}, a, a)), "weight 1 is +Inf"},
		{errorOf(mixture.New(zeros, a, a)), "every weight is zero"},
		{errorOf(mixture.New(nil)), "at least one"},
		{errorOf(mixture.New(one, a, a)), "1 weights for 2"},
		{errorOf(mixture.New(one, nil)), "nil"},
		{errorOf(mixture.New(one, (*mixture.Normal)(nil))), "nil"},
		{errorOf(mixture.New([]float64{1, 1}, a, normalForms(zeros, []float64{1, 1})[0])), "2 dimensions"},
		{errorOf(mixture.NewNormal(zeros, mat.NewSymDense(2, []float64{2, 2, 2, 2}))), "positive definite"},
		{errorOf(mixture.NewNormal(zero, mat.NewSymDense(1, []float64{nan}))), "NaN"},
		{errorOf(mixture.NewNormal(zero, mat.NewSymDense(2, nil))), "order 2"},
		{errorOf(mixture.NewNormal(zero, nil)), "nil"},
		{errorOf(mixture.NewNormalCholesky(zero, triangle(mat.Upper, 1))), "lower"},
		{errorOf(mixture.NewNormalCholesky(zero, triangle(mat.Lower, -1))), "positive diagonal"},
		{errorOf(mixture.NewNormalCholesky(zero, triangle(mat.Lower, 1e-320))), "singular"},
		{errorOf(mixture.NewStudentT(zero, triangle(mat.Lower, 1), 0)), "degrees of freedom"},
		{errorOf(mixture.NewDiagNormal(nil, nil)), "at least one dimension"},
		{errorOf(mixture.NewDiagNormal([]float64{inf}, one)), "location[0]"},
		{errorOf(mixture.NewDiagNormal(zero, zero)), "scale[0]"},
		{errorOf(mixture.NewDiagLaplace(zeros, one)), "1 scales"},
		{errorOf(mixture.NewLowRankNormal(zero, one, mat.NewDense(2, 1, nil))), "2×1 factor"},
		{errorOf(mixture.NewLowRankNormal(zero, one, mat.NewDense(1, 1, []float64{nan}))), "NaN"},
		{errorOf(mixture.NewLowRankNormal(zero, one, mat.NewDense(1, 2, []float64{1e200, 1e200}))), "too large"},
	} {
		if c.err == nil || !strings.HasPrefix(c.err.Error(), "mixture: ") || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("case %d: got %v, want %q", i, c.err, c.want)
		}
	}
}

func TestSingularCovariancesAreRefused(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 9))
	for trial := range 300 {
		n := 2 + trial%10
		var cov mat.SymDense
		cov.SymOuterK(1, mat.NewDense(n, n-1, normals(rng, n*(n-1))))
		if _, err := mixture.NewNormal(make([]float64, n), &cov); err == nil {
			t.Fatalf("trial %d: accepted rank %d in %d dimensions", trial, n-1, n)
		}
	}
}

func TestWrongShapesPanic(t *testing.T) {
	m, x := alone(unitNormal(0)), mat.NewDense(2, 1, nil)
	for i, f := range []func(){
		func() { m.LogProb([]float64{1, 2}) },
		func() { m.LogProbs(make([]float64, 3), x) },
		func() { m.LogProbs(nil, mat.NewDense(2, 2, nil)) },
		func() { m.LogDensity(make([]float64, 2), mat.NewDense(1, 1, nil), x) },
		func() { m.ComponentLogProbs(x, x) },
		func() { m.Sample(mat.NewDense(2, 2, nil), nil) },
		func() { m.Covariance(mat.NewSymDense(2, nil)) },
		func() { m.Component(1) },
	} {
		func() {
			defer func() {
				if message := fmt.Sprint(recover()); !strings.HasPrefix(message, "mixture: ") {
					t.Errorf("case %d: %s", i, message)
				}
			}()
			f()
		}()
	}
}

func TestWeightsAreNormalised(t *testing.T) {
	for _, scale := range []float64{1, 5e-324, 5e307} {
		if got := must(mixture.New([]float64{scale, 3 * scale}, unitNormal(0), unitNormal(1))).Weights(nil); !near(got[0], 0.25, 1e-15) || !near(got[1], 0.75, 1e-15) {
			t.Errorf("at scale %v: %v", scale, got)
		}
	}
}

func TestParametersAreCopiedInAndOut(t *testing.T) {
	mean, sd := []float64{1, 2}, []float64{3, 4}
	lower, factor := mat.NewTriDense(2, mat.Lower, []float64{1, 99, 2, 3}), mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	student, lowRank := must(mixture.NewStudentT(mean, lower, 5)), must(mixture.NewLowRankNormal(mean, sd, factor))
	lower.Zero()
	factor.Zero()
	for _, scribbled := range [][]float64{mean, sd, student.Location(nil), lowRank.Scale(nil), student.Cholesky(nil).RawTriangular().Data, lowRank.Factor(nil).RawMatrix().Data} {
		clear(scribbled)
	}
	got := fmt.Sprint(student.Location(nil), student.Cholesky(nil).RawTriangular().Data, student.Nu(), lowRank.Scale(nil), lowRank.Factor(nil).RawMatrix().Data)
	if want := "[1 2] [1 0 2 3] 5 [3 4] [1 2 3 4 5 6]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoAllocationOnceWarm(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector, which runs the short tests, empties pools at random")
	}
	rng := rand.New(rand.NewPCG(10, 10))
	for _, family := range append(families, "mixed") {
		m, _, _ := randomMixture(family, 5, 6, rng)
		x, grad, parts, logp := mat.NewDense(40, 5, nil), mat.NewDense(40, 5, nil), mat.NewDense(6, 40, nil), make([]float64, 40)
		if n := testing.AllocsPerRun(20, func() {
			m.Sample(x, rng)
			m.LogDensity(logp, grad, x)
			m.ComponentLogProbs(parts, x)
			m.LogProb(m.Rand(x.RawRowView(0)))
		}); n != 0 {
			t.Errorf("%s: %v allocations", family, n)
		}
	}
}

func TestJSONKeepsEveryBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(11, 11))
	for trial := range 20 {
		dim := 1 + trial%4
		inner, _, _ := randomMixture("mixed", dim, 5+trial, rng)
		m := must(mixture.New([]float64{rng.Float64(), 1}, inner, randomComponent("full", dim, rng).Component))
		data := must(json.Marshal(m))
		var loaded mixture.Mixture
		if err := json.Unmarshal(data, &loaded); err != nil {
			t.Fatal(err)
		}
		x, y := mat.NewDense(30, dim, nil), mat.NewDense(30, dim, nil)
		m.Sample(x, rand.NewPCG(1, 1))
		loaded.Sample(y, rand.NewPCG(1, 1))
		if !mat.Equal(x, y) || !slices.Equal(m.LogProbs(nil, x), loaded.LogProbs(nil, x)) || string(must(json.Marshal(&loaded))) != string(data) {
			t.Fatalf("trial %d: the loaded mixture differs", trial)
		}
	}
}

func TestJSONOfUsersComponents(t *testing.T) {
	data := must(json.Marshal(alone(alone(box{2}))))
	if _, err := mixture.Unmarshal(data, nil); err == nil || !strings.Contains(err.Error(), `unknown kind "box"`) {
		t.Errorf("without a decoder: %v", err)
	}
	m := must(mixture.Unmarshal(data, map[string]mixture.Decoder{"box": func(parameters []byte) (mixture.Component, error) {
		var b box
		err := json.Unmarshal(parameters, &b.Low)
		return b, err
	}}))
	if got := m.Component(0).(*mixture.Mixture).Component(0); got != (box{2}) {
		t.Errorf("loaded %v", got)
	}
	for _, c := range []mixture.Component{known{Component: box{}}, doubled{unitNormal(0).(*mixture.DiagNormal)}} {
		if _, err := json.Marshal(alone(c)); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%T", c)) {
			t.Errorf("saving a %T: %v", c, err)
		}
	}
}

func TestDamagedJSON(t *testing.T) {
	wrap := func(kind, parameters string) string {
		return `{"weights":[1],"components":[{"kind":"` + kind + `","parameters":` + parameters + `}]}`
	}
	deep := wrap("diag_normal", `{"location":[0],"scale":[1]}`)
	for range 20 {
		deep = wrap("mixture", deep)
	}
	for _, text := range []string{
		``, `null`, `{}`, deep, wrap("normal", `null`), wrap("normal", `{"location":[0,0],"cholesky":[1,0]}`),
		wrap("diag_normal", `{"location":[null],"scale":[1]}`), wrap("diag_laplace", `{"location":[0],"scale":["Inf"]}`),
		wrap("student_t", `{"location":[0],"cholesky":[1]}`), wrap("low_rank_normal", `{"location":[0,0],"scale":[1,1],"factor":[1]}`),
	} {
		if _, err := mixture.Unmarshal([]byte(text), nil); err == nil || strings.Count(err.Error(), "mixture: ") != 1 {
			t.Errorf("%.90s: %v", text, err)
		}
	}
}

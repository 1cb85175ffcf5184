package family_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/internal/testkit/stage"
	"github.com/boostvi/boostvi/mixture"
)

var families = []family.Family{
	family.Normal{}, family.StudentT{Nu: 6}, family.Diagonal{}, family.Diagonal{Laplace: true}, family.LowRank{Rank: 2},
}

// skewed returns a component of f after one step on a random gradient, so that L is no longer diagonal.
func skewed(t *testing.T, f family.Family) family.Component {
	const pairs, dim = 16, 5
	c := stage.Component(t, f, 2, 1, -2, 3, 0, 5)
	g := family.Gradient{Noise: dense.New(pairs, dim), Slope: dense.New(pairs, dim), Mean: make([]float64, dim), Even: make([]float64, pairs)}
	c.Noise(g.Noise, 1)
	simd.Automatic.Normals(g.Slope.Data, 2)
	c, err := c.Step(&g, family.StepSize{Rate: 1, Trust: 1})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// At z = m + L·e, the density's own gradient pulls back to minus the noise's score.
func TestMapsAgreeWithTheDensity(t *testing.T) {
	for _, f := range families {
		c := skewed(t, f)
		e, z, grad, back, score := dense.New(8, 5), dense.New(8, 5), dense.New(8, 5), dense.New(8, 5), dense.New(8, 5)
		family.Draw(c, z, e, 1, 3)
		c.Density().LogDensity(make([]float64, 8), dense.Wrap(grad), dense.Wrap(z))
		c.Pullback(back, grad)
		c.Score(score, e)
		for i, s := range score.Data {
			if math.Abs(s+back.Data[i]) > 1e-9 {
				t.Fatalf("%v: the score is %v, and the gradient pulls back to %v", f, s, back.Data[i])
			}
		}
	}
}

func TestAdoptAndWidenKeepTheDensity(t *testing.T) {
	for _, f := range families {
		c := skewed(t, f)
		adopted, err := family.Adopt(simd.Automatic, c.Density())
		if err != nil || !family.SameKind(adopted.Family(), f) {
			t.Fatalf("%v: adopted as %v, %v", f, adopted, err)
		}
		wide, err := family.Widen(adopted, c.Location(), 3)
		if err != nil {
			t.Fatal(err)
		}
		var narrow, broad [1]float64
		c.Density().LogDensity(narrow[:], nil, mat.NewDense(1, 5, c.Location()))
		wide.Density().LogDensity(broad[:], nil, mat.NewDense(1, 5, c.Location()))
		if fall := narrow[0] - broad[0]; math.Abs(fall-5*math.Log(3)) > 1e-9 {
			t.Errorf("%v: widening by 3 lowers the peak by %v, want 5 log 3", f, fall)
		}
	}
}

func TestAStepStaysInItsTrustRegion(t *testing.T) {
	for _, f := range families {
		c := stage.Component(t, f, 1, 0, 0, 0)
		g := family.Gradient{Noise: dense.New(16, 3), Slope: dense.New(16, 3), Mean: []float64{1e9, 0, 0}, Even: make([]float64, 16)}
		c.Noise(g.Noise, 1)
		moved, err := c.Step(&g, family.StepSize{Rate: 0.5, Trust: 2})
		if err != nil {
			t.Fatal(err)
		}
		// A move of d scales costs d²/2 nats.
		if d := moved.Location()[0] / c.Scale()[0]; math.Abs(d-2) > 1e-3 {
			t.Errorf("%v: moved %v scales, want 2", f, d)
		}
	}
}

func TestStretchAddsAnOuterProduct(t *testing.T) {
	v, sd := []float64{3, -4, 0}, []float64{1, 2, 0.5}
	for _, f := range []family.Family{family.Normal{}, family.LowRank{Rank: 1}, family.Diagonal{}} {
		c, err := f.Start(simd.Automatic, family.Guess{Location: make([]float64, 3), Scale: sd})
		if err == nil {
			c, err = family.Stretch(c, []float64{1, 2, 3}, v)
		}
		if err != nil {
			t.Fatal(err)
		}
		got := c.Density().(mixture.Moments).Covariance(nil)
		for i := range v {
			for j := range v {
				want := v[i] * v[j]
				if i == j {
					want += sd[i] * sd[i]
				} else if f == family.Family(family.Diagonal{}) {
					want = 0
				}
				if math.Abs(got.At(i, j)-want) > 1e-4 || c.Location()[i] != float64(i+1) {
					t.Errorf("%v: covariance[%d][%d] is %v, want %v", f, i, j, got.At(i, j), want)
				}
			}
		}
	}
}

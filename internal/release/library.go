package release

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/vi"
)

// Case is a fit made from Go.
type Case struct {
	Name      string
	Component vi.Family
	// Nested wraps the fitted mixture in another, which can be saved but not resumed.
	Nested bool
	// Family is empty for a target that is no regression.
	Family  glm.Family
	Options *glm.Options

	rows, columns int
	// levels holds each grouping's number of levels. Row i has the level i mod that
	// number, so a grouping is nested in those whose number divides its own.
	levels   []int
	weighted bool
	other    func() (vi.Target, error)
}

// Cases lists every family with no, one, nested and crossed groupings, every other
// path that the release's regressions take, and every kind of component.
func Cases() []Case {
	var cases []Case
	for _, family := range []glm.Family{glm.Gaussian, glm.StudentT, glm.Bernoulli, glm.Binomial, glm.Poisson, glm.NegBinomial} {
		for k, levels := range [][]int{nil, {4}, {3, 6}, {3, 4}} {
			name := string(family) + "-" + [...]string{"plain", "grouped", "nested", "crossed"}[k]
			cases = append(cases, Case{Name: name, Family: family, rows: 72, columns: 2, levels: levels})
		}
	}
	given := &glm.Options{Coefficients: glm.LaplacePrior(0.1, 1), Priors: map[string]glm.Prior{
		glm.Intercept: glm.StudentTPrior(3, 1, 20), "x2": glm.FlatPrior(), "nu": glm.FixedPrior(5),
		"sigma": glm.NormalPrior(1, 0.2), "sd(g1)": glm.LogNormalPrior(0, 0.5), "sd(g2)": glm.GammaPrior(3, 4),
	}}
	return append(cases, []Case{
		{Name: "given-priors", Family: glm.StudentT, Options: given, rows: 72, columns: 2, levels: []int{3, 4}},
		{Name: "weights-and-offset", Family: glm.Poisson, rows: 72, columns: 2, levels: []int{4}, weighted: true},
		{Name: "no-intercept", Family: glm.Gaussian, Options: &glm.Options{NoIntercept: true}, rows: 72, columns: 2, weighted: true},
		{Name: "levels-alone", Family: glm.Poisson, Options: &glm.Options{NoIntercept: true}, rows: 72, levels: []int{4}},
		{Name: "three-groupings", Family: glm.Gaussian, rows: 120, columns: 1, levels: []int{3, 4, 5}},
		{Name: "many-nested-levels", Family: glm.Poisson, Component: vi.DiagNormal(), rows: 1608, columns: 1, levels: []int{201, 402}},
		{Name: "many-columns", Family: glm.Gaussian, Component: vi.DiagNormal(), rows: 30, columns: 401},
		{Name: "many-rows", Family: glm.Bernoulli, rows: 1 << 16, columns: 1},

		{Name: "normal", Component: vi.Normal(), other: built},
		{Name: "diagonal-normal", Component: vi.DiagNormal(), other: built},
		{Name: "diagonal-laplace", Component: vi.DiagLaplace(), other: built},
		{Name: "low-rank-normal", Component: vi.LowRankNormal(1), other: built},
		{Name: "student-t", Component: vi.StudentT(5), other: built},
		{Name: "mixture-in-a-mixture", Nested: true, other: built},
		{Name: "unnamed", other: banana},
	}...)
}

// Target builds what was fitted.
func (c Case) Target() (vi.Target, error) {
	if c.other != nil {
		return c.other()
	}
	return glm.New(c.Family, c.data(c.rows), c.Options)
}

// NewRows returns rows to predict.
func (c Case) NewRows() glm.Data { return c.data(3) }

// data returns the first rows of the case's table. They are small whole numbers and
// sums of eighths, which every machine computes to the same bits.
func (c Case) data(rows int) glm.Data {
	src := rand.NewPCG(uint64(c.rows), uint64(c.columns))
	below := func(n int) float64 { return float64(src.Uint64() % uint64(n)) }
	var d glm.Data
	if c.columns > 0 {
		d.X = mat.NewDense(rows, c.columns, nil)
	}
	for k := range c.levels {
		d.Groups = append(d.Groups, glm.Group{Name: fmt.Sprint("g", k+1)})
	}
	for i := range rows {
		signal := 0.0
		for j := range c.columns {
			x := below(17)/8 - 1
			d.X.Set(i, j, 3*float64(j%2)+x*float64(1+j%3))
			signal += x / float64(int(1)<<min(j, 9))
		}
		for k, levels := range c.levels {
			d.Groups[k].Labels = append(d.Groups[k].Labels, fmt.Sprint("L", i%levels))
			signal += float64((i%levels*5+k)%7-3) / 4
		}
		successes := func(trials int) (count float64) {
			for range trials {
				if below(64) < 32+8*signal {
					count++
				}
			}
			return count
		}
		switch c.Family {
		case glm.Gaussian, glm.StudentT:
			d.Y = append(d.Y, 10+signal+(below(17)+below(17)-16)/8)
		case glm.Bernoulli:
			d.Y = append(d.Y, successes(1))
		case glm.Binomial:
			d.Y, d.Trials = append(d.Y, successes(i%6)), append(d.Trials, float64(i%6))
		case glm.Poisson:
			d.Y = append(d.Y, successes(12))
		case glm.NegBinomial:
			d.Y = append(d.Y, successes(2+int(below(24))))
		}
		if c.weighted {
			d.Weights, d.Offset = append(d.Weights, float64(i%3)), append(d.Offset, below(5)/8)
		}
	}
	return d
}

// built has a parameter under each constraint, so it pins the meaning of a model's z.
func built() (vi.Target, error) {
	b := model.New()
	mu := b.Scalar("mu", model.Normal(0, 5))
	sigma := b.Scalar("sigma", model.Gamma(5, 5), model.Positive())
	b.Scalar("share", model.Uniform(1, 3), model.Between(1, 3))
	b.Scalar("above", model.Normal(3, 1), model.Above(1))
	b.Scalar("below", model.Normal(-3, 1), model.Below(1))
	b.Vector("cuts", 2, model.Normal([]float64{-2, 2}, 1), model.Ordered())
	b.Vector("parts", 3, model.Dirichlet([]float64{4, 5, 6}), model.Simplex())
	b.Matrix("L", 3, 3, model.LKJCholesky(4), model.CorrCholesky())
	b.Derive("ratio", mu.Div(sigma))
	b.Observe("y", []float64{1.5, 2.25, 0.5, 3, 1}, model.Normal(mu, sigma))
	return b.Build()
}

func banana() (vi.Target, error) {
	return vi.ValueFunc(2, func(z []float64) float64 { return -z[0]*z[0]/2 - math.Pow(z[1]-z[0]*z[0]/4, 2)/2 }), nil
}

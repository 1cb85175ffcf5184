package glmm

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
)

// trial has the linear predictor 1 + within + between + u, where between varies only with the 24 groups, and u has the sd groupSD.
func trial(name string, groupSD float64) Regression {
	const rows, levels = 240, 24
	rng := rand.New(rand.NewPCG(3, 4))
	r := named(name, rows, 0)
	r.X, r.Names = mat.NewDense(rows, 3, nil), []string{"within", "between", "idle"}
	effects := randomPoint(levels, groupSD)
	for i := range rows {
		r.X.SetRow(i, []float64{rng.NormFloat64(), float64(i%levels%3 - 1), rng.NormFloat64()})
		eta := 1 + r.X.At(i, 0) + r.X.At(i, 1) + effects[i%levels]
		if r.Y[i] = eta + 0.5*rng.NormFloat64(); r.Link == family.Log {
			r.Y[i] = distuv.Poisson{Lambda: math.Exp(eta), Src: rng}.Rand()
		}
	}
	if groupSD > 0 {
		r.Groups = []Group{grouping("g", rows, levels, 0)}
	}
	return r
}

func TestPriorsThatOverruleTheDataAreNamed(t *testing.T) {
	finding := regexp.MustCompile(`prior of (\S+), .* point to (\w+)`)
	for _, c := range []struct {
		family            string
		groupSD           float64
		name, prior, want string
	}{
		{"gaussian", 0, "idle", "default", ""},
		{"gaussian", 0, "idle", "normal(0, 0.001)", ""},
		{"gaussian", 0, "within", "normal(0, 0.3)", ""},
		{"gaussian", 0, "within", "cauchy(0, 0.001)", ""}, // its tail gives way
		{"gaussian", 0, "within", "normal(0, 0.001)", "within higher"},
		{"gaussian", 0, "within", "normal(3, 0.05)", "within lower"},
		{"gaussian", 0, Intercept, "normal(0, 0.02)", "(Intercept) higher"},
		{"gaussian", 0, "sigma", "log-normal(3, 0.001)", "sigma lower"},
		{"gaussian", 0, "sigma", "exponential(300)", "sigma higher"},
		{"gaussian", 0, "sigma", "log-normal(-0.7, 0.01)", ""},
		{"poisson", 0, "within", "laplace(0, 0.0003)", "within higher"},
		{"gaussian", 0.7, "between", "normal(1, 0.01)", ""},
		{"gaussian", 0.7, "between", "normal(0, 0.01)", "between higher"},
		{"gaussian", 0.7, "sd(g)", "exponential(100)", "sd(g) higher"},
		{"poisson", 0.7, "idle", "default", ""},
	} {
		r := trial(c.family, c.groupSD)
		r.Priors = map[string]prior.Prior{c.name: parsed(c.prior)}
		m := must(New(r))
		var got []string
		for _, sentence := range must(m.Conflicts(fit(t, m))) {
			got = append(got, strings.Join(finding.FindStringSubmatch(sentence)[1:], " "))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// Nothing tells the model that one column is the product of two others, so its default priors cannot allow for that.
func TestDefaultPriorsThatOverruleTheDataAreNamed(t *testing.T) {
	r := named("gaussian", 22, 3)
	for i := range r.Y {
		year, arm := float64(2010+i/2), float64(i%2)
		r.X.SetRow(i, []float64{year, arm, year * arm})
		r.Y[i] = 0.5*(year-2015)*arm + r.Y[i]/100
	}
	m := must(New(r))
	if got := strings.Join(must(m.Conflicts(fit(t, m))), "\n"); !strings.Contains(got, "the default prior of x2") || !strings.Contains(got, "of x3") {
		t.Errorf("got %q", got)
	}
}

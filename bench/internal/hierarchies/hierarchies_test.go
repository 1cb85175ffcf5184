package hierarchies

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// sampleData has made-up values for every field that any of the models reads.
const sampleData = `{"y": [1, 0, 1, 1], "x": [0, 1, 2, 3], "g": [1, 1, 2, 2], "group_id": [1, 1, 2, 2], "scenario_id": [1, 2, 1, 3],
	"county_idx": [1, 2, 2, 3], "log_uppm": [0.5, 1, 1, -1], "floor_measure": [0, 1, 0, 0], "log_radon": [1, 2, 0.5, 1],
	"black": [0, 1, 0, 1], "female": [1, 1, 0, 0], "v_prev_full": [0.5, 0.4, 0.6, 0.5], "age": [1, 2, 1, 2], "n_age": 2,
	"edu": [1, 1, 2, 2], "n_edu": 2, "age_edu": [1, 2, 3, 4], "n_age_edu": 4, "state": [1, 1, 3, 3], "n_state": 3,
	"region_full": [1, 1, 2, 2], "n_region_full": 2, "I": 2, "J": 2, "T": 2, "response": [[0, 1], [1, 1]], "culm": [2, 3],
	"node1": [1, 2, 3], "node2": [2, 3, 4], "E": [1, 2, 2, 3], "scaling_factor": 0.7, "K": 2, "X": [[1, 0], [0, 1], [1, 1], [2, -1]]}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func withData(p Posterior, text string) *Problem {
	p.data = func(Sources) (dataSet, error) { return parse([]byte(text), nil) }
	return must(p.Load(Sources{}))
}

func sampleTarget(name string) vi.Target {
	i := slices.IndexFunc(All(), func(p Posterior) bool { return p.Name == name })
	return must(withData(All()[i], sampleData).Target())
}

func point(dim, variant int) []float64 {
	z := make([]float64, dim)
	for i := range z {
		z[i] = math.Sin(float64((i+1)*variant)) / 2
	}
	return z
}

func logDensity(target vi.Target, z []float64) float64 {
	logp := make([]float64, 1)
	return must(logp, target.LogDensity(logp, nil, mat.NewDense(1, len(z), z)))[0]
}

func TestEveryModelHasItsReferencesVariables(t *testing.T) {
	base := func(name string) string { return strings.Split(name, "[")[0] }
	for _, p := range All() {
		problem := withData(p, sampleData)
		target, err := problem.Target()
		if err != nil {
			t.Fatalf("%s: %v", p.Name, err)
		}
		var names []string
		if namer, ok := target.(vi.Namer); ok {
			names = namer.Names()
		} else {
			names = p.name(&posterior.Draws{Values: mat.NewDense(1, target.Dim(), nil)}).Names
		}
		for _, m := range must(problem.Reference()) {
			if !(m.Scale > 0) || !slices.ContainsFunc(names, func(name string) bool { return base(name) == base(m.Name) }) {
				t.Fatalf("%s cannot be scored on %+v", p.Name, m)
			}
		}
		if _, err := withData(p, "{}").Target(); err == nil && p.Name != "funnel" {
			t.Errorf("%s was built from no data", p.Name)
		}
	}
}

func TestRadonByHandIsTheModel(t *testing.T) {
	byHand, written := sampleTarget("radon_mn_func"), sampleTarget("radon_mn")
	a, b := point(byHand.Dim(), 1), point(byHand.Dim(), 2)
	if err := vi.CheckGradient(byHand, a); err != nil {
		t.Error(err)
	}
	if got, want := logDensity(byHand, a)-logDensity(byHand, b), logDensity(written, a)-logDensity(written, b); math.Abs(got-want) > 1e-10 {
		t.Errorf("the log density changes by %v, want %v", got, want)
	}
}

func TestNileInOtherUnitsIsTheSamePosterior(t *testing.T) {
	for name, unit := range map[string]float64{"nile_1e-6": 1e-6, "nile_1e6": 1e6} {
		z := []float64{4, 3, 900, 950, 930, 1000}
		want := logDensity(sampleTarget("nile"), z) - 8*math.Log(unit) // Four levels and four observations.
		for i := range z {
			if i < 2 {
				z[i] += math.Log(unit)
			} else {
				z[i] *= unit
			}
		}
		if got := logDensity(sampleTarget(name), z); math.Abs(got-want) > 1e-9 {
			t.Errorf("%s: log density %v, want %v", name, got, want)
		}
	}
}

func TestFunnelQuartilesMatchDraws(t *testing.T) {
	const draws = 200_000
	random, quartile, inside := rand.New(rand.NewPCG(1, 1)), must(funnelReference(nil))[1].Scale*normalIQR/2, 0.0
	for range draws {
		if math.Abs(math.Exp(funnelSD*random.NormFloat64()/2)*random.NormFloat64()) < quartile {
			inside++
		}
	}
	if math.Abs(inside/draws-0.5) > 4*0.5/math.Sqrt(draws) {
		t.Errorf("%v of the draws lie between the quartiles", inside/draws)
	}
}

func TestGroupMarginalIntegratesTheModel(t *testing.T) {
	problem := must(Groups(1).Load(Sources{}))
	target, marginal := must(problem.Target()), groupMarginal(&problem.fields)
	gap := func(theta []float64) float64 {
		joint := func(u float64) float64 { return math.Exp(logDensity(target, append(slices.Clone(theta), u))) }
		return marginal(theta) - math.Log(quad.Fixed(joint, -12, 12, 200, nil, 0))
	}
	if a, b := gap(point(4, 1)), gap(point(4, 2)); math.Abs(a-b) > 1e-6 {
		t.Errorf("the marginal is off by %v at one point and %v at another", a, b)
	}
}

func TestGroupReferenceMatchesImportanceSampling(t *testing.T) {
	const draws = 1500
	problem := must(Groups(200).Load(Sources{}))
	reference, marginal := must(problem.Reference()), groupMarginal(&problem.fields)
	values, weights, src := mat.NewDense(draws, 4, nil), make([]float64, draws), rand.NewPCG(1, 1)
	top := marginal(groupTruth)
	for i := range draws {
		logq := 0.0
		for j, m := range reference {
			proposal := distuv.Normal{Mu: m.Location, Sigma: 1.3 * m.Scale, Src: src}
			values.Set(i, j, proposal.Rand())
			logq += proposal.LogProb(values.At(i, j))
		}
		theta := mat.Row(nil, i, values)
		theta[3] = math.Log(theta[3])
		weights[i] = math.Exp(marginal(theta) - theta[3] - top - logq)
	}
	tolerance := 4 / math.Sqrt((&posterior.Draws{Values: values, Weights: weights}).ESS())
	for j, m := range reference {
		mean, sd := stat.PopMeanStdDev(mat.Col(nil, j, values), weights)
		if e := m.Error(posterior.Estimate{Mean: mean, SD: sd}); e > tolerance {
			t.Errorf("%+v is %.3f from the sample's %v (%v); the tolerance is %.3f", m, e, mean, sd, tolerance)
		}
	}
}

func TestError(t *testing.T) {
	reference := Reference{{"a", false, 1, 2}, {"b", true, 0, 1}}
	a, b := posterior.Estimate{Name: "a", Mean: 1, SD: 2}, posterior.Estimate{Name: "b", Mean: 9, SD: 9, Quantiles: []float64{0, 0.25, normalIQR}}
	for _, c := range []struct {
		estimates []posterior.Estimate
		worst     float64
		variable  string
	}{
		{[]posterior.Estimate{a, b}, 0.25, "b"},
		{[]posterior.Estimate{{Name: "a", Mean: 2, SD: 2}, b}, 0.5, "a"},
		{[]posterior.Estimate{{Name: "a", Mean: 1, SD: 1}, b}, math.Ln2, "a"},
		{[]posterior.Estimate{{Name: "a", Mean: math.NaN(), SD: 2}, b}, math.Inf(1), "a"},
		{[]posterior.Estimate{a}, math.Inf(1), "b"},
	} {
		if worst, variable := reference.Error(&posterior.Summary{Estimates: c.estimates}); worst != c.worst || variable != c.variable {
			t.Errorf("%v: error %v in %s, want %v in %s", c.estimates, worst, variable, c.worst, c.variable)
		}
	}
}

func TestCrimeIsFoundAndStandardised(t *testing.T) {
	sources := Sources{Folders: []string{t.TempDir(), t.TempDir()}}
	if _, err := Load("horseshoe", sources); err == nil || !strings.Contains(err.Error(), "UScrime.csv") {
		t.Errorf("without the file: %v", err)
	}
	if err := os.WriteFile(filepath.Join(sources.Folders[1], "UScrime.csv"), []byte("a,b,y\n1,30,5\n2,20,9\n3,10,7\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if got, want := string(must(Load("horseshoe", sources)).JSON), `{"K":2,"N":3,"X":[[-1,1],[0,0],[1,-1]],"y":[-1,1,0]}`; got != want {
		t.Errorf("data %s, want %s", got, want)
	}
}

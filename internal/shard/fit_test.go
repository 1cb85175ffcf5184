package shard_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/regress"
	"github.com/boostvi/boostvi/vi"
)

const (
	testRows, testSample = 20_000, 1024
	// Each of two fits has a Monte Carlo error of up to 0.016 sd, and the stand-in may add 0.025.
	tolerance = 0.025 + 3.3*math.Sqrt2*0.016
)

func (p problem) checkAgainstMemory(t *testing.T, rows []shard.Row, sampleRows int) (got, want *regress.Fit, stages []string) {
	t.Helper()
	r := &runner{rows: rows, bundle: len(rows)/3 + 1}
	got, want = must(p.fit(r.pass, sampleRows)), p.inMemory(rows)
	off, name := p.distance(t, got, want)
	t.Logf("%s in %d passes, %.3f sd from the fit in memory", got.Verdict().Grade, len(r.stages), off)
	if !got.Verdict().Grade.Trustworthy() || off > tolerance || len(r.stages) > shard.MaxPasses {
		t.Errorf("%s is %.3f sd off after the passes %v: %s", name, off, r.stages, got.Verdict().Message)
	}
	gotData, wantData := got.Describe().Data, want.Describe().Data
	if gotData.SHA256 = wantData.SHA256; !reflect.DeepEqual(gotData, wantData) {
		t.Errorf("the data are %+v, want %+v", gotData, wantData)
	}
	return got, want, r.stages
}

func TestFitMatchesTheFitInMemory(t *testing.T) {
	for _, name := range []string{"rare events", "repeated rows", "weights", "vast weights", "collinear"} {
		t.Run(name, func(t *testing.T) {
			p := problems[name]
			p.checkAgainstMemory(t, p.rows(testRows), testSample)
		})
	}
}

// BenchmarkProblems checks every problem, which takes too long for a test.
func BenchmarkProblems(b *testing.B) {
	for name, p := range problems {
		b.Run(name, func(b *testing.B) {
			rows := p.rows(100_000)
			var got *regress.Fit
			var r *runner
			for b.Loop() {
				r = &runner{rows: rows, bundle: len(rows) / 4}
				got = must(p.fit(r.pass, 4096))
			}
			off, name := p.distance(b, got, p.inMemory(rows))
			b.ReportMetric(off, "sd")
			b.ReportMetric(float64(len(r.stages)), "passes")
			if !got.Verdict().Grade.Trustworthy() || off > tolerance {
				b.Errorf("%s is %.3f sd off: %s", name, off, got.Verdict().Message)
			}
		})
	}
}

// The coefficients of scale() and poly() would be many sds off if those came from the sample, and so would the marginal mean.
func TestWhatAFormulaLearnsIsOfAllTheRows(t *testing.T) {
	p := problems["learned terms"]
	got, want, _ := p.checkAgainstMemory(t, p.rows(testRows), testSample)
	encoding := func(f *regress.Fit) (numbers []float64) {
		_, after, _ := strings.Cut(string(f.Extra()), `"encoding"`)
		before, _, _ := strings.Cut(after, `"priors"`)
		for _, word := range strings.FieldsFunc(before, func(r rune) bool { return strings.ContainsRune(":,[]{}", r) }) {
			if x, err := strconv.ParseFloat(word, 64); err == nil {
				numbers = append(numbers, x)
			}
		}
		return numbers
	}
	if g, w := encoding(got), encoding(want); len(w) < 15 || !floats.EqualApprox(g, w, 1e-9) {
		t.Errorf("the encoding's numbers are %v, want %v", g, w)
	}
	gotZ, _, _ := got.LogEvidence()
	// The default priors' scales are the sample's, each within a few percent.
	if wantZ, _, _ := want.LogEvidence(); math.Abs(gotZ-wantZ) > 0.5 {
		t.Errorf("log Z is %v, want %v", gotZ, wantZ)
	}
}

func TestRowsThatNoStratumShowsAreFoundByTheirInfluence(t *testing.T) {
	p := problems["a rare comparison"]
	if _, _, stages := p.checkAgainstMemory(t, p.rows(3*testRows), testSample); !slices.Contains(stages, "influence") {
		t.Errorf("the passes were %v", stages)
	}
}

func TestALevelOfOneRowIsFitted(t *testing.T) {
	p := problem{regress.Spec{Formula: "y ~ factor(x) + g"}, yxg, func(rng *rand.Rand, i int) shard.Row {
		row := labelled("usual", rng.NormFloat64(), float64(i%2*10))
		if i == 7 {
			row.Labels[0] = " very  rare"
		} else if i == 8 {
			row.Numbers[1] = 5
		}
		return row
	}}
	p.checkAgainstMemory(t, p.rows(testRows), testSample)
}

// The sample has each different row once. On that alone the knot would be at x = 2.5, and g would pass for an identifier.
func TestRepeatedRowsCountInWhatIsLearned(t *testing.T) {
	for _, p := range []problem{
		{logistic("y ~ ns(x, 2)"), yx, func(rng *rand.Rand, _ int) shard.Row {
			x := min(math.Floor(2*rng.ExpFloat64()), 5)
			return numbers(coin(rng, math.Sin(x)), x)
		}},
		{regress.Spec{Formula: "y ~ g", Family: "poisson"}, yxg, func(_ *rand.Rand, i int) shard.Row {
			return labelled(fmt.Sprint("g", i%25), float64(1+i%25), 0)
		}},
	} {
		p.checkAgainstMemory(t, p.rows(5000), testSample)
	}
}

func TestOrderAndBundlesChangeNoByte(t *testing.T) {
	p := problems["logistic"]
	rows := p.rows(testRows)
	saved := func(bundle int) []byte {
		var out bytes.Buffer
		if err := must(must(p.fit((&runner{rows: rows, bundle: bundle}).pass, testSample)).Compact(0)).Save(&out); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	want := saved(len(rows))
	slices.SortFunc(rows, shard.Row.Compare) // so most bundles have one kind of response
	if !bytes.Equal(saved(777), want) {
		t.Error("the fit changed")
	}
}

// Noise on the sums stands for a likelihood that no correction can follow.
func TestAStandInThatNeverMatchesIsNotTrusted(t *testing.T) {
	p := problems["logistic"]
	r := &runner{rows: p.rows(3000), bundle: 3000}
	rng := rand.New(rand.NewPCG(1, 1))
	fit := must(p.fit(func(ctx context.Context, stage string, task []byte) ([]byte, error) {
		result, err := r.pass(ctx, stage, task)
		return shard.WithNoise(result, stage, rng), err
	}, testSample))
	if v := fit.Verdict(); v.Grade != vi.Poor || !strings.Contains(v.Message, "larger sample") || len(r.stages) > shard.MaxPasses {
		t.Errorf("after the passes %v, the verdict is %+v", r.stages, v)
	}
}

func TestBadInput(t *testing.T) {
	good := problems["logistic"]
	spoiled := func(row shard.Row) problem {
		return problem{good.spec, good.columns, func(rng *rand.Rand, i int) shard.Row {
			if i == 99 {
				return row
			}
			return good.row(rng, i)
		}}
	}
	levels := func(count int) problem {
		return problem{logistic("y ~ (1 | g)"), yxg, func(_ *rand.Rand, i int) shard.Row { return labelled(fmt.Sprint(i%count), 0, 0) }}
	}
	for want, c := range map[string]struct {
		problem
		rows, passes int
	}{
		`there is no column "z"`:                      {problem{logistic("y ~ z"), yxw, good.row}, 100, 0},
		"there are no rows of data":                   {good, 0, 1},
		"a row has 2 numbers and 0 labels":            {spoiled(numbers(1, 2)), 100, 1},
		`every row has a missing value; column "x"`:   {problem{good.spec, yx, func(*rand.Rand, int) shard.Row { return numbers(1, math.NaN()) }}, 9, 1},
		`"g" has too many different values`:           {levels(testRows), testRows, 1},
		"the regression has 1502 parameters":          {levels(1500), 3000, 2},
		"the regression has 1499 columns":             {problem{logistic("y ~ factor(g)"), yxg, levels(1500).row}, 3000, 2},
		`the row (y = 0.5, x = 1, w = 2), column "y"`: {spoiled(numbers(0.5, 1, 2)), 5000, 2},
		`column "w": +Inf is not a finite number`:     {spoiled(numbers(0, 1, math.Inf(1))), 5000, 2},
	} {
		r := &runner{rows: c.problem.rows(c.rows), bundle: 1000}
		if _, err := c.fit(r.pass, testSample); err == nil || !strings.Contains(err.Error(), want) || len(r.stages) != c.passes {
			t.Errorf("after %d passes the error is %v; want %q after %d", len(r.stages), err, want, c.passes)
		}
	}
}

func TestABadRowOutsideTheSampleIsNamed(t *testing.T) {
	p := problem{regress.Spec{Formula: "y ~ x", Family: "poisson"}, yx, nil}
	p.row = func(rng *rand.Rand, _ int) shard.Row { return numbers(float64(3+rng.IntN(9)), rng.Float64()) }
	rows := p.rows(testRows)
	rows[5] = numbers(4.5, 0.25)
	r := &runner{rows: rows, bundle: 9000}
	if _, err := p.fit(r.pass, testSample); err == nil || !strings.Contains(err.Error(), "the row (y = 4.5, x = 0.25)") || len(r.stages) < 3 {
		t.Errorf("after the passes %v, the error is %v", r.stages, err)
	}
}

func TestPassesMustSeeTheSameRows(t *testing.T) {
	p := problems["logistic"]
	for name, change := range map[string]func([]shard.Row) []shard.Row{
		"a bundle twice": func(rows []shard.Row) []shard.Row { return append(rows, rows[:100]...) },
		"another value":  func(rows []shard.Row) []shard.Row { rows[0].Numbers[1]++; return rows },
	} {
		r := &runner{rows: p.rows(500), bundle: 100}
		_, err := p.fit(func(ctx context.Context, stage string, task []byte) ([]byte, error) {
			if stage == "likelihood" {
				r.rows = change(r.rows)
			}
			return r.pass(ctx, stage, task)
		}, 0)
		if err == nil || !strings.Contains(err.Error(), "the rows changed between passes") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
	broken := errors.New("broken")
	if _, err := p.fit(func(context.Context, string, []byte) ([]byte, error) { return nil, broken }, 0); !errors.Is(err, broken) {
		t.Errorf("the error is %v", err)
	}
}

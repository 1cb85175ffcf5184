package formula

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/regress/internal/table"
)

func TestRowsBeyondTheFittedRangeAgreeWithR(t *testing.T) {
	for line := range strings.Lines(readFile(t, "beyond.tsv")) {
		text, numbers, _ := strings.Cut(line, "\t")
		var want []float64
		for _, field := range strings.Fields(numbers) {
			value, _ := strconv.ParseFloat(field, 64)
			want = append(want, value)
		}
		e, fitted := mustLearn(t, text, readFile(t, "rows.csv"))
		d, err := e.NewRows(read(t, "x\n-20\n0.5\n5\n30\n"), Use{})
		if err != nil {
			t.Fatal(err)
		}
		got := d.X.RawMatrix().Data
		if d.Smooths != nil { // only its span is mgcv's, so compare least squares fits
			whole := func(d *Design) *mat.Dense {
				var line, all mat.Dense
				line.Augment(d.X, d.Smooths[0])
				all.Augment(mat.NewVecDense(len(d.Rows), floats.Span(make([]float64, len(d.Rows)), 1, 1)), &line)
				return &all
			}
			var coefficients, predicted mat.VecDense
			if err := coefficients.SolveVec(whole(fitted), mat.NewVecDense(len(fitted.Y), fitted.Y)); err != nil {
				t.Fatal(err)
			}
			predicted.MulVec(whole(d), &coefficients)
			got = predicted.RawVector().Data
		}
		if !floats.EqualApprox(got, want, 1e-7) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

// The columns' integrated squared second derivatives are equal, and their cross terms vanish.
func TestSmoothHasTheIdentityAsItsPenalty(t *testing.T) {
	e, d := mustLearn(t, "y ~ s(x)", readFile(t, "rows.csv"))
	s := e.Smooths[0].Smooth
	const steps = 4000
	grid := mat.NewDense(steps+1, s.Columns, expand(s, floats.Span(make([]float64, steps+1), s.Lower, s.Lower+s.Range)))
	bends := mat.NewDense(steps-1, s.Columns, nil)
	bends.Apply(func(i, j int, _ float64) float64 { return grid.At(i, j) - 2*grid.At(i+1, j) + grid.At(i+2, j) }, bends)
	var penalty mat.Dense
	penalty.Mul(bends.T(), bends)
	penalty.Scale(1/penalty.At(0, 0), &penalty)
	if !mat.EqualApprox(&penalty, mat.NewDiagDense(s.Columns, floats.Span(make([]float64, s.Columns), 1, 1)), 1e-3) {
		t.Errorf("the penalty is\n%.3f", mat.Formatted(&penalty))
	}
	if squares := math.Pow(d.Smooths[0].Norm(2), 2); math.Abs(squares-float64(len(d.Rows))) > 1e-6 {
		t.Errorf("the squares sum to %v in %d rows", squares, len(d.Rows))
	}
}

func TestYesAndNoSpanTheColumnsOfAFactor(t *testing.T) {
	const rows = "y,x,t\n1,2,no\n2,3,Yes\n3,5,yes\n"
	for text, want := range map[string]string{
		"y ~ t":       "[t] [0 1 1]",
		"y ~ t*x":     "[t x t:x] [0 2 0 1 3 3 1 5 5]",
		"y ~ t + t:x": "[t tno:x tYes:x] [0 2 0 1 0 3 1 0 5]",
		"y ~ x:t":     "[x:tno x:tYes] [2 0 0 3 0 5]",
		"y ~ 0 + t":   "[tno tYes] [1 0 0 1 0 1]",
	} {
		e, d := mustLearn(t, text, rows)
		equal(t, text, fmt.Sprint(e.Names(e.Terms), d.X.RawMatrix().Data), want)
		respelled, err := e.NewRows(read(t, "x,t\n2,FALSE\n3,1\n5,true\n"), Use{})
		if err != nil || !mat.Equal(respelled.X, d.X) {
			t.Errorf("%s: other spellings give %v, %v", text, respelled, err)
		}
		_, err = e.NewRows(read(t, "x,t\n2,2\n"), Use{})
		wantError(t, text, err, "2 is neither Yes nor no")
	}
}

func TestLabelsAreText(t *testing.T) {
	for _, labels := range [][]string{{"1.1", "1.10", "1.2", "1.20"}, {"007", "07", "7", "10"}, {"10E1", "1E2"}} {
		tab := read(t, "y,g\n1,"+strings.Join(labels, "\n1,"))
		e, _, err := learn("y ~ factor(g) + (1 | g)", tab)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "the factor's levels", e.Variables[0].Levels, labels)
		equal(t, "the group's levels", e.Groups[0].Levels, labels)
		if notes := fmt.Sprint(tab.Notes()); !strings.Contains(notes, "count as different levels") {
			t.Errorf("%v: the notes are %s", labels, notes)
		}
	}
	for _, c := range []struct {
		fitted, label string
		textLabels    bool
		want          string
	}{
		{"7;8", "07", true, "07"}, {"1.1;1.2", "1.10", true, "1.10"}, {"1.5;2", "2.0", true, "2.0"},
		{"7;8", "8.0", true, "8"}, {"0.5;1.5", "1,5", true, "1.5"}, {"No;Yes", "YES", true, "Yes"}, {"7;8", "08", false, "8"},
	} {
		e := &Encoding{TextLabels: c.textLabels, Groups: []Group{{Variable: Variable{Column: "g", Levels: strings.Split(c.fitted, ";")}}}}
		d, err := e.NewRows(read(t, "g;z\n"+c.label+";0\n"), Use{NewGroups: true})
		if err != nil || d.Groups[0].Labels[0] != c.want {
			t.Errorf("%+v: got %v, %v", c, d, err)
		}
	}
}

func TestLookalikeLevelsAreNoted(t *testing.T) {
	many := "y,arm\n" + strings.Repeat("1,control\n1,treated\n1,A+\n1,A-\n1,clinic 1\n", 10)
	for odd, noted := range map[string]bool{
		"control.": true, "CONTROL": true, "con trol": true, "contról": true, "contorl": true, "ｃｏｎｔｒｏｌ": true, "<b>control</b>": true,
		"placebo": false, "clinic 2": false,
	} {
		tab := read(t, many+"1,"+odd+"\n")
		if _, _, err := learn("y ~ arm", tab); err != nil {
			t.Fatal(err)
		}
		if notes := fmt.Sprint(tab.Notes()); strings.Contains(notes, odd) != noted || len(tab.Notes()) > 1 {
			t.Errorf("%s: the notes are %s", odd, notes)
		}
	}
}

func TestGroupTerms(t *testing.T) {
	rows := readFile(t, "rows.csv")
	for text, want := range map[string]string{
		"(x | a)":                 "a 3 true [x] false;",
		"(1 + x + b || a)":        "a 3 true [x bv] true;",
		"(1 | a) + (0 + x | a)":   "a 3 true [] false;a 3 false [x] false;",
		"(b - 1 | factor(k))":     "k 3 false [bu bv] false;",
		"(1 | a/b) + (1 | a)":     "a 3 true [] false;a:b 6 true [] false;",
		"(x * z | b:a)":           "b:a 6 true [x z x:z] false;",
		"x + (poly(z, 2) | b/k) ": "b 2 true [poly(z, 2)1 poly(z, 2)2] false;b:k 6 true [poly(z, 2)1 poly(z, 2)2] false;",
	} {
		e, _ := mustLearn(t, "y ~ "+text, rows)
		got := ""
		for _, g := range e.Groups {
			got += fmt.Sprint(g.Column, " ", len(g.Levels), !g.NoIntercept, e.Names(g.Terms), g.Uncorrelated, ";")
		}
		equal(t, text, got, want)
	}
	e, d := mustLearn(t, "y ~ (1 | a:b)", "y,a,b\n1,p:q,r\n2,p,q:r\n3,p,10\n4,p,9\n5,p,9\n")
	equal(t, "combined levels", e.Groups[0].Levels, []string{`"p:q":r`, `p:"q:r"`, "p:9", "p:10"})
	equal(t, "their rows", d.Groups[0].Labels[2:], []string{"p:10", "p:9", "p:9"})
}

func TestMargins(t *testing.T) {
	for text, want := range map[string]string{
		"a*b + x":                  "[[] [] [] [] [] []]",
		"x*b":                      "[[] [] [1]]",
		"b/x":                      "[[] [0] [0]]",
		"b/x + I(x^2)":             "[[] [0 2 3] [0] [0]]",
		"b/x + z + x:z":            "[[] [] [0] [0] [0 1 2 3]]",
		"0 + x + b":                "[[1 2] [] []]",
		"I(x^3) + x + I(x*x)":      "[[1 2] [] [1]]",
		"poly(x, 2, raw = TRUE)*b": "[[] [0] [] [2] [0 2 3]]",
		"x*z*b":                    "[[] [] [] [0 1] [2] [2] [0 1 2 4 5]]",
		"log(x) + x + I(log(x)^2)": "[[] [] [0]]",
	} {
		e, _ := mustLearn(t, "y ~ "+text, readFile(t, "rows.csv"))
		equal(t, text, fmt.Sprint(e.Margins()), want)
	}
}

func TestNothingIsLearnedFromRowsThatDoNotCount(t *testing.T) {
	const rows = "s,f,x,a,w\n2,8,0,p,1\n5,5,1,q,1\n8,2,2,p,1\n7,2,4,q,1\n"
	f, err := Parse("cbind(s, f) ~ scale(x) + ns(x, 2) + a")
	if err != nil {
		t.Fatal(err)
	}
	var saved []string
	for _, extra := range []string{"", "0,0,50,a,1\n", "3,3,-9,z,0\n", ",,,,\n"} {
		e, d, err := f.Learn(read(t, rows+extra), Options{Weights: "w"})
		if err != nil || d.Dropped > 0 || d.Gaps != nil {
			t.Fatal(d, err)
		}
		encoded, _ := json.Marshal(e)
		saved = append(saved, string(encoded))
		equal(t, "the encoding with "+extra, string(encoded), saved[0])
	}
}

func TestResponses(t *testing.T) {
	const rows = "t,s,n,state,grade\n5,1,4,alive,Low\n7,2,6,dead,High\n9,2,2,dead,Medium\n"
	for text, want := range map[string]string{
		"Surv(t, s) ~ 1":               "[5 7 9] [] [true false false]",
		"Surv(t/10, s - 1) ~ 1":        "[0.5 0.7 0.9] [] [true false false]",
		"Surv(t, state == 'dead') ~ 1": "[5 7 9] [] [true false false]",
		"cbind(s, n - s) ~ 1":          "[1 2 2] [4 6 2] []",
		"sqrt(t + 0*n)  ~ 1":           fmt.Sprint([]float64{math.Sqrt(5), math.Sqrt(7), 3}, " [] []"),
	} {
		_, d := mustLearn(t, text, rows)
		equal(t, text, fmt.Sprint(d.Y, d.Trials, d.Censored), want)
	}
	ordinal := func(text string, levels map[string][]string) (*Design, error) {
		f, err := Parse(text)
		if err != nil {
			return nil, err
		}
		_, d, err := f.Learn(read(t, rows), Options{Classes: true, Ordered: true, Levels: levels})
		return d, err
	}
	_, err := ordinal("grade ~ 1", nil)
	wantError(t, "classes of text", err, "their order must be given")
	_, err = ordinal("n ~ 1", map[string][]string{"t": {"5"}})
	wantError(t, "levels of another column", err, "neither a term nor the response")
	for text, levels := range map[string]map[string][]string{
		"grade ~ 1": {"grade": {"Low", "Medium", "High"}},
		"ordered(grade, levels = c('Low', 'Medium', 'High')) ~ 1": nil,
	} {
		if d, err := ordinal(text, levels); err != nil || fmt.Sprint(d.Y) != "[0 2 1]" {
			t.Errorf("%s: got %v, %v", text, d, err)
		}
	}
}

func TestPopulationNeedsNoGroupsAndAveragesFactors(t *testing.T) {
	e, _ := mustLearn(t, "y ~ a*x + (z | b)", readFile(t, "rows.csv"))
	grid, err := table.FromColumns([]table.Column{{Name: "x", Numbers: []float64{6}}}, table.Marks{})
	if err != nil {
		t.Fatal(err)
	}
	d, err := e.NewRows(grid, Use{Population: true, Average: true})
	if err != nil || !floats.EqualApprox(d.X.RawRowView(0), []float64{1.0 / 3, 1.0 / 3, 6, 2, 2}, 1e-15) {
		t.Errorf("got %v, %v", d, err)
	}
	_, err = e.NewRows(grid, Use{Population: true})
	wantError(t, "an absent factor", err, `no column "a"`)
}

package formula

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/regress/internal/table"
)

func read(t testing.TB, text string) *table.Table {
	t.Helper()
	tab, err := table.Read(strings.NewReader(text), table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return tab
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func learn(text string, tab *table.Table) (*Encoding, *Design, error) {
	f, err := Parse(text)
	if err != nil {
		return nil, nil, err
	}
	return f.Learn(tab, Options{})
}

func mustLearn(t *testing.T, text, rows string) (*Encoding, *Design) {
	t.Helper()
	e, d, err := learn(text, read(t, rows))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e, d
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, what string, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%s: got error %v, want one with %q", what[:min(len(what), 60)], err, part)
	}
}

func TestAgreesWithRModelMatrix(t *testing.T) {
	rows := readFile(t, "rows.csv")
	for line := range strings.Lines(readFile(t, "model_matrix.tsv")) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		text, names, sums := fields[0], strings.Split(fields[1], ";"), strings.Fields(fields[2])
		e, d := mustLearn(t, text, rows)
		intercept := names[0] == "(Intercept)"
		if intercept {
			names, sums = names[1:], sums[1:]
		}
		if e.Intercept != intercept || !slices.Equal(e.Names(e.Terms), names) {
			t.Errorf("%s: intercept %v and %v, want %v and %v", text, e.Intercept, e.Names(e.Terms), intercept, names)
			continue
		}
		for j, name := range names {
			got := 0.0
			for i := range d.Rows {
				got += d.X.At(i, j) * math.Sqrt(float64(i+1))
			}
			if want, _ := strconv.ParseFloat(sums[j], 64); math.Abs(got-want) > 1e-9*(1+math.Abs(want)) {
				t.Errorf("%s: column %s sums to %v, want %v", text, name, got, want)
			}
		}
	}
}

func TestRefusesByName(t *testing.T) {
	tab := read(t, readFile(t, "rows.csv"))
	for text, part := range map[string]string{
		"":                                  "needs a response",
		"~ x":                               "needs a response",
		"y ~":                               "it ends where",
		"y ~ x +":                           "it ends where",
		"y ~ x ~ z":                         "second ~",
		"y + z ~ x":                         "single response",
		"y ~ (x > 1)":                       "I(x > 1)",
		"y ~ I(x - max(x, z))":              "pmax()",
		"y | cens(k) ~ x":                   "Surv(time, status)",
		"y | se(k) ~ x":                     "only trials() and weights()",
		"y | trials(2*k) ~ x":               "takes one column",
		"cbind(k, x) | trials(k) ~ z":       "given twice",
		"y ~ scale(x, center = 3)":          "TRUE or FALSE",
		"y ~ pmax(x)":                       "two values",
		"y ~ x^0.5":                         "I(x^2)",
		"y ~ bs(x, 4)":                      "character 5: the function bs()",
		"y ~ log(base = 2, x)":              "then a number as its base",
		"y ~ log(x, 1)":                     "not a finite number",
		"y ~ sqrt(x, 2)":                    "sqrt() takes one value",
		"y ~ I(poly(x, 2))":                 "poly() is not supported here",
		"y ~ I(3)":                          "uses no column",
		"y ~ I('x')":                        "can only be compared",
		"y ~ 'x'":                           "backquotes",
		"y ~ I(a == 'lo')":                  `did you mean "low"?`,
		"y ~ I(x/(k - 2))":                  "x/(k - 2) is not a finite number",
		"y ~ sqrt(z)":                       `line 2, column "z": sqrt(z) needs values of at least 0`,
		"y ~ scale(0*x)":                    "values that differ",
		"y ~ poly(k, 3)":                    "poly(k, 3): it needs 4 different values, and the data have 3",
		"y ~ poly(x, 21)":                   "from 1 to 20",
		"y ~ poly(x, z)":                    "whole number",
		"y ~ ns(x, knots = 99)":             "inside the data's range",
		"y ~ ns(x, 3, knots = 4)":           "either df or",
		"y ~ ns(x * (x > 6), 3)":            "knots coincide",
		"y ~ s(k)":                          "s(k): it needs 10 different values",
		"y ~ s(a)":                          `line 2, column "a"`,
		"y ~ s(x, z)":                       "one variable",
		"y ~ s(x, by = a)":                  "s() takes x, k, and not by",
		"y ~ s(x, k = 101)":                 "from 3 to 100",
		"y ~ a:s(x)":                        "cannot be part of an interaction",
		"y ~ relevel(a, 'md')":              `the baseline "md" is not a level of "a"; did you mean "mid"?`,
		"y ~ relevel(a, 2)":                 "in quotes",
		"y ~ factor(a, c('low', 'mid'))":    `line 3, column "a": "high" is not among the levels given`,
		"y ~ factor(b, c('u', 'v', 'u'))":   "twice",
		"y ~ ordered(a)":                    "for the response",
		"y ~ x | a":                         "its own brackets",
		"y ~ (0 | a)":                       "no intercept and no slope",
		"y ~ (1 | a) + (x | a)":             "the intercept varies by",
		"y ~ (s(x) | a)":                    "cannot be part of a group term",
		"y ~ (1 | log(x))":                  "after the bar",
		"y ~ (a*c*b*x | k)":                 "limit of 20 slopes",
		"Surv(x, k) ~ z":                    "the status is 10",
		"Surv(x) ~ z":                       "event is absent",
		"y ~ I(" + repeat("x+", 200) + "x)": "200 operands",
		"y ~ x:(1 | a)":                     "cannot be part of an interaction",
		"y ~ x - offset(z)":                 "cannot be removed",
		"y ~ 2":                             "the number 2",
		"y ~ x z":                           "backquotes",
		"y ~ d$x":                           "$",
		"y ~ x = 1":                         `"=" is not supported`,
		"y ~ `x":                            "never closed",
		"y ~ (x":                            "closing bracket",
		"y ~ 0":                             "no term",
		"y ~ y":                             "also among the terms",
		"y ~ xx":                            `did you mean "x"?`,
		"y ~ . - zz":                        `did you mean "z"?`,
		"y ~ log(z)":                        `column "z": log(z) needs values above 0`,
		"y ~ log(a)":                        `line 2, column "a"`,
		"a ~ x":                             "3 different values",
		"cbind(k, z) ~ x":                   "not a count of failures",
		"cbind(y) ~ x":                      "failures is absent",
		"y ~ " + repeat("(", 60):            "nested deeper",
		repeat("x", MaxBytes+1):             "longer than the limit",
	} {
		_, _, err := learn(text, tab)
		wantError(t, text, err, part)
	}
}

var repeat = strings.Repeat

func TestLimits(t *testing.T) {
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprint("x", i))
	}
	wide := read(t, "y,"+strings.Join(names, ",")+"\n"+repeat("1,", 200)+"1\n")
	levels := "y,a,b\n"
	for i := range 600 {
		levels += fmt.Sprintf("1,a%d,b%d\n", i%200, i%150)
	}
	_, _, err := learn("y ~ .*.*.*.", wide)
	wantError(t, "products of dots", err, "10000 terms")
	_, _, err = learn("y ~ "+strings.Join(names[:11], ":"), wide)
	wantError(t, "a long interaction", err, "10 variables")
	_, _, err = learn("y ~ a*b", read(t, levels))
	wantError(t, "many levels", err, "a:b takes the model past the limit")
}

func TestRolesAndMissingRows(t *testing.T) {
	f, err := Parse("cbind(s, f) ~ . - id + offset(log(t)) + offset(o) + (1 | g)")
	if err != nil {
		t.Fatal(err)
	}
	e, d, err := f.Learn(read(t, "id,s,f,my x,t,o,g,w\nNA,1,2,0.5,1,3,10,1\n2,3,4,,1,0,5,1\n3,5,0,2,1,4,9,2\n"), Options{Weights: "w"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "names", e.Names(e.Terms), []string{"my x"})
	equal(t, "group levels", e.Groups[0].Levels, []string{"9", "10"})
	d.Hash = ""
	equal(t, "design", *d, Design{
		Rows: []int{0, 2}, Gaps: []Gap{{"my x", 1}}, Dropped: 1, X: mat.NewDense(2, 1, []float64{0.5, 2}), Offset: []float64{3, 4},
		Groups: []GroupDesign{{Labels: []string{"10", "9"}}}, Y: []float64{1, 5}, Trials: []float64{3, 5}, Weights: []float64{1, 2},
	})
}

func TestLevels(t *testing.T) {
	e, d := mustLearn(t, "`the y` ~ s + factor(k)", "the y,s,k\nwell,b,2\nill,Éa,2\nill,A,10\nwell,f,10\n")
	equal(t, "names", e.Names(e.Terms), []string{"sb", "sÉa", "sf", "factor(k)10"})
	equal(t, "y", d.Y, []float64{1, 0, 0, 1})

	e, _ = mustLearn(t, "y ~ a + ab", "y,a,ab\n1,a,1\n2,b,3\n")
	equal(t, "clashing names", e.Names(e.Terms), []string{"ab #2", "ab"})

	_, _, err := learn("y ~ s", read(t, "y,s\n1,a\n2,a\nNA,b\n"))
	wantError(t, "one level", err, `"a" in every row`)
	identifiers := "y,s\n"
	for i := range 30 {
		identifiers += fmt.Sprintf("1,%d kg\n", i)
	}
	_, _, err = learn("y ~ s", read(t, identifiers))
	wantError(t, "identifiers", err, "30 different values in 30 rows")
}

func TestNewRowsAreCodedAsFittedRows(t *testing.T) {
	rows := readFile(t, "rows.csv")
	fitted, all := mustLearn(t, "y ~ a*x + log(x):b + offset(z) + (1 | k) + (scale(z) | b:a) + poly(z, 2) + ns(x, 3) + s(z) + I(a == 'low')", rows)
	saved, _ := json.Marshal(fitted)
	var e Encoding
	if err := json.Unmarshal(saved, &e); err != nil || e.Check() != nil {
		t.Fatal(err, e.Check())
	}
	lines := strings.Split(strings.TrimSpace(rows), "\n")
	for i, line := range lines[1:] {
		d, err := e.NewRows(read(t, lines[0]+"\n"+line), Use{})
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "x", d.X.RawRowView(0), all.X.RawRowView(i))
		equal(t, "groups", d.Groups[0].Labels[0]+d.Groups[1].Labels[0], all.Groups[0].Labels[i]+all.Groups[1].Labels[i])
		equal(t, "slope", d.Groups[1].X.At(0, 0), all.Groups[1].X.At(i, 0))
		equal(t, "smooth", d.Smooths[0].RawRowView(0), all.Smooths[0].RawRowView(i))
	}

	_, err := e.NewRows(read(t, "a,x,b,z,k\nlow,1,u,0,2.0\nhihg,1,u,0,2\n"), Use{NewGroups: true})
	wantError(t, "new level", err, `line 3, column "a": the level "hihg" was not in the fitted data; did you mean "high"?`)
	newGroup := read(t, "a,x,b,z,k\nlow,1,u,0,7\n")
	_, err = e.NewRows(newGroup, Use{})
	wantError(t, "new group", err, `the level "7"`)
	if d, err := e.NewRows(newGroup, Use{NewGroups: true}); err != nil || d.Groups[0].Labels[0] != "7" {
		t.Errorf("an allowed new group gives %v, %v", d, err)
	}
}

func TestHashFollowsValuesAlone(t *testing.T) {
	e, d := mustLearn(t, "y ~ x + s", "y,x,s\n1,0.5,a\n0,0,b\n")
	for rows, same := range map[string]bool{
		"s;note;x;y\r\na;hello;0,50;yes\r\nb;;-0;no\r\n": true,
		"y,x,s\n1,0.5,a\n0,1e-9,b\n":                     false,
		"y,x,s\n1,0.5,b\n0,0,a\n":                        false,
	} {
		other, err := e.Observed(read(t, rows))
		if err != nil || (other.Hash == d.Hash) != same {
			t.Errorf("%q: error %v, want the same hash: %v", rows, err, same)
		}
	}
}

func TestCheckRefusesDamage(t *testing.T) {
	for _, damaged := range []string{
		`{}`,
		`{"response":[{"column":"y"}],"terms":[[{"variable":0}]]}`,
		`{"response":[{"column":"y"}],"terms":[[]]}`,
		`{"response":[{"column":"y"}],"variables":[{"column":"a","levels":["u"]}],"terms":[[{"variable":0}]]}`,
		`{"response":[{"column":"y"}],"variables":[{"column":"a","function":"exp"}]}`,
		`{"response":[{"column":"y"}],"groups":[{"column":"g"}]}`,
		`{"response":[{"expr":{"op":"+","args":[null,null]}}]}`,
		`{"response":[{"column":"y"}],"variables":[{"column":"x","poly":{"degree":2}}]}`,
		`{"response":[{"column":"y"}],"variables":[{"column":"x","spline":{"columns":2,"lower":0,"upper":1,"knots":[7]}}]}`,
		`{"response":[{"column":"y"}],"smooths":[{"column":"x"}]}`,
		`{"response":[{"column":"y"}],"groups":[{"column":"g","levels":["a"],"terms":[[{"variable":0}]]}]}`,
	} {
		var e Encoding
		if err := json.Unmarshal([]byte(damaged), &e); err != nil {
			t.Fatal(err)
		}
		wantError(t, damaged, e.Check(), "the encoding has")
	}
}

func FuzzFormula(f *testing.F) {
	for _, seed := range []string{"y ~ .", "log(x) ~ a*b - 1 + (1|c)", "cbind(k, x) ~ (a + `b`):factor(k) + offset(log(x))", "y ~ x %in% (",
		"Surv(x, z > 0) ~ (a + b)^2/poly(z, 2) + s(x, k = 4) + (0 + I(x^2) || a/c)"} {
		f.Add(seed)
	}
	rows := readFile(f, "rows.csv")
	f.Fuzz(func(t *testing.T, text string) {
		tab := read(t, rows)
		e, d, err := learn(text, tab)
		if err != nil {
			return
		}
		names := slices.Compact(slices.Sorted(slices.Values(e.Names(e.Terms))))
		if d.X != nil && d.X.RawMatrix().Cols != len(names) || len(e.Margins()) != len(names) {
			t.Fatalf("the design does not have a column for each of %d distinct names", len(names))
		}
		again, err := e.Observed(tab)
		if err != nil || !reflect.DeepEqual(again, d) {
			t.Fatalf("the encoding does not reproduce its design: %v", err)
		}
	})
}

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

	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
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
	return f.Learn(tab, "", "")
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
		t.Errorf("%s: got error %v, want one with %q", table.Shorten(what), err, part)
	}
}

func TestAgreesWithRModelMatrix(t *testing.T) {
	rows := readFile(t, "rows.csv")
	for line := range strings.Lines(readFile(t, "model_matrix.tsv")) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		text, names, sums := fields[0], strings.Fields(fields[1]), strings.Fields(fields[2])
		e, d := mustLearn(t, text, rows)
		intercept := names[0] == "(Intercept)"
		if intercept {
			names, sums = names[1:], sums[1:]
		}
		if e.Intercept != intercept || !slices.Equal(e.Names(), names) {
			t.Errorf("%s: intercept %v and %v, want %v and %v", text, e.Intercept, e.Names(), intercept, names)
			continue
		}
		for j, name := range names {
			got := 0.0
			for i := range d.Rows {
				got += d.X[i*d.Width+j] * math.Sqrt(float64(i+1))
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
		"":                       "needs a response",
		"~ x":                    "needs a response",
		"y ~":                    "it ends where",
		"y ~ x +":                "it ends where",
		"y ~ x ~ z":              "second ~",
		"y + z ~ x":              "single response",
		"y ~ x^2":                "^ is not supported",
		"y ~ (x + z)^2":          "^ is not supported",
		"y ~ a/b":                "/ is not supported",
		"y ~ a %in% b":           "%in% is not supported",
		"y ~ I(x^2)":             "I() is not supported",
		"y ~ poly(x, 2)":         "character 5: the function poly()",
		"sqrt(y) ~ x":            "sqrt()",
		"y ~ log(x + 1)":         `"+" is not supported inside log()`,
		"y ~ log(x, 2)":          `"," is not supported inside log()`,
		"y ~ log(log(x))":        "inside log()",
		"y ~ (x | a)":            "group slopes",
		"y ~ (1 + x | a)":        "group slopes",
		"y ~ (1 || a)":           "||",
		"y ~ (1 | a/b)":          "nesting groups with /",
		"y ~ x:(1 | a)":          "cannot be part of an interaction",
		"y ~ x - offset(z)":      "cannot be removed",
		"y ~ 2":                  "the number 2",
		"y ~ x z":                "backquotes",
		"y ~ d$x":                "$",
		"y ~ x = 1":              `"=" is not supported`,
		"y ~ `x":                 "never closed",
		"y ~ (x":                 "closing bracket",
		"y ~ 0":                  "no term",
		"y ~ y":                  "also among the terms",
		"y ~ xx":                 `did you mean "x"?`,
		"y ~ . - zz":             `did you mean "z"?`,
		"y ~ log(z)":             `column "z": log(z) needs values above 0`,
		"y ~ log(a)":             `line 2, column "a"`,
		"a ~ x":                  "3 different values",
		"cbind(k, z) ~ x":        "not a count of failures",
		"cbind(y) ~ x":           "two columns",
		"cbind(y, k - y) ~ x":    "--trials",
		"y ~ " + repeat("(", 60): "nested deeper",
		repeat("x", MaxBytes+1):  "longer than the limit",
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
	e, d, err := f.Learn(read(t, "id,s,f,my x,t,o,g,w\nNA,1,2,0.5,1,3,10,1\n2,3,4,,1,0,5,1\n3,5,0,2,1,4,9,2\n"), "w", "")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "names", e.Names(), []string{"my x"})
	equal(t, "group levels", e.Groups[0].Levels, []string{"9", "10"})
	d.Hash = ""
	equal(t, "design", *d, Design{
		Rows: []int{0, 2}, Gaps: []Gap{{"my x", 1}}, X: []float64{0.5, 2}, Width: 1, Offset: []float64{3, 4},
		Groups: [][]int{{1, 0}}, Y: []float64{1, 5}, Trials: []float64{3, 5}, Weights: []float64{1, 2},
	})
}

func TestLevels(t *testing.T) {
	e, d := mustLearn(t, "`the y` ~ s + factor(k)", "the y,s,k\nwell,b,2.0\nill,Éa,2\nill,A,10\nwell,f,10\n")
	equal(t, "names", e.Names(), []string{"sb", "sÉa", "sf", "factor(k)10"})
	equal(t, "y", d.Y, []float64{1, 0, 0, 1})

	e, _ = mustLearn(t, "y ~ a + ab", "y,a,ab\n1,a,1\n2,b,3\n")
	equal(t, "clashing names", e.Names(), []string{"ab #2", "ab"})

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
	fitted, all := mustLearn(t, "y ~ a*x + log(x):b + offset(z) + (1 | k)", rows)
	saved, _ := json.Marshal(fitted)
	var e Encoding
	if err := json.Unmarshal(saved, &e); err != nil || e.Check() != nil {
		t.Fatal(err, e.Check())
	}
	lines := strings.Split(strings.TrimSpace(rows), "\n")
	for i, line := range lines[1:] {
		d, err := e.NewRows(read(t, lines[0]+"\n"+line), false)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "x", d.X, all.X[i*all.Width:][:all.Width])
		equal(t, "group", d.Groups[0][0], all.Groups[0][i])
	}

	_, err := e.NewRows(read(t, "a,x,b,z,k\nlow,1,u,0,2.0\nhihg,1,u,0,2\n"), true)
	wantError(t, "new level", err, `line 3, column "a": the level "hihg" was not in the fitted data; did you mean "high"?`)
	newGroup := read(t, "a,x,b,z,k\nlow,1,u,0,7\n")
	_, err = e.NewRows(newGroup, false)
	wantError(t, "new group", err, `the level "7"`)
	if d, err := e.NewRows(newGroup, true); err != nil || d.Groups[0][0] != NewLevel {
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
	} {
		var e Encoding
		if err := json.Unmarshal([]byte(damaged), &e); err != nil {
			t.Fatal(err)
		}
		wantError(t, damaged, e.Check(), "the encoding has")
	}
}

func FuzzFormula(f *testing.F) {
	for _, seed := range []string{"y ~ .", "log(x) ~ a*b - 1 + (1|c)", "cbind(k, x) ~ (a + `b`):factor(k) + offset(log(x))", "y ~ x %in% ("} {
		f.Add(seed)
	}
	rows := readFile(f, "rows.csv")
	f.Fuzz(func(t *testing.T, text string) {
		tab := read(t, rows)
		e, d, err := learn(text, tab)
		if err != nil {
			return
		}
		names := slices.Compact(slices.Sorted(slices.Values(e.Names())))
		if len(d.X) != len(names)*len(d.Rows) {
			t.Fatalf("%d values for %d rows of %d distinct names", len(d.X), len(d.Rows), len(names))
		}
		again, err := e.Observed(tab)
		if err != nil || !reflect.DeepEqual(again, d) {
			t.Fatalf("the encoding does not reproduce its design: %v", err)
		}
	})
}

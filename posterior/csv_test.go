package posterior

import (
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestCSV(t *testing.T) {
	d := Draws{Names: []string{"L[2,1]", "=1+1", "weight__"}, Values: mat.NewDense(2, 3, []float64{0.1, 1e-300, 1000000.123, math.Inf(1), math.Inf(-1), math.NaN()}), Weights: []float64{0.25, 0.75}}
	var text strings.Builder
	must(0, d.WriteCSV(&text))
	if want := "\"L[2,1]\",'=1+1,weight__,weight___\n0.1,1e-300,1.000000123e+06,0.25\nInf,-Inf,NaN,0.75\n"; text.String() != want {
		t.Errorf("got\n%swant\n%s", &text, want)
	}
}

func TestStanNames(t *testing.T) {
	for names, want := range map[string]string{
		"Sepal.Length a,b x__ =1+1":          "Sepal_Length a_b x x_1_1",
		"a.b a_b a:b a_b_2 lp__ draw":        "a_b_3 a_b a_b_4 a_b_2 lp draw_2",
		"L[1,1] s L[1,2] L[2,1] L[2,2]":      "L.1.1 L.2.1 L.1.2 L.2.2 s",
		"t[2] t[1] t t":                      "t.1 t.2 t_2 t_3",
		"u[1] u[3] v[York] w[0] (Intercept)": "u_1 u_3 v_York w_0 Intercept",
		"y[1] y[1] größe ?":                  "y_1 y_1_2 größe x",
	} {
		if got, _ := stanColumns(strings.Fields(names)); strings.Join(got, " ") != want {
			t.Errorf("%s became %v, want %s", names, got, want)
		}
	}
}

func FuzzStanNames(f *testing.F) {
	f.Add("a[1] a[2] a.1 a_1 b[2,9223372036854775807] __ \xff")
	safe := regexp.MustCompile(`^\pL[\pL\p{Nd}]*(_[\pL\p{Nd}]+)*(\.[1-9][0-9]*)*$`)
	f.Fuzz(func(t *testing.T, text string) {
		names := strings.Split(text, " ")
		header, order := stanColumns(names)
		slices.Sort(header)
		slices.Sort(order)
		if len(slices.Compact(header)) != len(names) || !slices.Equal(order, sequence(len(names))) || slices.ContainsFunc(header, func(s string) bool { return !safe.MatchString(s) }) {
			t.Errorf("%q became %q", names, header)
		}
	})
}

func TestStanCSV(t *testing.T) {
	d := Draws{Names: []string{"m[1,1]", "m[1,2]", "m[2,1]", "m[2,2]"}, Values: mat.NewDense(2, 4, []float64{0, 0, 0, 0, 11, 12, 21, 22}), Weights: []float64{0, 1}, LogP: []float64{0, -3}}
	var text strings.Builder
	must(0, d.WriteStanCSV(&text))
	want := "# model = boostvi\n# method = sample\n# num_samples = 1\n# num_warmup = 1\n# save_warmup = 0\n# thin = 1\n# algorithm = boosted_vi\n" +
		"lp__,lp_approx__,m.1.1,m.2.1,m.1.2,m.2.2\n-3,0,11,21,12,22\n#\n# "
	if !strings.HasPrefix(text.String(), want) {
		t.Errorf("got\n%s", &text)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriteErrorsAreReported(t *testing.T) {
	p := must(New(roughFit(50, 1), logNormal(1)))
	for i, write := range []func(io.Writer) error{p.Draws().WriteCSV, p.Draws().WriteStanCSV, p.Save} {
		if err := write(fullDisk{}); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("writer %d: %v", i, err)
		}
	}
}

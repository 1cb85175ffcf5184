package posterior

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/fixture"
)

func compactBytes(c *Compact) []byte {
	var file bytes.Buffer
	must(0, c.Save(&file))
	return file.Bytes()
}

// compactOf returns the compact form of functions of standard normals.
func compactOf(dim int, functions ...func(z []float64) float64) *Compact {
	normal := fixture.Normal(dim, 0, 1)
	target := fixture.Named{Target: fixture.Target(normal), Value: func(j int, z []float64) float64 { return functions[j](z) }}
	for j := range functions {
		target.Labels = append(target.Labels, fmt.Sprint("f", j))
	}
	return must(LoadCompact(bytes.NewReader(compactBytes(must(must(New(&boost.Result{Mixture: normal}, target)).Compact(0))))))
}

// A random thousand would be off by 0.03 sd in a mean and 0.07 sd in a quantile.
func TestCompactDrawsStandForTheWeightedOnes(t *testing.T) {
	p := must(New(roughFit(20_000, 1), logNormal(1)))
	c := must(p.Compact(0))
	got, want := c.Draws().Summary().Estimates[0], p.Summary().Estimates[0]
	if c.Draws().Len() != 1000 || c.Draws().Weights != nil || math.Abs(got.Mean-want.Mean) > 0.015*want.SD || math.Abs(got.SD/want.SD-1) > 0.015 {
		t.Errorf("%d draws give %+v, want %+v", c.Draws().Len(), got, want)
	}
	for k, q := range c.Summary(0.05, 0.3, 0.95).Estimates[0].Quantiles {
		if exact := 1 + 0.5*distuv.UnitNormal.Quantile([]float64{0.05, 0.3, 0.95}[k]); math.Abs(q-exact) > 0.06*want.SD {
			t.Errorf("a quantile is %v, want %v", q, exact)
		}
	}
	picked := make([]float64, 4000)
	for decision := range picked {
		picked[decision] = c.Draw(uint64(decision))[0]
	}
	if mean, r := stat.Mean(picked, nil), stat.Correlation(picked[1:], picked[:3999], nil); math.Abs(mean-1) > 0.04 || math.Abs(r) > 0.07 {
		t.Errorf("the decisions' draws have the mean %v and the serial correlation %v", mean, r)
	}
}

// The second quantity is log-normal. A random thousand would have these quantiles of the first off by
// 0.043 sd, and 90 errors give a root mean square to about 8%.
func TestAHeavyTailLeavesOtherQuantilesBalanced(t *testing.T) {
	const seeds = 30
	probabilities, squares := []float64{0.3, 0.4, 0.85}, 0.0
	for seed := range uint64(seeds) {
		p := must(New(roughFit(20_000, seed), logNormal(1)))
		got, want := must(p.Compact(0)).Summary(probabilities...).Estimates[0], p.Summary(probabilities...).Estimates[0]
		for k, q := range got.Quantiles {
			squares += math.Pow((q-want.Quantiles[k])/want.SD, 2)
		}
	}
	if rms := math.Sqrt(squares / float64(seeds*len(probabilities))); rms > 0.033 {
		t.Errorf("the quantiles are off by %.3f sd", rms)
	}
}

func TestCompactLoadsAsItWasSaved(t *testing.T) {
	p := must(New(roughFit(4000, 2), logNormal(1))).WithExtra([]byte(`{"test":"<b>"}`))
	c := must(p.Compact(0))
	file := compactBytes(c)
	loaded := must(LoadCompact(bytes.NewReader(file)))
	if fmt.Sprintf("%+v", *loaded.Summary()) != fmt.Sprintf("%+v", *p.Summary()) || !mat.Equal(loaded.Draws().Values, c.Draws().Values) ||
		!bytes.Equal(loaded.Extra(), p.Extra()) || !bytes.Equal(compactBytes(loaded), file) || !bytes.Equal(compactBytes(must(p.Compact(0))), file) {
		t.Errorf("it loads as\n%v", loaded.Summary())
	}
	if whole := must(LoadCompact(bytes.NewReader(savedBytes(t, p)))); whole.Summary().String() != p.Summary().String() {
		t.Errorf("the whole fit loads as\n%v", whole.Summary())
	}
}

func TestRoundingKeepsWhatDrawsMean(t *testing.T) {
	c := compactOf(2,
		func(z []float64) float64 { return -1e9*z[1] + z[0] }, // an intercept at the year 0 of timestamps
		func(z []float64) float64 { return z[1] },
		func(z []float64) float64 { return math.Floor(3 * z[0]) },
		func(z []float64) float64 { return math.Exp(10 * z[0]) },
		func(z []float64) float64 { return z[0] / z[1] },
		func(z []float64) float64 { return math.Exp(800 * z[0]) })
	var sums []float64
	for i := range c.Draws().Len() {
		d := c.Draws().Values.RawRowView(i)
		z := d[0] + 1e9*d[1]
		if sums = append(sums, z); d[2] != math.Floor(d[2]) || !(d[3] > 0) || z > 0 && math.Abs(math.Log(d[3])/10-z) > 0.4 {
			t.Fatalf("a draw is %v", d)
		}
	}
	if sd := stat.StdDev(sums, nil); math.Abs(sd-1) > 0.05 {
		t.Errorf("the well-known combination has the sd %v, want 1", sd)
	}
	if marked := c.Draws().Summary().unstable(); !slices.Equal(marked, []string{"f3", "f4", "f5"}) || !slices.Contains(c.Draws().Column("f5"), math.Inf(1)) {
		t.Errorf("the marked quantities are %q", marked)
	}
}

func TestCompactTestOfTwoArmsIsSmall(t *testing.T) {
	a, b := func(z []float64) float64 { return 0.1 + 0.01*z[0] }, func(z []float64) float64 { return 0.11 + 0.01*z[1] }
	c := compactOf(2, a, b, func(z []float64) float64 { return b(z) - a(z) }, func(z []float64) float64 { return b(z)/a(z) - 1 })
	if size := len(compactBytes(c)); size > 10_000 {
		t.Errorf("it takes %d bytes", size)
	}
}

func TestCompactVersion1Loads(t *testing.T) {
	c := must(LoadCompact(bytes.NewReader(must(os.ReadFile("testdata/compact1.json.gz")))))
	first := c.Draws().Values.RawRowView(0)
	if !slices.Equal(c.Names(), []string{"z", "scale"}) || !c.Verdict().WeightsReliable || c.Draws().Len() != 20 || math.Abs(first[0]-1.5895970032464795) > 1e-12 {
		t.Errorf("it loads as %v, with the first draw %v", c.Summary(), first)
	}
	checkNormal(t, c.Summary(), 0, 1, 0.5)
}

func TestBadCompactFilesAreRefused(t *testing.T) {
	file := must(os.ReadFile("testdata/compact1.json.gz"))
	text := string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(file))))))
	must(LoadCompact(strings.NewReader(text)))
	flipped := slices.Clone(file)
	flipped[len(file)/2] ^= 1
	edit := func(old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	for content, want := range map[string]string{
		"":                                  "not a saved",
		string(file[:len(file)-3]):          "damaged",
		string(flipped):                     "damaged",
		edit(`"version":1`, `"version":2`):  "upgrade",
		edit(`"version":1`, `"version":0`):  "version",
		edit(`"codes":[`, `"codes":[1,`):    "one value per name",
		edit(`"names":[`, `"names":["a",`):  "one value per name",
		edit(`"mean":[`, `"mean":[1,`):      "summary",
		edit(`"step":`, `"step":-`):         "invalid step",
		edit(`"grade":"`, `"grade":"very `): "grade",
	} {
		if _, err := LoadCompact(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one about %q", err, want)
		}
	}
}

package plot

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/fixture"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

func must[T any](v T, err error) T { return fixture.Must(v, err) }

// twoModes is 0.3 N(-6, 1) + 0.7 N(6, 1) on both of two axes.
var twoModes = must(mixture.New([]float64{0.3, 0.7}, fixture.Normal(2, -6, 1), fixture.Normal(2, 6, 1)))

// loadedFit returns a poor fit of the named quantities, saved and loaded.
func loadedFit(names []string, value func(j int, z []float64) float64) *posterior.Posterior {
	target := fixture.Named{Target: fixture.Target(twoModes), Labels: names, Value: value}
	result := fixture.Result(twoModes, target, 100, 1)
	result.Verdict.Grade, result.Verdict.Message = vi.Poor, "Try <more>."
	result.Rounds = append(result.Rounds, boost.Round{Index: 1, ELBO: math.Inf(-1)}, boost.Round{Index: 2, Components: 2, ELBO: -1, ELBOStdErr: math.NaN()})
	var file bytes.Buffer
	must(0, must(posterior.New(result, target)).Save(&file))
	return must(posterior.Load(&file, nil))
}

// words returns the text of a figure's SVG, which must be well formed and finite.
func words(t *testing.T, f *Figure) (texts []string) {
	t.Helper()
	var svg bytes.Buffer
	must(0, f.WriteSVG(&svg))
	for decoder := xml.NewDecoder(&svg); ; {
		token, err := decoder.Token()
		if err == io.EOF {
			return texts
		}
		switch token := must(token, err).(type) {
		case xml.CharData:
			texts = append(texts, strings.TrimSpace(string(token)))
		case xml.StartElement:
			if attributes := fmt.Sprint(token.Attr); strings.Contains(attributes, "NaN") || strings.Contains(attributes, "Inf") {
				t.Fatalf("%s has a coordinate that is not finite", f.title)
			}
		}
	}
}

var byName = []func(*posterior.Posterior, ...string) (*Figure, error){Marginals, Pairs, Intervals, Components}

func TestAwkwardNamesAndValues(t *testing.T) {
	names := []string{"<script>&\"", "$x^2$\x00", "constant", "nan", "far", "vast"}
	p := loadedFit(names, func(j int, z []float64) float64 {
		return []float64{z[0], 1e-200 * z[1], 3, math.NaN(), 1e12 + z[0], math.Exp(110 * z[1])}[j]
	})
	for _, draw := range byName {
		texts := words(t, must(draw(p)))
		for _, want := range []string{names[0], "$x^2$", "vast", "Verdict: poor. Try <more>."} {
			if !slices.Contains(texts, want) {
				t.Errorf("no %q in %q", want, texts)
			}
		}
	}
	if text := strings.Join(words(t, must(ELBO(p))), " "); !strings.Contains(text, "undone") || !strings.Contains(text, "log Z") {
		t.Errorf("the ELBO figure says %q", text)
	}
}

func TestChoosingAmongManyQuantities(t *testing.T) {
	names := []string{"mu"}
	for i := range 260 {
		names = append(names, fmt.Sprintf("theta[%d]", i+1))
	}
	p := loadedFit(names, func(j int, z []float64) float64 { return z[j%2] })
	for i, draw := range byName {
		want := fmt.Sprintf("first %d of 260", []int{36, 6, 250, 36}[i])
		if text := fmt.Sprint(must(draw(p, "theta", "theta[2]")).notes); !strings.Contains(text, want[6:]) {
			t.Errorf("no %q in %q", want, text)
		}
		if texts := words(t, must(draw(p, "theta[200]"))); !slices.Contains(texts, "theta[200]") || slices.Contains(texts, "mu") {
			t.Errorf("one quantity was asked for, and the figure has %q", texts)
		}
		if _, err := draw(p, "thet"); !strings.Contains(fmt.Sprint(err), `"thet"`) {
			t.Errorf("an unknown name gave %v", err)
		}
	}
}

func TestCurvesAndContoursAreTheDensitys(t *testing.T) {
	target := fixture.Target(twoModes)
	s := newSample(must(posterior.New(fixture.Result(twoModes, target, 8000, 2), target)), true)
	x, y := s.quantity(0), s.quantity(1)
	step := x.view.width() / curveCells
	for k, weight := range twoModes.Weights(nil) {
		truth, distance := distuv.Normal{Mu: float64(12*k - 6), Sigma: 1}, 0.0
		for cell, mass := range s.curve(s.groups[k], &x) {
			distance += math.Abs(mass - weight*step*truth.Prob(x.view.low+(float64(cell)+0.5)*step))
		}
		if !(distance < 0.06*weight) {
			t.Errorf("component %d's curve misplaces a mass of %v", k, distance)
		}
	}
	// A unit normal of weight w has the mass w - 2πh above the height h.
	surface := s.surface(&x, &y)
	height, segments := (1-0.8)/(4*math.Pi), 0
	surface.contour(surface.level(0.8), func(from, _ [2]float64) {
		segments++
		point := []float64{x.view.low + from[0]*x.view.width(), y.view.low + from[1]*y.view.width()}
		if off := twoModes.LogProb(point) - math.Log(height); !(math.Abs(off) < 0.6) {
			t.Errorf("the 80%% contour passes %v, where the log density is off by %v", point, off)
		}
	})
	if segments < 50 {
		t.Errorf("the contour has %d segments", segments)
	}
}

func TestSave(t *testing.T) {
	f := must(Intervals(loadedFit([]string{"x"}, func(_ int, z []float64) float64 { return z[0] })))
	path := filepath.Join(t.TempDir(), "figure")
	must(0, f.Save(path+".PNG"))
	must(0, f.Save(path+".svg"))
	if size := must(png.DecodeConfig(bytes.NewReader(must(os.ReadFile(path + ".PNG"))))); size.Width != 1248 || !bytes.Contains(must(os.ReadFile(path+".svg")), []byte("<svg")) {
		t.Errorf("the PNG is %d wide, or the SVG is none", size.Width)
	}
	if err := f.Save(path + ".gif"); !strings.Contains(fmt.Sprint(err), ".png or .svg") {
		t.Errorf("got %v", err)
	}
}

func TestTicks(t *testing.T) {
	for want, s := range map[string]span{"-0.2|0|0.2|0.4": {-0.3, 0.5}, "1000000.1||1000000.3|": {1000000.05, 1000000.45}, "2e-09|4e-09|6e-09": {1e-9, 7e-9}} {
		var labels []string
		for _, tick := range (roundTicks{count: 5}).Ticks(s.low, s.high) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestViewEndsAtADrawOnlyAtABound(t *testing.T) {
	target := fixture.Named{Target: fixture.Target(twoModes), Labels: []string{"open", "bounded", "correlation"}, Value: func(j int, z []float64) float64 {
		x := z[0] - math.Copysign(6, z[0])
		return []float64{x, math.Abs(x), math.Tanh(x - 1)}[j]
	}}
	s := newSample(must(posterior.New(fixture.Result(twoModes, target, 1000, 1), target)), false)
	if q := s.quantity(0); slices.Contains(q.values, q.view.low) || slices.Contains(q.values, q.view.high) {
		t.Errorf("a standard normal's view, %v, ends at a draw", q.view)
	}
	if view := s.quantity(1).view; view.low < 0 {
		t.Errorf("a half-normal is shown over %v", view)
	}
	if view := s.quantity(2).view; view.low < -1 || view.high > 1 {
		t.Errorf("a correlation is shown over %v", view)
	}
}

func TestIntervalsAreSortedAndVisible(t *testing.T) {
	row := func(name string, median, half float64) intervalRow {
		return intervalRow{name, [5]float64{median - half, median - half/2, median, median + half/2, median + half}}
	}
	describe := func(all blocks) (text string) {
		for _, b := range all {
			for _, r := range b.rows {
				text += r.name + " "
			}
			text += fmt.Sprint("(zero ", b.axis.contains(0), ") ")
		}
		return text
	}
	got := describe(arrange([]intervalRow{row("a", -1, 1), row("u[1]", 1, 1), row("tiny", 0.002, 0.001), row("b", 2, 1), row("u[2]", 3, 1), row("far", 1e6, 1)}))
	if want := "far (zero false) b a (zero true) tiny (zero true) u[2] u[1] (zero true) "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	rng := rand.New(rand.NewPCG(1, 2))
	var rows []intervalRow
	for range 100 {
		rows = append(rows, row("x", rng.NormFloat64()*math.Exp(3*rng.NormFloat64()), math.Exp(3*rng.NormFloat64())))
	}
	drawn := 0
	for _, b := range arrange(rows) {
		for i, r := range b.rows {
			if drawn++; r.width() < leastShare*b.axis.width() || !b.axis.contains(r.quantiles[0]) || !b.axis.contains(r.quantiles[4]) || r.median() > b.rows[max(i-1, 0)].median() {
				t.Errorf("%v is hidden on %v, or out of order", r, b.axis)
			}
		}
	}
	if drawn != len(rows) {
		t.Errorf("%d rows are drawn", drawn)
	}
}

package posterior

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/model"
)

func TestUnstableRowIsMarkedInEveryOutput(t *testing.T) {
	b := model.New()
	x := b.Scalar("x", model.Normal(0, 1))
	b.Derive("inverse", model.Const(1.0).Div(x))
	b.Derive("rare", x.Map(func(v float64) (float64, float64) { return math.Max(math.Copysign(1, v-2.5), 0), 0 }))
	b.Derive("constant", x.Mul(0).Add(3))
	m := must(b.Build())
	for _, draws := range []int{0, 1024} {
		p := must(New(must(boost.Fit(context.Background(), m, &boost.Settings{Draws: draws})), m))
		if v := p.Verdict(); !v.Grade.Trustworthy() || !strings.Contains(v.Message, "quantiles of inverse,") {
			t.Errorf("verdict %+v", v)
		}
		loaded := reloaded(t, p)
		for name, s := range map[string]*Summary{
			"fresh": p.Summary(0.3), "loaded": loaded.Summary(), "resampled": loaded.Draws().Resample(10, rand.NewPCG(1, 1)).Summary(),
		} {
			text := s.String()
			if got := strings.Join(s.unstable(), " "); got != "inverse" || !strings.Contains(text, "inverse !") || !strings.Contains(text, "read the quantiles") {
				t.Errorf("%s: marked %q in\n%s", name, got, text)
			}
		}
		var csv strings.Builder
		if must(0, loaded.Draws().WriteStanCSV(&csv)); !strings.Contains(csv.String(), "# Unstable: inverse.") {
			t.Error("the Stan CSV has no mark")
		}
		// A normal's sd has the error of its mean, over √2.
		if e := loaded.Summary().Estimates[0]; math.Abs(e.SDMCSE/e.MCSE*math.Sqrt2-1) > 0.25 {
			t.Errorf("got %+v", e)
		}
	}
}

func TestStreamedSummaryMarksHeavyTails(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for name, c := range map[string]struct {
		draw     func() float64
		unstable bool
	}{
		"exponential":    {rng.ExpFloat64, false},
		"Cauchy":         {func() float64 { return rng.NormFloat64() / rng.NormFloat64() }, true},
		"rare indicator": {func() float64 { return math.Floor(rng.Float64() + 0.01) }, false},
	} {
		x := make([]float64, 4096)
		for i := range x {
			x[i] = c.draw()
		}
		d := columnOf(x, nil)
		d.Points, d.Weights = d.Values, d.explicitWeights()
		got, want := must(streamSummary(scale{names: d.Names, pool: parallel.Serial}, d, heldTiles(d, streamRows))).Estimates[0], d.Summary().Estimates[0]
		if got.Unstable != c.unstable || want.Unstable != c.unstable || math.Abs(got.SDMCSE/want.SDMCSE-1) > 1e-6 {
			t.Errorf("%s: streamed %+v, held %+v", name, got, want)
		}
	}
}

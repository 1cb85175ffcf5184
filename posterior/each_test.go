package posterior_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

// conversion is the model of a rate, from so many successes in 100 trials. Its posterior is Beta(1+k, 101-k).
func conversion(successes float64) (*model.Model, error) {
	b := model.New()
	b.Observe("successes", []float64{successes}, model.Binomial(100, b.Scalar("rate", model.Beta(1, 1))))
	return b.Build()
}

func ExampleFitEach() {
	for fit := range posterior.FitEach(context.Background(), slices.Values([]float64{30, 200, 60}), conversion, nil) {
		if fit.Err != nil {
			fmt.Println(fit.Input, "is refused")
			continue
		}
		rate, _ := fit.Posterior.Summary().Lookup("rate")
		fmt.Printf("%v gives %.1f\n", fit.Input, rate.Mean)
	}
	// Output:
	// 30 gives 0.3
	// 200 is refused
	// 60 gives 0.6
}

func TestFitEachGivesTheBytesOfSingleFits(t *testing.T) {
	counts, seen := []float64{3, 50, 17, 0, 99, 50, 71, 8, 33, 4}, 0
	for fit := range posterior.FitEach(t.Context(), slices.Values(counts), conversion, &boost.Settings{Seed: 5, Workers: 2}) {
		if fit.Err != nil || fit.Input != counts[seen] {
			t.Fatalf("fit %d is of %v, with the error %v", seen, fit.Input, fit.Err)
		}
		seen++
		target, _ := conversion(fit.Input)
		result, err := boost.Fit(t.Context(), target, &boost.Settings{Seed: 5})
		if err != nil {
			t.Fatal(err)
		}
		alone, err := posterior.New(result, target)
		if err != nil || !reflect.DeepEqual(alone.Summary(), fit.Posterior.Summary()) || !reflect.DeepEqual(alone.Draws(), fit.Posterior.Draws()) {
			t.Errorf("%v successes: alone\n%v(%v), in the stream\n%v", fit.Input, alone.Summary(), err, fit.Posterior.Summary())
		}
		if rate := fit.Posterior.Summary().Estimates[0]; !(math.Abs(rate.Mean-(1+fit.Input)/102) < 0.05*rate.SD) {
			t.Errorf("%v successes: the mean is %v", fit.Input, rate.Mean)
		}
	}
	if seen != len(counts) {
		t.Errorf("%d fits of %d inputs", seen, len(counts))
	}
}

func TestWorkersDoNotChangeTheValuesOrTheSummary(t *testing.T) {
	for _, derived := range []bool{false, true} {
		b := model.New()
		x := b.Vector("x", 40, model.Normal(b.Scalar("mu", model.Normal(0, 1)), 1))
		if derived {
			b.Derive("rate", x.Exp())
		}
		target, _ := b.Build()
		var alone *posterior.Posterior
		for _, workers := range []int{1, 3} {
			result, err := boost.Fit(t.Context(), target, &boost.Settings{Seed: 1, Workers: workers, Draws: 3001})
			if err != nil {
				t.Fatal(err)
			}
			p, err := posterior.New(result, target)
			if err != nil {
				t.Fatal(err)
			}
			d := p.Draws()
			if last := d.Len() - 1; !slices.Equal(d.Values.RawRowView(last)[:41], d.Points.RawRowView(last)) {
				t.Errorf("%d workers: the parameters' values are not the point", workers)
			}
			if alone = cmp.Or(alone, p); !reflect.DeepEqual(alone.Summary(), p.Summary()) || !reflect.DeepEqual(alone.Draws(), d) {
				t.Errorf("%d workers changed the posterior", workers)
			}
		}
	}
}

package posterior

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

func TestResumeContinuesASavedFit(t *testing.T) {
	ctx, target := context.Background(), targets.TwoModes().Target()
	first := must(boost.Fit(ctx, target, &boost.Settings{Seed: 1, MaxComponents: 1, Draws: 3000}))
	p := reloaded(t, must(New(first, target)))
	if _, err := p.Resume(ctx, targets.FourModes().Target(), nil); !errors.Is(err, ErrDifferentTarget) {
		t.Errorf("another target gave %v", err)
	}
	settings := &boost.Settings{Seed: 1, MaxComponents: 4}
	second := must(p.Resume(ctx, target, settings))
	// The target is normalised, and one normal is 0.23 nats from it at best.
	if first.ELBO > -0.15 || second.ELBO < -0.02 || len(second.Rounds) <= len(first.Rounds) || second.Rounds[0] != first.Rounds[0] || settings.Resume != nil {
		t.Errorf("the ELBO went from %v to %v, in rounds %+v", first.ELBO, second.ELBO, second.Rounds)
	}
}

func TestFamilyIsSaved(t *testing.T) {
	for _, family := range []vi.Family{{}, vi.Normal(), vi.DiagNormal(), vi.DiagLaplace(), vi.StudentT(0), vi.StudentT(5), vi.LowRankNormal(3)} {
		result := roughFit(300, 1)
		result.Family = family
		if got := reloaded(t, must(New(result, logNormal(1)))).Result().Family; got != family {
			t.Errorf("%#v loaded as %#v", family, got)
		}
	}
}

func TestLoadedFitResumesInItsFamily(t *testing.T) {
	ctx, target := context.Background(), targets.TwoModes().Target()
	first := must(boost.Fit(ctx, target, &boost.Settings{Seed: 1, MaxComponents: 1, Draws: 1000, Family: vi.StudentT(5)}))
	q := must(reloaded(t, must(New(first, target))).Resume(ctx, target, &boost.Settings{MaxComponents: 3, Draws: 1000})).Mixture
	for k := range q.Len() {
		if nu := q.Component(k).(*mixture.StudentT).Nu(); nu != 5 || q.Len() < 2 {
			t.Errorf("component %d of %d has nu = %v", k, q.Len(), nu)
		}
	}
}

// The file must load for ever.
func TestVersion2Loads(t *testing.T) {
	p := must(LoadFile("testdata/version2.json", nil))
	if err := p.CheckTarget(logNormal(1)); err != nil || p.Result().Family != vi.StudentT(5) {
		t.Errorf("the family is %#v, and the target check gave %v", p.Result().Family, err)
	}
	if want := must(LoadFile(version1, nil)).Summary(); !reflect.DeepEqual(p.Summary().Estimates, want.Estimates) {
		t.Errorf("got\n%vwant\n%v", p.Summary(), want)
	}
}

package posterior

import (
	"context"
	"errors"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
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

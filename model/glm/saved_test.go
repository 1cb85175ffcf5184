package glm

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// tilted is a user's type that embeds a model, and adds to its density.
type tilted struct{ *Model }

func (t tilted) WithBackend(kernels.Backend) vi.Target { return t }

func (t tilted) LogDensity(logp []float64, grad, z *mat.Dense) error {
	err := t.Model.LogDensity(logp, grad, z)
	for i := range logp {
		logp[i]++
	}
	return err
}

func savedAndLoaded(t *testing.T, target vi.Target) *posterior.Posterior {
	result, err := boost.Fit(context.Background(), target, &boost.Settings{MaxComponents: 1, Draws: 1000})
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	p, err := posterior.New(result, target)
	if err == nil {
		err = p.Save(&file)
	}
	if err == nil {
		p, err = posterior.Load(&file, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSavedFitKnowsItsModel(t *testing.T) {
	d := generate(Poisson, 40, 1, 1, modulo(4))
	p := savedAndLoaded(t, mustNew(t, Poisson, d, nil))
	changed := d
	changed.Y = slices.Clone(d.Y)
	changed.Y[3]++
	if err := p.CheckTarget(mustNew(t, Poisson, d, nil)); err != nil {
		t.Error(err)
	}
	for name, m := range map[string]*Model{"data": mustNew(t, Poisson, changed, nil), "prior": mustNew(t, Poisson, d, &Options{Coefficients: NormalPrior(0, 9)})} {
		if err := p.CheckTarget(m); !errors.Is(err, posterior.ErrDifferentTarget) {
			t.Errorf("other %s gave %v", name, err)
		}
	}
	own := tilted{mustNew(t, Poisson, d, nil)}
	if err := savedAndLoaded(t, own).CheckTarget(own); err != nil {
		t.Errorf("a type that embeds the model: %v", err)
	}
}

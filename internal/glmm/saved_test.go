package glmm

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/store/identity"
)

// A form whose coordinates and default priors no program would choose today must be obeyed all the same.
func TestSavedFormsDecideTheCoordinatesAndDefaults(t *testing.T) {
	r := moved(2000, false, map[string]prior.Prior{"arm": parsed("normal(0, 1e5)")})
	other := *must(New(r)).fresh.statement
	at := *other.at
	centred := slices.Clone(at.Groups[0].Centred)
	centred[0] = !centred[0]
	at.Unit, at.Noise, at.Groups = 7, 3, []groupCoordinates{{at.Groups[0].scaling, centred}}
	other.at, other.priors = &at, slices.Clone(other.priors)
	other.priors[1].Prior = parsed("cauchy(1, 2)")
	old := must(other.variant())
	p := fit(t, newModel(old, nil))

	m := must(New(r))
	if err := p.CheckTarget(m); err != nil || !slices.Equal(m.Priors(), old.priors) {
		t.Errorf("the priors are %v, with the error %v", m.Priors(), err)
	}
	if FittedFamily(p) != "gaussian" {
		t.Errorf("the family is saved as %q", FittedFamily(p))
	}
	r.Priors = nil
	if err := p.CheckTarget(must(New(r))); !errors.Is(err, identity.ErrDifferent) {
		t.Errorf("other priors give %v", err)
	}
}

func TestDamagedFormsAreRefused(t *testing.T) {
	s := must(New(moved(0, false, nil))).fresh.statement
	for name, damage := range map[string]func(f *form){
		"no coordinates": func(f *form) { f.Coordinates = nil },
		"a short factor": func(f *form) { f.Coordinates.Whitening = f.Coordinates.Whitening[1:] },
		"a stray margin": func(f *form) { f.Coordinates.Columns.Margins[0].On[0] = 99 },
		"no slope":       func(f *form) { f.Coordinates.Groups[0].Spread = nil },
		"a zero unit":    func(f *form) { f.Coordinates.Noise = 0 },
		"few priors":     func(f *form) { f.Defaults = f.Defaults[1:] },
		"a wrong prior":  func(f *form) { f.Defaults[0] = "normal" },
	} {
		var f form
		must(0, json.Unmarshal(must(s.form()), &f))
		damage(&f)
		if _, err := s.restored(must(json.Marshal(f))); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

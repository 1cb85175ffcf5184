package glmm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/release/glmv1"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

// variant is a regression under one choice of default priors and coordinates. It is immutable.
type variant struct {
	graph  *model.Model
	known  []float64 // what the graph's response lacks
	priors []NamedPrior
	form   func() (json.RawMessage, error)
	// statement is nil for a fit of version 1.
	statement *statement
}

const formKind = "glmm-1"

// form is the saved form of a variant. docs/format.md describes it. Kind and Family come first, for [FittedFamily].
type form struct {
	Kind        string       `json:"kind"`
	Family      string       `json:"family"`
	Coordinates *coordinates `json:"coordinates"`
	// Defaults has an entry for each prior: the default in its written form, or "" if the user chose it.
	Defaults []string `json:"default_priors"`
}

func (s *statement) variant() (*variant, error) {
	g, built, err := s.build(nothing)
	if err != nil {
		return nil, err
	}
	return &variant{built, g.known, s.priors, s.form, s}, nil
}

func (s *statement) form() (json.RawMessage, error) {
	f := form{formKind, s.Family.Name, s.at, make([]string, len(s.priors))}
	for j, p := range s.priors {
		if !p.given {
			f.Defaults[j] = p.Prior.String()
		}
	}
	return json.Marshal(f)
}

// restored returns the variant with the coordinates and default priors of a saved form.
func (s statement) restored(saved json.RawMessage) (*variant, error) {
	var f form
	if err := json.Unmarshal(saved, &f); err != nil {
		return nil, fmt.Errorf("the saved coordinates are damaged: %w", err)
	}
	if f.Coordinates == nil || !f.Coordinates.suit(s.Regression) || len(f.Defaults) != len(s.priors) {
		return nil, fmt.Errorf("%w: its columns or groups do not match the saved coordinates", identity.ErrDifferent)
	}
	s.at, s.priors = f.Coordinates, slices.Clone(s.priors)
	for j, written := range f.Defaults {
		if written == "" || s.priors[j].given {
			continue
		}
		var err error
		if s.priors[j].Prior, err = prior.Parse(written, prior.Any); err != nil {
			return nil, fmt.Errorf("the saved priors are damaged: %w", err)
		}
	}
	return s.variant()
}

// formHead reads the kind and the family off the start of a saved form, without the coordinates, which may be long.
func formHead(saved json.RawMessage) (kind, familyName string) {
	decoder := json.NewDecoder(bytes.NewReader(saved))
	var words [5]string // {, "kind", the kind, "family", the family
	for i := range words {
		token, _ := decoder.Token() // what is not such a form has no such words
		words[i], _ = token.(string)
	}
	if words[2] != formKind {
		return words[2], ""
	}
	return words[2], words[4]
}

// FittedFamily returns the name of the family that a posterior was fitted with, or "" if it does not record one.
func FittedFamily(p *posterior.Posterior) string {
	id := identity.Of(p.Result())
	if id == nil {
		return ""
	}
	_, name := formHead(id.Form)
	return name
}

// newModel returns a model that is fresh, unless it is first matched to an older fit. inUse may be nil.
func newModel(fresh, inUse *variant) *Model {
	m := &Model{fresh: fresh, inUse: new(atomic.Pointer[variant])}
	m.Hook = identity.NewHook(restorer{m})
	m.inUse.Store(inUse)
	m.Description = &target.Description{
		ExactGradient: true, ProperPrior: !m.HasFlatPrior(), Of: reflect.TypeFor[*Model](),
		LogConcave: func() bool { return target.IsLogConcave(m.peek().graph) },
		SharedAmong: func(_ target.Target, pool *parallel.Pool) target.Target {
			return target.SharedAmong(m.use().graph, pool)
		},
	}
	return m
}

// use returns the model's variant, and settles it for good, since the caller deals in its points.
func (m *Model) use() *variant {
	if m.inUse.Load() == nil {
		m.inUse.CompareAndSwap(nil, m.fresh)
	}
	return m.inUse.Load()
}

// peek returns the model's variant without settling it.
func (m *Model) peek() *variant {
	if v := m.inUse.Load(); v != nil {
		return v
	}
	return m.fresh
}

// restorer is a Model's [identity.Restorer].
type restorer struct{ m *Model }

func (r restorer) Form() (json.RawMessage, error) { return r.m.use().form() }

// Restore turns a model that has not been used yet into the one that was fitted. Its owner
// goes on to pass it that fit's points, for values, log likelihoods or replicates. A model
// in use keeps its meaning, and another is returned.
func (r restorer) Restore(saved json.RawMessage, check func(identity.Target) error) (identity.Target, error) {
	m, s := r.m, r.m.fresh.statement
	if m.inUse.Load() != nil && check(m) == nil {
		return m, nil
	}
	v, err := m.fresh, error(nil)
	if kind, _ := formHead(saved); kind == formKind {
		if v, err = s.restored(saved); err == nil {
			err = check(v.graph)
		}
	} else if glmv1.Describes(saved) {
		v, err = s.version1(saved, check)
	}
	if err != nil {
		return nil, err
	}
	if !m.inUse.CompareAndSwap(nil, v) {
		m = newModel(m.fresh, v)
	}
	return m, check(m)
}

// version1 returns the variant that the first release made of the regression, if check accepts it.
func (r *Regression) version1(saved json.RawMessage, check func(identity.Target) error) (*variant, error) {
	frozen := func(p prior.Prior) glmv1.Prior {
		return glmv1.Prior{Kind: glmv1.Kind(p.Kind), Shape: p.Shape, Location: p.Location, Scale: p.Scale}
	}
	old := glmv1.Regression{
		Family: r.Family.Name, X: r.X, Names: r.Names, Y: r.Y, Trials: r.Trials, Offset: r.Offset, Weights: r.Weights,
		NoIntercept: r.NoIntercept, Coefficients: frozen(r.Coefficients), Priors: map[string]glmv1.Prior{},
	}
	for _, g := range r.Groups {
		old.Groups = append(old.Groups, glmv1.Group{Name: g.Name, Labels: g.Labels})
	}
	for name, p := range r.Priors {
		old.Priors[name] = frozen(p)
	}
	m, err := glmv1.Restore(old, saved, func(m *glmv1.Model) error { return check(m.Graph) })
	if err != nil {
		return nil, err
	}
	v := &variant{graph: m.Graph, form: m.Form}
	for _, p := range m.Priors {
		thawed := prior.Prior{Kind: prior.Kind(p.Prior.Kind), Shape: p.Prior.Shape, Location: p.Prior.Location, Scale: p.Prior.Scale}
		v.priors = append(v.priors, NamedPrior{Name: p.Name, Prior: thawed, Note: p.Note})
	}
	return v, nil
}

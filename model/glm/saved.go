package glm

import (
	"encoding/json"
	"sync/atomic"

	"github.com/boostvi/boostvi/internal/release/glmv1"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/model"
)

type hook = identity.Hook

// variant is a regression under one choice of default priors and coordinates. It is immutable.
type variant struct {
	graph  *model.Model
	names  []string
	priors []NamedPrior
	form   func() (json.RawMessage, error)
}

func frozenVariant(m *glmv1.Model) *variant {
	v := &variant{graph: m.Graph, names: m.Names, form: m.Form}
	for _, p := range m.Priors {
		v.priors = append(v.priors, NamedPrior{p.Name, thawed(p.Prior), p.Note})
	}
	return v
}

// newModel returns a model that is fresh, unless it is first matched to an older fit. inUse may be nil.
func newModel(given glmv1.Regression, fresh, inUse *variant) *Model {
	m := &Model{given: given, fresh: fresh, inUse: new(atomic.Pointer[variant])}
	m.hook = identity.NewHook(restorer{m})
	m.inUse.Store(inUse)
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
func (r restorer) Restore(form json.RawMessage, check func(identity.Target) error) (identity.Target, error) {
	m, v := r.m, r.m.fresh
	frozen := glmv1.Describes(form)
	if !frozen && m.use() == m.fresh {
		return m, check(m)
	}
	if m.inUse.Load() != nil && check(m) == nil {
		return m, nil
	}
	if frozen {
		old, err := glmv1.Restore(m.given, form, func(old *glmv1.Model) error { return check(old.Graph) })
		if err != nil {
			return nil, err
		}
		v = frozenVariant(old)
	}
	if !m.inUse.CompareAndSwap(nil, v) {
		m = newModel(m.given, m.fresh, v)
	}
	return m, check(m)
}

// frozenRegression returns the arguments of [New] in the form of package glmv1.
func frozenRegression(family Family, d Data, options *Options) glmv1.Regression {
	r := glmv1.Regression{
		Family: string(family), X: d.X, Names: d.columnNames(), Y: d.Y, Trials: d.Trials, Offset: d.Offset, Weights: d.Weights,
		NoIntercept: options.NoIntercept, Coefficients: options.Coefficients.frozen(), Priors: map[string]glmv1.Prior{},
	}
	for _, g := range d.Groups {
		r.Groups = append(r.Groups, glmv1.Group(g))
	}
	for name, p := range options.Priors {
		r.Priors[name] = p.frozen()
	}
	return r
}

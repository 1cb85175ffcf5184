package glmm

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/model"
)

// OnValues returns the likelihood as a model whose points are rows of the named values. A saved
// fit keeps those, so it can be checked whatever coordinates it was made in.
func (r *Regression) OnValues(names []string) (*model.Model, error) {
	if err := r.checkForFitting(); err != nil {
		return nil, err
	}
	b := model.New()
	return r.observeValues(b, b.Vector("_values", len(names), model.Flat()), names)
}

// observeValues states the likelihood at the named values, and builds the model.
func (r *Regression) observeValues(b *model.Builder, values model.Expr, names []string) (*model.Model, error) {
	places := placesOf(names)
	var absent error
	pick := func(prefix string, names ...string) model.Expr {
		index := make([]int, len(names))
		for j, name := range names {
			var ok bool
			if index[j], ok = places[prefix+name]; !ok {
				absent = fmt.Errorf("the fit has no parameter %q", prefix+name)
			}
		}
		return values.Index(index)
	}
	effects := func(prefix, stem string, labels []string) model.Expr {
		names := make([]string, len(labels))
		for j, label := range labels {
			names[j] = LevelName(stem, label)
		}
		return pick(prefix, names...)
	}
	terms := make([][]model.Expr, len(r.Prefixes()))
	for c, prefix := range r.Prefixes() {
		if len(r.Names) > 0 {
			terms[c] = append(terms[c], model.MatMul(r.X, pick(prefix, r.Names...)))
		}
		if r.hasIntercept() {
			terms[c] = append(terms[c], pick(prefix, Intercept).At(0))
		}
		for _, g := range r.Groups {
			levels, first := g.levels(), len(g.Effects())-len(g.Names)
			for j, stem := range g.Effects() {
				term := effects(prefix, stem, levels.labels).Index(levels.index)
				if j >= first {
					term = term.Mul(mat.Col(nil, j-first, g.X))
				}
				terms[c] = append(terms[c], term)
			}
		}
		for _, s := range r.Smooths {
			terms[c] = append(terms[c], model.MatMul(s.X, effects(prefix, s.Name, s.labels())))
		}
	}
	if r.Sparse != nil {
		terms[0] = append(terms[0], model.MatMul(r.Sparse.matrix(), pick("", r.Sparse.Names...)))
	}
	in := family.Inputs{Link: r.Link, Trials: r.Trials}
	if cuts := r.cutNames(); cuts != nil {
		in.Cuts = pick("", cuts...)
	}
	for _, p := range r.Family.Own {
		in.Own = append(in.Own, pick("", r.ownName(p)).At(0))
	}
	if r.observe(b, terms, in); absent != nil {
		return nil, absent
	}
	return b.Build()
}

func placesOf(names []string) map[string]int {
	places := make(map[string]int, len(names))
	for j, name := range names {
		places[name] = j
	}
	return places
}

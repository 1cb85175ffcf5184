package glmm

import (
	"slices"
	"strings"
)

// Flattened returns the regression without rows, with any sparse columns after those of X, and the labels
// that a fit with these names has for each group of intercepts. Whether there is an intercept also goes by the names.
func (r *Regression) Flattened(names []string) (outline *Regression, levels [][]string) {
	outline = &Regression{Family: r.Family, Link: r.Link, Names: slices.Concat(r.Names, r.Sparse.names())}
	outline.NoIntercept = !slices.Contains(names, Intercept) || slices.Contains(outline.Names, Intercept)
	columns := placesOf(outline.Names)
	for _, g := range r.Groups {
		var labels []string
		for _, name := range names {
			if _, isColumn := columns[name]; !isColumn && strings.HasPrefix(name, g.Name+"[") && strings.HasSuffix(name, "]") {
				labels = append(labels, name[len(g.Name)+1:len(name)-1])
			}
		}
		outline.Groups, levels = append(outline.Groups, Group{Name: g.Name}), append(levels, labels)
	}
	return outline, levels
}

// Outline returns the model's regression, which must not be changed.
func (m *Model) Outline() *Regression { return m.fresh.statement.Regression }

// CheckRows checks rows to predict for, and counts them.
func (r *Regression) CheckRows() (int, error) { return r.checkPredictors() }

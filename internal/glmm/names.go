package glmm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/glmm/family"
)

// Prefixes returns what starts the names of each linear predictor's parameters. Unordered classes
// have one predictor for each class but the first, and other families have one.
func (r *Regression) Prefixes() []string {
	if r.Family.Support != family.Classes {
		return []string{""}
	}
	var prefixes []string
	for _, class := range r.Classes[1:] {
		prefixes = append(prefixes, class+":")
	}
	return prefixes
}

// hasIntercept is false for ordered classes, whose cut points take its place.
func (r *Regression) hasIntercept() bool {
	return !r.NoIntercept && r.Family.Support != family.OrderedClasses
}

// coefficientNames returns those of the intercept and the columns.
func (r *Regression) coefficientNames() []string {
	if r.hasIntercept() {
		return slices.Concat([]string{Intercept}, r.Names)
	}
	return r.Names
}

// cutNames returns those of the cut points between ordered classes, as MASS::polr writes them.
func (r *Regression) cutNames() (names []string) {
	for k := 1; k < len(r.Classes) && r.Family.Support == family.OrderedClasses; k++ {
		names = append(names, r.Classes[k-1]+"|"+r.Classes[k])
	}
	return names
}

// ownName returns the name of a family's parameter, in brackets if a column has taken it.
func (r *Regression) ownName(p family.Parameter) string {
	if slices.Contains(r.Names, p.Name) || slices.Contains(r.Sparse.names(), p.Name) {
		return "(" + p.Name + ")"
	}
	return p.Name
}

// Effects returns the stems of the group's parameters: g for its intercepts, and x|g for its slopes.
func (g *Group) Effects() (stems []string) {
	if !g.NoIntercept {
		stems = append(stems, g.Name)
	}
	for _, name := range g.Names {
		stems = append(stems, name+"|"+g.Name)
	}
	return stems
}

func (g *Group) isCorrelated() bool { return !g.Uncorrelated && len(g.Effects()) > 1 }

// correlationNames returns one name for each pair of effects: (0,1), (0,2), (1,2), (0,3) and so on.
func (g *Group) correlationNames() (names []string) {
	effects := g.Names
	if !g.NoIntercept {
		effects = slices.Concat([]string{Intercept}, effects)
	}
	for j := 1; j < len(effects) && g.isCorrelated(); j++ {
		for _, earlier := range effects[:j] {
			names = append(names, "cor("+earlier+","+effects[j]+"|"+g.Name+")")
		}
	}
	return names
}

func sdName(stem string) string { return "sd(" + stem + ")" }

// LevelName returns the name of one level's effect.
func LevelName(stem, label string) string { return stem + "[" + label + "]" }

func (s *Smooth) labels() []string { return SmoothLabels(columnsOf(s.X)) }

// SmoothLabels returns what tells the coefficients of a smooth apart.
func SmoothLabels(columns int) []string {
	labels := make([]string, columns)
	for j := range labels {
		labels[j] = strconv.Itoa(j + 1)
	}
	return labels
}

// levels is a grouping's labels in order of first appearance, remembered rows first, with each row's position among them.
type levels struct {
	labels []string
	index  []int
}

func (g *Group) levels() levels {
	seen := placesOf(g.earlier)
	l := levels{slices.Clone(g.earlier), make([]int, len(g.Labels))}
	for i, label := range g.Labels {
		level, ok := seen[label]
		if !ok {
			level, seen[label] = len(l.labels), len(l.labels)
			l.labels = append(l.labels, label)
		}
		l.index[i] = level
	}
	return l
}

// sharedNames lists every parameter but the groups' effects: the coefficients, the cut points, the
// family's own parameters, the sds and correlations, and the coefficients of the smooths and the sparse columns.
func (r *Regression) sharedNames() []string {
	var coefficients, smooths []string
	for _, prefix := range r.Prefixes() {
		for _, name := range r.coefficientNames() {
			coefficients = append(coefficients, prefix+name)
		}
		for _, s := range r.Smooths {
			for _, label := range s.labels() {
				smooths = append(smooths, prefix+LevelName(s.Name, label))
			}
		}
	}
	names := append(coefficients, r.cutNames()...)
	for _, p := range r.Family.Own {
		names = append(names, r.ownName(p))
	}
	return slices.Concat(names, r.scaleNames(), smooths, r.Sparse.names())
}

// scaleNames lists the sds and correlations of the groups and the smooths.
func (r *Regression) scaleNames() (names []string) {
	for _, prefix := range r.Prefixes() {
		for _, g := range r.Groups {
			for _, stem := range g.Effects() {
				names = append(names, prefix+sdName(stem))
			}
			for _, name := range g.correlationNames() {
				names = append(names, prefix+name)
			}
		}
		for _, s := range r.Smooths {
			names = append(names, prefix+sdName(s.Name))
		}
	}
	return names
}

// allNames lists the parameters in the order in which they are reported, given each group's levels.
func (r *Regression) allNames(groups []levels) ([]string, error) {
	count := len(r.Names) + len(r.Sparse.names())
	for k, g := range r.Groups {
		count += len(g.Effects()) * len(groups[k].labels)
	}
	if count > MaxParameters/len(r.Prefixes()) {
		return nil, fmt.Errorf("the model has more than the limit of %d parameters", MaxParameters)
	}
	names := r.sharedNames()
	for _, prefix := range r.Prefixes() {
		for k, g := range r.Groups {
			for _, stem := range g.Effects() {
				for _, label := range groups[k].labels {
					names = append(names, prefix+LevelName(stem, label))
				}
			}
		}
	}
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if name == "" {
			return nil, errors.New("a column has no name")
		}
		if seen[name] {
			return nil, fmt.Errorf("the name %q is used twice", name)
		}
		seen[name] = true
	}
	return names, nil
}

// abridged lists names, leaving out the middle of a long list.
func abridged(names []string) string {
	const shown = 10
	if len(names) > 2*shown {
		names = slices.Concat(names[:shown], []string{"..."}, names[len(names)-shown:])
	}
	return strings.Join(names, ", ")
}

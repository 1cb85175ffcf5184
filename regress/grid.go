package regress

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/formula"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// grid is the rows at which marginal means are estimated.
type grid struct {
	// axes vary, the first fastest, and make cells rows in all. Each of held has one value.
	axes, held []axis
	cells      int
	// averaged lists the factors that have no column.
	averaged  []string
	hasGroups bool
}

// axis is a column with its values.
type axis struct {
	column  string
	values  []string
	numeric bool
	// typical is nil for a column that is only a factor, or was fitted in version 1. isComputed says that arithmetic reads it.
	typical    *formula.Typical
	isComputed bool
}

// populationColumns lists the columns that a prediction without the groups needs. A factor has its levels as its values.
func populationColumns(e *formula.Encoding) (names []string, axes map[string]*axis) {
	axes = map[string]*axis{}
	for _, v := range e.PopulationVariables() {
		for _, name := range v.Columns() {
			if axes[name] == nil {
				names, axes[name] = append(names, name), &axis{column: name, numeric: true}
			}
			if a := axes[name]; v.Expr == nil && len(v.Levels) > 0 {
				a.values, a.numeric = v.Levels, false
			} else {
				a.isComputed = true
			}
		}
	}
	for i, typical := range e.Typical {
		if a := axes[typical.Column]; a != nil {
			a.typical, a.numeric = &e.Typical[i], a.numeric && typical.Label == ""
		}
	}
	return names, axes
}

func newGrid(e *formula.Encoding, o MeansOptions) (*grid, error) {
	const defaultPoints = 3
	switch {
	case len(o.By) == 0:
		return nil, table.Remarkf("marginal means need a column to vary").Suggest("By", "")
	case o.Points < 0 || o.Points == 1 || o.Points > maxMeans:
		return nil, fmt.Errorf("the number of points must be from 2 to %d", maxMeans)
	}
	names, axes := populationColumns(e)
	for _, name := range slices.Concat(o.By, slices.Sorted(maps.Keys(o.At))) {
		if len(names) == 0 {
			return nil, errors.New("the model has no term to vary")
		} else if axes[name] == nil {
			return nil, fmt.Errorf("no term outside the groups uses a column %q; %s", name, text.Suggest(name, names))
		}
	}
	g := &grid{cells: 1, hasGroups: len(e.Groups) > 0}
	points := cmp.Or(o.Points, defaultPoints)
	for k, name := range o.By {
		if slices.Contains(o.By[:k], name) {
			return nil, fmt.Errorf("the column %q is to vary twice", name)
		}
		a := axes[name]
		if err := a.choose(o.At[name], points); err != nil {
			return nil, err
		}
		g.axes, g.cells, points = append(g.axes, *a), min(g.cells*len(a.values), maxMeans+1), defaultPoints
	}
	for _, name := range names {
		switch a := axes[name]; {
		case slices.Contains(o.By, name):
		case len(o.At[name]) == 0 && !a.isComputed:
			g.averaged = append(g.averaged, name)
		default:
			if err := a.choose(o.At[name], 1); err != nil {
				return nil, err
			} else if len(a.values) != 1 {
				return nil, table.Remarkf("the column %q must either vary or be held at one value", name).Suggest("At", name+"=VALUE")
			}
			g.held = append(g.held, *a)
		}
	}
	return g, nil
}

// choose sets the axis's values to those given, or else to its levels, or else to its mean or to points across its range.
func (a *axis) choose(given []string, points int) error {
	switch t := a.typical; {
	case len(given) > 0:
		a.values = nil
		for _, value := range given {
			value = text.Clean(value)
			if x, err := strconv.ParseFloat(value, 64); a.numeric && (err != nil || !dense.Finite(x)) {
				return fmt.Errorf("the column %q holds numbers, and %q is not one", a.column, text.Shorten(value))
			}
			a.values = append(a.values, value)
		}
	case a.values != nil:
	case t == nil || t.Label != "":
		return table.Remarkf("the fit has no typical value of the column %q, so one must be given", a.column).Suggest("At", a.column+"=VALUE")
	case points == 1 || t.Min == t.Max:
		a.values = []string{spellWithin(t, t.Mean)}
	default:
		for k := range points {
			a.values = append(a.values, spellWithin(t, t.Min+(t.Max-t.Min)*float64(k)/float64(points-1)))
		}
	}
	return nil
}

// spellWithin writes a value to five digits of the column's range, unless that would take it outside.
func spellWithin(t *formula.Typical, value float64) string {
	value = min(max(value, t.Min), t.Max)
	if t.Max > t.Min {
		digits := 5 + int(math.Ceil(math.Log10(max(math.Abs(value)/(t.Max-t.Min), 1))))
		if short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64); t.Min <= short && short <= t.Max {
			value = short
		}
		if math.Abs(value) < 1e-12*(t.Max-t.Min) && t.Min <= 0 {
			value = 0
		}
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// at returns each axis's value in a cell.
func (g *grid) at(cell int) (values []string) {
	for _, a := range g.axes {
		values, cell = append(values, a.values[cell%len(a.values)]), cell/len(a.values)
	}
	return values
}

func (g *grid) table() (*table.Table, error) {
	var columns []table.Column
	for _, a := range slices.Concat(g.axes, g.held) {
		columns = append(columns, table.Column{Name: a.column, Cells: slices.Repeat(a.values[:1], g.cells)})
	}
	for cell := range g.cells {
		for k, value := range g.at(cell) {
			columns[k].Cells[cell] = value
		}
	}
	return table.FromColumns(columns, table.Marks{})
}

// listed joins the first few items, and counts the rest.
func listed(items []string) string {
	const most = 20
	if len(items) > most {
		items = append(items[:most:most], "and "+text.Count(len(items)-most, "other"))
	}
	return strings.Join(items, ", ")
}

func (g *grid) notes() (notes []Note) {
	add := func(lead string, items []string) {
		if len(items) > 0 {
			notes = append(notes, Note{Text: lead + listed(items)})
		}
	}
	var held []string
	for _, a := range g.held {
		held = append(held, a.column+" = "+a.values[0])
	}
	add("held at ", held)
	add("averaged, on the link's scale, over the levels of ", g.averaged)
	if g.hasGroups {
		notes = append(notes, Note{Text: "the groups' effects are set to zero"})
	}
	return notes
}

package formula

import (
	"fmt"
	"maps"
	"slices"
)

// product is a run of columns of the design matrix: the indicators of some factors, times one monomial.
type product struct {
	columns []int
	// factors says of each whether all its levels have a column.
	factors map[string]bool
	powers  map[string]int
	// margins is nil until it is found.
	margins []int
}

// sumsOut reports whether a factor can be summed out of p. So the columns of arm:year add up to year, which has no term then.
func (p *product) sumsOut(factor string) bool { return p.factors[factor] && len(p.powers) > 0 }

// isMarginOf reports whether moving the origin of a variable can add multiples of p's columns to other's.
func (p *product) isMarginOf(other *product) bool {
	for name := range p.factors {
		if _, shared := other.factors[name]; !shared && !p.sumsOut(name) {
			return false
		}
	}
	for name, power := range p.powers {
		if power > other.powers[name] {
			return false
		}
	}
	return !maps.Equal(p.powers, other.powers)
}

func (p *product) symbols() []string {
	return slices.Concat(slices.Sorted(maps.Keys(p.factors)), slices.Sorted(maps.Keys(p.powers)))
}

// Margins returns, for each column of the design matrix, the others that absorb a change in the origin
// of its numeric variables. For year:arm that is arm, and for I(t^3) they are t and I(t^2).
// The intercept goes without saying. Where there is none, the factor that stands in for it is listed.
func (e *Encoding) Margins() [][]int {
	var products []*product
	var constant *product
	width := 0
	for _, term := range e.Terms {
		parts := e.products(term, width)
		if !e.Intercept && constant == nil && !slices.ContainsFunc(term, func(p Part) bool { return !p.AllLevels }) {
			constant = parts[0]
		}
		products, width = append(products, parts...), width+e.width(term)
	}
	bySymbol := map[string][]*product{}
	for _, p := range products {
		if symbols := slices.DeleteFunc(p.symbols(), p.sumsOut); len(symbols) > 0 && p != constant {
			bySymbol[symbols[0]] = append(bySymbol[symbols[0]], p)
		}
	}
	var find func(p *product) []int
	find = func(p *product) []int {
		if p.margins != nil {
			return p.margins
		}
		columns := []int{}
		if constant != nil && len(p.powers) > 0 {
			columns = append(columns, constant.columns...)
		}
		for _, symbol := range p.symbols() {
			for _, candidate := range bySymbol[symbol] {
				if !candidate.isMarginOf(p) {
					continue
				}
				if columns = append(columns, candidate.columns...); slices.ContainsFunc(candidate.symbols(), candidate.sumsOut) {
					columns = append(columns, find(candidate)...)
				}
			}
		}
		slices.Sort(columns)
		p.margins = slices.Compact(columns)
		return p.margins
	}
	margins := make([][]int, width)
	for _, p := range products {
		for _, j := range p.columns {
			margins[j] = find(p)
		}
	}
	return margins
}

// products splits a term, whose first column is given, by the columns of any basis in it.
func (e *Encoding) products(term Term, first int) []*product {
	var products []*product
	byBasisColumns := map[int]*product{}
	for j := range e.width(term) {
		places, key, rest := make([]int, len(term)), 0, j
		for i, part := range term {
			width := len(e.suffixes(part))
			if places[i], rest = rest%width, rest/width; e.Variables[part.Variable].basis() != nil {
				key = key*width + places[i]
			}
		}
		p := byBasisColumns[key]
		if p == nil {
			p = e.newProduct(term, places)
			byBasisColumns[key], products = p, append(products, p)
		}
		p.columns = append(p.columns, first+j)
	}
	return products
}

func (e *Encoding) newProduct(term Term, places []int) *product {
	p := &product{factors: map[string]bool{}, powers: map[string]int{}}
	for i, part := range term {
		switch v := &e.Variables[part.Variable]; {
		case len(v.Levels) > 0:
			p.factors[v.Name()] = part.AllLevels
		case v.Poly != nil && v.Poly.Raw:
			v.Expr.addFactors(p.powers, places[i]+1)
		case v.basis() != nil:
			p.powers[fmt.Sprint(v.Name(), places[i])]++
		default:
			v.value().addFactors(p.powers, 1)
		}
	}
	return p
}

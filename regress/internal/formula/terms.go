package formula

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/boostvi/boostvi/regress/internal/table"
)

// term is a set of variables, as their positions in increasing order.
type term struct {
	order     int
	variables [MaxOrder]int32
}

func (t *term) members() []int32 { return t.variables[:t.order] }

// maxWork bounds the terms handled in one expansion, repeats included.
const maxWork = 100 * MaxCoefficients

var errTooManyTerms = fmt.Errorf("the formula expands to more than the limit of %d terms", MaxCoefficients)

// expansion multiplies out a formula's right-hand side.
type expansion struct {
	table     *table.Table
	reserved  map[string]bool // the columns that the dot leaves out
	variables []Variable      // in order of appearance, which orders the names in an interaction
	positions map[[2]string]int32
	intercept bool
	work      int
}

// terms returns the terms of n, by order of interaction and then of appearance.
func (e *expansion) terms(n *node) ([]term, error) {
	e.intercept = true
	terms, err := e.expand(n, false)
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(a.order, b.order) })
	return terms, err
}

// expand returns the terms of n, which stands under an odd number of minus signs if removed.
func (e *expansion) expand(n *node, removed bool) ([]term, error) {
	switch n.kind {
	case oneNode, zeroNode:
		e.intercept = (n.kind == oneNode) != removed
	case variableNode, smoothNode:
		main, err := e.mainEffect(n.variable)
		return []term{main}, err
	case dotNode:
		return e.dot()
	case chainNode:
		return e.chain(n, removed)
	case powerNode:
		return e.power(n, removed)
	}
	return nil, nil
}

func (e *expansion) mainEffect(v Variable) (term, error) {
	v, err := v.resolved(e.table)
	key := [2]string{v.Name(), v.Column}
	position, ok := e.positions[key]
	if !ok {
		position = int32(len(e.variables))
		e.positions[key] = position
		e.variables = append(e.variables, v)
	}
	return term{1, [MaxOrder]int32{position}}, err
}

func (e *expansion) dot() ([]term, error) {
	var terms []term
	for _, name := range e.table.Names() {
		if name == "" || e.reserved[name] {
			continue
		}
		main, err := e.mainEffect(Variable{Column: name})
		if err != nil {
			return nil, err
		}
		terms = append(terms, main)
	}
	if len(terms) == 0 {
		return nil, errors.New("the . in the formula stands for the other columns, and there are none")
	}
	return terms, nil
}

// termSet is a set of terms that remembers their order.
type termSet struct {
	places map[term]int
	added  int
}

func (s *termSet) list() []term {
	terms := make([]term, 0, len(s.places))
	for t := range s.places {
		terms = append(terms, t)
	}
	slices.SortFunc(terms, func(a, b term) int { return cmp.Compare(s.places[a], s.places[b]) })
	return terms
}

func (e *expansion) add(s *termSet, terms ...term) error {
	if s.places == nil {
		s.places = map[term]int{}
	}
	for _, t := range terms {
		if _, ok := s.places[t]; !ok {
			s.places[t] = s.added
			s.added++
		}
	}
	if e.work += len(terms); e.work > maxWork || len(s.places) > MaxCoefficients {
		return errTooManyTerms
	}
	return nil
}

// chain joins the operands from left to right.
func (e *expansion) chain(n *node, removed bool) ([]term, error) {
	var set termSet
	for _, operand := range n.operands {
		right, err := e.expand(operand, removed != (operand.operator == "-"))
		if err != nil {
			return nil, err
		}
		switch operand.operator {
		case "+":
			err = e.add(&set, right...)
		case "-":
			for _, t := range right {
				delete(set.places, t)
			}
			e.work += len(right)
			err = e.add(&set)
		default:
			set, err = e.join(set.list(), operand.operator, right)
		}
		if err != nil {
			return nil, err
		}
	}
	return set.list(), nil
}

// join applies one of termOperators. a*b is a + b + a:b; (a + b)/c is a + b + a:b:c; and c %in% (a + b) is a:b:c.
func (e *expansion) join(left []term, operator string, right []term) (set termSet, err error) {
	switch operator {
	case "*":
		err = e.add(&set, slices.Concat(left, right)...)
	case "/":
		if err = e.add(&set, left...); err == nil {
			left, err = merged(left)
		}
	case "%in%":
		right, err = merged(right)
	}
	for _, a := range left {
		for i := 0; i < len(right) && err == nil; i++ {
			var both term
			if both, err = union(a, right[i]); err == nil {
				err = e.add(&set, both)
			}
		}
	}
	return set, err
}

// power returns the interactions of the operand's terms up to an order.
func (e *expansion) power(n *node, removed bool) ([]term, error) {
	base, err := e.expand(n.operands[0], removed)
	if v := n.operands[0]; err == nil && v.kind == variableNode && n.power > 1 {
		e.table.Notef("as in R, %s^%d in a formula is %[1]s alone; its power is written I(%[1]s^%[2]d)", e.variables[base[0].variables[0]].Name(), n.power)
	}
	terms := base
	for order := 1; order < n.power && err == nil; order++ {
		var set termSet
		set, err = e.join(base, ":", terms)
		terms = set.list()
	}
	return terms, err
}

// merged returns the one term that holds all the variables of the terms, or none if there are none.
func merged(terms []term) (one []term, err error) {
	for _, t := range terms {
		if one == nil {
			one = []term{t}
		} else if one[0], err = union(one[0], t); err != nil {
			return nil, err
		}
	}
	return one, nil
}

func union(a, b term) (term, error) {
	members := append(append(make([]int32, 0, 2*MaxOrder), a.members()...), b.members()...)
	slices.Sort(members)
	members = slices.Compact(members)
	if len(members) > MaxOrder {
		return term{}, fmt.Errorf("an interaction has more than the limit of %d variables", MaxOrder)
	}
	both := term{order: len(members)}
	copy(both.variables[:], members)
	return both, nil
}

// hasMargin reports whether what is left of t without one variable is empty or lies
// within an earlier term. R then codes that variable by contrasts, and otherwise by all its levels.
func hasMargin(earlier []term, t term, without int32) bool {
	if t.order == 1 {
		return true
	}
	for i := range earlier {
		absent := func(v int32) bool { return v != without && !slices.Contains(earlier[i].members(), v) }
		if !slices.ContainsFunc(t.members(), absent) {
			return true
		}
	}
	return false
}

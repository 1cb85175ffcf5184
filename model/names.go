package model

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// variable is a parameter or a derived quantity.
type variable struct {
	name string
	Expr
	labels   [][]string // nil, or one list for each axis, which may be nil
	form     form
	unknowns int // its places in z
}

func (v variable) hidden() bool { return strings.HasPrefix(v.name, "_") }

// elementName returns the name of element i.
func (v variable) elementName(i int) string {
	if v.labels == nil {
		return v.name + v.shape.subscript(i)
	}
	indices := []int{i / v.shape.cols, i % v.shape.cols}[2-v.shape.rank:]
	words := make([]string, len(indices))
	for axis, index := range indices {
		if words[axis] = strconv.Itoa(index + 1); v.labels[axis] != nil {
			words[axis] = v.labels[axis][index]
		}
	}
	return v.name + "[" + strings.Join(words, ",") + "]"
}

// coordinateName returns the name of the element that place i of z chiefly governs.
func coordinateName(variables []variable, i int) string {
	for _, v := range variables {
		if i >= v.unknowns {
			i -= v.unknowns
			continue
		}
		switch n := v.shape.cols; v.form {
		case simplex:
			i += i / (n - 1)
		case corrCholesky:
			row := 1
			for ; i >= row; row++ {
				i -= row
			}
			i += row * n
		}
		return v.elementName(i)
	}
	return ""
}

// Label gives the indices of a variable that is already declared labels in place of
// their numbers, as in "effect[Ohio]". A vector takes one list, and a matrix one for its
// rows and one for its columns; a nil list keeps the numbers.
func (b *Builder) Label(name string, labels ...[]string) {
	at := slices.IndexFunc(b.variables, func(v variable) bool { return v.name == name })
	if at < 0 {
		if !b.names[name] || b.mistakes == nil {
			b.fail(name, errors.New("Label: no parameter or derived quantity has that name"))
		}
		return
	}
	v := &b.variables[at]
	if err := v.shape.checkLabels(labels); err != nil {
		b.fail(name, fmt.Errorf("Label: %w", err))
		return
	}
	v.labels = nil
	for _, list := range labels {
		v.labels = append(v.labels, slices.Clone(list))
	}
}

func (s shape) checkLabels(labels [][]string) error {
	if len(labels) != s.rank {
		return fmt.Errorf("%v takes %d lists of labels, not %d", s, s.rank, len(labels))
	}
	for axis, n := range []int{s.rows, s.cols}[2-s.rank:] {
		if list := labels[axis]; list != nil && len(list) != n {
			return fmt.Errorf("there are %d labels for the %d indices of %v", len(list), n, s)
		}
		seen := map[string]bool{}
		for _, label := range labels[axis] {
			if seen[label] {
				return fmt.Errorf("the label %q is used twice", label)
			}
			seen[label] = true
		}
	}
	return nil
}

// checkElementNames finds two reported elements of the same name. It takes a bracket in a
// variable's name, or a comma in a label, to make them.
func (b *Builder) checkElementNames() error {
	if !slices.ContainsFunc(b.variables, func(v variable) bool { return strings.Contains(v.name, "[") || len(v.labels) > 1 }) {
		return nil
	}
	owners := map[string]string{}
	for _, v := range b.variables {
		if v.hidden() {
			continue
		}
		for i := range v.Len() {
			name := v.elementName(i)
			if owner, taken := owners[name]; taken {
				if owner == name {
					owner = v.name
				}
				return fmt.Errorf("model: %s: the name is also that of an element of %s", name, owner)
			}
			owners[name] = v.name
		}
	}
	return nil
}

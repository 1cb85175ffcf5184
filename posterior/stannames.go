package posterior

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// variable is a scalar, or the elements of an array that share a name and a rank.
type variable struct {
	name     string
	elements []element
}

type element struct {
	column int
	index  []int
}

// stanColumns returns a header that Stan's readers parse into distinct variables, and
// the column of names that goes under each of its entries. Those readers take an array's
// shape from its last entry and assume all the rest, in column-major order.
func stanColumns(names []string) (header []string, order []int) {
	variables := groupVariables(names)
	// Names that are already safe come first, so that no repaired name displaces one.
	// ArviZ keeps chain and draw for its own axes.
	taken := map[string]bool{"chain": true, "draw": true}
	safe := make([]string, len(variables))
	for k, v := range variables {
		if identifier(v.name) == v.name && !taken[v.name] {
			safe[k], taken[v.name] = v.name, true
		}
	}
	clashes := map[string]int{}
	for k, v := range variables {
		if safe[k] == "" {
			base := identifier(v.name)
			for safe[k] = base; taken[safe[k]]; {
				clashes[base]++
				safe[k] = base + "_" + strconv.Itoa(clashes[base]+1)
			}
			taken[safe[k]] = true
		}
		for _, e := range v.elements {
			entry := safe[k]
			for _, i := range e.index {
				entry += "." + strconv.Itoa(i)
			}
			header, order = append(header, entry), append(order, e.column)
		}
	}
	return header, order
}

// groupVariables gathers whole arrays. The elements of a partial one become scalars.
func groupVariables(names []string) []variable {
	type key struct {
		name string
		rank int
	}
	var groups, variables []variable
	place := map[key]int{}
	for j, name := range names {
		base, index := splitIndex(name)
		at, seen := place[key{base, len(index)}]
		if !seen || index == nil {
			at, groups = len(groups), append(groups, variable{name: base})
			place[key{base, len(index)}] = at
		}
		groups[at].elements = append(groups[at].elements, element{j, index})
	}
	for _, v := range groups {
		if sorted, ok := columnMajor(v.elements); ok {
			variables = append(variables, variable{v.name, sorted})
			continue
		}
		for _, e := range v.elements {
			variables = append(variables, variable{names[e.column], []element{{column: e.column}}})
		}
	}
	return variables
}

// splitIndex parses a name such as "L[2,1]". Any other name has a nil index.
func splitIndex(name string) (base string, index []int) {
	open := strings.LastIndexByte(name, '[')
	if open < 0 || !strings.HasSuffix(name, "]") {
		return name, nil
	}
	for field := range strings.SplitSeq(name[open+1:len(name)-1], ",") {
		i, err := strconv.Atoi(field)
		if err != nil || i < 1 {
			return name, nil
		}
		index = append(index, i)
	}
	return name[:open], index
}

// columnMajor orders elements with the first index fastest, if they fill an array exactly.
func columnMajor(elements []element) ([]element, bool) {
	shape := slices.Clone(elements[0].index)
	for _, e := range elements {
		for axis, i := range e.index {
			shape[axis] = max(shape[axis], i)
		}
	}
	size := 1
	for _, n := range shape {
		if n > len(elements)/size {
			return nil, false
		}
		size *= n
	}
	sorted, filled := make([]element, size), make([]bool, size)
	for _, e := range elements {
		at := 0
		for axis, i := range slices.Backward(e.index) {
			at = at*shape[axis] + i - 1
		}
		if filled[at] {
			return nil, false
		}
		sorted[at], filled[at] = e, true
	}
	return sorted, true
}

// identifier keeps the letters and digits of a name, joined by single underscores,
// and makes it start with a letter.
func identifier(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 || strings.IndexFunc(words[0], unicode.IsLetter) != 0 {
		words = slices.Insert(words, 0, "x")
	}
	return strings.Join(words, "_")
}

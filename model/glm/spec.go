package glm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// checkPriors checks that each given prior names a parameter and suits it.
func checkPriors(family Family, data *Data, options *Options) error {
	var names []string
	add := func(name string, fallback Prior, positive bool) error {
		names = append(names, name)
		if err := cmp.Or(options.Priors[name], fallback).check(positive); err != nil {
			return fmt.Errorf("glm: %s: %w", name, err)
		}
		return nil
	}
	var err error
	if !options.NoIntercept {
		err = add(Intercept, Prior{}, false)
	}
	for _, name := range data.columnNames() {
		err = cmp.Or(err, add(name, options.Coefficients, false))
	}
	for _, name := range family.parameters() {
		err = cmp.Or(err, add(data.ownName(name), Prior{}, true))
	}
	for _, g := range data.Groups {
		err = cmp.Or(err, add(g.sdName(), Prior{}, true))
	}
	for _, name := range slices.Sorted(maps.Keys(options.Priors)) {
		if err == nil && !slices.Contains(names, name) {
			err = fmt.Errorf("glm: there is a prior for %q, but the parameters are %s", name, abridged(names))
		}
	}
	return err
}

func checkNames(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if name == "" {
			return errors.New("glm: a column has no name")
		}
		if seen[name] {
			return fmt.Errorf("glm: the name %q is used twice", name)
		}
		seen[name] = true
	}
	return nil
}

// abridged lists names, leaving out the middle of a long list.
func abridged(names []string) string {
	const shown = 10
	if len(names) > 2*shown {
		names = slices.Concat(names[:shown], []string{"..."}, names[len(names)-shown:])
	}
	return strings.Join(names, ", ")
}

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/posterior"
)

// maxShownLevels is the most effects of one group that a person is shown unasked.
const maxShownLevels = 12

// shown returns the parameters to print or draw: those requested, or else all, with each group's
// effects in the order of its levels. If abridged, large groups and smooths give way to a remark.
func (f savedFit) shown(requests []string, abridged bool) (names, omissions []string, err error) {
	names = f.Names()
	unplaced := make(map[string]bool, len(names))
	for _, name := range names {
		unplaced[name] = true
	}
	var effects []string
	for _, block := range f.about.Blocks {
		omit := abridged && requests == nil && (len(block.Labels) > maxShownLevels || block.Group == "")
		if kind := "effects"; omit {
			if block.Group == "" {
				kind = "coefficients"
			} else if block.Group == block.Stem {
				kind = "intercepts"
			}
			omissions = append(omissions, fmt.Sprintf("the %s of %q are left out; --parameters %[2]q shows them", kind, block.Stem))
		}
		for _, label := range block.Labels {
			name := block.Stem + "[" + label + "]"
			if unplaced[name] && !omit {
				effects = append(effects, name)
			}
			delete(unplaced, name)
		}
	}
	names = append(slices.DeleteFunc(names, func(name string) bool { return !unplaced[name] }), effects...)
	if requests != nil {
		names, err = choose(names, requests)
	}
	return names, omissions, err
}

// splitNames splits a list at the commas that are outside brackets.
func splitNames(list string) (names []string) {
	depth, start := 0, 0
	for at, r := range list {
		switch {
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
		case r == ',' && depth <= 0:
			names, start = append(names, list[start:at]), at+1
		}
	}
	return append(names, list[start:])
}

// choose returns the parameters that the values of --parameters stand for, in the order given.
func choose(names, requests []string) ([]string, error) {
	matching := func(request string) []string {
		if slices.Contains(names, request) {
			return []string{request}
		}
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, request+"[") })
	}
	var chosen []string
	seen := map[string]bool{}
	for _, request := range requests {
		parts := []string{request}
		if len(matching(request)) == 0 {
			parts = splitNames(request)
		}
		for _, part := range parts {
			found := matching(strings.TrimSpace(part))
			if len(found) == 0 {
				return nil, fmt.Errorf("the fit has no parameter %q; %s", part, text.Suggest(part, names))
			}
			for _, name := range found {
				if !seen[name] {
					chosen, seen[name] = append(chosen, name), true
				}
			}
		}
	}
	return chosen, nil
}

// only keeps the named estimates, in that order.
func only(s *posterior.Summary, names []string) *posterior.Summary {
	places := make(map[string]int, len(s.Estimates))
	for i, e := range s.Estimates {
		places[e.Name] = i
	}
	all := slices.Clone(s.Estimates)
	s.Estimates = s.Estimates[:0]
	for _, name := range names {
		s.Estimates = append(s.Estimates, all[places[name]])
	}
	return s
}

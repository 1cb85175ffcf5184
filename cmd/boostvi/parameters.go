package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
	"github.com/boostvi/boostvi/posterior"
)

// maxShownLevels is the most intercepts of one group that a person is shown unasked.
const maxShownLevels = 12

// shown returns the parameters to print or draw: those requested, or else all, with each
// group's intercepts in the order of its levels. If abridged, large groups give way to a remark.
func (f savedFit) shown(requests []string, abridged bool) (names, omissions []string, err error) {
	names = f.Names()
	if f.regression != nil {
		unplaced := make(map[string]bool, len(names))
		for _, name := range names {
			unplaced[name] = true
		}
		var intercepts []string
		for _, group := range f.regression.Encoding.Groups {
			omit := abridged && requests == nil && len(group.Levels) > maxShownLevels
			if omit {
				omissions = append(omissions, fmt.Sprintf("the intercepts of %q are left out; --parameters %[1]q shows them", group.Column))
			}
			for _, level := range group.Levels {
				name := group.Column + "[" + level + "]"
				if unplaced[name] && !omit {
					intercepts = append(intercepts, name)
				}
				delete(unplaced, name)
			}
		}
		names = append(slices.DeleteFunc(names, func(name string) bool { return !unplaced[name] }), intercepts...)
	}
	if requests != nil {
		names, err = choose(names, requests)
	}
	return names, omissions, err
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
			parts = strings.Split(request, ",")
		}
		for _, part := range parts {
			found := matching(strings.TrimSpace(part))
			if len(found) == 0 {
				return nil, fmt.Errorf("the fit has no parameter %q; %s", part, table.Suggest(part, names))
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

package formula

import (
	"regexp"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// levelFinder finds a label among a factor's levels, in a time that does not depend on their number. Labels are text,
// but another program may have respelled a whole column: Yes for yes, 0,5 for 0.5, or 2.0 for 2 where no level has decimals.
type levelFinder struct {
	// respelled has newLevel for a spelling that several levels share.
	exact, respelled     map[string]int
	textLabels, decimals bool
}

func (e *Encoding) newLevelFinder(levels []string) *levelFinder {
	f := &levelFinder{exact: make(map[string]int, len(levels)), respelled: map[string]int{}, textLabels: e.TextLabels}
	f.decimals = slices.ContainsFunc(levels, func(level string) bool { return strings.ContainsAny(level, ".,") })
	for i, level := range levels {
		f.exact[level] = i
	}
	for i, level := range levels {
		if spelling := f.respell(level); spelling != level && f.textLabels {
			_, isLevel := f.exact[spelling]
			if _, shared := f.respelled[spelling]; shared || isLevel {
				i = newLevel
			}
			f.respelled[spelling] = i
		}
	}
	return f
}

// find returns the position of a label, or newLevel.
func (f *levelFinder) find(label string) (level int, known bool) {
	if level, known = f.exact[label]; known {
		return level, true
	}
	label = cleaned(label)
	if level, known = f.exact[label]; known {
		return level, true
	}
	label = f.respell(label)
	if level, known = f.respelled[label]; !known {
		level, known = f.exact[label]
	}
	if !known {
		return newLevel, false
	}
	return level, level != newLevel
}

// wholeWithZeros matches a whole number as it is written in a column of decimals.
var wholeWithZeros = regexp.MustCompile(`^(-?(?:0|[1-9]\d*))[.,]0+$`)

func (f *levelFinder) respell(label string) string {
	if f.textLabels && len(label) > len("false") && !strings.ContainsAny(label, ".,") || f.textLabels && strings.Trim(label, "0123456789") == "" {
		return label // as most identifiers are, at no cost
	}
	canonical, isValue := table.Canonical(label)
	switch {
	case !isValue:
		return label
	case !f.textLabels || !strings.ContainsAny(label, "0123456789"):
		return canonical
	case !f.decimals:
		return wholeWithZeros.ReplaceAllString(label, "$1")
	}
	return strings.ReplaceAll(label, ",", ".")
}

// cleaned is [text.Clean], without allocating for ASCII that is clean already.
func cleaned(label string) string {
	for i := range len(label) {
		if c := label[i]; c < ' ' || c > '~' || c == ' ' && (i == 0 || i == len(label)-1 || label[i-1] == ' ') {
			return text.Clean(label)
		}
	}
	return label
}

package formula

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress/internal/table"
)

// manyLevels is the number beyond which a text column that seldom repeats itself
// is taken for identifiers, dates or numbers with units.
const manyLevels = 20

// slowLevels is the number beyond which a factor's columns dominate the cost of a fit.
const slowLevels = 100

// learnLevels sets a factor's levels from the complete rows. A term's come from the rows that count.
func (f *frame) learnLevels(c *column) error {
	rows := map[string]int{}
	var levels []string
	for i, row := range f.rows {
		if label := c.labels[c.codes[row]]; c.role != termRole || f.counts(i) {
			if rows[label]++; rows[label] == 1 {
				levels = append(levels, label)
			}
		}
	}
	byValue := sortLevels(levels, len(c.sources) > 1)
	f.noteLookalikes(c, levels, rows)
	var err error
	if c.Levels, err = f.chosenOrder(c, levels); err != nil {
		return err
	}

	switch n := len(c.Levels); {
	case c.role == responseRole && n > 2 && !f.options.Classes:
		return table.Remarkf("the response %q is text with %s, such as %q; it must be numbers or two labels, "+
			"unless the family is ordinal or categorical", c.Column, text.Count(n, "different value"), text.Shorten(levels[0])).Suggest("Family", "")
	case c.role == responseRole && n == 1:
		return fmt.Errorf("the response %q is %q in every row used", c.Column, text.Shorten(levels[0]))
	case c.role == responseRole && f.options.Ordered && n > 2 && !byValue && c.order == nil:
		return table.Remarkf("the classes of %q are text, so their order must be given, from the lowest to the highest; %s",
			c.Column, text.Suggest("", levels)).Suggest("Levels", c.Column+"=LOWEST,...,HIGHEST")
	case c.role == termRole && n == 1:
		return fmt.Errorf("column %q is %q in every row used, so it has no effect to estimate; leave it out",
			c.Column, text.Shorten(levels[0]))
	case c.role == termRole && c.IsPlain() && c.order == nil && n > manyLevels && 2*n > len(f.rows):
		return f.table.Errorf(f.rows[0], c.position, "%q is text, and the column has %d different values in %s; "+
			"leave it out, or write factor(%s) if they are categories",
			text.Shorten(c.labels[c.codes[f.rows[0]]]), n, text.Count(len(f.rows), "row"), c.Column)
	case c.role == termRole && n > slowLevels:
		f.table.Notef("column %q has %d levels, each with a coefficient; as a group, (1 | %[1]s), it would be fitted faster", c.Column, n)
	}
	return nil
}

// sortLevels puts labels in R's order: by value if they all have one, which it reports, and otherwise as a
// dictionary has them. If joined, the labels combine several columns, and the numbers in them go by value.
func sortLevels(levels []string, joined bool) (byValue bool) {
	values := make(map[string]float64, len(levels))
	for _, level := range levels {
		if value, ok := table.Value(level); ok {
			values[level] = value
		}
	}
	if byValue = len(values) == len(levels); !byValue {
		clear(values)
	}
	dictionary := collate.New(language.Und)
	if joined {
		dictionary = collate.New(language.Und, collate.Numeric)
	}
	slices.SortFunc(levels, func(a, b string) int {
		if order := cmp.Compare(values[a], values[b]); order != 0 {
			return order
		}
		return cmp.Or(dictionary.CompareString(a, b), strings.Compare(a, b))
	})
	return byValue
}

// chosenOrder returns the levels in the order, and with the baseline, that the model asks for.
func (f *frame) chosenOrder(c *column, levels []string) ([]string, error) {
	if c.order != nil {
		listed := make(map[string]bool, len(c.order))
		for _, level := range c.order {
			if listed[level] {
				return nil, fmt.Errorf("the levels of %q list %q twice", c.Column, text.Shorten(level))
			}
			listed[level] = true
		}
		for _, level := range levels {
			if !listed[level] {
				row := f.rows[slices.IndexFunc(f.rows, func(row int) bool { return c.labels[c.codes[row]] == level })]
				return nil, f.table.Errorf(row, c.position, "%q is not among the levels given; %s", text.Shorten(level), text.Suggest(level, c.order))
			}
			delete(listed, level)
		}
		levels = slices.DeleteFunc(slices.Clone(c.order), func(level string) bool {
			if listed[level] {
				f.table.Notef("in column %q, the level %q has no rows and is left out", c.Column, text.Shorten(level))
			}
			return listed[level]
		})
	}
	if c.baseline == "" {
		return levels, nil
	}
	place := slices.Index(levels, c.baseline)
	if place < 0 {
		return nil, fmt.Errorf("the baseline %q is not a level of %q; %s", text.Shorten(c.baseline), c.Column, text.Suggest(c.baseline, levels))
	}
	return slices.Insert(slices.Delete(levels, place, place+1), 0, c.baseline), nil
}

// noteLookalikes points out two levels that may be one: they have one value, or differ only in case; or one
// is rare beside the other, and differs in its punctuation and accents, by one letter, or by additions to a single cell.
func (f *frame) noteLookalikes(c *column, levels []string, rows map[string]int) {
	const (
		rarity        = 4
		mostNotes     = 3
		mostToCompare = 300 // levels, each with each
		leastLetters  = 5
	)
	notes := 0
	note := func(a, b string) {
		if notes++; notes <= mostNotes {
			f.table.Notef("in column %q, %q (%s) and %q (%s) count as different levels", c.Column,
				text.Shorten(a), text.Count(rows[a], "row"), text.Shorten(b), text.Count(rows[b], "row"))
		}
	}
	lopsided := func(a, b string) bool { return rarity*min(rows[a], rows[b]) <= max(rows[a], rows[b]) }
	seen, skeletons := map[string]string{}, make([]string, len(levels))
	for i, level := range levels {
		key, isValue := table.Canonical(level)
		if !isValue {
			key = skeleton(level)
			skeletons[i] = key
		}
		if other, ok := seen[key]; ok && (isValue || strings.EqualFold(other, level) || lopsided(other, level)) {
			note(other, level)
		}
		seen[key] = level
	}
	for i := 0; i < len(levels) && len(levels) <= mostToCompare && c.role != groupRole; i++ {
		for j, other := range skeletons[:i] {
			a, b := []rune(text.Shorten(other)), []rune(text.Shorten(skeletons[i]))
			if other == skeletons[i] || !lopsided(levels[i], levels[j]) || min(len(a), len(b)) < leastLetters ||
				strings.ContainsFunc(other+skeletons[i], unicode.IsDigit) {
				continue
			}
			if text.EditDistance(a, b) == 1 || rows[levels[i]] == 1 && strings.Contains(skeletons[i], other) ||
				rows[levels[j]] == 1 && strings.Contains(other, skeletons[i]) {
				note(levels[j], levels[i])
			}
		}
	}
}

// skeleton returns a label's letters and digits, in lower case and without accents.
func skeleton(label string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(label))
}

// recode sets the values of the complete rows to positions in Levels. A label
// that is no level is an error, or newLevel if allowed.
func (f *frame) recode(c *column) error {
	recoded := f.matchLevels(c)
	c.values = make([]float64, len(f.rows))
	for i, row := range f.rows {
		label, level := c.labels[c.codes[row]], recoded[c.codes[row]]
		switch {
		case level != newLevel, c.role == groupRole && f.use.NewGroups:
		case f.use.observed && !f.counts(i):
			level = 0
		case c.role == groupRole && !f.use.observed:
			return f.table.Errorf(row, c.position, "the level %q was not in the fitted data; %s; or ask for a prediction for a new group",
				text.Shorten(label), strings.TrimSuffix(text.Suggest(label, c.Levels), "?")).Suggest("NewGroups", "")
		default:
			return f.table.Errorf(row, c.position, "the level %q was not in the fitted data; %s", text.Shorten(label), text.Suggest(label, c.Levels))
		}
		c.values[i] = float64(level)
	}
	return nil
}

// matchLevels returns the position in Levels of each label, or newLevel.
func (f *frame) matchLevels(c *column) []int {
	finder, recoded := f.encoding.newLevelFinder(c.Levels), make([]int, len(c.labels))
	for i, label := range c.labels {
		recoded[i], _ = finder.find(label)
	}
	return recoded
}

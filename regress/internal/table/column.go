package table

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
)

func isMissing(cell string) bool {
	switch cell {
	case "", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL":
		return true
	}
	return false
}

func (t *Table) missing(cell string) bool {
	return isMissing(cell) || slices.Contains(t.options.Missing, cell)
}

// missingLabel is missing for a column of labels. Where types are known, NA is text like any other.
func (t *Table) missingLabel(cell string) bool {
	if t.typed != nil {
		return cell == "" || slices.Contains(t.options.Missing, cell)
	}
	return t.missing(cell) && !slices.Contains(t.options.NotMissing, cell)
}

// parseLogical reads yes and true as 1, and no and false as 0, in any case.
func parseLogical(cell string) (float64, bool) {
	switch {
	case strings.EqualFold(cell, "yes"), strings.EqualFold(cell, "true"):
		return 1, true
	case strings.EqualFold(cell, "no"), strings.EqualFold(cell, "false"):
		return 0, true
	}
	return 0, false
}

// IsText reports whether a column holds labels. It does not if all its values are
// yes or no, nor if numbers make up half of its cells or most of its distinct
// values, since then the words among them are likelier to be slips.
func (t *Table) IsText(column int) bool {
	if t.typed != nil {
		return t.typed[column].Cells != nil && !t.typed[column].Numeric && t.TruthLabels(column) == nil
	}
	var numbers, words int
	for row := range t.Rows() {
		if cell := t.cell(row, column); isNumber(cell) {
			numbers++
		} else if !t.missingLabel(cell) {
			words++
		}
		if numbers > t.Rows()/2 && len(t.options.Missing) == 0 {
			return false
		}
	}
	if words == 0 {
		return false
	}
	counts := map[string]int{}
	for row := 0; row < t.Rows() && len(counts) <= MaxLevels; row++ {
		if cell := t.cell(row, column); !t.missingLabel(cell) && !(isMissing(cell) && numbers > 0) {
			counts[cell]++
		}
	}
	var cellBalance, valueBalance int // of numbers over words
	logical := true
	for cell, count := range counts {
		side := -1
		if isNumber(cell) || nearNumber.MatchString(cell) {
			side = 1
		} else if _, ok := parseLogical(cell); !ok {
			logical = false
		}
		cellBalance += side * count
		valueBalance += side
	}
	return !logical && cellBalance < 0 && valueBalance <= 0
}

// TruthLabels returns how a column of yes and no, or of true and false, spells the two, the false one
// first. For any other column it returns nil.
func (t *Table) TruthLabels(column int) []string {
	var labels [2]string
	for row := range t.Rows() {
		cell := t.cell(row, column)
		if value, ok := parseLogical(cell); ok && labels[int(value)] == "" {
			labels[int(value)] = strings.Clone(cell)
		} else if !ok && cell != "0" && cell != "1" && !t.missingLabel(cell) {
			return nil
		}
	}
	if labels == [2]string{} {
		return nil
	}
	usual := [2]string{"no", "yes"}
	if seen := strings.ToLower(labels[0] + labels[1]); seen == "true" || seen == "false" {
		usual = [2]string{"false", "true"}
	}
	return []string{cmp.Or(labels[0], usual[0]), cmp.Or(labels[1], usual[1])}
}

// Numbers reads a column as numbers, with NaN for a missing value. A column
// of yes and no, or of true and false, gives 1 and 0.
func (t *Table) Numbers(column int) ([]float64, error) {
	if err := t.usable(column); err != nil {
		return nil, err
	}
	if t.typed != nil && t.typed[column].Numbers != nil && len(t.options.Missing) == 0 {
		values := slices.Clone(t.typed[column].Numbers)
		for row, value := range values {
			if values[row] += 0; math.IsInf(value, 0) { // adding 0 turns -0 into 0
				return nil, t.Errorf(row, column, "%v is not a finite number", value)
			}
		}
		return values, nil
	}
	decimal, err := t.decimalMark(column)
	if err != nil {
		return nil, err
	}
	values := make([]float64, t.Rows())
	firstLogical, binary, padded := -1, true, false
	thousands := byte('.' + ',' - decimal) // the other mark
	for row := range values {
		cell := t.cell(row, column)
		if t.missing(cell) {
			values[row] = math.NaN()
			continue
		}
		value, ok := parseNumber(cell, decimal)
		if !ok {
			if value, ok = parseLogical(cell); !ok {
				return nil, t.notNumber(row, column, decimal)
			}
			if firstLogical < 0 {
				firstLogical = row
			}
		} else if thousands != 0 && strings.IndexByte(cell, thousands) >= 0 {
			t.Notef("in column %q, %q is read as %s", t.names[column], text.Shorten(cell), formatNumber(value))
			thousands = 0
		} else if !padded && len(cell) > 1 && cell[0] == '0' && skipDigits(cell, 0) == len(cell) {
			t.Notef("in column %q, %q is read as the number %s; codes need factor(%[1]s)", t.names[column], text.Shorten(cell), formatNumber(value))
			padded = true
		}
		binary = binary && (value == 0 || value == 1)
		values[row] = value
	}
	if firstLogical >= 0 && !binary {
		return nil, t.notNumber(firstLogical, column, decimal)
	}
	return values, nil
}

func (t *Table) notNumber(row, column int, decimal byte) error {
	cell := t.cell(row, column)
	why, remedy := whyNotNumber(cell, decimal), "correct it"
	switch {
	case t.typed != nil:
		return t.Errorf(row, column, "%s", why)
	case label(cell) == t.names[column]:
		return t.Errorf(row, column, "%s; the header seems to be repeated here", why)
	case row == 0 && !nearNumber.MatchString(cell):
		remedy += ", delete the row if it gives units"
	}
	return t.Errorf(row, column, "%s; %s, or say that it stands for a missing value", why, remedy).Suggest("Missing", text.Shorten(cell))
}

// Labels reads a column as labels. It returns them in order of appearance, and
// each row's position among them, which is -1 for a missing value.
func (t *Table) Labels(column int) (labels []string, codes []int, err error) {
	if err := t.usable(column); err != nil {
		return nil, nil, err
	}
	codes = make([]int, t.Rows())
	byCell, byLabel := map[string]int{}, map[string]int{}
	var marks []string
	for row := range codes {
		cell := t.cell(row, column)
		code, seen := byCell[cell]
		if !seen {
			name := label(cell)
			if t.typed != nil { // its quotes were never doubled
				name = text.Clean(cell)
			}
			if t.missingLabel(cell) || name == "" {
				code = -1
				if name != "" {
					marks = append(marks, cell)
				}
			} else if code, seen = byLabel[name]; !seen {
				if len(labels) == MaxLevels {
					return nil, nil, t.Errorf(row, column, "there are more different values than the limit of %d", MaxLevels)
				}
				code = len(labels)
				labels = append(labels, name)
				byLabel[name] = code
			}
			byCell[cell] = code
		}
		codes[row] = code
	}
	for _, mark := range marks {
		t.noteMissingLabel(column, mark, labels)
	}
	return labels, codes, nil
}

// noteMissingLabel points out a usual mark of a missing value among labels, unless they are all numbers, or yes and no.
func (t *Table) noteMissingLabel(column int, cell string, labels []string) {
	isWord := func(label string) bool { _, isValue := Value(label); return !isValue }
	if !slices.Contains(t.options.Missing, cell) && (labels == nil || slices.ContainsFunc(labels, isWord)) {
		t.Note(Remarkf("in column %q, %q is read as a missing value; if it is a label, say that it is not missing",
			t.names[column], cell).Suggest("NotMissing", cell))
	}
}

// label returns the text of a cell, in memory of its own so that the file's can be freed.
func label(cell string) string {
	return strings.Clone(text.Clean(strings.ReplaceAll(cell, `""`, `"`)))
}

// Value returns the number that a label spells, with either decimal mark, or 1 and 0 for yes and no.
// 1,234 has none, since it could be either; nor has an identifier with more digits than a float64 holds.
func Value(label string) (float64, bool) {
	if value, ok := parseLogical(label); ok || len(label) > 15 {
		return value, ok
	}
	value, ok := parseNumber(label, '.')
	if !ok {
		return parseNumber(label, ',')
	}
	return value, !strings.Contains(label, ",")
}

// Canonical returns the one spelling of a label that has a [Value], so that 2.0 is 2 and Yes is yes.
// Fits saved in version 1 name their levels so.
func Canonical(label string) (string, bool) {
	if _, ok := parseLogical(label); ok {
		return strings.ToLower(label), true
	}
	value, ok := Value(label)
	if math.Abs(value) >= 1e15 {
		return strconv.FormatFloat(value, 'g', -1, 64), ok
	}
	return formatNumber(value), ok
}

package table

import (
	"math"
	"slices"
	"strconv"
	"strings"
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
	var numbers, words int
	for row := range t.Rows() {
		if cell := t.cell(row, column); isNumber(cell) {
			numbers++
		} else if !t.missing(cell) {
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
		if cell := t.cell(row, column); !t.missing(cell) {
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

// Numbers reads a column as numbers, with NaN for a missing value. A column
// of yes and no, or of true and false, gives 1 and 0.
func (t *Table) Numbers(column int) ([]float64, error) {
	decimal, err := t.decimalMark(column)
	if err != nil {
		return nil, err
	}
	values := make([]float64, t.Rows())
	firstLogical, binary := -1, true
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
			t.Notef("in column %q, %q is read as %s", t.names[column], Shorten(cell), formatNumber(value))
			thousands = 0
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
	advice := "correct it, or add --missing " + strconv.Quote(Shorten(cell)) + " if it stands for a missing value"
	switch {
	case label(cell) == t.names[column]:
		advice = "the header seems to be repeated here"
	case row == 0 && !nearNumber.MatchString(cell):
		advice += ", or delete the row if it gives units"
	}
	return t.Errorf(row, column, "%s; %s", whyNotNumber(cell, decimal), advice)
}

// Labels reads a column as labels. It returns them in order of appearance, and
// each row's position among them, which is -1 for a missing value.
func (t *Table) Labels(column int) (labels []string, codes []int, err error) {
	codes = make([]int, t.Rows())
	byCell, byLabel := map[string]int{}, map[string]int{}
	for row := range codes {
		cell := t.cell(row, column)
		code, seen := byCell[cell]
		if !seen {
			text := label(cell)
			if t.missing(cell) || text == "" {
				code = -1
			} else if code, seen = byLabel[text]; !seen {
				if len(labels) == MaxLevels {
					return nil, nil, t.Errorf(row, column, "there are more different values than the limit of %d", MaxLevels)
				}
				code = len(labels)
				labels = append(labels, text)
				byLabel[text] = code
			}
			byCell[cell] = code
		}
		codes[row] = code
	}
	return labels, codes, nil
}

// Canonical returns the one spelling of a label that is a number or a truth value,
// so that 2.0 is the level 2 and Yes is the level yes. Other labels give false, and
// so do identifiers with more digits than a float64 holds.
func Canonical(label string) (string, bool) {
	if _, ok := parseLogical(label); ok {
		return strings.ToLower(label), true
	}
	if len(label) > 15 {
		return "", false
	}
	value, ok := parseNumber(label, '.')
	if !ok {
		value, ok = parseNumber(label, ',')
	} else if strings.Contains(label, ",") {
		return "", false // 1,234 could be either
	}
	return formatNumber(value), ok
}

func formatNumber(value float64) string {
	if size := math.Abs(value); size >= 1e15 || size < 1e-6 {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

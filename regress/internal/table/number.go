package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/boostvi/boostvi/internal/text"
)

// parseNumber reads a decimal number whose decimal mark is '.' or ','. Thousands
// may be set apart by the other mark, a space or an apostrophe. It refuses the
// rest of what strconv takes: infinities, hexadecimal and underscores.
func parseNumber(cell string, decimal byte) (float64, bool) {
	plain, ok := plainNumber(cell, decimal)
	if !ok {
		return 0, false
	}
	value, err := strconv.ParseFloat(plain, 64)
	return value + 0, err == nil // adding 0 turns -0 into 0
}

// plainNumber checks a number's spelling and returns it as strconv reads it.
func plainNumber(cell string, decimal byte) (string, bool) {
	if rest, ok := strings.CutPrefix(cell, "\u2212"); ok {
		cell = "-" + rest
	}
	start := skipSign(cell, 0)
	at := skipDigits(cell, start)
	digits := at - start
	if at < len(cell) && cell[at] != decimal && 1 <= digits && digits <= 3 && cell[start] != '0' {
		cell, at = joinThousands(cell, at, decimal)
	}
	if at < len(cell) && cell[at] == decimal {
		if decimal == ',' {
			cell = cell[:at] + "." + cell[at+1:]
		}
		end := skipDigits(cell, at+1)
		digits += end - at - 1
		at = end
	}
	if at < len(cell) && cell[at]|0x20 == 'e' {
		start = skipSign(cell, at+1)
		if at = skipDigits(cell, start); at == start {
			return "", false
		}
	}
	return cell, digits > 0 && at == len(cell)
}

// joinThousands removes the marks between groups of three digits, from the first
// mark at cell[at]. It returns the cell and the end of its whole part.
func joinThousands(cell string, at int, decimal byte) (string, int) {
	mark, size := utf8.DecodeRuneInString(cell[at:])
	if mark == rune(decimal) || !strings.ContainsRune(".,' \u00a0\u202f\u2009\u2019", mark) {
		return cell, at
	}
	between, end := cell[at:at+size], at
	for strings.HasPrefix(cell[end:], between) && skipDigits(cell, end+size) == end+size+3 {
		end += size + 3
	}
	if end == at || strings.ContainsAny(cell[end:], "eE") {
		return cell, at
	}
	whole := strings.ReplaceAll(cell[:end], between, "")
	return whole + cell[end:], len(whole)
}

func skipSign(s string, at int) int {
	if at < len(s) && (s[at] == '-' || s[at] == '+') {
		at++
	}
	return at
}

func skipDigits(s string, at int) int {
	for at < len(s) && s[at]-'0' <= 9 {
		at++
	}
	return at
}

// spelling reports whether a cell is a number with a decimal point, and with a decimal comma.
func spelling(cell string) (point, comma bool) {
	_, point = plainNumber(cell, '.')
	_, comma = plainNumber(cell, ',')
	return point, comma
}

func isNumber(cell string) bool {
	point, comma := spelling(cell)
	return point || comma
}

// nearNumber matches what is meant as a quantity but is not read as one: money,
// percentages, accountants' negatives, infinities, programmers' notations, other
// scripts' digits and a spreadsheet's errors.
var nearNumber = regexp.MustCompile(`^(?i:[-+−(]*\p{Sc}?[-+− ]*\pN[\pN.,'_\x{a0}\x{202f} ．]*(e[-+]?\d+)?[\p{Sc}%)-]*` +
	`|[-+−]?(inf|infinity|∞|0x[0-9a-f.]+(p[-+]?\d+)?)|#[a-z/0]+[!?])$`)

// marks records the first cells that can be read with only a decimal point, with
// only a decimal comma, and with either but to different values, like 1,234.
type marks struct{ point, comma, either place }

type place struct {
	found bool
	row   int
}

// add looks at the numbers of a column.
func (m *marks) add(t *Table, column int) {
	for row := range t.Rows() {
		cell := t.cell(row, column)
		if m.point.found && strings.IndexByte(cell, ',') < 0 || !strings.ContainsAny(cell, ".,") || t.missing(cell) {
			continue
		}
		kind := &m.either
		switch point, comma := spelling(cell); {
		case !point && !comma:
			continue
		case !comma:
			kind = &m.point
		case !point:
			kind = &m.comma
		}
		if !kind.found {
			*kind = place{true, row}
		}
	}
}

// decimalMark settles a column's decimal mark from its own numbers, or failing that from the file's.
func (t *Table) decimalMark(column int) (byte, error) {
	if t.typed != nil {
		return '.', nil
	}
	if t.options.Decimal != 0 {
		return t.options.Decimal, nil
	}
	var own marks
	own.add(t, column)
	switch {
	case own.point.found && own.comma.found:
		first, second := min(own.point.row, own.comma.row), max(own.point.row, own.comma.row)
		return 0, t.Errorf(second, column, "%q and %q on line %d have different decimal marks",
			text.Shorten(t.cell(second, column)), text.Shorten(t.cell(first, column)), t.lines[first])
	case own.comma.found:
		return ',', nil
	case own.point.found || !own.either.found:
		return '.', nil
	}
	if t.marks == nil {
		t.marks = new(marks)
		for other := range t.names {
			t.marks.add(t, other)
		}
	}
	cell := t.cell(own.either.row, column)
	point, comma := t.marks.point.found, t.marks.comma.found
	if strings.Contains(cell, ",") {
		if comma && !point {
			return ',', nil
		}
		if point && !comma && t.separator == ',' {
			return '.', nil
		}
	} else if point && (!comma || t.separator == ',') || !comma && t.separator != ';' {
		return '.', nil
	}
	withPoint, _ := parseNumber(cell, '.')
	withComma, _ := parseNumber(cell, ',')
	return 0, t.Errorf(own.either.row, column, "%q could be %v or %v; say which decimal mark the file has",
		cell, withPoint, withComma).Suggest("Decimal", "")
}

// whyNotNumber explains a cell that parseNumber refuses.
func whyNotNumber(cell string, decimal byte) string {
	quoted := fmt.Sprintf("%q", text.Shorten(cell))
	if _, ok := plainNumber(cell, decimal); ok {
		return quoted + " is too large a number"
	}
	if isNumber(cell) {
		return fmt.Sprintf("%s is not a number with the decimal mark %q", quoted, decimal)
	}
	if nearNumber.MatchString(cell) {
		return quoted + " is not a plain, finite number"
	}
	return quoted + " is not a number"
}

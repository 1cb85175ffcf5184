package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
)

// sampleRecords is how far into a file the separator and the header are looked for.
const sampleRecords = 200

// noSeparator reads each line as one cell. It is no byte of valid UTF-8.
const noSeparator = 0xff

// sampled is a record from the top of a file that is not empty.
type sampled struct {
	cells []string
	line  int
	after scanner
}

// readHeader settles the separator and the names, and returns a scanner at the first row of data.
func (t *Table) readHeader() (scanner, error) {
	start := scanner{text: t.text, separator: t.options.Separator, line: 1}
	if rest, ok := strings.CutPrefix(t.text, "sep="); ok && len(rest) > 1 && (rest[1] == '\r' || rest[1] == '\n') {
		start.skipLine() // Excel's way to state the separator
		if start.separator == 0 {
			start.separator = rest[0]
		}
	}
	for start.line < t.options.HeaderLine && !start.done() {
		start.skipLine()
	}
	if start.separator == 0 {
		start.separator = guessSeparator(start, t.options.Expect)
	}
	t.separator = start.separator
	records, err := sample(start)
	if len(records) == 0 {
		if err == nil && t.options.HeaderLine > 1 {
			err = fmt.Errorf("there is nothing on line %d or below", t.options.HeaderLine)
		} else if err == nil {
			err = errors.New("the file is empty")
		}
		return scanner{}, err
	}
	header, matches := records[0], 0
	if t.options.HeaderLine == 0 {
		header, matches = findHeader(records, t.options.Expect)
	}
	if matches == 0 && err != nil {
		return scanner{}, err
	}
	if matches == 0 && t.options.HeaderLine == 0 && allNumbers(header.cells) {
		return scanner{}, fmt.Errorf("line %d holds numbers where the column names should be; add a header", header.line)
	}
	if header.line > records[0].line {
		t.Notef("the column names are on line %d, and the lines above are skipped", header.line)
	}
	return header.after, t.setNames(header)
}

func (t *Table) setNames(header sampled) error {
	for _, cell := range header.cells {
		t.addName(label(cell))
	}
	if len(t.places) == 0 {
		return fmt.Errorf("line %d holds no column names", header.line)
	}
	if first := slices.Index(t.names, ""); first >= 0 && filled(t.names[first:]) > 0 {
		t.Notef("column %d has no name and is not used", first+1)
	}
	return nil
}

func (s *scanner) skipLine() {
	end := strings.IndexAny(s.text[s.at:], "\r\n")
	if end < 0 {
		s.at = len(s.text)
		return
	}
	if s.at += end + 1; strings.HasPrefix(s.text[s.at-1:], "\r\n") {
		s.at++
	}
	s.line++
}

// sample returns the first records, and the error that cut them short if one did.
func sample(s scanner) ([]sampled, error) {
	var records []sampled
	var spans []span
	for !s.done() && len(records) < sampleRecords {
		line := s.line
		var err error
		if spans, err = s.record(spans[:0]); err != nil {
			return records, err
		}
		if usedWidth(spans) == 0 {
			continue
		}
		cells := make([]string, len(spans))
		for i, cell := range spans {
			cells[i] = cell.in(s.text)
		}
		records = append(records, sampled{cells, line, s})
	}
	return records, nil
}

// guessSeparator returns the separator that finds the most expected names, and then gives
// the most records of one width. Commas lose a tie, since they also serve as decimal marks.
func guessSeparator(s scanner, expect []string) byte {
	best, bestScore := byte(noSeparator), 0
	for _, s.separator = range []byte("\t;,|") {
		records, err := sample(s)
		counts, score := map[int]int{}, 0
		for _, record := range records {
			if width := len(record.cells); width > 1 {
				counts[width]++
				score = max(score, counts[width])
			}
		}
		if score > 0 && !oneColumnOfNumbers(records) {
			if header, matches := findHeader(records, expect); len(header.cells) > 1 {
				score += matches * sampleRecords
			}
			if score > bestScore {
				best, bestScore = s.separator, score
			}
		}
		if err != nil && bestScore == 0 && strings.IndexByte(s.text[s.at:], s.separator) >= 0 {
			best = s.separator // the header itself is at fault, and this separator will say how
		}
	}
	return best
}

// oneColumnOfNumbers recognises a single name above numbers that were split at their decimal commas.
func oneColumnOfNumbers(records []sampled) bool {
	return len(records[0].cells) == 1 && records[0].after.separator == ',' &&
		!slices.ContainsFunc(records[1:], func(r sampled) bool {
			return len(r.cells) > 2 || !isMissing(r.cells[0]) && !allNumbers(r.cells)
		})
}

// findHeader returns the first record with the most expected names, and their
// number. It passes over titles, which leave most of the table's columns empty.
func findHeader(records []sampled, expect []string) (header sampled, matches int) {
	expected := make(map[string]bool, len(expect))
	for _, name := range expect {
		expected[strings.ToLower(text.Clean(name))] = true
	}
	inUse := map[int]bool{}
	for _, record := range records {
		for column, cell := range record.cells {
			if cell != "" {
				inUse[column] = true
			}
		}
	}
	best := -1
	for _, record := range records {
		found := map[string]bool{}
		for _, cell := range record.cells {
			if name := strings.ToLower(label(cell)); expected[name] {
				found[name] = true
			}
		}
		score := 2 * len(found)
		if 2*filled(record.cells) > len(inUse) {
			score++
		}
		if score > best {
			header, matches, best = record, len(found), score
		}
		if len(found) == len(expected) && score%2 == 1 {
			break
		}
	}
	return header, matches
}

func filled(cells []string) int {
	n := 0
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}

func allNumbers(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" && !isNumber(cell) })
}

package table

import (
	"fmt"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
)

// span locates a cell in the text, inside its quotes and without its padding.
type span struct{ start, end int32 }

// in returns the cell. Quotes inside a quoted cell are still doubled.
func (c span) in(content string) string { return content[c.start:c.end] }

// scanner splits text into records. Unlike encoding/csv it takes any line end
// and spaces around quotes, and it copies nothing.
type scanner struct {
	text      string
	separator byte
	at, line  int
}

func (s *scanner) done() bool { return s.at >= len(s.text) }

// record appends the cells of the next record to cells.
func (s *scanner) record(cells []span) ([]span, error) {
	for {
		if len(cells) == MaxColumns {
			return nil, fmt.Errorf("line %d has more than the limit of %d columns", s.line, MaxColumns)
		}
		s.skipSpaces()
		start := s.at
		if !s.done() && s.text[start] == '"' {
			cell, err := s.quoted(len(cells) + 1)
			if err != nil {
				return nil, err
			}
			cells = append(cells, cell)
		} else {
			for !s.atCellEnd() {
				s.at++
			}
			cells = append(cells, s.trim(start, s.at))
		}
		if s.done() {
			return cells, nil
		}
		ending := s.text[s.at]
		s.at++
		if ending != s.separator {
			if ending == '\r' && !s.done() && s.text[s.at] == '\n' {
				s.at++
			}
			s.line++
			return cells, nil
		}
	}
}

// quoted reads a cell from its opening quote.
func (s *scanner) quoted(column int) (span, error) {
	start := s.at + 1
	end := start
	for {
		next := strings.IndexByte(s.text[end:], '"')
		if next < 0 || end+next-start > MaxLineBytes {
			return span{}, fmt.Errorf("line %d, column %d: a quote is opened and never closed", s.line, column)
		}
		end += next
		if !strings.HasPrefix(s.text[end:], `""`) {
			break
		}
		end += 2
	}
	s.at = end + 1
	s.skipSpaces()
	if !s.atCellEnd() {
		return span{}, fmt.Errorf(`line %d, column %d: text follows the closing quote; write a quote inside quotes as ""`, s.line, column)
	}
	s.line += lineEnds(s.text[start:end])
	return s.trim(start, end), nil
}

func (s *scanner) atCellEnd() bool {
	if s.done() {
		return true
	}
	c := s.text[s.at]
	return c == s.separator || c == '\n' || c == '\r'
}

func (s *scanner) skipSpaces() {
	for !s.atCellEnd() && (s.text[s.at] == ' ' || s.text[s.at] == '\t') {
		s.at++
	}
}

func (s *scanner) trim(start, end int) span {
	if start < end && !(isGraphicASCII(s.text[start]) && isGraphicASCII(s.text[end-1])) {
		start = end - len(strings.TrimLeftFunc(s.text[start:end], text.IsPadding))
		end = start + len(strings.TrimRightFunc(s.text[start:end], text.IsPadding))
	}
	return span{int32(start), int32(end)}
}

func isGraphicASCII(c byte) bool { return ' ' < c && c <= '~' }

// usedWidth returns the number of cells up to the last that is not empty.
func usedWidth(record []span) int {
	n := len(record)
	for n > 0 && record[n-1].start == record[n-1].end {
		n--
	}
	return n
}

package main

import (
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/boostvi/boostvi/internal/text"
)

// number is a float64 that JSON writes as null when it is not finite.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(n)) || math.IsInf(float64(n), 0) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// appendCells adds numbers to a line of CSV.
func appendCells(line []byte, values ...float64) []byte {
	for _, value := range values {
		if line = append(line, ','); math.IsNaN(value) {
			line = append(line, "NA"...)
		} else {
			line = strconv.AppendFloat(line, value, 'g', -1, 64)
		}
	}
	return line
}

// labelCell writes a label for CSV. One that a spreadsheet would run as a formula gets a leading apostrophe.
func labelCell(label string) string {
	if _, err := strconv.ParseFloat(label, 64); err != nil && strings.IndexAny(label, "=+-@") == 0 {
		label = "'" + label
	}
	if strings.ContainsAny(label, ",\"\r\n") {
		label = `"` + strings.ReplaceAll(label, `"`, `""`) + `"`
	}
	return label
}

// aligned lays out a table whose first few columns are text, and whose others are numbers.
// Cells may come from a saved file, so it cleans them.
func aligned(rows [][]string, textColumns int) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for j, cell := range row {
			indent := len(cell) - len(strings.TrimLeft(cell, " "))
			row[j] = cell[:indent] + text.Clean(cell)
			widths[j] = max(widths[j], utf8.RuneCountInString(row[j]))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		line := ""
		for j, cell := range row {
			if padding := strings.Repeat(" ", widths[j]-utf8.RuneCountInString(cell)); j < textColumns {
				line += cell + padding + "  "
			} else {
				line += padding + cell + "  "
			}
		}
		table.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return table.String()
}

// toPrecision writes values to three digits of their spread, or in full if they have none.
func toPrecision(spread float64, values ...float64) (cells []string) {
	for _, value := range values {
		cell := strconv.FormatFloat(value, 'g', 6, 64)
		if 1e-6 < spread && spread < 1e9 && math.Abs(value) < 1e15 {
			cell = strconv.FormatFloat(value, 'f', max(2-int(math.Floor(math.Log10(spread))), 0), 64)
		}
		cells = append(cells, cell)
	}
	return cells
}

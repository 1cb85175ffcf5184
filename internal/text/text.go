// Package text puts names, labels and counts into messages.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Clean returns a name or label in the form in which it is compared and printed:
// accents composed, no control characters, and single spaces between words.
func Clean(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colourCode.ReplaceAllString(text, "")
	}
	words := strings.FieldsFunc(text, func(r rune) bool {
		return IsPadding(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	return norm.NFC.String(strings.Join(words, " "))
}

// IsPadding reports whether r is a space, or one of the invisible characters that editors leave around text.
func IsPadding(r rune) bool {
	return unicode.IsSpace(r) || r == 0 || r == '\ufeff' || r == '\u200b'
}

// Shorten cuts text to a length that suits a message.
func Shorten(text string) string {
	const most = 60
	count := 0
	for at := range text {
		if count++; count > most {
			return text[:at] + "..."
		}
	}
	return text
}

// Count returns a number with its noun, such as "1 row" or "12,000 rows".
func Count(n int, noun string) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}

// Suggest returns the end of a message about an unknown name: the nearest
// of the choices, or a few of them if none is near.
func Suggest(name string, choices []string) string {
	want := []rune(strings.ToLower(Shorten(name)))
	nearest, least := "", len(want)/2+1
	var shown []string
	for _, choice := range choices {
		if choice == "" {
			continue
		}
		if d := EditDistance(want, []rune(strings.ToLower(Shorten(choice)))); d < least {
			nearest, least = choice, d
		}
		shown = append(shown, strconv.Quote(Shorten(choice)))
	}
	if nearest != "" {
		return fmt.Sprintf("did you mean %q?", Shorten(nearest))
	}
	const most = 12
	if len(shown) > most+3 { // a few more take no longer than their count
		return fmt.Sprintf("the choices are %s and %d more", strings.Join(shown[:most], ", "), len(shown)-most)
	}
	return "the choices are " + strings.Join(shown, ", ")
}

// EditDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func EditDistance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

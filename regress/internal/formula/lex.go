package formula

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/boostvi/boostvi/internal/text"
)

type tokenKind int

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	labelToken  // text in quotes
	symbolToken // an operator, a bracket or the dot
)

type token struct {
	kind tokenKind
	text string
	at   int // in bytes
}

func (t token) is(symbols ...string) bool {
	return t.kind == symbolToken && slices.Contains(symbols, t.text)
}

func isNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '.' || r == '_'
}

var (
	numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	pairedSymbols = []string{"||", "**", "::", "==", "!=", "<=", ">="}
)

// lex splits a formula into tokens, the last of which is an endToken.
func lex(source string) ([]token, error) {
	var tokens []token
	for at := 0; at < len(source); {
		rest := source[at:]
		r, size := utf8.DecodeRuneInString(rest)
		next := token{symbolToken, rest[:size], at}
		switch {
		case unicode.IsSpace(r):
			at += size
			continue
		case r == '`' || r == '"' || r == '\'':
			inside, _, closed := strings.Cut(rest[1:], rest[:1])
			if !closed {
				return nil, errorAt(source, at, "the quote %c is opened and never closed", r)
			}
			if size, next.kind, next.text = len(inside)+2, labelToken, text.Clean(inside); r == '`' {
				next.kind = nameToken
			}
			if next.text == "" {
				return nil, errorAt(source, at, "there is nothing between the quotes")
			}
		case isNameRune(r):
			size = len(rest) - len(strings.TrimLeftFunc(rest, isNameRune))
			next.kind, next.text = nameToken, text.Clean(rest[:size])
			if number := numberPattern.FindString(rest); len(number) >= size {
				size, next.kind, next.text = len(number), numberToken, number
			} else if next.text == "." {
				next.kind = symbolToken
			}
		case r == '%' && strings.Contains(rest[1:], "%"):
			size = strings.Index(rest[1:], "%") + 2
			next.text = rest[:size]
		case len(rest) > 1 && slices.Contains(pairedSymbols, rest[:2]):
			if size, next.text = 2, rest[:2]; next.text == "**" {
				next.text = "^"
			}
		}
		tokens = append(tokens, next)
		at += size
	}
	return append(tokens, token{kind: endToken, at: len(source)}), nil
}

func errorAt(source string, at int, format string, args ...any) error {
	return fmt.Errorf("formula, character %d: %s", 1+utf8.RuneCountInString(source[:at]), fmt.Sprintf(format, args...))
}

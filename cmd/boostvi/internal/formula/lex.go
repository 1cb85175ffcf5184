package formula

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
)

type tokenKind int

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	symbolToken // an operator, a bracket or the dot
)

type token struct {
	kind tokenKind
	text string
	at   int // in bytes
}

func (t token) is(symbol string) bool { return t.kind == symbolToken && t.text == symbol }

func isNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '.' || r == '_'
}

// lex splits a formula into tokens, the last of which is an endToken.
func lex(text string) ([]token, error) {
	var tokens []token
	for at := 0; at < len(text); {
		rest := text[at:]
		r, size := utf8.DecodeRuneInString(rest)
		next := token{symbolToken, rest[:size], at}
		switch {
		case unicode.IsSpace(r):
			at += size
			continue
		case r == '`':
			name, _, closed := strings.Cut(rest[1:], "`")
			if !closed {
				return nil, errorAt(text, at, "a backquote is opened and never closed")
			}
			size = len(name) + 2
			if next.kind, next.text = nameToken, table.Clean(name); next.text == "" {
				return nil, errorAt(text, at, "there is no name between the backquotes")
			}
		case isNameRune(r):
			size = len(rest) - len(strings.TrimLeftFunc(rest, isNameRune))
			next.kind, next.text = nameToken, table.Clean(rest[:size])
			if next.text == "." {
				next.kind = symbolToken
			} else if strings.Trim(next.text, "0123456789.") == "" {
				next.kind = numberToken
			}
		case r == '%' && strings.Contains(rest[1:], "%"):
			size = strings.Index(rest[1:], "%") + 2
			next.text = rest[:size]
		case strings.HasPrefix(rest, "||"), strings.HasPrefix(rest, "**"), strings.HasPrefix(rest, "::"):
			size, next.text = 2, rest[:2]
		}
		tokens = append(tokens, next)
		at += size
	}
	return append(tokens, token{kind: endToken, at: len(text)}), nil
}

func errorAt(text string, at int, format string, args ...any) error {
	return fmt.Errorf("formula, character %d: %s", 1+utf8.RuneCountInString(text[:at]), fmt.Sprintf(format, args...))
}

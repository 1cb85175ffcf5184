package main

import (
	"encoding/csv"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/internal/text"
)

// choice is a flag that takes one of a list of words, in any case and with _ for -.
type choice struct {
	value   *string
	words   []string
	aliases map[string]string
}

// choiceVar defines such a flag. Its default is the first word.
func choiceVar(flags *pflag.FlagSet, value *string, name, purpose string, words ...string) *choice {
	*value = words[0]
	c := &choice{value: value, words: words}
	flags.Var(c, name, purpose+": "+strings.Join(words, ", "))
	return c
}

func (c *choice) Set(given string) error {
	word := strings.ReplaceAll(strings.ToLower(given), "_", "-")
	if meant, ok := c.aliases[word]; ok {
		word = meant
	}
	if !slices.Contains(c.words, word) {
		return errors.New("the choices are " + strings.Join(c.words, ", "))
	}
	*c.value = word
	return nil
}

func (c *choice) String() string { return *c.value }
func (c *choice) Type() string   { return "NAME" }

// level is the flag for the probability in an interval.
type level float64

func levelVar(flags *pflag.FlagSet, l *level) {
	*l = 0.9
	flags.Var(l, "level", "the probability in each central interval")
}

func (l *level) Set(given string) error {
	value, err := strconv.ParseFloat(given, 64)
	if err != nil || !(0 < value && value < 1) {
		return errors.New("it must lie between 0 and 1, as 0.95 does")
	}
	*l = level(value)
	return nil
}

func (l *level) String() string { return strconv.FormatFloat(float64(*l), 'g', -1, 64) }
func (l *level) Type() string   { return "P" }

func parametersVar(flags *pflag.FlagSet, names *[]string) {
	flags.StringArrayVar(names, "parameters", nil, "only these `NAMES`, between commas; a name before [ stands for all that share it")
}

func seedVar(flags *pflag.FlagSet, seed *uint64) {
	flags.Uint64Var(seed, "seed", 1, "the random seed, a whole number `N`")
}

// byColumn reads the values of a flag that are written COLUMN=TEXT.
func byColumn(flag string, values []string) (map[string]string, error) {
	texts := map[string]string{}
	for _, value := range values {
		column, rest, _ := strings.Cut(value, "=")
		if column = text.Clean(strings.Trim(column, " `")); column == "" || strings.TrimSpace(rest) == "" {
			return nil, usagef("--%s takes a column, = and a value, not %q", flag, value)
		} else if texts[column] != "" {
			return nil, usagef("--%s names the column %q twice", flag, column)
		}
		texts[column] = rest
	}
	return texts, nil
}

// listsByColumn reads the values of a flag that are written COLUMN=A,B,C, where the list is a line of CSV.
func listsByColumn(flag string, values []string) (map[string][]string, error) {
	texts, err := byColumn(flag, values)
	lists := map[string][]string{}
	for column, line := range texts {
		reader := csv.NewReader(strings.NewReader(line))
		reader.TrimLeadingSpace, reader.LazyQuotes = true, true
		if lists[column], err = reader.Read(); err != nil {
			return nil, usagef("--%s, for %q: %v", flag, column, err)
		}
	}
	return lists, err
}

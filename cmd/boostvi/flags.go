package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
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

func (c *choice) Set(text string) error {
	word := strings.ReplaceAll(strings.ToLower(text), "_", "-")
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

func (l *level) Set(text string) error {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(0 < value && value < 1) {
		return errors.New("it must lie between 0 and 1, as 0.95 does")
	}
	*l = level(value)
	return nil
}

func (l *level) String() string { return strconv.FormatFloat(float64(*l), 'g', -1, 64) }
func (l *level) Type() string   { return "P" }

func parametersVar(flags *pflag.FlagSet, names *[]string) {
	flags.StringArrayVar(names, "parameters", nil, "only these `NAMES`, between commas; a group's name stands for its intercepts")
}

// dataFlags say where a table is and how to read it.
type dataFlags struct {
	path, separator, decimal string
	headerLine               int
	missing                  []string
}

func (d *dataFlags) definePath(flags *pflag.FlagSet) {
	flags.StringVar(&d.path, "data", "", "the table, a CSV `FILE` or - for standard input")
}

func (d *dataFlags) defineLayout(flags *pflag.FlagSet) {
	flags.StringArrayVar(&d.missing, "missing", nil, "a further `TEXT` that marks a missing value, such as -99 (repeatable)")
	flags.StringVar(&d.separator, "separator", "", "the `CHAR` between cells, or tab (default: detected)")
	flags.StringVar(&d.decimal, "decimal", "", "the decimal `MARK`, a point or a comma (default: detected)")
	flags.IntVar(&d.headerLine, "header-line", 0, "the column names are on line `N` (default: detected)")
}

func (d *dataFlags) options() (table.Options, error) {
	options := table.Options{HeaderLine: d.headerLine, Missing: d.missing}
	switch s := d.separator; {
	case s == "tab" || s == `\t`:
		options.Separator = '\t'
	case len(s) == 1 && s[0] < 0x80 && !strings.Contains("\"\r\n", s):
		options.Separator = s[0]
	case s != "":
		return options, usagef("--separator takes one ASCII character or tab, not %q", s)
	}
	switch d.decimal {
	case ".", ",":
		options.Decimal = d.decimal[0]
	case "":
	default:
		return options, usagef("--decimal takes . or , and not %q", d.decimal)
	}
	if d.headerLine < 0 {
		return options, usagef("--header-line counts from 1")
	}
	if d.path == "" {
		return options, usagef("--data is needed: a CSV file, or - for standard input")
	}
	return options, nil
}

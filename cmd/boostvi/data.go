package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/regress"
)

// dataFlags say where a table is and how to read it.
type dataFlags struct {
	path, separator, decimal string
	options                  regress.ReadOptions
}

func (d *dataFlags) definePath(flags *pflag.FlagSet) {
	flags.StringVar(&d.path, "data", "", "the table: a CSV or Parquet `FILE`, gzipped or not, or - for standard input")
}

func (d *dataFlags) defineLayout(flags *pflag.FlagSet) {
	o := &d.options
	flags.StringArrayVar(&o.Missing, "missing", nil, "a further `TEXT` that marks a missing value, such as -99 (repeatable)")
	flags.StringArrayVar(&o.NotMissing, "not-missing", nil, "a `TEXT` that is a label and no missing value, such as NA for Namibia (repeatable)")
	flags.StringVar(&d.separator, "separator", "", "the `CHAR` between cells, or tab (default: detected)")
	flags.StringVar(&d.decimal, "decimal", "", "the decimal `MARK`, a point or a comma (default: detected)")
	flags.IntVar(&o.HeaderLine, "header-line", 0, "the column names are on line `N` (default: detected)")
}

// read reads the table, whose header should hold the given columns.
func (d *dataFlags) read(columns []string) (*regress.Table, error) {
	options := d.options
	options.Columns = columns
	switch s := d.separator; {
	case s == "tab" || s == `\t`:
		options.Separator = '\t'
	case len(s) == 1:
		options.Separator = s[0]
	case s != "":
		return nil, usagef("--separator takes one ASCII character or tab, not %q", s)
	}
	if len(d.decimal) > 1 {
		return nil, usagef("--decimal takes . or , and not %q", d.decimal)
	} else if d.decimal != "" {
		options.Decimal = d.decimal[0]
	}
	if d.path == "" {
		return nil, usagef("--data is needed: a CSV file, or - for standard input")
	}
	file := os.Stdin
	if d.path != "-" {
		var err error
		if file, err = os.Open(d.path); err != nil {
			return nil, inFile(d.path, err)
		}
		defer file.Close()
	}
	t, err := regress.Read(file, &options)
	return t, d.explain(err)
}

// explain puts the table's name before an error that is about the table.
func (d *dataFlags) explain(err error) error {
	var fault *regress.Error
	if errors.As(err, &fault) && (fault.Kind == regress.InvalidData || fault.Kind == regress.DifferentData) {
		if d.path == "-" {
			return inFile("standard input", err)
		}
		return inFile(d.path, err)
	}
	return inCommandTerms(err)
}

func inFile(path string, err error) error {
	return fmt.Errorf("%s: %w", path, inCommandTerms(withoutPath(err)))
}

// inCommandTerms prints the notes that come with an error of package regress, and returns the error with its
// advice as a flag. Other errors, and nil, stay as they are.
func inCommandTerms(err error) error {
	var fault *regress.Error
	if !errors.As(err, &fault) {
		return err
	}
	printNotes(fault.Notes)
	if err = errors.New(withFlag(fault.Note)); fault.Kind == regress.InvalidSpec {
		return usageError{err}
	}
	return err
}

// optionFlags gives the flag for each option that package regress may suggest.
var optionFlags = map[string]string{
	"Missing": "--missing", "NotMissing": "--not-missing", "Decimal": "--decimal . or --decimal ,", "Family": "--family", "Link": "--link",
	"Trials": "--trials COLUMN", "Levels": "--levels", "NewGroups": "--new-groups", "By": "--by COLUMN", "At": "--at",
}

func withFlag(note regress.Note) string {
	flag, value := optionFlags[note.Option], note.Value
	if flag == "" {
		return note.Text
	}
	if note.Option == "Missing" || strings.ContainsAny(value, " \"'`$&;|<>()*?#") {
		value = strconv.Quote(value)
	}
	return fmt.Sprintf("%s (%s)", note.Text, strings.TrimSpace(flag+" "+value))
}

func printNotes(notes []regress.Note) {
	for _, note := range notes {
		notef("%s", text.Clean(withFlag(note)))
	}
}

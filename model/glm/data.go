package glm

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Intercept is the name of the intercept.
const Intercept = "(Intercept)"

// Data holds the rows of a regression. A model keeps X and the slices without
// copying them, so they must not change while it is in use.
type Data struct {
	// X has one column per predictor, on any scale, and no column of ones. It is nil if there are none.
	X *mat.Dense
	// Names names the columns, and so their coefficients. Nil means x1, x2 and so on.
	Names []string
	// Y is the response. [Predict] uses only its length, and only if nothing else counts the rows.
	Y []float64
	// Trials is for the binomial family alone. At prediction, nil means one trial.
	Trials []float64
	// Offset, if not nil, is added to the linear predictor: the log of an exposure, for example.
	Offset []float64
	// Weights, if not nil, are frequencies: 2 counts a row twice, and 0 leaves it out.
	Weights []float64
	// Groups lists the groupings that get an intercept for each label.
	Groups []Group
}

// Group is a grouping of the rows. The intercept of a label is named
// "Name[label]", and is normal with mean 0 and an sd named "sd(Name)".
type Group struct {
	Name string
	// Labels has one label per row.
	Labels []string
}

func (g Group) sdName() string                { return "sd(" + g.Name + ")" }
func (g Group) levelName(label string) string { return g.Name + "[" + label + "]" }

// DataError reports a value that a model cannot use.
type DataError struct {
	// Row counts from 0.
	Row int
	// Column is the name of a column or group, or "y", "trials", "offset" or "weights".
	Column string
	Reason string
}

// Error implements the error interface.
func (e *DataError) Error() string {
	return fmt.Sprintf("glm: %s, row %d: %s", e.Column, e.Row, e.Reason)
}

func (d *Data) columns() int {
	if d.X == nil || d.X.IsEmpty() {
		return 0
	}
	return d.X.RawMatrix().Cols
}

func (d *Data) columnNames() []string {
	names := slices.Clone(d.Names)
	for j := len(names); j < d.columns(); j++ {
		names = append(names, fmt.Sprint("x", j+1))
	}
	return names
}

// ownName returns the name of a family's parameter, in brackets if a column has taken it.
func (d *Data) ownName(name string) string {
	if slices.Contains(d.Names, name) {
		return "(" + name + ")"
	}
	return name
}

func (d *Data) weight(i int) float64 { return valueAt(d.Weights, i, 1) }
func (d *Data) trials(i int) float64 { return valueAt(d.Trials, i, 1) }
func (d *Data) offset(i int) float64 { return valueAt(d.Offset, i, 0) }

func valueAt(x []float64, i int, absent float64) float64 {
	if x == nil {
		return absent
	}
	return x[i]
}

// checkPredictors checks all that both fitting and prediction read, and counts the rows.
func (d *Data) checkPredictors(family Family) (rows int, err error) {
	if err := family.check(); err != nil {
		return 0, err
	}
	if d.Names != nil && len(d.Names) != d.columns() {
		return 0, fmt.Errorf("glm: there are %d names for %d columns", len(d.Names), d.columns())
	}
	if d.Trials != nil && family != Binomial {
		return 0, fmt.Errorf("glm: trials are for the binomial family, not the %s", family)
	}
	if rows, err = d.countRows(); err != nil {
		return 0, err
	}
	names := d.columnNames()
	for i := range rows {
		for j := range names {
			if v := d.X.At(i, j); !isFinite(v) {
				return 0, &DataError{i, names[j], fmt.Sprintf("%g is not a finite number", v)}
			}
		}
		if v := d.offset(i); !isFinite(v) {
			return 0, &DataError{i, "offset", fmt.Sprintf("%g is not a finite number", v)}
		}
		if v := d.trials(i); !isFinite(v) || !isCount(v) {
			return 0, &DataError{i, "trials", fmt.Sprintf("%g is not a count", v)}
		}
	}
	return rows, nil
}

func (d *Data) countRows() (int, error) {
	type part struct {
		name    string
		rows    int
		present bool
	}
	var parts []part
	if d.columns() > 0 {
		parts = append(parts, part{"X", d.X.RawMatrix().Rows, true})
	}
	for _, g := range d.Groups {
		parts = append(parts, part{"the group " + g.Name, len(g.Labels), true})
	}
	parts = append(parts, part{"Y", len(d.Y), d.Y != nil}, part{"Trials", len(d.Trials), d.Trials != nil},
		part{"Offset", len(d.Offset), d.Offset != nil}, part{"Weights", len(d.Weights), d.Weights != nil})
	parts = slices.DeleteFunc(parts, func(p part) bool { return !p.present })
	if len(parts) == 0 {
		return 0, nil
	}
	for _, p := range parts {
		if p.rows != parts[0].rows {
			return 0, fmt.Errorf("glm: %s has %d rows, but %s has %d", p.name, p.rows, parts[0].name, parts[0].rows)
		}
	}
	return parts[0].rows, nil
}

func (d *Data) checkForFitting(family Family) error {
	if _, err := d.checkPredictors(family); err != nil {
		return err
	}
	if family == Binomial && d.Trials == nil {
		return errors.New("glm: the binomial family needs the number of trials in each row")
	}
	var total float64
	for i, y := range d.Y {
		w := d.weight(i)
		if !isFinite(w) || w < 0 {
			return &DataError{i, "weights", fmt.Sprintf("%g is not a finite number of at least 0", w)}
		}
		if !isFinite(y) {
			return &DataError{i, "y", fmt.Sprintf("%g is not a finite number", y)}
		}
		if reason := family.objection(y, d.trials(i)); reason != "" {
			return &DataError{i, "y", reason}
		}
		total += w
	}
	if total == 0 {
		return errors.New("glm: there is no response with a weight above zero")
	}
	return nil
}

// levels numbers the labels in order of first appearance.
func (g Group) levels() (labels []string, index []int) {
	seen := make(map[string]int)
	index = make([]int, len(g.Labels))
	for i, label := range g.Labels {
		level, ok := seen[label]
		if !ok {
			level, seen[label] = len(labels), len(labels)
			labels = append(labels, label)
		}
		index[i] = level
	}
	return labels, index
}

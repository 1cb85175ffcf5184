package glmm

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// Intercept is the name of the intercept.
const Intercept = "(Intercept)"

// MaxClasses bounds the classes of a response, and MaxParameters those of a whole model.
const (
	MaxClasses    = 200
	MaxParameters = 2_000_000
)

// Regression is a model with its rows. The matrices and slices are kept, and must not change.
type Regression struct {
	Family *family.Family
	Link   family.Link
	// Classes names the values of Y, for a family that has classes.
	Classes     []string
	NoIntercept bool

	// X has a column for each of Names, and none for the intercept. It is nil if there are none.
	X     *mat.Dense
	Names []string
	// Margins, if not nil, lists for each column the others that absorb a change in its origin. The
	// relation must be transitive. Default priors are then the same for any origin.
	Margins [][]int
	Groups  []Group
	Smooths []Smooth
	// These have one value for each row, or are nil. Weights are frequencies, and a censored Y is a lower bound.
	Y, Trials, Offset, Weights []float64
	Censored                   []bool

	// Sparse, if not nil, has further columns.
	Sparse *Sparse
	// Earlier, if not nil, stands for further rows.
	Earlier *Memory

	// Priors holds priors by name. Coefficients and GroupSDs cover those of their kind that it does not name.
	Priors                 map[string]prior.Prior
	Coefficients, GroupSDs prior.Prior
}

// Group gives each level of a grouping its own intercept, and a slope for each column of X. They
// are normal around zero. Several groups may share a Name, if they share no effect.
type Group struct {
	Name string
	// Labels has each row's level.
	Labels                    []string
	X                         *mat.Dense
	Names                     []string
	NoIntercept, Uncorrelated bool

	// earlier has the labels of the remembered rows.
	earlier []string
}

// Smooth is a set of columns whose coefficients are normal around zero, with one sd.
type Smooth struct {
	Name string
	X    *mat.Dense
}

// DataError reports a value that a model cannot use.
type DataError struct {
	// Row counts from 0.
	Row int
	// Column is the name of a column or group. If it is not, Part is set, and Column is one of the constants below.
	Column string
	Part   bool
	Reason string
}

// The parts of a Regression that a DataError can name.
const (
	Response = "y"
	Trials   = "trials"
	Offset   = "offset"
	Weights  = "weights"
)

// Error implements the error interface.
func (e *DataError) Error() string { return fmt.Sprintf("%s, row %d: %s", e.Column, e.Row, e.Reason) }

func columnsOf(x *mat.Dense) int {
	if x == nil || x.IsEmpty() {
		return 0
	}
	return x.RawMatrix().Cols
}

func (r *Regression) weight(i int) float64 { return valueAt(r.Weights, i, 1) }
func (r *Regression) trials(i int) float64 { return valueAt(r.Trials, i, 1) }
func (r *Regression) offset(i int) float64 { return valueAt(r.Offset, i, 0) }

// size is the number of observations that a row stands for. A row of size 0 has no say in anything.
func (r *Regression) size(i int) float64 { return r.weight(i) * r.trials(i) }

func valueAt(x []float64, i int, absent float64) float64 {
	if x == nil {
		return absent
	}
	return x[i]
}

// checkPredictors checks all that both fitting and prediction read, and counts the rows.
func (r *Regression) checkPredictors() (rows int, err error) {
	switch f := r.Family; {
	case len(r.Names) != columnsOf(r.X):
		return 0, fmt.Errorf("there are %d names for %d columns", len(r.Names), columnsOf(r.X))
	case r.Trials != nil && f.Support != family.Successes:
		return 0, fmt.Errorf("trials are for the binomial family, not the %s", f.Name)
	case f.Support.HasClasses() && (len(r.Classes) < 2 || len(r.Classes) > MaxClasses):
		return 0, fmt.Errorf("the %s family takes from 2 to %d classes, and the response has %d", f.Name, MaxClasses, len(r.Classes))
	case f.Support == family.OrderedClasses && r.NoIntercept:
		return 0, errors.New("the ordinal family needs its intercepts, which are the cut points between the classes")
	case f.Support == family.Classes && r.Offset != nil:
		return 0, errors.New("the categorical family takes no offset")
	}
	if rows, err = r.countRows(); err != nil {
		return 0, err
	}
	for i := range rows {
		for j, name := range r.Names {
			if v := r.X.RawRowView(i)[j]; !dense.Finite(v) {
				return 0, &DataError{i, name, false, fmt.Sprintf("%g is not a finite number", v)}
			}
		}
		if v := r.offset(i); !dense.Finite(v) {
			return 0, &DataError{i, Offset, true, fmt.Sprintf("%g is not a finite number", v)}
		}
		if v := r.trials(i); !dense.Finite(v) || !family.IsCount(v) {
			return 0, &DataError{i, Trials, true, fmt.Sprintf("%g is not a count", v)}
		}
	}
	return rows, r.Sparse.check()
}

func (r *Regression) countRows() (int, error) {
	type part struct {
		name    string
		rows    int
		present bool
	}
	var parts []part
	if columnsOf(r.X) > 0 {
		parts = append(parts, part{"X", r.X.RawMatrix().Rows, true})
	}
	if r.Sparse != nil {
		parts = append(parts, part{"the sparse matrix", r.Sparse.Rows, true})
	}
	for _, g := range r.Groups {
		parts = append(parts, part{"the group " + g.Name, len(g.Labels), true})
	}
	parts = append(parts, part{"Y", len(r.Y), r.Y != nil}, part{"Trials", len(r.Trials), r.Trials != nil},
		part{"Offset", len(r.Offset), r.Offset != nil}, part{"Weights", len(r.Weights), r.Weights != nil})
	parts = slices.DeleteFunc(parts, func(p part) bool { return !p.present })
	if len(parts) == 0 {
		return 0, nil
	}
	for _, p := range parts {
		if p.rows != parts[0].rows {
			return 0, fmt.Errorf("%s has %d rows, but %s has %d", p.name, p.rows, parts[0].name, parts[0].rows)
		}
	}
	return parts[0].rows, nil
}

func (r *Regression) checkForFitting() error {
	if _, err := r.checkPredictors(); err != nil {
		return err
	}
	switch {
	case r.Family.Support == family.Successes && r.Trials == nil:
		return errors.New("the binomial family needs the number of trials in each row")
	case r.NoIntercept && len(r.Names)+len(r.Groups) == 0 && r.Sparse == nil:
		return errors.New("the model has no intercept, no columns and no groups")
	}
	var total float64
	for i, y := range r.Y {
		w, most := r.weight(i), r.trials(i)
		if !dense.Finite(w) || w < 0 {
			return &DataError{i, Weights, true, fmt.Sprintf("%g is not a finite number of at least 0", w)}
		}
		if !dense.Finite(y) {
			return &DataError{i, Response, true, fmt.Sprintf("%g is not a finite number", y)}
		}
		if r.Family.Support.HasClasses() {
			most = float64(len(r.Classes) - 1)
		}
		if reason := r.Family.Objection(y, most); reason != "" {
			return &DataError{i, Response, true, reason}
		}
		total += w
	}
	if total == 0 {
		return errors.New("there is no response with a weight above zero")
	}
	return nil
}

// Subset returns the regression of the given rows, which may repeat, each with a weight of 1.
func (r *Regression) Subset(rows []int) *Regression {
	s := *r
	s.X, s.Weights, s.Groups, s.Smooths = takeRows(r.X, rows), nil, slices.Clone(r.Groups), slices.Clone(r.Smooths)
	s.Y, s.Trials, s.Offset, s.Censored = take(r.Y, rows), take(r.Trials, rows), take(r.Offset, rows), take(r.Censored, rows)
	for k, g := range r.Groups {
		s.Groups[k].Labels, s.Groups[k].X = take(g.Labels, rows), takeRows(g.X, rows)
	}
	for k, smooth := range r.Smooths {
		s.Smooths[k].X = takeRows(smooth.X, rows)
	}
	return &s
}

func take[T any](values []T, rows []int) (taken []T) {
	for i := 0; i < len(rows) && values != nil; i++ {
		taken = append(taken, values[rows[i]])
	}
	return taken
}

func takeRows(x *mat.Dense, rows []int) *mat.Dense {
	if columnsOf(x) == 0 {
		return nil
	}
	taken := mat.NewDense(len(rows), columnsOf(x), nil)
	for i, row := range rows {
		taken.SetRow(i, x.RawRowView(row))
	}
	return taken
}

package glm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/glmm/family"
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
	// Sparse, if not nil, has further columns that are mostly zero.
	Sparse *Sparse
}

// Sparse is a matrix with Values[k] at row I[k] and column J[k], counting from 0, and zeros elsewhere. The entries may be in any
// order, and those at one place add up. Nil Values are ones. A fit's time and memory grow with the entries.
//
// Its columns are not centred. Their default priors are normal, and together give a row's linear predictor the sd that one
// column of X does. So each is narrower the more entries a row has.
type Sparse struct {
	Rows, Cols int
	I, J       []int
	Values     []float64
	// Names names the columns. Nil means s1, s2 and so on.
	Names []string
}

// Group is a grouping of the rows. The intercept of a label is named
// "Name[label]", and is normal with mean 0 and an sd named "sd(Name)".
type Group struct {
	Name string
	// Labels has one label per row.
	Labels []string
}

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

// exported returns an error of package glmm as this package's. Nil stays nil.
func exported(err error) error {
	if err == nil {
		return nil
	}
	var bad *glmm.DataError
	if errors.As(err, &bad) {
		return &DataError{bad.Row, bad.Column, bad.Reason}
	}
	return fmt.Errorf("glm: %w", err)
}

// regression returns the rows as a regression of a known family.
func (d *Data) regression(f Family) glmm.Regression {
	r := glmm.Regression{
		Family: family.Named(string(f)), X: d.X, Names: slices.Clone(d.Names), Y: d.Y, Trials: d.Trials, Offset: d.Offset, Weights: d.Weights,
	}
	r.Link = r.Family.Links[0]
	for j := 0; d.Names == nil && d.X != nil && j < d.X.RawMatrix().Cols; j++ {
		r.Names = append(r.Names, fmt.Sprint("x", j+1))
	}
	if s := d.Sparse; s != nil {
		r.Sparse = &glmm.Sparse{Rows: s.Rows, Cols: s.Cols, I: s.I, J: s.J, Values: s.Values, Names: slices.Clone(s.Names)}
		for j := 0; s.Names == nil && j < min(s.Cols, glmm.MaxParameters+1); j++ {
			r.Sparse.Names = append(r.Sparse.Names, "s"+strconv.Itoa(j+1))
		}
	}
	for _, g := range d.Groups {
		r.Groups = append(r.Groups, glmm.Group{Name: g.Name, Labels: g.Labels})
	}
	return r
}

package shard

import (
	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

// Formulas is set by package regress, which so lends its internals without exporting them.
// A spec is a regress.Spec as JSON.
var Formulas interface {
	// Outline says how a regression uses the columns.
	Outline(spec []byte, c Columns) (Outline, error)
	// Width returns how many numbers each of these rows has in the regression's design, without making that.
	// It is 0 if they have no design.
	Width(spec []byte, c Columns, rows []Row) int
	// Learn takes a regression's levels and bases from a sample.
	Learn(spec []byte, c Columns, sample []Row) (Coding, error)
	// Open reads what [Coding.Save] wrote.
	Open(saved []byte, c Columns) (Coding, error)
}

// Outline is what is known of a regression before any row is read. Columns go by their names in the table.
type Outline struct {
	// Outcome has the columns of the response, and those that say how much a row counts.
	Outcome []string
	// Terms has the columns of each term, offset and group effect.
	Terms [][]string
	// Factors lists the columns whose values are levels, even if they are numbers.
	Factors []string
}

// Coding turns complete rows into a regression. It is not safe for concurrent use.
type Coding interface {
	Save() ([]byte, error)
	// Measure passes each row's terms of some sums to add, and Settle takes their totals over all
	// the rows in place of what the sample showed.
	Measure(rows []Row, add func(sum int, term float64)) error
	Settle(totals []float64, counts Counts)
	// Model returns the regression of a sample, in which each row counts by its weight.
	Model(sample []Row, weights []float64) (*glmm.Model, error)
	// Likelihood returns that of some rows, as a density on the named values. It is nil if no row counts. The weights may be nil.
	Likelihood(rows []Row, weights []float64, names []string) (*model.Model, error)
	// Describe returns a fit of the model with the regression attached.
	Describe(m *glmm.Model, p *posterior.Posterior) (*posterior.Posterior, error)
}

// Counts describes all the rows.
type Counts struct {
	Used, Dropped int
	// Missing has the number of gaps in each column, by position.
	Missing []int
	// Digest is the sum of the complete rows' hashes.
	Digest uint64
}

package formula

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
)

// NewLevel is the position of a group that was not among the fitted rows.
const NewLevel = -1

// Design is the complete rows of a table as numbers. What the model lacks is nil.
type Design struct {
	// Rows are the rows of the table that were used, and Gaps say why others were not.
	Rows []int
	Gaps []Gap
	// X has Width values for each of Rows, one for each of Encoding.Names.
	X     []float64
	Width int
	// Offset is the sum of the offsets.
	Offset []float64
	// Groups has, for each of Encoding.Groups, each row's position in its levels.
	Groups [][]int
	// Y is the response, where two labels count as 0 and 1. Rows to predict for have no Y or Weights.
	Y, Trials, Weights []float64
	// Hash is the SHA-256 of the values used, in hexadecimal. How the file was saved does not change it.
	Hash string
}

// Gap counts the rows in which a column is missing.
type Gap struct {
	Column string `json:"column"`
	Rows   int    `json:"rows"`
}

// Observed codes a table that holds the response too, as Learn did.
func (e *Encoding) Observed(t *table.Table) (*Design, error) { return e.apply(t, true, false) }

// NewRows codes rows to predict for. An unseen level is an error, except that
// of a group if newGroups is set.
func (e *Encoding) NewRows(t *table.Table, newGroups bool) (*Design, error) {
	return e.apply(t, false, newGroups)
}

func (e *Encoding) apply(t *table.Table, observed, newGroups bool) (*Design, error) {
	f := newFrame(t, e, observed)
	if err := f.read(func(c *column) bool { return len(c.Levels) > 0 }); err != nil {
		return nil, err
	}
	return f.design(newGroups)
}

func (f *frame) design(newGroups bool) (*Design, error) {
	d := &Design{Rows: f.rows, Gaps: f.gaps, Width: len(f.encoding.Names())}
	if d.Width > MaxCells/len(d.Rows) {
		return nil, fmt.Errorf("%s of %s are more than the limit of %s", table.Count(len(d.Rows), "row"),
			table.Count(d.Width, "coefficient"), table.Count(MaxCells, "number"))
	}
	for _, c := range f.columns {
		if c.codes != nil {
			if err := f.recode(c, newGroups && c.role == groupRole); err != nil {
				return nil, err
			}
		}
	}
	d.Hash = f.hash()
	var variables []*column
	for _, c := range f.columns {
		if err := f.applyFunction(c); err != nil {
			return nil, err
		}
		switch c.role {
		case termRole:
			variables = append(variables, c)
		case responseRole:
			if d.Y == nil {
				d.Y = f.addTo(nil, c)
			} else if i := slices.IndexFunc(f.rows, func(row int) bool { return c.numbers[row] < 0 }); i >= 0 {
				return nil, f.table.Errorf(f.rows[i], c.position, "%v is not a count of failures", c.numbers[f.rows[i]])
			} else {
				d.Trials = f.addTo(slices.Clone(d.Y), c)
			}
		case offsetRole:
			d.Offset = f.addTo(d.Offset, c)
		case weightsRole:
			d.Weights = f.addTo(nil, c)
		case trialsRole:
			d.Trials = f.addTo(nil, c)
		case groupRole:
			index := make([]int, len(f.rows))
			for i, row := range f.rows {
				index[i] = c.codes[row]
			}
			d.Groups = append(d.Groups, index)
		}
	}
	return d, f.fill(d, variables)
}

func (c *column) value(row int) float64 {
	if c.codes != nil {
		return float64(c.codes[row])
	}
	return c.numbers[row]
}

// addTo adds a column's complete rows to sum, which may be nil.
func (f *frame) addTo(sum []float64, c *column) []float64 {
	if sum == nil {
		sum = make([]float64, len(f.rows))
	}
	for i, row := range f.rows {
		sum[i] += c.value(row)
	}
	return sum
}

// hash covers the values before any logarithm, whose last bit depends on the machine.
// It is part of the saved format.
func (f *frame) hash() string {
	sum := sha256.New()
	buffer := make([]byte, 0, 8*len(f.rows))
	for _, c := range f.columns {
		buffer = buffer[:0]
		for _, row := range f.rows {
			buffer = binary.LittleEndian.AppendUint64(buffer, math.Float64bits(c.value(row)))
		}
		sum.Write(buffer)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (f *frame) applyFunction(c *column) error {
	if c.Function != logFunction {
		return nil
	}
	for _, row := range f.rows {
		if c.numbers[row] <= 0 {
			return f.table.Errorf(row, c.position, "%s needs values above 0, and this is %v", c.Name(), c.numbers[row])
		}
		c.numbers[row] = math.Log(c.numbers[row])
	}
	return nil
}

// fill writes the design matrix. In each row, at most one of a term's columns is not zero.
func (f *frame) fill(d *Design, variables []*column) error {
	if d.Width == 0 {
		return nil
	}
	d.X = make([]float64, len(f.rows)*d.Width)
	for i, row := range f.rows {
		rest := d.X[i*d.Width:]
		for _, parts := range f.encoding.Terms {
			value, place, width := 1.0, 0, 1
			for _, p := range parts {
				c := variables[p.Variable]
				if c.codes == nil {
					value *= c.numbers[row]
					continue
				}
				code, levels := c.codes[row], len(c.Levels)
				if !p.AllLevels {
					code, levels = code-1, levels-1
				}
				if code < 0 {
					value, code = 0, 0
				}
				place += code * width
				width *= levels
			}
			if math.IsInf(value, 0) || math.IsNaN(value) {
				return fmt.Errorf("line %d: the product %s is too large a number", f.table.Line(row), f.encoding.termName(parts))
			}
			rest[place] = value
			rest = rest[width:]
		}
	}
	return nil
}

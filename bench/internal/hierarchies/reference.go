package hierarchies

import (
	"bytes"
	"embed"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/boostvi/boostvi/posterior"
)

//go:embed reference/*.csv
var references embed.FS

// Quartiles are the probabilities of the summary that [Reference.Error] takes.
var Quartiles = []float64{0.25, 0.5, 0.75}

// normalIQR is the interquartile range of a standard normal.
const normalIQR = 1.349

// Marginal gives a variable's location and scale: its mean and sd or, for one with heavy
// tails, its median and its interquartile range over 1.349.
type Marginal struct {
	Name            string
	ByQuartiles     bool
	Location, Scale float64
}

// Error returns the greater of |location - reference| / reference scale and
// |log(scale / reference scale)|, which is infinite for an estimate that has neither.
func (m Marginal) Error(e posterior.Estimate) float64 {
	location, scale := e.Mean, e.SD
	if m.ByQuartiles {
		if len(e.Quantiles) != len(Quartiles) {
			return math.Inf(1)
		}
		location, scale = e.Quantiles[1], (e.Quantiles[2]-e.Quantiles[0])/normalIQR
	}
	worst := max(math.Abs(location-m.Location)/m.Scale, math.Abs(math.Log(scale/m.Scale)))
	if math.IsNaN(worst) {
		return math.Inf(1)
	}
	return worst
}

// Reference is a posterior's right answer.
type Reference []Marginal

// Error returns the worst error of a summary at [Quartiles], with the variable that has it.
// A variable that the summary lacks has an infinite error.
func (r Reference) Error(s *posterior.Summary) (worst float64, variable string) {
	estimates := make(map[string]posterior.Estimate, len(s.Estimates))
	for _, e := range s.Estimates {
		estimates[e.Name] = e
	}
	for _, m := range r {
		if e := m.Error(estimates[m.Name]); e > worst {
			worst, variable = e, m.Name
		}
	}
	return worst, variable
}

// stored reads a file of reference/, and multiplies its variables by unit.
func stored(name string, unit float64) func(*fields) (Reference, error) {
	return func(*fields) (Reference, error) {
		text, err := references.ReadFile("reference/" + name + ".csv")
		if err != nil {
			return nil, err
		}
		rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		if err != nil {
			return nil, fmt.Errorf("the reference of %s: %w", name, err)
		}
		var r Reference
		for _, row := range rows[1:] {
			location, badLocation := strconv.ParseFloat(row[2], 64)
			scale, badScale := strconv.ParseFloat(row[3], 64)
			if err := errors.Join(badLocation, badScale); err != nil {
				return nil, fmt.Errorf("the reference of %s: %w", name, err)
			}
			r = append(r, Marginal{row[0], row[1] == "quartiles", unit * location, unit * scale})
		}
		return r, nil
	}
}

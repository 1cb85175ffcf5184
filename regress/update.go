package regress

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/posterior"
)

// Memory stands for the rows that have been fitted so far, so that later ones can be added without them. It holds
// no rows, and grows only with the groups' levels. It is saved and loaded by encoding/json, and is safe for concurrent use.
type Memory struct {
	section *section
	rows    *glmm.Memory
}

// Remember returns the memory of the model's rows and of all earlier ones, given a fit of the model.
// It holds up to 1,000 coefficients and effects.
func (m *Model) Remember(fit *Fit) (*Memory, error) {
	if fit == nil {
		return nil, errorf(InvalidFit, "there is no fit to remember")
	}
	rows, err := m.target.Remember(fit.Posterior)
	switch {
	case errors.Is(err, posterior.ErrDifferentTarget):
		return nil, asError(DifferentData, err, nil)
	case err != nil:
		return nil, asError(InvalidData, err, nil)
	}
	return &Memory{m.section, rows}, nil
}

// Update returns the model of the remembered rows together with those of a table, so that yesterday's posterior is today's
// prior. The priors, the factors' levels and the splines' knots stay those of the first table. A group may have new levels.
func (m *Memory) Update(t *Table) (*Model, error) {
	if m == nil || m.rows == nil {
		return nil, errorf(InvalidFit, "the memory is empty")
	}
	s := *m.section
	view, err := t.view(s.Marks)
	if err != nil {
		return nil, err
	}
	encoding, design, err := s.Encoding.Later(view)
	if err != nil {
		return nil, asError(InvalidData, err, view)
	}
	s.Encoding, s.Marks = encoding, view.Marks()
	s.Data = Data{RowsUsed: len(design.Rows), RowsDropped: design.Dropped, Missing: gapsOf(design), SHA256: design.Hash}
	s.Data.RowsCensored = len(slices.DeleteFunc(slices.Clone(design.Censored), func(censored bool) bool { return !censored }))
	c := s.code(view, design)
	c.Earlier = m.rows
	return s.newModel(c)
}

// Rows returns the number of rows that the memory stands for.
func (m *Memory) Rows() int { return m.rows.Rows }

// Misfit estimates how far the memory is from those rows, in nats. It jumps if a batch disagrees with
// the earlier ones. docs/service.md relates it to the error of later fits.
func (m *Memory) Misfit() float64 { return m.rows.Misfit }

// MarshalJSON implements json.Marshaler.
func (m *Memory) MarshalJSON() ([]byte, error) {
	section, err := json.Marshal(m.section)
	if err != nil {
		return nil, err
	}
	data, err := m.rows.Marshal(section)
	return data, asError(InvalidFit, err, nil)
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Memory) UnmarshalJSON(data []byte) error {
	rows, saved, err := glmm.UnmarshalMemory(data)
	if err != nil {
		return asError(InvalidFit, err, nil)
	}
	section, err := decodeSection(saved)
	if err == nil {
		*m = Memory{section, rows}
	}
	return err
}

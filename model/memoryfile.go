package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/cubic"
	"github.com/boostvi/boostvi/internal/store/jsonform"
	"github.com/boostvi/boostvi/mixture"
)

const (
	memoryFormat  = "boostvi-memory"
	memoryVersion = 1
)

// savedMemory is described in docs/format.md.
type savedMemory struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	savedApproximation
	Likelihood *savedLikelihood `json:"likelihood,omitempty"`
}

type savedApproximation struct {
	Misfit    jsonform.Number  `json:"misfit"`
	Expansion *cubic.Terms     `json:"expansion,omitempty"`
	LogMass   float64          `json:"log_mass,omitempty"`
	Mixture   *mixture.Mixture `json:"mixture,omitempty"`
}

type savedLikelihood struct {
	savedApproximation
	Places    []int     `json:"places"`
	Probes    []float64 `json:"probes"`
	LogPriors []float64 `json:"log_priors"`
}

func (a *approximation) saved() savedApproximation {
	saved := savedApproximation{Misfit: jsonform.Number(a.misfit), LogMass: a.logMass, Mixture: a.mixture}
	if a.expansion != nil {
		saved.Expansion = &a.expansion.Terms
	}
	return saved
}

func (s savedApproximation) load() (a approximation, err error) {
	a = approximation{mixture: s.Mixture, logMass: s.LogMass, misfit: float64(s.Misfit)}
	if (s.Expansion == nil) == (s.Mixture == nil) {
		err = errors.New("it needs either an expansion or a mixture")
	} else if s.Expansion != nil {
		a.expansion, err = cubic.New(*s.Expansion)
	}
	return a, err
}

func (s savedMemory) load() (m Memory, err error) {
	if s.Version < 1 {
		return m, errors.New("it has no version")
	}
	if m.posterior, err = s.savedApproximation.load(); err != nil || s.Likelihood == nil {
		return m, err
	}
	l, dim := s.Likelihood, m.posterior.dim()
	part, err := l.load()
	if err != nil {
		return m, err
	}
	if part.expansion == nil || len(l.Places) != part.dim() || slices.Min(l.Places) < 0 || slices.Max(l.Places) >= dim ||
		len(l.Probes) == 0 || len(l.Probes) != dim*len(l.LogPriors) {
		return m, errors.New("its likelihood does not match its dimensions")
	}
	part.places = l.Places
	m.likelihood, m.probes, m.logPriors = &part, mat.NewDense(len(l.LogPriors), dim, l.Probes), l.LogPriors
	return m, nil
}

// MarshalJSON implements json.Marshaler.
func (m *Memory) MarshalJSON() ([]byte, error) {
	saved := savedMemory{Format: memoryFormat, Version: memoryVersion, savedApproximation: m.posterior.saved()}
	if l := m.likelihood; l != nil {
		saved.Likelihood = &savedLikelihood{l.saved(), l.places, m.probes.RawMatrix().Data, m.logPriors}
	}
	return json.Marshal(saved)
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Memory) UnmarshalJSON(data []byte) error {
	var saved savedMemory
	var loaded Memory
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Format != memoryFormat:
		return errors.New("model: this is not a saved memory")
	case saved.Version > memoryVersion:
		return fmt.Errorf("model: the memory has version %d, newer than the %d that this boostvi reads; upgrade boostvi", saved.Version, memoryVersion)
	case err == nil:
		loaded, err = saved.load()
	}
	if err != nil {
		return fmt.Errorf("model: the memory is damaged: %w", err)
	}
	*m = loaded
	return nil
}

package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/cubic"
	"github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/store/jsonform"
	"github.com/boostvi/boostvi/mixture"
)

// Memory is a posterior in the form that best serves as the next fit's prior. It holds no data, and its size does
// not grow from fit to fit. It is saved and loaded by encoding/json, and is safe for concurrent use.
type Memory struct {
	// One of these is the density. The expansion is less logMass.
	expansion *cubic.Expansion
	mixture   *mixture.Mixture
	logMass   float64
	misfit    float64
}

// Remember returns the memory of a fit of the model, given the fit's mixture. Pass it to [Builder.Recall].
//
// A mixture is only near the posterior, and along a chain of updates its errors add up. So the model's own density is expanded
// to the third order over the mixture's range, and is kept instead wherever it is the closer, as it is for most posteriors with one mode.
func (m *Model) Remember(fit *mixture.Mixture) (*Memory, error) {
	if fit == nil || fit.Len() == 0 || fit.Dim() != m.Dim() {
		return nil, errors.New("model: Remember needs the mixture of a fit of this model")
	}
	draws := mat.NewDense(cubic.Draws(m.Dim()), m.Dim(), nil)
	fit.Sample(draws, rand.NewPCG(0x6d656d, 0x6f7279))
	memory, err := m.closerOf(fit, draws)
	if err != nil || m.earlier == nil {
		return memory, err
	}
	inherited := m.earlier.misfit
	if m.earlier.expansion != nil {
		inherited = min(inherited*m.earlier.expansion.Strain(draws), cubic.Hopeless)
	}
	memory.misfit = math.Hypot(memory.misfit, inherited)
	return memory, nil
}

// closerOf returns the fit or an expansion over its draws, whichever is closer to the model's density.
func (m *Model) closerOf(fit *mixture.Mixture, draws *mat.Dense) (*Memory, error) {
	logq := fit.LogProbs(nil, draws)
	logp := make([]float64, len(logq))
	if err := m.LogDensity(logp, nil, draws); err != nil {
		return nil, err
	}
	memory := &Memory{mixture: fit, misfit: cubic.Misfit(logp, logq)}
	if m.Dim() > cubic.MaxDim {
		return memory, nil
	}
	expansion, _, err := cubic.Fit(m.LogDensity, draws)
	if err == cubic.ErrRough {
		return memory, nil
	} else if err != nil {
		return nil, err
	}
	smooth := make([]float64, len(logq))
	expansion.LogDensity(smooth, nil, draws)
	if misfit := cubic.Misfit(logp, smooth); misfit < memory.misfit {
		floats.Sub(smooth, logq)
		memory = &Memory{expansion: expansion, logMass: floats.LogSumExp(smooth) - math.Log(float64(len(logq))), misfit: misfit}
	}
	return memory, nil
}

// Misfit estimates how far the memory is from the posterior of all the data so far, as the sd of the difference of their
// log densities. It jumps if a batch disagrees with the earlier ones. docs/service.md relates it to the error of later fits.
func (m *Memory) Misfit() float64 { return m.misfit }

// Recall makes an earlier posterior the prior of all the parameters declared so far, as [Builder.ReplacePriors] does. They must be
// those of the remembered model, in the same order and with the same constraints. A nil memory, as on the first day, changes nothing.
func (b *Builder) Recall(earlier *Memory) {
	switch {
	case earlier == nil || b.mistakes != nil:
	case earlier.mixture != nil:
		b.ReplacePriors(FromMixture(earlier.mixture))
	case earlier.expansion == nil:
		b.fail("Recall", errors.New("the memory is empty"))
	case earlier.expansion.Dim() != b.dim:
		b.fail("Recall", fmt.Errorf("the memory has %d dimensions, and the parameters so far have %d", earlier.expansion.Dim(), b.dim))
	default:
		z := Expr{node: graph.Concat(slices.Clone(b.inputs)...), shape: vector(b.dim), owner: b}
		b.terms, b.improper, b.addedTerms = []node{expanded(earlier.expansion, z).Sub(earlier.logMass).node}, false, false
	}
	b.earlier = cmp.Or(earlier, b.earlier)
}

func init() { cubic.Apply = func(e *cubic.Expansion, x any) any { return expanded(e, x) } }

// expanded returns an expansion's value at the vector x.
func expanded(e *cubic.Expansion, x any) Expr {
	return derive("Recall", []any{x}, func(args []Expr) (node, shape, error) {
		return graph.Batch(e.LogDensity).Apply(args[0].node), scalar, nil
	})
}

const (
	memoryFormat  = "boostvi-memory"
	memoryVersion = 1
)

// savedMemory is described in docs/format.md.
type savedMemory struct {
	Format    string           `json:"format"`
	Version   int              `json:"version"`
	Misfit    jsonform.Number  `json:"misfit"`
	Expansion *cubic.Terms     `json:"expansion,omitempty"`
	LogMass   float64          `json:"log_mass,omitempty"`
	Mixture   *mixture.Mixture `json:"mixture,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (m *Memory) MarshalJSON() ([]byte, error) {
	saved := savedMemory{Format: memoryFormat, Version: memoryVersion, Misfit: jsonform.Number(m.misfit), LogMass: m.logMass, Mixture: m.mixture}
	if m.expansion != nil {
		saved.Expansion = &m.expansion.Terms
	}
	return json.Marshal(saved)
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Memory) UnmarshalJSON(data []byte) error {
	var saved savedMemory
	err := json.Unmarshal(data, &saved)
	loaded := Memory{mixture: saved.Mixture, logMass: saved.LogMass, misfit: float64(saved.Misfit)}
	switch {
	case saved.Format != memoryFormat:
		return errors.New("model: this is not a saved memory")
	case saved.Version > memoryVersion:
		return fmt.Errorf("model: the memory has version %d, newer than the %d that this boostvi reads; upgrade boostvi", saved.Version, memoryVersion)
	case err != nil:
	case saved.Version < 1 || (saved.Expansion == nil) == (saved.Mixture == nil):
		err = errors.New("it needs a version, and either an expansion or a mixture")
	case saved.Expansion != nil:
		loaded.expansion, err = cubic.New(*saved.Expansion)
	}
	if err != nil {
		return fmt.Errorf("model: the memory is damaged: %w", err)
	}
	*m = loaded
	return nil
}

package glm

import (
	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/posterior"
)

// Memory stands for the rows that have been fitted so far, so that later ones can be added without them: see
// [Options].Earlier. It holds no rows, and grows only with the groups' levels. It is saved and
// loaded by encoding/json, and is safe for concurrent use.
type Memory struct{ inner *glmm.Memory }

// Remember returns the memory of the model's rows and of all earlier ones, given a fit of the model.
// It holds up to 1,000 coefficients and intercepts of groups.
func (m *Model) Remember(fit *posterior.Posterior) (*Memory, error) {
	inner, err := m.inner.Remember(fit)
	if err != nil {
		return nil, exported(err)
	}
	return &Memory{inner}, nil
}

// Misfit estimates how far the memory is from the rows that it stands for, in nats. It jumps if a batch disagrees
// with the earlier ones. docs/service.md relates it to the error of later fits, which their verdicts cannot see.
func (m *Memory) Misfit() float64 { return m.inner.Misfit }

// MarshalJSON implements json.Marshaler.
func (m *Memory) MarshalJSON() ([]byte, error) {
	data, err := m.inner.Marshal(nil)
	return data, exported(err)
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Memory) UnmarshalJSON(data []byte) error {
	inner, _, err := glmm.UnmarshalMemory(data)
	if err == nil {
		m.inner = inner
	}
	return exported(err)
}

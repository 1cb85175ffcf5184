package glmm

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/boostvi/boostvi/internal/numeric/cubic"
)

// savedMemory is the JSON form of the memory of packages glm and regress. Only regress has a section.
type savedMemory struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	Section json.RawMessage `json:"regression,omitempty"`
	*Memory
}

const (
	memoryFormat  = "boostvi-regression-memory"
	memoryVersion = 1
)

// Marshal returns the memory's saved form. It may be nil, and is then an error.
func (m *Memory) Marshal(section json.RawMessage) ([]byte, error) {
	if m == nil {
		return nil, errors.New("the memory is empty")
	}
	return json.Marshal(savedMemory{memoryFormat, memoryVersion, section, m})
}

// UnmarshalMemory reads what [Memory.Marshal] wrote.
func UnmarshalMemory(data []byte) (*Memory, json.RawMessage, error) {
	saved := savedMemory{Memory: new(Memory)}
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Format != memoryFormat:
		return nil, nil, errors.New("this is not a saved memory of a regression")
	case saved.Version > memoryVersion:
		return nil, nil, fmt.Errorf("the memory has version %d, newer than the %d that this boostvi reads; upgrade boostvi", saved.Version, memoryVersion)
	case err == nil:
		err = saved.prepare()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the memory is damaged: %w", err)
	}
	return saved.Memory, saved.Section, nil
}

// prepare checks a memory that was read from a file, and readies it for use.
func (m *Memory) prepare() (err error) {
	if m.expansion, err = cubic.New(m.Terms); err != nil {
		return err
	}
	if m.expansion.Dim() != len(m.Locations)+len(m.Own) || m.Origin != nil && (len(m.Origin) != len(m.Locations) || m.Own == nil) {
		return errors.New("its names do not match its terms")
	}
	return nil
}

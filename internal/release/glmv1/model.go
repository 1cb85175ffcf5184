package glmv1

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/model"
)

// Regression is what a user gave to the release's glm.New, already checked. The slices
// have one value for each row, and all but Y may be nil.
type Regression struct {
	Family string
	X      *mat.Dense
	// Names has a name for each column of X.
	Names                      []string
	Y, Trials, Offset, Weights []float64
	Groups                     []Group
	NoIntercept                bool
	// Coefficients and Priors hold only the priors that the user chose.
	Coefficients Prior
	Priors       map[string]Prior
}

// Group gives each row's level of one grouping.
type Group struct {
	Name   string
	Labels []string
}

// Model is a regression in the release's working coordinates.
type Model struct {
	// Graph has the density, and computes the values of the parameters.
	Graph *model.Model
	// Names names those parameters, and Priors covers all but the groups' levels.
	Names  []string
	Priors []NamedPrior

	coordinates *coordinates
}

// New fits the pilot with this machine's kernels, and returns the model in its coordinates.
func New(r Regression) (*Model, error) {
	s, err := newSpec(r)
	if err != nil {
		return nil, err
	}
	return s.fromPilot(currentArithmetic())
}

func (s *spec) fromPilot(ops arithmetic) (*Model, error) {
	p, err := fitPilot(s, ops)
	if err != nil {
		return nil, err
	}
	return s.build(p.coordinates())
}

const kind = "glm-1"

// form is the saved form of a Model.
type form struct {
	Kind        string       `json:"kind"`
	Coordinates *coordinates `json:"coordinates,omitempty"`
}

// maxSavedNumbers bounds the coordinates in a file to about 80 MB. Larger ones are left
// out, and computed again as for version 1.
const maxSavedNumbers = 1 << 22

// Form returns the model's saved form, for [Restore].
func (m *Model) Form() (json.RawMessage, error) {
	saved := form{Kind: kind}
	if m.coordinates.numbers() <= maxSavedNumbers {
		saved.Coordinates = m.coordinates
	}
	return json.Marshal(saved)
}

// Describes reports whether a target's saved form is one for [Restore].
func Describes(saved json.RawMessage) bool {
	var head struct{ Kind string }
	return bytes.Equal(saved, identity.Version1()) || json.Unmarshal(saved, &head) == nil && head.Kind == kind
}

// Restore returns the model of r that a saved form describes, provided that check
// accepts it. If the form has no coordinates, the pilot is fitted again. Rounding
// decides the coordinates of nearly collinear columns, so that is tried with the
// arithmetic of each of the release's backends in turn.
func Restore(r Regression, saved json.RawMessage, check func(*Model) error) (*Model, error) {
	s, err := newSpec(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", identity.ErrDifferent, err)
	}
	var f form
	if err := json.Unmarshal(saved, &f); err != nil {
		return nil, fmt.Errorf("the saved coordinates are damaged: %w", err)
	}
	if f.Coordinates != nil {
		if !f.Coordinates.suit(s) {
			return nil, fmt.Errorf("%w: its columns or groups do not match the saved coordinates", identity.ErrDifferent)
		}
		m, err := s.build(f.Coordinates)
		if err != nil {
			return nil, fmt.Errorf("the saved coordinates are damaged: %w", err)
		}
		return m, check(m)
	}
	var first error
	for _, ops := range []arithmetic{currentArithmetic(), releasedAVX2, releasedGo} {
		m, err := s.fromPilot(ops)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", identity.ErrDifferent, err)
		}
		if err = check(m); !errors.Is(err, identity.ErrOtherDensity) {
			return m, err
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

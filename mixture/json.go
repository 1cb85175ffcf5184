package mixture

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/store/jsonform"
)

// The kinds of the built-in components in a saved mixture.
const (
	kindNormal        = "normal"
	kindDiagNormal    = "diag_normal"
	kindDiagLaplace   = "diag_laplace"
	kindLowRankNormal = "low_rank_normal"
	kindStudentT      = "student_t"
	kindMixture       = "mixture"
	// kindConditional is not among builtInKinds, as users were free to take any other name.
	kindConditional = "boostvi.conditional"
)

var builtInKinds = []string{kindNormal, kindDiagNormal, kindDiagLaplace, kindLowRankNormal, kindStudentT, kindMixture}

// maxNesting bounds mixtures within mixtures, each level of which is parsed anew.
const maxNesting = 8

type savedMixture struct {
	Weights    jsonform.List                    `json:"weights"`
	Components jsonform.Records[savedComponent] `json:"components"`
}

type savedComponent struct {
	Kind       string          `json:"kind"`
	Parameters json.RawMessage `json:"parameters"`
}

// savedParameters serves every built-in family.
type savedParameters struct {
	Location jsonform.List `json:"location"`
	Scale    jsonform.List `json:"scale,omitempty"`
	// Cholesky is the lower triangle by rows, and Factor the Dim×Rank matrix by rows.
	Cholesky jsonform.List   `json:"cholesky,omitempty"`
	Factor   jsonform.List   `json:"factor,omitempty"`
	Nu       jsonform.Number `json:"nu,omitempty"`
}

// Decoder rebuilds a user's component from what its MarshalJSON returned.
type Decoder func(parameters []byte) (Component, error)

// Unmarshal rebuilds a mixture, bit for bit, from the form that MarshalJSON returns.
// decoders holds the [Decoder] of each kind that is not built in, and may be nil.
func Unmarshal(data []byte, decoders map[string]Decoder) (*Mixture, error) {
	m, err := decodeMixture(data, decoders, 0)
	if err != nil {
		return nil, fmt.Errorf("mixture: %w", unprefixed{err})
	}
	return m, nil
}

// unprefixed is an error without this package's prefix, for use inside another.
type unprefixed struct{ error }

func (e unprefixed) Error() string { return strings.TrimPrefix(e.error.Error(), "mixture: ") }
func (e unprefixed) Unwrap() error { return e.error }

// UnmarshalJSON is [Unmarshal] without decoders, for encoding/json to call on a new value.
func (m *Mixture) UnmarshalJSON(data []byte) error {
	loaded, err := Unmarshal(data, nil)
	if err == nil {
		*m = *loaded
	}
	return err
}

// MarshalJSON returns the weights and components. It is an error if a component is not a [Saver].
func (m *Mixture) MarshalJSON() ([]byte, error) {
	if m.nesting() > maxNesting {
		return nil, fmt.Errorf("mixture: mixtures nested more than %d deep cannot be saved", maxNesting)
	}
	saved := savedMixture{Weights: m.weights, Components: make([]savedComponent, m.Len())}
	for k, c := range m.components {
		saver, ok := c.(Saver)
		if !ok {
			return nil, fmt.Errorf("mixture: component %d cannot be saved: %T does not implement mixture.Saver", k, c)
		}
		if !isBuiltIn(c) && slices.Contains(builtInKinds, saver.Kind()) {
			return nil, fmt.Errorf("mixture: component %d cannot be saved: %T needs a kind of its own, not %q", k, c, saver.Kind())
		}
		marshal := saver.MarshalJSON
		if c, ok := c.(*conditional); ok && k > 0 {
			marshal = func() ([]byte, error) { return c.marshalAfter(m.components[k-1]) }
		}
		parameters, err := marshal()
		if err != nil {
			return nil, fmt.Errorf("mixture: component %d: %w", k, unprefixed{err})
		}
		saved.Components[k] = savedComponent{Kind: saver.Kind(), Parameters: parameters}
	}
	return json.Marshal(saved)
}

// nesting returns the depth of the mixtures within m.
func (m *Mixture) nesting() (depth int) {
	for _, c := range m.components {
		if inner, ok := c.(*Mixture); ok {
			depth = max(depth, 1+inner.nesting())
		}
	}
	return depth
}

func decodeMixture(data []byte, decoders map[string]Decoder, depth int) (*Mixture, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("mixtures are nested more than %d deep", maxNesting)
	}
	var saved savedMixture
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	components := make([]Component, len(saved.Components))
	for k, c := range saved.Components {
		var err error
		switch decode := decoders[c.Kind]; {
		case c.Kind == kindMixture:
			components[k], err = decodeMixture(c.Parameters, decoders, depth+1)
		case c.Kind == kindConditional:
			components[k], err = decodeConditional(c.Parameters, components[max(k-1, 0)], depth+1)
		case slices.Contains(builtInKinds, c.Kind):
			components[k], err = decodeBuiltIn(c)
		case decode != nil:
			components[k], err = decode(c.Parameters)
		default:
			err = fmt.Errorf("unknown kind %.80q; loading it needs a mixture.Decoder", c.Kind)
		}
		if err != nil {
			return nil, fmt.Errorf("component %d: %w", k, unprefixed{err})
		}
	}
	return New(saved.Weights, components...)
}

func decodeBuiltIn(c savedComponent) (Component, error) {
	var p savedParameters
	if err := json.Unmarshal(c.Parameters, &p); err != nil {
		return nil, err
	}
	if err := checkLocation(p.Location); err != nil {
		return nil, err
	}
	dim := len(p.Location)
	switch c.Kind {
	case kindDiagNormal:
		return NewDiagNormal(p.Location, p.Scale)
	case kindDiagLaplace:
		return NewDiagLaplace(p.Location, p.Scale)
	case kindLowRankNormal:
		if len(p.Factor) == 0 || len(p.Factor)%dim != 0 {
			return nil, fmt.Errorf("a factor of %d numbers for %d dimensions", len(p.Factor), dim)
		}
		return NewLowRankNormal(p.Location, p.Scale, mat.NewDense(dim, len(p.Factor)/dim, p.Factor))
	}
	f, err := unpackFrame(p.Location, p.Cholesky)
	if err != nil {
		return nil, err
	}
	if c.Kind == kindStudentT {
		return studentOf(f, float64(p.Nu))
	}
	return normalOf(f), nil
}

func unpackFrame(location, triangle []float64) (frame, error) {
	n := len(location)
	if int64(len(triangle)) != int64(n)*int64(n+1)/2 {
		return frame{}, errors.New("the Cholesky factor does not have the location's dimension")
	}
	f, err := allocateFrame(location, n)
	if err != nil {
		return frame{}, err
	}
	for i := range n {
		triangle = triangle[copy(f.factorRow(i), triangle):]
	}
	return f, f.invert()
}

func (f *frame) saved(nu float64) savedParameters {
	p := savedParameters{Location: f.location, Nu: jsonform.Number(nu)}
	for i := range f.location {
		p.Cholesky = append(p.Cholesky, f.factorRow(i)...)
	}
	return p
}

func (a *axes) saved(factor []float64) savedParameters {
	return savedParameters{Location: a.location, Scale: a.scale, Factor: factor}
}

// Kind implements [Saver].
func (*Mixture) Kind() string { return kindMixture }

// Kind implements [Saver].
func (*Normal) Kind() string { return kindNormal }

// Kind implements [Saver].
func (*DiagNormal) Kind() string { return kindDiagNormal }

// Kind implements [Saver].
func (*DiagLaplace) Kind() string { return kindDiagLaplace }

// Kind implements [Saver].
func (*LowRankNormal) Kind() string { return kindLowRankNormal }

// Kind implements [Saver].
func (*StudentT) Kind() string { return kindStudentT }

// MarshalJSON implements [Saver].
func (n *Normal) MarshalJSON() ([]byte, error) { return json.Marshal(n.saved(0)) }

// MarshalJSON implements [Saver].
func (n *DiagNormal) MarshalJSON() ([]byte, error) { return json.Marshal(n.saved(nil)) }

// MarshalJSON implements [Saver].
func (l *DiagLaplace) MarshalJSON() ([]byte, error) { return json.Marshal(l.saved(nil)) }

// MarshalJSON implements [Saver].
func (n *LowRankNormal) MarshalJSON() ([]byte, error) {
	return json.Marshal(n.saved(n.Factor(nil).RawMatrix().Data))
}

// MarshalJSON implements [Saver].
func (s *StudentT) MarshalJSON() ([]byte, error) { return json.Marshal(s.saved(s.nu)) }

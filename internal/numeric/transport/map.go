// Package transport holds conditional coordinates as a value: an invertible map from
// working coordinates, in which a hierarchical posterior is nearly a standard normal,
// to the target's own. It needs no model, and can be saved.
//
// The target's point z is split into a few scales θ and many effects u. The working
// point is (θ, η), and
//
//	e = shape(η) + drift·φ(θ)
//	x_j = c_j(θ) + exp(s_j(θ))·e_j - Σ_{k>j} L_kj(θ)·x_k
//	u = x, shrunk along any constraints.
//
// If e is a standard normal, x given θ is normal with precision L·diag(exp(-2s))·Lᵀ.
// So L is the sparse Cholesky factor of the effects' conditional precision, as in Tan
// (2021, "Use of model reparametrization to improve variational Bayes"). Every c, s and
// L is a linear combination of the same few [Features] φ(θ), so a draw costs a matrix
// product and a triangular solve, and no factorisation. Draws lie across the lanes.
package transport

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/store/jsonform"
)

// Parameters define a [Map]. A table has one row for each quantity and one column for
// each feature, row after row.
type Parameters struct {
	// Scales and Effects list the coordinates of z, the effects in order of elimination.
	Scales   []int    `json:"scales"`
	Effects  []int    `json:"effects"`
	Features Features `json:"features"`
	// Location and LogScale are the tables of c and s.
	Location jsonform.List `json:"location"`
	LogScale jsonform.List `json:"log_scale"`
	// Column j of L has entries in the rows Parents[Start[j]:Start[j+1]], in increasing
	// order, and Coupling is their table.
	Start    []int         `json:"start"`
	Parents  []int32       `json:"parents"`
	Coupling jsonform.List `json:"coupling"`
	Block    Block         `json:"block,omitzero"`

	Constraints []Constraint `json:"constraints,omitempty"`
	Shape       Shape        `json:"shape,omitzero"`
}

// Block is a run of full columns of L that do not depend on θ, such as crossed effects
// leave. They have no entries in Parents.
type Block struct {
	First int `json:"first"`
	Count int `json:"count"`
	// Row j of Values holds L[First:][First+j], of which the first j+1 are not read.
	Values jsonform.List `json:"values"`
}

// Constraint is a term of rank one in the precision, such as a soft sum to zero adds.
// It is applied by kriging (Rue and Held, 2005, section 2.3.3), which keeps L sparse:
//
//	u = x - (1 - ρ)·(v·x - t)·k,   where v·k = 1.
type Constraint struct {
	// Direction is v. Gain is the table of k, and Level and LogShrink those of t and log ρ.
	Direction jsonform.List `json:"direction"`
	Gain      jsonform.List `json:"gain"`
	Level     jsonform.List `json:"level"`
	LogShrink jsonform.List `json:"log_shrink"`
}

// Map is a change of coordinates. It is immutable and safe for concurrent use.
type Map struct {
	p Parameters
	// coordinates lists the scales and then the effects, and place is its inverse.
	coordinates, place []int
	// logVolume is the table of Σ s_j.
	logVolume []float64
	panels    []panel
	// counting holds 0, 1, 2 and so on, past the length of any panel.
	counting []int32
	batches  *sync.Pool
}

// New returns the map of p, whose slices it keeps.
func New(p Parameters) (*Map, error) {
	if err := p.check(); err != nil {
		return nil, fmt.Errorf("the coordinates are invalid: %w", err)
	}
	m := &Map{p: p, coordinates: slices.Concat(p.Scales, p.Effects), logVolume: make([]float64, p.Features.Len())}
	m.place = make([]int, len(m.coordinates))
	for i, j := range m.coordinates {
		m.place[j] = i
	}
	for row := range slices.Chunk(p.LogScale, len(m.logVolume)) {
		smallmat.Axpy(1, row, m.logVolume)
	}
	m.cutPanels()
	m.batches = &sync.Pool{New: func() any { return new(Batch) }}
	return m, nil
}

// Dim returns the number of coordinates, and Scales how many of them are scales. Those
// come first in a working point.
func (m *Map) Dim() int    { return len(m.coordinates) }
func (m *Map) Scales() int { return len(m.p.Scales) }

// Entries returns the number of entries of L below its diagonal, to which the cost of a draw is proportional.
func (m *Map) Entries() int { return len(m.p.Parents) + len(m.p.Block.Values)/2 }

// Parameters returns the map's definition, which must not be changed.
func (m *Map) Parameters() Parameters { return m.p }

// WithShape returns the same map with another shape, which must be valid.
func (m *Map) WithShape(s Shape) *Map {
	other := *m
	other.p.Shape = s
	return &other
}

func (p *Parameters) check() error {
	d, n := len(p.Scales), len(p.Effects)
	all := slices.Sorted(slices.Values(slices.Concat(p.Scales, p.Effects)))
	if d == 0 || n == 0 || all[0] != 0 || all[d+n-1] != d+n-1 || len(slices.Compact(all)) != d+n {
		return errors.New("the scales and the effects do not list each coordinate once")
	}
	if err := cmp.Or(p.Features.check(d), p.Shape.check(n, p.Features.Len()), p.checkColumns()); err != nil {
		return err
	}
	type table struct {
		values []float64
		size   int
	}
	f := p.Features.Len()
	tables := []table{{p.Location, n * f}, {p.LogScale, n * f}, {p.Coupling, len(p.Parents) * f}, {p.Block.Values, p.Block.Count * (n - p.Block.First)}}
	for _, c := range p.Constraints {
		tables = append(tables, table{c.Direction, n}, table{c.Gain, n * f}, table{c.Level, f}, table{c.LogShrink, f})
	}
	for _, t := range tables {
		if len(t.values) != t.size || dense.FirstNonFinite(t.values) >= 0 {
			return errors.New("a table has the wrong size, or a value that is not finite")
		}
	}
	return nil
}

func (p *Parameters) checkColumns() error {
	n, b := len(p.Effects), p.Block
	bad := errors.New("the factor is not lower triangular")
	if len(p.Start) != n+1 || p.Start[0] != 0 || p.Start[n] != len(p.Parents) || !slices.IsSorted(p.Start) ||
		b.First < 0 || b.First > n || b.Count < 0 || b.Count > n-b.First || p.Start[b.First] != p.Start[b.First+b.Count] {
		return bad
	}
	for j := range n {
		last := j
		for _, k := range p.Parents[p.Start[j]:p.Start[j+1]] {
			if int(k) <= last || int(k) >= n {
				return bad
			}
			last = int(k)
		}
	}
	return nil
}

// Hubs returns how many of the last effects are each a parent of very many others.
func (m *Map) Hubs() (hubs int) {
	n := len(m.p.Effects)
	children := make([]int, n)
	for _, k := range m.p.Parents {
		children[k]++
	}
	for hubs < n && 16*children[n-1-hubs] > n {
		hubs++
	}
	return hubs
}

package formula

import (
	"slices"

	"github.com/boostvi/boostvi/regress/internal/table"
)

// Later codes a further table to fit, as the first was coded. It returns the encoding
// with the new levels of its groups added after the old ones.
func (e *Encoding) Later(t *table.Table) (*Encoding, *Design, error) {
	d, err := e.NewRows(t, Use{observed: true, NewGroups: true})
	if err != nil {
		return nil, nil, err
	}
	later := *e
	later.Groups = slices.Clone(e.Groups)
	for k := range later.Groups {
		g, known := &later.Groups[k], map[string]bool{}
		for _, level := range g.Levels {
			known[level] = true
		}
		g.Levels = slices.Clone(g.Levels)
		for _, label := range d.Groups[k].Labels {
			if !known[label] {
				g.Levels, known[label] = append(g.Levels, label), true
			}
		}
	}
	d, err = later.Observed(t) // for the hash, which covers the levels' positions
	return &later, d, err
}

package posterior

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/internal/store/jsonform"
	"github.com/boostvi/boostvi/mixture"
)

// The types of this file and of record.go are the saved format, which docs/format.md
// describes. A change to the meaning of a member needs a new version.
const (
	formatName    = "boostvi-fit"
	formatVersion = 2
)

// A file keeps at most savedDraws draws, and savedNumbers values, of the kind that
// Posterior.Draws returns, and a quarter as many of the other kind.
const (
	savedDraws   = 4000
	savedNumbers = 1 << 20
)

type savedHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type savedFit struct {
	savedHeader
	Names      []string        `json:"names"`
	Named      bool            `json:"named"`
	IsEvidence bool            `json:"log_z_is_evidence"`
	Record     savedRecord     `json:"fit"`
	Extra      json.RawMessage `json:"extra,omitempty"`
	Target     json.RawMessage `json:"target,omitempty"`
	Summary    savedSummary    `json:"summary"`
	Mixture    json.RawMessage `json:"mixture"`
	Probes     savedProbes     `json:"probes"`
	Raw        savedTable      `json:"raw"`
	Weighted   *savedTable     `json:"weighted,omitempty"`
	Components []int           `json:"draw_components"`
}

type savedSummary struct {
	Weighted      bool            `json:"weighted"`
	ESS           jsonform.Number `json:"ess"`
	Probabilities jsonform.List   `json:"probabilities"`
	Mean          jsonform.List   `json:"mean"`
	SD            jsonform.List   `json:"sd"`
	MCSE          jsonform.List   `json:"mcse"`
	Quantiles     jsonform.List   `json:"quantiles"`
	SDMCSE        jsonform.List   `json:"sd_mcse,omitempty"`
	Unstable      []int           `json:"unstable,omitempty"`
}

type savedProbes struct {
	Points jsonform.List `json:"points"`
	LogP   jsonform.List `json:"log_p"`
}

type savedTable struct {
	Values  jsonform.List `json:"values"`
	Weights jsonform.List `json:"weights,omitempty"`
	LogP    jsonform.List `json:"log_p,omitempty"`
	LogQ    jsonform.List `json:"log_q"`
}

func (p *Posterior) saved() (*savedFit, error) {
	if len(p.extra) > 0 && !json.Valid(p.extra) {
		return nil, errors.New("the value given to WithExtra is not valid JSON")
	}
	mixtureJSON, err := p.Mixture().MarshalJSON()
	if err != nil {
		return nil, err
	}
	id := identity.Of(&p.result)
	f := &savedFit{
		savedHeader: savedHeader{formatName, formatVersion},
		Names:       p.names, Named: p.named, IsEvidence: p.isEvidence, Extra: p.extra, Target: id.Form,
		Record:  saveRecord(&p.result),
		Summary: saveSummary(p.summary),
		Mixture: mixtureJSON,
		Probes:  savedProbes{flatten(id.Points), id.LogP},
	}
	limit := min(savedDraws, max(minHeld, savedNumbers/len(p.names)))
	keep := func(d *Draws, best bool) savedTable {
		if !best {
			return saveTable(d.take(d.thin(limit / 4)))
		}
		rows, weights := d.thin(limit)
		d = d.take(rows, weights)
		if f.Components = takeItems(p.components, rows); f.Components == nil {
			f.Components = p.attribute(d.Points)
		}
		return saveTable(d)
	}
	f.Raw = keep(p.raw, !p.summary.Weighted)
	if p.weighted != nil {
		table := keep(p.weighted, p.summary.Weighted)
		f.Weighted = &table
	}
	return f, nil
}

func saveTable(d *Draws) savedTable {
	return savedTable{Values: flatten(d.Values), Weights: d.Weights, LogP: d.LogP, LogQ: d.LogQ}
}

func saveSummary(s *Summary) savedSummary {
	saved := savedSummary{Weighted: s.Weighted, ESS: jsonform.Number(s.ESS), Probabilities: s.Probabilities}
	for j, e := range s.Estimates {
		if saved.SDMCSE = append(saved.SDMCSE, e.SDMCSE); e.Unstable {
			saved.Unstable = append(saved.Unstable, j)
		}
		saved.Mean, saved.SD, saved.MCSE = append(saved.Mean, e.Mean), append(saved.SD, e.SD), append(saved.MCSE, e.MCSE)
		saved.Quantiles = append(saved.Quantiles, e.Quantiles...)
	}
	return saved
}

func flatten(m *mat.Dense) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }

// unflatten returns nil unless data is a matrix of that shape, with at least one row.
func unflatten(data []float64, rows, cols int) *mat.Dense {
	if rows == 0 || len(data)%rows != 0 || len(data)/rows != cols {
		return nil
	}
	return mat.NewDense(rows, cols, data)
}

func (f *savedFit) posterior(decoders map[string]mixture.Decoder) (*Posterior, error) {
	if f.Mixture == nil || len(f.Names) == 0 {
		return nil, damaged(errors.New("it has no mixture or no names"))
	}
	m, err := mixture.Unmarshal(f.Mixture, decoders)
	if err != nil {
		return nil, err
	}
	p := &Posterior{isEvidence: f.IsEvidence, names: f.Names, named: f.Named, extra: f.Extra, components: f.Components}
	if p.result, err = f.Record.result(m); err == nil {
		err = f.loadDraws(p)
	}
	if err != nil {
		return nil, damaged(err)
	}
	p.markDraws()
	return p, nil
}

func (f *savedFit) loadDraws(p *Posterior) (err error) {
	dim := p.Mixture().Dim()
	if !f.Named && len(f.Names) != dim {
		return fmt.Errorf("it has %d names for %d dimensions", len(f.Names), dim)
	}
	id := &identity.Identity{Form: f.Target, Points: unflatten(f.Probes.Points, len(f.Probes.LogP), dim), LogP: f.Probes.LogP}
	if id.Points == nil {
		return errors.New("its probes do not have the mixture's dimension")
	}
	if f.Version == 1 {
		id.Form = identity.Version1()
	}
	identity.Set(&p.result, id)
	if p.summary, err = f.Summary.summary(f.Names); err != nil {
		return err
	}
	if p.raw, err = f.draws(&f.Raw, false); err != nil {
		return fmt.Errorf("its raw draws %w", err)
	}
	if f.Weighted != nil {
		if p.weighted, err = f.draws(f.Weighted, true); err != nil {
			return fmt.Errorf("its weighted draws %w", err)
		}
	} else if p.summary.Weighted {
		return errors.New("its weighted draws are missing")
	}
	if len(f.Components) != p.Draws().Len() || slices.Min(f.Components) < 0 || slices.Max(f.Components) >= p.Mixture().Len() {
		return errors.New("its draws' components do not match the draws and the mixture")
	}
	if f.Summary.SDMCSE == nil {
		// The file predates these, so its draws stand in for the larger sample behind its summary.
		for j, fewer := range p.Draws().Summary(0.5).Estimates {
			e := &p.summary.Estimates[j]
			if e.Unstable = fewer.Unstable; fewer.MCSE > 0 {
				e.SDMCSE = e.MCSE * fewer.SDMCSE / fewer.MCSE
			}
		}
	}
	return nil
}

func (f *savedFit) draws(t *savedTable, weighted bool) (*Draws, error) {
	n := len(t.LogQ)
	d := &Draws{Names: slices.Clone(f.Names), Values: unflatten(t.Values, n, len(f.Names)), Weights: t.Weights, LogP: t.LogP, LogQ: t.LogQ}
	if d.Values == nil || d.LogP != nil && len(d.LogP) != n {
		return nil, errors.New("do not have one value per name and draw")
	}
	if weighted != (d.Weights != nil) || weighted && (len(d.Weights) != n || !validWeights(d.Weights)) {
		return nil, errors.New("have invalid weights")
	}
	if !f.Named {
		d.Points = d.Values
	}
	return d, nil
}

func (s *savedSummary) summary(names []string) (*Summary, error) {
	n := len(names)
	if len(s.Mean) != n || len(s.SD) != n || len(s.MCSE) != n || s.SDMCSE != nil && len(s.SDMCSE) != n ||
		len(s.Probabilities) == 0 || unflatten(s.Quantiles, n, len(s.Probabilities)) == nil {
		return nil, errors.New("its summary does not have one row per name")
	}
	loaded := newSummary(names, s.Probabilities)
	loaded.Weighted, loaded.ESS = s.Weighted, float64(s.ESS)
	for j := range loaded.Estimates {
		e := &loaded.Estimates[j]
		e.Mean, e.SD, e.MCSE = s.Mean[j], s.SD[j], s.MCSE[j]
		copy(e.Quantiles, s.Quantiles[j*len(s.Probabilities):])
		if s.SDMCSE != nil {
			e.SDMCSE = s.SDMCSE[j]
		}
	}
	for _, j := range s.Unstable {
		if j < 0 || j >= n {
			return nil, fmt.Errorf("its summary marks row %d of %d as unstable", j, n)
		}
		loaded.Estimates[j].Unstable = true
	}
	return loaded, nil
}

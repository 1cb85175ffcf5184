package posterior

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/vi"
)

// wideSummary summarises the mixture under names too many to hold enough draws of. Most are then
// coefficients, each one coordinate moved and stretched, and have closed forms. The rest are streamed.
func (p *Posterior) wideSummary(whole scale, tileRows int) (*Summary, error) {
	m, draws := p.Mixture(), enoughDraws
	if !p.Verdict().Grade.Trustworthy() { // the mixture's own error dwarfs that of the draws
		draws = min(draws, max(enoughDraws/4, 16*maxHeld/m.Dim()))
	}
	marginals := marginalsOf(m)
	if marginals == nil {
		return streamSummary(whole, p.raw, freshTiles(m, draws, tileRows))
	}
	exact := newSummary(make([]string, m.Dim()), storedProbabilities)
	setExactMoments(exact, m)
	setExactQuantiles(exact, marginals)

	s, rest := newSummary(whole.names, storedProbabilities), &picked{whole: whole}
	for j, l := range findLines(whole, p.raw, marginals) {
		if l.slope == 0 {
			rest.columns = append(rest.columns, j)
			continue
		}
		e, of := &s.Estimates[j], exact.Estimates[l.coordinate]
		e.Mean, e.SD = l.at(of.Mean), math.Abs(l.slope)*of.SD
		for k, quantile := range of.Quantiles {
			e.Quantiles[k] = l.at(quantile)
		}
		slices.Sort(e.Quantiles) // the probabilities are symmetric
	}
	if s.ESS = float64(draws); rest.columns == nil {
		return s, nil
	}
	pilot := &Draws{Values: mat.NewDense(p.raw.Len(), len(rest.columns), nil)}
	rest.copy(pilot.Values, p.raw.Values)
	streamed, err := streamSummary(scale{rest.Names(), rest, whole.pool}, pilot, freshTiles(m, draws, tileRows))
	if err != nil {
		return nil, err
	}
	for k, j := range rest.columns {
		s.Estimates[j] = streamed.Estimates[k]
	}
	s.ESS = streamed.ESS
	return s, nil
}

// line is a quantity that is linear in one coordinate. A slope of zero says that it is not.
type line struct {
	coordinate                int
	origin, value, slope, run float64
}

func (l line) at(z float64) float64 { return l.value + l.slope*(z-l.origin) }

// findLines returns the line of each quantity, from draws that have their points. The ratio of the differences among three
// draws picks out the coordinate. The line must then pass through every draw, and through points far out in both tails.
func findLines(s scale, d *Draws, marginals []marginal) []line {
	const tail, tolerance = 6, 1e-7
	lines, dim := make([]line, len(s.names)), d.Points.RawMatrix().Cols
	far := mat.NewDense(2*len(marginals), dim, nil)
	for k, c := range marginals {
		for j, location := range c.location {
			far.Set(2*k, j, location-tail*c.scale[j])
			far.Set(2*k+1, j, location+tail*c.scale[j])
		}
	}
	farValues, err := s.values(nil, far)
	if err != nil {
		return lines
	}

	ratio := func(m *mat.Dense, j int) float64 { return (m.At(2, j) - m.At(0, j)) / (m.At(1, j) - m.At(0, j)) }
	keys, order := make([]float64, dim), make([]int, dim)
	for j := range keys {
		keys[j], order[j] = ratio(d.Points, j), j
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	for j := range lines {
		key := ratio(d.Values, j)
		at, _ := slices.BinarySearchFunc(order, key, func(k int, key float64) int { return cmp.Compare(keys[k], key) })
		if at == dim || at > 0 && key-keys[order[at-1]] < keys[order[at]]-key {
			at--
		}
		k := order[at]
		run := far.At(1, k) - far.At(0, k)
		lines[j] = line{k, far.At(0, k), farValues.At(0, j), (farValues.At(1, j) - farValues.At(0, j)) / run, run}
	}
	for _, pair := range [][2]*mat.Dense{{far, farValues}, {d.Points, d.Values}} {
		for i := range pair[0].RawMatrix().Rows {
			point := pair[0].RawRowView(i)
			for j, value := range pair[1].RawRowView(i) {
				if l := &lines[j]; !(math.Abs(l.at(point[l.coordinate])-value) < tolerance*math.Abs(l.slope)*l.run) {
					l.slope = 0
				}
			}
		}
	}
	return lines
}

// picked is a vi.Namer of some of a scale's quantities. It is for one goroutine.
type picked struct {
	whole   scale
	columns []int
	buffer  *mat.Dense
}

var _ vi.Namer = (*picked)(nil)

func (p *picked) Names() []string {
	names := make([]string, len(p.columns))
	for k, j := range p.columns {
		names[k] = p.whole.names[j]
	}
	return names
}

// Values must not be given more rows than it was at first.
func (p *picked) Values(dst, z *mat.Dense) error {
	values, err := p.whole.values(p.buffer, z)
	if err == nil {
		p.buffer = cmp.Or(p.buffer, values)
		p.copy(dst, values)
	}
	return err
}

func (p *picked) copy(dst, values *mat.Dense) {
	for i := range values.RawMatrix().Rows {
		to, from := dst.RawRowView(i), values.RawRowView(i)
		for k, j := range p.columns {
			to[k] = from[j]
		}
	}
}

package coords

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/sparse"
	"github.com/boostvi/boostvi/internal/numeric/transport"
	"github.com/boostvi/boostvi/internal/parallel"
)

// design is a set of exact Laplace approximations, to which a map's tables are fitted.
// The first is at the mode.
type design struct {
	*marginal
	points []*laplace
}

// grow adds points from a widened profile until there are n, or many have failed.
func (d *design) grow(rng *rand.Rand, p profile, n int) error {
	const widening = 1.4
	theta := make([]float64, len(d.scales))
	for tries := 2 * (n - len(d.points)); tries > 0 && len(d.points) < n; tries-- {
		p.drawWithNecks(theta, rng, widening)
		start := slices.Clone(d.nearest(theta).point)
		scatter(start, d.scales, theta)
		l, err := d.conditionalMode(start)
		if err != nil {
			return err
		}
		if d.height(d.points[0])-d.height(l) < float64(12+2*len(theta)) {
			d.points = append(d.points, l)
		}
	}
	return nil
}

func (d *design) nearest(theta []float64) *laplace {
	distance := func(l *laplace) (sum float64) {
		for k, j := range d.scales {
			sum += math.Abs(l.point[j]-theta[k]) / d.width[k]
		}
		return sum
	}
	return slices.MinFunc(d.points, func(a, b *laplace) int { return cmp.Compare(distance(a), distance(b)) })
}

// fit returns the map whose tables are the design's least-squares fit on the features.
//
// An error in an effect's conditional mean costs its square times the effect's precision,
// so that is the weight of each point. In the neck of a funnel it is what keeps the effects
// on their parents. All the entries of a column share their weights, and so any linear
// identity among them, such as that of a direction that the data do not identify, holds exactly.
func (d *design) fit(features transport.Features, necks []ridge) (*transport.Map, error) {
	n, f := len(d.coordinates), features.Len()
	p := transport.Parameters{Scales: d.scales, Effects: d.coordinates, Features: features, Block: d.constantBlock()}
	blockEnd := p.Block.First + p.Block.Count
	p.Start = make([]int, n+1)
	for j := range n {
		if j < p.Block.First || j >= blockEnd {
			p.Parents = append(p.Parents, d.structure.Row(j)...)
		}
		p.Start[j+1] = len(p.Parents)
	}
	p.Location, p.LogScale, p.Coupling = make([]float64, n*f), make([]float64, n*f), make([]float64, len(p.Parents)*f)

	phi, weights := dense.New(len(d.points), f), make([]float64, len(d.points))
	modes := make([][]float64, len(d.points))
	for i, l := range d.points {
		// The points come from about the root of the marginal density, so that is their weight.
		copy(dense.Row(phi, i), features.At(gather(l.point, d.scales)))
		weights[i], modes[i] = math.Exp(min(d.height(l)-d.height(d.points[0]), 0)/2), gather(l.point, d.coordinates)
	}
	plain := newSmoother(d.t.Ops, phi, weights, nil)
	for j := range n {
		plain.add(p.LogScale[j*f:], func(i int) float64 { return -math.Log(d.points[i].factor.Pivots[j]) / 2 })
	}
	for k, r := range d.rankOnes {
		c := transport.Constraint{Direction: r.direction, Gain: make([]float64, n*f), Level: make([]float64, f), LogShrink: make([]float64, f)}
		for j := range n {
			plain.add(c.Gain[j*f:], func(i int) float64 { return d.points[i].gains[k][j] })
		}
		plain.add(c.Level, func(i int) float64 { return floats.Dot(r.direction, modes[i]) })
		plain.add(c.LogShrink, func(i int) float64 { return math.Log(d.points[i].shrinks[k]) })
		p.Constraints = append(p.Constraints, c)
	}
	plain.flush()

	// Down a neck the conditional means must come to rest, which a term linear in the scale would not let them.
	for _, neck := range necks {
		for i := range phi.Rows {
			dense.Row(phi, i)[1+neck.scale] = 0
		}
	}
	groups := d.groupByPrecision()
	_ = d.t.Pool.Run(new(parallel.Pace), len(groups), func(g int) error {
		group := groups[g]
		penalties := d.restingPenalties(features, necks, group.weights)
		floats.Mul(group.weights, weights)
		s := newSmoother(d.t.Ops, phi, group.weights, penalties)
		for _, j := range group.effects {
			first, rows, constant := d.structure.Start[j], d.structure.Row(j), j >= p.Block.First && j < blockEnd
			s.add(p.Location[j*f:], func(i int) float64 {
				sum, lower := modes[i][j], d.points[i].factor.Lower[first:]
				if constant {
					return sum + floats.Dot(d.points[0].factor.Lower[first:][:len(rows)], modes[i][j+1:])
				}
				for e, k := range rows {
					sum += lower[e] * modes[i][k]
				}
				return sum
			})
			for e := range p.Start[j+1] - p.Start[j] {
				s.add(p.Coupling[(p.Start[j]+e)*f:], func(i int) float64 { return d.points[i].factor.Lower[first+e] })
			}
		}
		s.flush()
		return nil
	})
	return transport.New(p)
}

// restingPenalties returns the penalties on the features for effects with the given precisions.
// If a neck pins them, their means there seldom depend on the other scales, and no affordable
// design could show that to the accuracy needed. So terms that outlast the neck are held down.
func (d *design) restingPenalties(features transport.Features, necks []ridge, precisions []float64) []float64 {
	const pinned, share = 30, 0.01
	penalties := make([]float64, features.Len())
	precisionAt := func(neck ridge) float64 { return precisions[slices.Index(d.points, neck.end)] }
	necks = slices.DeleteFunc(slices.Clone(necks), func(neck ridge) bool { return precisionAt(neck) < pinned })
	// Two necks would pin them to different places.
	for k := 1; k < len(penalties) && len(necks) == 1; k++ {
		if !features.HasFactor(k, necks[0].scale) {
			penalties[k] = share * precisionAt(necks[0])
		}
	}
	return penalties
}

// constantBlock returns the run of the factor's dense columns that is best held at its values at the
// mode. Holding them all would be worth a small KL divergence, and each entry is worth its share of that.
// The last columns are short and often change the most, as a small grouping's do, so they tend to stay free.
func (d *design) constantBlock() (b transport.Block) {
	const worthwhile, negligible = 48, 0.1
	s, centre, n := d.structure, d.points[0].factor, len(d.coordinates)
	cost, end, bestGain := 0.0, s.Dense, 0.0
	for j := s.Dense; j < n && cost < negligible; j++ {
		for _, l := range d.points[1:] {
			sum := 0.0
			for e, v := range l.factor.Lower[s.Start[j]:s.Start[j+1]] {
				change := v - centre.Lower[s.Start[j]+e]
				sum += change * change / l.factor.Pivots[j+1+e]
			}
			// The cost grows with the square of the distance, as the fall does, whose mean is half the number of scales.
			cost += sum * l.factor.Pivots[j] / 2 * float64(len(d.scales)) / max(2*(d.height(d.points[0])-d.height(l)), 1) / float64(len(d.points))
		}
		held := float64(s.Start[j+1]-s.Start[s.Dense]) / float64(s.Start[n]-s.Start[s.Dense])
		if gain := negligible*held - cost; gain >= bestGain {
			end, bestGain = j+1, gain
		}
	}
	if end-s.Dense < worthwhile {
		return b
	}
	b.First, b.Count = s.Dense, end-s.Dense
	b.Values = make([]float64, b.Count*(n-b.First))
	for j := range b.Count {
		copy(b.Values[j*(n-b.First)+j+1:], centre.Lower[s.Start[b.First+j]:s.Start[b.First+j+1]])
	}
	return b
}

// precisionGroup holds effects whose precisions change alike over the design. weights is that change.
type precisionGroup struct {
	effects []int
	weights []float64
}

func (d *design) groupByPrecision() (groups []precisionGroup) {
	// Weights further apart than the bounds would make the regression singular.
	const alike, mostGroups, mostParents, least, most = 4.0, 24, 8, 1e-2, 1e7
	weights := make([]float64, len(d.points))
	// leverage is an effect's precision times the variance of its widest parent, whose distance multiplies an error in L.
	leverage := func(f *sparse.Factor, j int) float64 {
		widest, rows := math.Inf(1), f.Row(j)
		for _, k := range rows[max(len(rows)-mostParents, 0):] {
			widest = min(widest, f.Pivots[k]/d.points[0].factor.Pivots[k])
		}
		return f.Pivots[j] / min(widest, 1)
	}
	for j, centre := range d.points[0].factor.Pivots {
		for i, l := range d.points {
			weights[i] = min(max(leverage(l.factor, j)/centre, least), most)
		}
		nearest, closest := -1, math.Inf(1)
		for g := 0; g < len(groups) && closest > alike; g++ {
			ratio := 1.0
			for i, w := range groups[g].weights {
				ratio = max(ratio, w/weights[i], weights[i]/w)
			}
			if ratio < closest {
				nearest, closest = g, ratio
			}
		}
		if closest > alike && len(groups) < mostGroups {
			nearest, groups = len(groups), append(groups, precisionGroup{weights: slices.Clone(weights)})
		}
		groups[nearest].effects = append(groups[nearest].effects, j)
	}
	return groups
}

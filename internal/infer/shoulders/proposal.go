package shoulders

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/importance"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// profile is a density of t whose log is linear in u = asinh(t) between evenly spaced
// nodes, and which is zero beyond them.
type profile struct {
	first float64
	// logDensity is that of u at each node, and cumulative the mass up to each.
	logDensity, cumulative []float64
}

// newProfile returns the density to draw from along one of n lines. It is the line's own,
// with shares in proportion to the variances and to the length, which together send about
// half of the draws far out along one of the lines.
func newProfile(l *line, n int) profile {
	mass, variance, named := floats.Sum(l.mass), l.variance(0), floats.Dot(l.mass, l.squares)
	p := profile{first: math.Asinh(l.t[0]), cumulative: []float64{0}}
	for k, t := range l.t {
		extra := 0.4*l.mass[k]*(t*t/variance+l.squares[k]/named) + 0.2/float64(len(l.t))
		p.logDensity = append(p.logDensity, math.Log(l.mass[k]/mass+extra/float64(n)))
	}
	for k, right := range p.logDensity[1:] {
		p.cumulative = append(p.cumulative, p.cumulative[k]+spacing*math.Exp(p.logDensity[k])*meanGrowth(right-p.logDensity[k]))
	}
	total := p.cumulative[len(l.t)-1]
	floats.Scale(1/total, p.cumulative)
	floats.AddConst(-math.Log(total), p.logDensity)
	return p
}

// meanGrowth returns the mean of exp(rise·x) for x from 0 to 1.
func meanGrowth(rise float64) float64 {
	if rise == 0 {
		return 1
	}
	return math.Expm1(rise) / rise
}

func (p profile) logProb(t float64) float64 {
	root := math.Sqrt(1 + t*t)
	position := (math.Copysign(math.Log(math.Abs(t)+root), t) - p.first) / spacing
	if !(position >= 0 && position < float64(len(p.logDensity)-1)) {
		return math.Inf(-1)
	}
	k := int(position)
	return p.logDensity[k] + (position-float64(k))*(p.logDensity[k+1]-p.logDensity[k]) - math.Log(root)
}

func (p profile) draw(rng *rand.Rand) float64 {
	k, _ := slices.BinarySearch(p.cumulative[1:len(p.cumulative)-1], rng.Float64())
	x := rng.Float64()
	if rise := p.logDensity[k+1] - p.logDensity[k]; rise != 0 {
		x = math.Log1p(x*math.Expm1(rise)) / rise
	}
	return math.Sinh(p.first + (float64(k)+x)*spacing)
}

// productProposal is the density of m + Σ t[r]·direction[r] + a normal draw across the
// directions, where each t[r] has its own profile. A mixture would need a component for
// every set of shoulders that a draw can be on at once, and this covers them all.
type productProposal struct {
	ops   *simd.Table
	lines []*line
	// basis is orthonormal in the core's metric, duals are its rows' duals, and
	// direction[r] = Σ lower[r][k]·basis[k].
	basis, duals, lower [][]float64

	profiles []profile
	// across is the core, widened. constant is the log of the part of its normaliser that
	// lies along the basis, less log det lower.
	across   family.Component
	constant float64
}

// join adds a line unless it lies near those that there are already.
func (p *productProposal) join(l *line) bool {
	const leastSine = 0.9
	direction, dual := slices.Clone(l.direction), slices.Clone(l.dual)
	var row []float64
	for k := range p.basis {
		row = append(row, floats.Dot(p.duals[k], l.direction))
		floats.AddScaled(direction, -row[k], p.basis[k])
		floats.AddScaled(dual, -row[k], p.duals[k])
	}
	sine := math.Sqrt(floats.Dot(direction, dual))
	if !(sine > leastSine) {
		return false
	}
	floats.Scale(1/sine, direction)
	floats.Scale(1/sine, dual)
	p.lines, p.lower = append(p.lines, l), append(p.lower, append(row, sine))
	p.basis, p.duals = append(p.basis, direction), append(p.duals, dual)
	return true
}

// proposals returns the densities that carry a sample out along the lines.
func (s *scanner) proposals(lines []*line) []importance.Proposal {
	const most = 6
	var products []*productProposal
	for _, l := range lines {
		if slices.ContainsFunc(products, func(p *productProposal) bool { return p.join(l) }) || len(products) == most {
			continue
		}
		if p := (&productProposal{ops: s.t.Ops}); p.join(l) {
			products = append(products, p)
		}
	}
	if len(products) == 0 {
		return nil
	}
	widening := 1 + 1/math.Sqrt(float64(s.t.Dim))
	across, err := family.Widen(s.normal, s.normal.Location(), widening)
	if err != nil {
		return nil
	}
	var proposals []importance.Proposal
	for _, p := range products {
		p.across = across
		share := 0.0
		for r, l := range p.lines {
			p.profiles = append(p.profiles, newProfile(l, len(p.lines)))
			p.constant += math.Log(widening * math.Sqrt(2*math.Pi) / p.lower[r][r])
			share += l.excess / floats.Dot(l.mass, l.squares)
		}
		proposals = append(proposals, importance.Proposal{Density: p, Weight: min(2*math.Sqrt(share), 1)})
	}
	return proposals
}

var _ mixture.Component = (*productProposal)(nil)

// Dim implements mixture.Component.
func (p *productProposal) Dim() int { return len(p.basis[0]) }

// flatten moves z along the basis until it is level with the centre, and sets y to the
// coordinates that it had.
func (p *productProposal) flatten(y, z []float64) {
	centre := p.across.Location()
	p.ops.Axpy(-1, centre, z)
	for k := range y {
		y[k] = p.ops.Dot(p.duals[k], z)
		p.ops.Axpy(-y[k], p.basis[k], z)
	}
	p.ops.Axpy(1, centre, z)
}

// LogDensity implements mixture.Component, for importance sampling: it has no gradient.
func (p *productProposal) LogDensity(logp []float64, grad, x *mat.Dense) {
	if grad != nil {
		panic("shoulders: a proposal has no gradient")
	}
	flat, along, t := dense.New(len(logp), p.Dim()), make([]float64, len(logp)), make([]float64, len(p.lines))
	for i := range logp {
		copy(dense.Row(flat, i), x.RawRowView(i))
		p.flatten(t, dense.Row(flat, i))
		// The coordinates in the basis are lowerᵀ·t.
		for r, row := range slices.Backward(p.lower) {
			t[r] /= row[r]
			for k, c := range row[:r] {
				t[k] -= c * t[r]
			}
			along[i] += p.profiles[r].logProb(t[r])
		}
	}
	p.across.Density().LogDensity(logp, nil, dense.Wrap(flat))
	for i := range logp {
		logp[i] += along[i] + p.constant
	}
}

// Sample implements mixture.Component.
func (p *productProposal) Sample(dst *mat.Dense, src rand.Source) {
	p.across.Density().Sample(dst, src)
	rng, y := rand.New(src), make([]float64, len(p.lines))
	for i := range dst.RawMatrix().Rows {
		z := dst.RawRowView(i)
		p.flatten(y, z)
		for r, l := range p.lines {
			p.ops.Axpy(p.profiles[r].draw(rng), l.direction, z)
		}
	}
}

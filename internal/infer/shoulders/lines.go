package shoulders

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

const (
	// A ray is followed from nearest, where a normal density has fallen by 32 nats, and in
	// doublings until the target has fallen by deepest, or up to furthest.
	nearest, furthest, deepest = 8, 1 << 40, 22
	// leastExcess is the variance beyond nearest that makes a line worth a closer look,
	// and leastSeedExcess that which makes it worth a component.
	leastExcess, leastSeedExcess = 0.002, 0.03
	// A line is integrated at the distances sinh(k·spacing), which grow by √2 far out.
	spacing = math.Ln2 / 2
)

// line passes through the core's centre. Its direction has length 1.
type line struct {
	direction, dual []float64
	// reach is how far the density goes on, backwards and forwards.
	reach [2]float64
	// excess is the variance from beyond nearest, in units of the core's: that of the
	// distance, or of a named quantity if that is more.
	excess float64
	// mass holds the mass around each of the distances t, in units of the core's. squares
	// holds t², or the square of a named quantity's distance in its own sds if that is more.
	t, mass, squares []float64
}

// variance returns the variance of the distance, from beyond the given one.
func (l *line) variance(beyond float64) (sum float64) {
	for k, t := range l.t {
		if math.Abs(t) >= beyond {
			sum += l.mass[k] * t * t
		}
	}
	return sum
}

// heavyLines returns the lines, along the axes and through the summits, that have variance
// far out. Those with the most come first.
func (s *scanner) heavyLines(summits []summit) ([]*line, error) {
	dim := s.t.Dim
	var offsets [][]float64
	for _, top := range summits {
		offsets = append(offsets, slices.Clone(top.offset))
	}
	if s.t.Plan.ScanAxes {
		axes := dense.New(dim, dim)
		for j, sd := range s.core.Scale() {
			axes.Data[j*dim+j] = sd
			offsets = append(offsets, dense.Row(axes, j))
		}
	}
	if len(offsets) == 0 {
		return nil, nil
	}
	ends := dense.New(len(offsets), dim)
	for i, offset := range offsets {
		floats.AddTo(dense.Row(ends, i), s.core.Location(), offset)
	}
	var lines []*line
	for i, distance := range s.distances(ends) {
		if distance > 0 && dense.Finite(distance) {
			floats.Scale(1/distance, offsets[i])
			lines = append(lines, &line{direction: offsets[i]})
		}
	}
	if err := s.followRays(lines); err != nil {
		return nil, err
	}
	byExcess := func(a, b *line) int { return cmp.Compare(b.excess, a.excess) }
	slices.SortStableFunc(lines, byExcess)

	var heavy []*line
	for tried := 0; len(lines) > 0 && lines[0].excess > leastExcess && tried < s.t.Plan.MostLines; tried++ {
		l := lines[0]
		l.dual = s.dual(l.direction)
		if err := s.integrate(l); err != nil {
			return nil, err
		}
		if lines = lines[1:]; l.excess > leastExcess {
			heavy = append(heavy, l)
		}
		lines = slices.DeleteFunc(lines, func(other *line) bool { return math.Abs(floats.Dot(l.dual, other.direction)) > 0.9 })
	}
	slices.SortStableFunc(heavy, byExcess)
	return heavy, nil
}

// followRays sets each line's reach, and its excess as if the target were as wide across
// the line everywhere as at the core.
func (s *scanner) followRays(lines []*line) error {
	type ray struct {
		*line
		side int
	}
	var rays []ray
	for _, l := range lines {
		rays = append(rays, ray{l, 0}, ray{l, 1})
	}
	z := dense.New(len(rays), s.t.Dim)
	for t := float64(nearest); len(rays) > 0 && t <= furthest; t *= 2 {
		for i, r := range rays {
			floats.AddScaledTo(dense.Row(z, i), s.core.Location(), t*float64(2*r.side-1), r.direction)
		}
		logp, err := s.values(s.glimpse, dense.Rows(z, 0, len(rays)))
		if err != nil {
			return err
		}
		going := rays[:0]
		for i, r := range rays {
			if r.reach[r.side] = t; s.logPeak-logp[i] < deepest {
				copy(dense.Row(z, len(going)), dense.Row(z, i))
				logp[len(going)], going = logp[i], append(going, r)
			}
		}
		if len(going) == 0 {
			break
		}
		for i, square := range s.squares(dense.Rows(z, 0, len(going))) {
			going[i].excess += math.Exp(min(logp[i]-s.logPeak, 0)) * max(t*t, square) * t * math.Ln2 / math.Sqrt(2*math.Pi)
		}
		rays = going
	}
	return nil
}

// integrate sets the line's masses and its excess. It averages the log density over a few
// draws of the core across the line, which is an ELBO of the marginal density at t. On the
// line alone, a funnel's neck would look like a vast mass.
func (s *scanner) integrate(l *line) error {
	const pairs = 2
	dim := s.t.Dim
	signs, across := dense.New(pairs, dim), dense.New(pairs, dim)
	for i := range signs.Data {
		signs.Data[i] = float64(2*s.stepper.Rand.IntN(2) - 1)
	}
	s.normal.Forward(across, signs)
	for i := range pairs {
		floats.AddScaled(dense.Row(across, i), -floats.Dot(l.dual, dense.Row(across, i)), l.direction)
	}
	for k := -math.Ceil(math.Asinh(l.reach[0]) / spacing); k <= math.Ceil(math.Asinh(l.reach[1])/spacing); k++ {
		l.t = append(l.t, math.Sinh(k*spacing))
	}
	z, centres := dense.New(2*pairs, dim), dense.New(len(l.t), dim)
	logMass, ofCore := make([]float64, len(l.t)), []float64(nil)
	for k, t := range l.t {
		centre := floats.AddScaledTo(dense.Row(centres, k), s.core.Location(), t, l.direction)
		for i := range 2 * pairs {
			floats.AddScaledTo(dense.Row(z, i), centre, float64(2*(i%2)-1), dense.Row(across, i/2))
		}
		logp, err := s.values(s.t, z)
		if err != nil {
			return err
		}
		if logMass[k] = floats.Sum(logp)/(2*pairs) + math.Log(math.Hypot(1, t)); math.Abs(t) < 3 {
			ofCore = append(ofCore, logMass[k])
		}
	}
	logCore := floats.LogSumExp(ofCore)
	l.mass, l.squares, l.excess = logMass, s.squares(centres), 0
	for k, t := range l.t {
		l.mass[k], l.squares[k] = math.Exp(min(logMass[k]-logCore, 100)), max(l.squares[k], t*t)
		if math.Abs(t) > nearest-1 {
			l.excess += l.mass[k] * l.squares[k]
		}
	}
	if !dense.Finite(logCore) {
		l.excess = 0
	}
	return nil
}

// describe returns what a line has found.
func (s *scanner) describe(l *line) (found Found) {
	// beyond is the mass at each node that the core does not account for.
	beyond := make([]float64, len(l.t))
	for k, t := range l.t {
		ofCore := math.Exp(-t*t/2) * math.Hypot(1, t) * spacing / math.Sqrt(2*math.Pi)
		if math.Abs(t) > 2 && l.mass[k] > 2*ofCore {
			beyond[k] = l.mass[k] - ofCore
		}
		if math.Abs(t) > 4 && l.mass[k]*l.squares[k] > 1e-7 {
			found.Witnesses = append(found.Witnesses, Witness{Point: s.along(l.direction, t), LogMass: s.logMass + math.Log(l.mass[k])})
		}
	}
	mass := floats.Sum(beyond)
	if l.isEndless() {
		found.Endless = s.t.Name(s.leadingCoordinate(l.direction))
		return found
	}
	if mass > 0 && l.variance(nearest-1) > leastSeedExcess {
		// The mean deviation stands in for an sd, which a power tail would blow up.
		centre, deviation := floats.Dot(beyond, l.t)/mass, 0.0
		for k, t := range l.t {
			deviation += beyond[k] / mass * math.Abs(t-centre)
		}
		if c, err := s.stretched(l.direction, centre, max(deviation*math.Sqrt(math.Pi/2), math.Abs(centre)/4)); err == nil {
			found.Seeds = []Seed{{c, s.logMass + math.Log(mass)}}
		}
	}
	return found
}

// isEndless reports whether one of the line's ends still has as much mass in each
// doubling as the one before, a billion sds out.
func (l *line) isEndless() bool {
	last := len(l.t) - 1
	for _, end := range [][2]int{{0, 4}, {last, last - 4}} {
		if inner := end[1]; math.Abs(l.t[end[0]]) > 1e9 && l.mass[end[0]] > 0.9*l.mass[inner] && l.mass[inner] > 1e-4 {
			return true
		}
	}
	return false
}

// stretched returns the core moved by centre along a direction, with the given sd that way.
func (s *scanner) stretched(direction []float64, centre, sd float64) (family.Component, error) {
	extra := floats.ScaleTo(make([]float64, len(direction)), math.Sqrt(max(sd*sd-1, 0)), direction)
	return family.Stretch(s.core, s.along(direction, centre), extra)
}

// leadingCoordinate returns the coordinate that moves by the most of its sds along a direction.
func (s *scanner) leadingCoordinate(direction []float64) int {
	moves := floats.DivTo(make([]float64, len(direction)), direction, s.core.Scale())
	floats.Mul(moves, moves)
	return floats.MaxIdx(moves)
}

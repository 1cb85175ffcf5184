package coords

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/numeric/dense"
)

// negligible is how many nats lower a mode must be to have no mass that matters.
const negligible = 10

// OtherMode returns a point at another mode with mass, or nil if it finds none. One map
// cannot serve two modes. It climbs from the user's points, from the mode's image under
// any symmetry that shows at the origin, from far-flung effects, and within the slice.
func (s *Structure) OtherMode(rng *rand.Rand, region modes.Region) ([]float64, error) {
	const far = 10
	m := *s.marginal
	starts := slices.Clone(region.Points[min(len(region.Points), 1):])
	if image, err := s.symmetricImage(); err != nil {
		return nil, err
	} else if image != nil {
		// A climb's first step can leap from a twin back to the mode.
		twin, err := m.conditionalMode(image)
		if apart := false; err == nil && m.height(twin) > m.height(s.mode)-negligible {
			if apart, err = s.apart(twin); apart {
				return twin.point, err
			}
		}
		if err != nil {
			return nil, err
		}
		starts = append(starts, image)
	}
	scatterings := 0
	if m.curved {
		scatterings = 2
	}
	for k := range len(starts) + scatterings {
		var other *laplace
		var err error
		if m.width = slices.Clone(s.marginal.width); k < len(starts) {
			other, err = m.climb(starts[k])
		} else {
			start := slices.Clone(s.mode.point)
			for _, j := range m.coordinates {
				start[j] = float64(2*(k%2)-1)*start[j] + far*m.sd[j]*rng.NormFloat64()
			}
			other, err = m.conditionalMode(start)
		}
		if err != nil {
			return nil, err
		}
		if m.height(other) > m.height(s.mode)-negligible {
			if apart, err := s.apart(other); apart || err != nil {
				return other.point, err
			}
		}
	}
	return s.otherModeInSlice(rng, region)
}

// otherModeInSlice examines the few highest peaks that climbs within the slice reach.
func (s *Structure) otherModeInSlice(rng *rand.Rand, region modes.Region) ([]float64, error) {
	const patience = 3
	peaks, err := s.peaksInSlice(rng, region)
	if err != nil {
		return nil, err
	}
	m, examined := *s.marginal, [][]float64{s.mode.point}
	for _, peak := range peaks {
		if len(examined) > patience {
			break
		}
		if slices.ContainsFunc(examined, func(known []float64) bool { return s.distance(peak, known) < 1.5 }) {
			continue
		}
		examined = append(examined, peak)
		sd := slices.Clone(m.sd)
		other, err := m.conditionalMode(peak)
		if copy(m.sd, sd); err != nil {
			return nil, err
		}
		// A mode matters if it holds a thousandth of the mass, or a fiftieth of some variance.
		logShare := m.height(other) - m.height(s.mode)
		if !(logShare > -negligible) || math.Exp(logShare)*max(math.Pow(s.distance(other.point, s.mode.point), 2), 20) < 0.02 {
			continue
		}
		if spurious, err := m.t.IsRounding(m.t, other.point, other.logMass+other.logDet()/2); err != nil {
			return nil, err
		} else if spurious {
			continue
		}
		if apart, err := s.apart(other); apart || err != nil {
			return other.point, err
		}
	}
	return nil, nil
}

// distance returns the most conditional sds by which two points differ in any coordinate.
func (s *Structure) distance(a, b []float64) (most float64) {
	sd := slices.Clone(s.marginal.sd)
	scatter(sd, s.marginal.scales, s.marginal.width)
	for j := range a {
		most = max(most, math.Abs(a[j]-b[j])/sd[j])
	}
	return most
}

// apart reports whether a valley lies between the mode and another.
func (s *Structure) apart(other *laplace) (bool, error) {
	const valley = 1
	m := s.marginal
	near := true
	for j, v := range other.point {
		near = near && math.Abs(v-s.mode.point[j]) < m.sd[j]
	}
	if near {
		return false, nil
	}
	middle := floats.AddTo(make([]float64, len(other.point)), other.point, s.mode.point)
	floats.Scale(0.5, middle)
	if slices.Equal(gather(other.point, m.scales), gather(s.mode.point, m.scales)) {
		// Beside a narrow peak the valley is not halfway.
		along := [...]float64{0, 1, 0.1, 0.5, 0.9}
		var logp [len(along)]float64
		step := floats.SubTo(middle, other.point, s.mode.point)
		err := m.around(s.mode.point, len(along), func(i int, point []float64) { floats.AddScaled(point, along[i], step) },
			func(i int, v float64, _ []float64) { logp[i] = v })
		return !(slices.Min(logp[2:]) > min(logp[0], logp[1])-valley), err
	}
	between, err := m.conditionalMode(middle)
	return m.height(between) < min(m.height(other), m.height(s.mode))-valley, err
}

// symmetricImage returns the mode with signs flipped and labels swapped, if that is about
// as high. At the origin, a coordinate whose sign is free has no slope, and those that can
// change places have the same slope.
func (s *Structure) symmetricImage() ([]float64, error) {
	const mostLabels = 8
	p, mode := s.marginal.prober, s.mode.point
	grad := make([]float64, len(mode))
	atOrigin, err := p.at(grad, make([]float64, len(mode)))
	if err != nil || !dense.Finite(atOrigin) {
		return nil, err
	}
	sloped := func(j int) bool { return !(math.Abs(grad[j])*s.marginal.sd[j] < 1e-11) }
	images, bySlope := [][]float64{mode, slices.Clone(mode), slices.Clone(mode)}, make(map[float32][]int)
	var level []int
	for j, g := range grad {
		if sloped(j) {
			bySlope[float32(g)] = append(bySlope[float32(g)], j)
		} else {
			level, images[2][j] = append(level, j), -mode[j]
		}
	}
	for _, class := range bySlope {
		for k := 0; k < len(class) && len(class) <= mostLabels; k++ {
			images[2][class[k]] = mode[class[(k+1)%len(class)]]
		}
	}
	// Those whose signs flip together stay level while they are all 0, wherever the others are.
	for before := -1; len(level) != before; {
		point := slices.Clone(mode)
		scatter(point, level, make([]float64, len(level)))
		if _, err := p.at(grad, point); err != nil {
			return nil, err
		}
		before, level = len(level), slices.DeleteFunc(level, sloped)
	}
	for _, j := range level {
		images[1][j] = -mode[j]
	}
	var logp [3]float64
	err = p.around(mode, 3, func(i int, point []float64) { copy(point, images[i]) }, func(i int, v float64, _ []float64) { logp[i] = v })
	for i := 1; i < 3; i++ {
		distance := 0.0
		for j, v := range images[i] {
			distance += math.Pow((v-mode[j])/s.marginal.sd[j], 2)
		}
		// On the mode's own hill, the image would be distance/2 lower.
		if distance > 16 && logp[0]-logp[i] < min(distance/20, 10+0.2*math.Abs(logp[0]-atOrigin)) {
			return images[i], err
		}
	}
	return nil, err
}

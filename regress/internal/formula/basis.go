package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// expand returns a basis's columns at each x, by rows.
func expand(b basis, x []float64) []float64 {
	columns, fill := make([]float64, len(x)*b.width()), b.expander()
	for i, value := range x {
		fill(columns[i*b.width():][:b.width()], value)
	}
	return columns
}

func distinct(sorted []float64) []float64 { return slices.Compact(slices.Clone(sorted)) }

func needDistinct(sorted []float64, least int) error {
	if n := len(distinct(sorted)); n < least {
		return fmt.Errorf("it needs %d different values, and the data have %d", least, n)
	}
	return nil
}

// quantile interpolates between the sorted values, as R does by default.
func quantile(sorted []float64, p float64) float64 {
	whole, fraction := math.Modf(p * float64(len(sorted)-1))
	below := int(whole)
	return sorted[below] + fraction*(sorted[min(below+1, len(sorted)-1)]-sorted[below])
}

// Poly is R's poly(): plain powers, or the polynomials q₁, q₂, … that are orthonormal on the fitted values,
//
//	Norms[k+1]·qₖ₊₁(x) = (x − Shifts[k])·qₖ(x) − Norms[k]·qₖ₋₁(x),  with q₀ = 1/Norms[0] and q₋₁ = 0.
type Poly struct {
	Degree int       `json:"degree"`
	Raw    bool      `json:"raw,omitempty"`
	Shifts []float64 `json:"shifts,omitempty"`
	Norms  []float64 `json:"norms,omitempty"`
}

func (p *Poly) width() int { return p.Degree }

func (p *Poly) valid() bool {
	return 1 <= p.Degree && p.Degree <= MaxDegree && (p.Raw || len(p.Shifts) == p.Degree && len(p.Norms) == p.Degree+1)
}

func (p *Poly) learn(x []float64) error {
	if p.Raw {
		return nil
	}
	mean := stat.Mean(x, nil)
	p.Shifts, p.Norms = nil, []float64{math.Sqrt(float64(len(x)))}
	previous, current := make([]float64, len(x)), slices.Repeat([]float64{1 / p.Norms[0]}, len(x))
	for k := range p.Degree {
		var shift float64
		for i, q := range current {
			shift += (x[i] - mean) * q * q
		}
		shift += mean
		for i, q := range current {
			previous[i] = (x[i]-shift)*q - p.Norms[k]*previous[i]
		}
		previous, current = current, previous
		p.Shifts, p.Norms = append(p.Shifts, shift), append(p.Norms, floats.Norm(current, 2))
		floats.Scale(1/p.Norms[k+1], current)
	}
	return needDistinct(x, p.Degree+1)
}

func (p *Poly) expander() func(columns []float64, x float64) {
	return func(columns []float64, x float64) {
		previous, current := 0.0, 1.0
		if !p.Raw {
			current /= p.Norms[0]
		}
		for k := range p.Degree {
			if p.Raw {
				current *= x
			} else {
				previous, current = current, ((x-p.Shifts[k])*current-p.Norms[k]*previous)/p.Norms[k+1]
			}
			columns[k] = current
		}
	}
}

// Spline is R's ns(): the cubic splines that are straight beyond the fitted range, without the constant.
type Spline struct {
	Columns int `json:"columns"`
	// Knots are the inner ones, and Lower and Upper the boundary knots.
	Knots []float64 `json:"knots,omitempty"`
	Lower float64   `json:"lower"`
	Upper float64   `json:"upper"`
}

func (s *Spline) width() int { return s.Columns }

func (s *Spline) valid() bool {
	all := slices.Concat([]float64{s.Lower}, s.Knots, []float64{s.Upper})
	return s.Columns == len(s.Knots)+1 && s.Columns <= MaxBasis && slices.IsSorted(all) && len(distinct(all)) == len(all)
}

func (s *Spline) learn(x []float64) error {
	given := s.Knots != nil
	s.Lower, s.Upper, s.Knots = x[0], x[len(x)-1], slices.Sorted(slices.Values(s.Knots))
	for k := len(s.Knots) + 1; k < s.Columns; k++ {
		s.Knots = append(s.Knots, quantile(x, float64(k)/float64(s.Columns)))
	}
	switch err := needDistinct(x, s.Columns+1); {
	case err != nil || s.valid():
		return err
	case given:
		return fmt.Errorf("its knots must differ and lie inside the data's range, %v to %v", s.Lower, s.Upper)
	}
	return errors.New("so many values are tied that its knots coincide; lower df, or give the knots")
}

// expander drops the first B-spline, and rotates the rest so that the first two combinations hold all
// the curvature at the boundary knots. The others are the basis. The rotation is R's: two Householder reflections.
func (s *Spline) expander() func(columns []float64, x float64) {
	knots := slices.Concat(slices.Repeat([]float64{s.Lower}, 4), s.Knots, slices.Repeat([]float64{s.Upper}, 4))
	reflect := func(v, mirror []float64) { floats.AddScaled(v, -floats.Dot(v, mirror)/mirror[0], mirror) }
	mirrorOf := func(v []float64) []float64 {
		norm := floats.Norm(v, 2)
		if v[0] < 0 {
			norm = -norm
		}
		floats.Scale(1/norm, v)
		v[0]++
		return v
	}
	room := func() []float64 { return make([]float64, len(knots)-3) }
	first, atUpper := mirrorOf(bSplines(room(), knots, s.Lower, 2)[1:]), bSplines(room(), knots, s.Upper, 2)[1:]
	reflect(atUpper, first)
	second := mirrorOf(atUpper[1:])

	values, slopes := room(), room()
	return func(columns []float64, x float64) {
		inside := min(max(x, s.Lower), s.Upper)
		row := bSplines(values, knots, inside, 0)
		if x != inside {
			floats.AddScaled(row, x-inside, bSplines(slopes, knots, inside, 1))
		}
		reflect(row[1:], first)
		reflect(row[2:], second)
		copy(columns, row[3:])
	}
}

// bSplines returns a derivative of every cubic B-spline at x, by the recurrence of Cox and de Boor.
// The first and the last knot each stand four times. b has room for one more than the result.
func bSplines(b, knots []float64, x float64, derivative int) []float64 {
	count := len(knots) - 4
	span := 3
	for span < count-1 && knots[span+1] <= x {
		span++
	}
	clear(b)
	b[span] = 1
	for degree := 1; degree <= 3; degree++ {
		for i := span - degree; i <= span; i++ {
			rising, falling := x-knots[i], knots[i+degree+1]-x
			if degree > 3-derivative {
				rising, falling = float64(degree), -float64(degree)
			}
			if b[i] != 0 {
				b[i] *= rising / (knots[i+degree] - knots[i])
			}
			if b[i+1] != 0 {
				b[i] += b[i+1] * falling / (knots[i+degree+1] - knots[i+1])
			}
		}
	}
	return b[:count]
}

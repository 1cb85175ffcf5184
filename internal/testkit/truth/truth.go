// Package truth holds targets whose named quantities have exactly known moments: the
// random kinds that calibrate the verdict, and fixed ones that are hard to judge. Like
// package targets, it shares no code with the library.
package truth

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/vi"
)

// Quantity is the truth about one row of a summary. A moment that does not exist is +Inf.
type Quantity struct {
	Mean, SD, Kurtosis float64
	// CDF may be nil.
	CDF func(x float64) float64
}

// Error returns the worse of the mean's error, in sds, and the sd's, as a log ratio.
func (q Quantity) Error(mean, sd float64) float64 {
	worst := max(math.Abs(mean-q.Mean)/q.SD, math.Abs(math.Log(sd/q.SD)))
	if math.IsNaN(worst) {
		return math.Inf(1)
	}
	return worst
}

// QuantileError returns the shift, in sds, that would move a normal's quantile by as
// much probability as x misses the level by. It is 0 without a CDF.
func (q Quantity) QuantileError(level, x float64) float64 {
	if q.CDF == nil {
		return 0
	}
	reached := q.CDF(x)
	if !(reached > 0 && reached < 1) {
		return math.Inf(1)
	}
	return math.Abs(distuv.UnitNormal.Quantile(reached) - distuv.UnitNormal.Quantile(level))
}

// Case is a normalised density, so its log Z is 0, with the truth about its quantities.
type Case struct {
	Dim        int
	Quantities []Quantity
	// logProb is in the form that vi.Func takes, and overwrites grad.
	logProb func(grad, z []float64) float64
	// values sets the quantities at z. It is nil if they are the coordinates.
	values func(dst, z []float64)
}

// Target returns the density, which is a [vi.Namer] unless its quantities are its coordinates.
func (c Case) Target() vi.Target {
	if c.values == nil {
		return vi.Func(c.Dim, c.logProb)
	}
	return named{vi.Func(c.Dim, c.logProb), c}
}

type named struct {
	vi.Target
	c Case
}

func (n named) Names() []string {
	names := make([]string, len(n.c.Quantities))
	for j := range names {
		names[j] = "x[" + strconv.Itoa(j+1) + "]"
	}
	return names
}

func (n named) Values(dst, z *mat.Dense) error {
	for i := range z.RawMatrix().Rows {
		n.c.values(dst.RawRowView(i), z.RawRowView(i))
	}
	return nil
}

func (c Case) setValues(dst, z []float64) {
	if c.values == nil {
		copy(dst, z)
	} else {
		c.values(dst, z)
	}
}

// join returns the product of independent cases.
func join(parts ...Case) Case {
	var all Case
	for _, p := range parts {
		all.Dim += p.Dim
		all.Quantities = append(all.Quantities, p.Quantities...)
	}
	all.logProb = func(grad, z []float64) (logp float64) {
		for i := range parts {
			p := &parts[i]
			if grad == nil {
				logp += p.logProb(nil, z[:p.Dim])
			} else {
				logp, grad = logp+p.logProb(grad[:p.Dim], z[:p.Dim]), grad[p.Dim:]
			}
			z = z[p.Dim:]
		}
		return logp
	}
	if slices.ContainsFunc(parts, func(p Case) bool { return p.values != nil }) {
		all.values = func(dst, z []float64) {
			for i := range parts {
				p := &parts[i]
				p.setValues(dst[:len(p.Quantities)], z[:p.Dim])
				dst, z = dst[len(p.Quantities):], z[p.Dim:]
			}
		}
	}
	return all
}

// repeat returns the product of n cases.
func repeat(n int, next func() Case) Case {
	parts := make([]Case, n)
	for i := range parts {
		parts[i] = next()
	}
	return join(parts...)
}

// with returns c with a further quantity, a function of the others.
func (c Case) with(q Quantity, f func(x []float64) float64) Case {
	n, more := len(c.Quantities), c
	more.Quantities = append(c.Quantities[:n:n], q)
	more.values = func(dst, z []float64) {
		c.setValues(dst[:n], z)
		dst[n] = f(dst[:n])
	}
	return more
}

// mixed returns the same quantities in coordinates z = S·H·x, where H is the reflection
// that takes the first axis to a random direction, and S holds random units.
func (c Case) mixed(rng *rand.Rand) Case {
	mirror, units, logUnits := make([]float64, c.Dim), make([]float64, c.Dim), 0.0
	for j := range mirror {
		mirror[j], units[j] = rng.NormFloat64(), logUniform(rng, 0.1, 10)
		logUnits += math.Log(units[j])
	}
	mirror[0] += math.Copysign(floats.Norm(mirror, 2), mirror[0])
	floats.Scale(1/floats.Norm(mirror, 2), mirror)
	reflect := func(x []float64) []float64 {
		floats.AddScaled(x, -2*floats.Dot(mirror, x), mirror)
		return x
	}
	original := func(z []float64) []float64 { return reflect(floats.DivTo(make([]float64, c.Dim), z, units)) }
	return Case{
		Dim: c.Dim, Quantities: c.Quantities,
		logProb: func(grad, z []float64) float64 {
			logp := c.logProb(grad, original(z))
			if grad != nil {
				floats.Div(reflect(grad), units)
			}
			return logp - logUnits
		},
		values: func(dst, z []float64) { c.setValues(dst, original(z)) },
	}
}

// fromMoments returns the quantity whose k-th moment about zero is raw(k).
func fromMoments(raw func(k float64) float64) Quantity {
	m1, m2, m3, m4 := raw(1), raw(2), raw(3), raw(4)
	variance := m2 - m1*m1
	q := Quantity{Mean: m1, SD: math.Sqrt(variance), Kurtosis: (m4 - 4*m1*m3 + 6*m1*m1*m2 - 3*m1*m1*m1*m1) / (variance * variance)}
	if math.IsInf(m2, 0) {
		q.SD = math.Inf(1)
	}
	if math.IsInf(m4, 0) {
		q.Kurtosis = math.Inf(1)
	}
	return q
}

// difference returns the truth about a - b, for independent a and b. Fourth cumulants add.
func difference(a, b Quantity) Quantity {
	sd := math.Hypot(a.SD, b.SD)
	return Quantity{Mean: a.Mean - b.Mean, SD: sd, Kurtosis: 3 + (a.Kurtosis-3)*math.Pow(a.SD/sd, 4) + (b.Kurtosis-3)*math.Pow(b.SD/sd, 4)}
}

func uniform(rng *rand.Rand, low, high float64) float64 { return low + (high-low)*rng.Float64() }

func logUniform(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

// count returns a whole number from low to high, uniform on the log scale.
func count(rng *rand.Rand, low, high int) int {
	return int(logUniform(rng, float64(low), float64(high+1)))
}

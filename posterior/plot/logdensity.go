package plot

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
)

// A marginal's curve is a log-linear fit to the histogram of its draws,
//
//	mass in cell c = exp(Σₖ θₖ·bₖ(c)).
//
// It starts as a normal density, and takes one more term at a time from a dictionary of
// bends, peaks and bumps, for as long as the draws prove that one is needed. So noise
// leaves no ripples, while a sharp peak or a second mode keeps its shape. This is the
// stepwise log-spline estimate of Kooperberg and Stone (1991), with more kinds of term.

const mostTerms = 24

// histogram holds the sum of the weights in each cell, and of their squares.
type histogram struct{ mass, squares []float64 }

func (s *sample) histogram(q *quantity) histogram {
	h := histogram{make([]float64, curveCells), make([]float64, curveCells)}
	for i, w := range s.weights {
		if q.view.contains(q.values[i]) {
			cell := cellOf(q.position(i, curveCells), curveCells)
			h.mass[cell] += w
			h.squares[cell] += w * w
		}
	}
	return h
}

// term tabulates a function of the position, from 0 to 1, scaled to a range of 1.
func term(f func(x float64) float64) []float64 {
	b := make([]float64, curveCells)
	for c := range b {
		b[c] = f((float64(c) + 0.5) / curveCells)
	}
	floats.Scale(1/max(floats.Max(b)-floats.Min(b), 1e-300), b)
	return b
}

// candidate is a term, with the z-score that it must reach.
type candidate struct {
	values    []float64
	threshold float64
}

var dictionary = sync.OnceValue(func() (all []candidate) {
	// Noise has 1/width chances to mimic a term of that width, so its largest z-score is
	// about √(2·log(1/width)) (Dümbgen and Spokoiny, 2001). The margin is on top of that.
	add := func(width float64, f func(x float64) float64) {
		const margin = 1.5
		all = append(all, candidate{term(f), margin + math.Sqrt(2*math.Log(1/width))})
	}
	// A density may rise or fall as a power at a bound.
	add(0.5, func(x float64) float64 { return math.Log(x) })
	add(0.5, func(x float64) float64 { return math.Log(1 - x) })
	for width := 1.0 / 4; width >= 1.0/curveCells; width /= 2 {
		for at := width / 2; at < 1; at += max(width/2, 1.0/curveCells) {
			add(width, func(x float64) float64 { return math.Exp(-(x - at) * (x - at) / (2 * width * width)) })
			if width >= 2.0/curveCells { // the peak of a Student-t, and the bend of a skewed density
				add(width, func(x float64) float64 { return math.Log(width*width + (x-at)*(x-at)) })
				add(width, func(x float64) float64 { return math.Hypot(width, x-at) })
			}
		}
	}
	return all
})

// smooth returns the fitted mass in each cell.
func (h histogram) smooth() []float64 {
	if !(floats.Sum(h.mass) > 0) {
		return h.mass
	}
	normal := [][]float64{term(func(x float64) float64 { return x }), term(func(x float64) float64 { return (x - 0.5) * (x - 0.5) })}
	fit := h.fit(append(normal, slices.Repeat([]float64{1}, curveCells)))
	fit.extend()
	// An early term was chosen without the later ones, which may leave it a kink to no purpose.
	for range len(fit.terms) - 3 {
		without := h.fit(slices.Delete(slices.Clone(fit.terms), 3, 4))
		if next := without.mostNeeded(); next != nil {
			without.add(next)
		}
		fit = without
	}
	fit.extend()
	return fit.fitted()
}

func (h histogram) fit(terms [][]float64) *logLinear {
	l := &logLinear{h, terms, slices.Repeat([]float64{math.Log(floats.Sum(h.mass) / curveCells)}, curveCells)}
	l.maximise()
	return l
}

func (l *logLinear) add(term []float64) {
	l.terms = append(l.terms, term)
	l.maximise()
}

// extend adds terms for as long as one is needed.
func (l *logLinear) extend() {
	for len(l.terms) < mostTerms {
		next := l.mostNeeded()
		if next == nil {
			return
		}
		l.add(next)
	}
}

// logLinear is a Poisson regression of a histogram on some terms.
type logLinear struct {
	histogram
	terms   [][]float64
	logMass []float64
}

func (l *logLinear) fitted() []float64 {
	mass := make([]float64, curveCells)
	for c, v := range l.logMass {
		mass[c] = math.Exp(v)
	}
	return mass
}

func (l *logLinear) likelihood(logMass []float64) (sum float64) {
	for c, v := range logMass {
		sum += l.mass[c]*v - math.Exp(v)
	}
	return sum
}

// orthonormal returns a basis of the terms that is orthonormal under the given cell weights.
func (l *logLinear) orthonormal(weights []float64) (basis [][]float64) {
	for _, b := range l.terms {
		b = slices.Clone(b)
		for _, e := range basis {
			floats.AddScaled(b, -weightedDot(b, e, weights), e)
		}
		if norm := math.Sqrt(weightedDot(b, b, weights)); norm > 1e-9 {
			floats.Scale(1/norm, b)
			basis = append(basis, b)
		}
	}
	return basis
}

func weightedDot(a, b, weights []float64) (sum float64) {
	for c, w := range weights {
		sum += w * a[c] * b[c]
	}
	return sum
}

// maximise takes Newton steps, each halved until it raises the likelihood.
func (l *logLinear) maximise() {
	trial := make([]float64, curveCells)
	for range 50 {
		fitted, step := l.fitted(), make([]float64, curveCells)
		residual := floats.SubTo(make([]float64, curveCells), l.mass, fitted)
		for _, e := range l.orthonormal(l.expected(fitted)) {
			floats.AddScaled(step, floats.Dot(e, residual), e)
		}
		before, gain := l.likelihood(l.logMass), 0.0
		for size := 1.0; size > 1e-9 && !(gain > 0); size /= 2 {
			gain = l.likelihood(floats.AddScaledTo(trial, l.logMass, size, step)) - before
		}
		if !(gain > 1e-7) {
			return
		}
		copy(l.logMass, trial)
	}
}

// expected floors the fitted masses, so that a cell which the fit has emptied still counts.
func (l *logLinear) expected(fitted []float64) []float64 {
	floored := make([]float64, curveCells)
	for c, m := range fitted {
		floored[c] = max(m, 1e-3*l.mass[c], 1e-12)
	}
	return floored
}

// mostNeeded returns the term whose z-score is furthest above its threshold, or nil if none is.
// With r the term less its projection on those in use, the score is Σ r·(mass - fitted). Its
// variance is taken as the larger of the draws' own, Σ r²·squares, and that expected under
// the fit. The first keeps one heavy draw from passing for a mode.
func (l *logLinear) mostNeeded() (best []float64) {
	fitted := l.fitted()
	weights, residual := l.expected(fitted), floats.SubTo(make([]float64, curveCells), l.mass, fitted)
	typicalWeight := floats.Sum(l.squares) / floats.Sum(l.mass)

	basis := l.orthonormal(weights)
	weighted := make([][]float64, len(basis))
	for k, e := range basis {
		weighted[k] = floats.MulTo(make([]float64, curveCells), e, weights)
	}
	highest, r := 0.0, make([]float64, curveCells)
	for _, c := range dictionary() {
		b := c.values
		copy(r, b)
		for k, e := range basis {
			floats.AddScaled(r, -floats.Dot(b, weighted[k]), e)
		}
		score := floats.Dot(r, residual)
		variance := max(weightedDot(r, r, l.squares), typicalWeight*weightedDot(r, r, weights), 1e-14*typicalWeight)
		if excess := math.Abs(score)/math.Sqrt(variance) - c.threshold; excess > highest {
			best, highest = b, excess
		}
	}
	return best
}

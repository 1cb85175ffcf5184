package glmm

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// centredAbove is the information in an average level, times the square of the unit, above which the data pin its
// effect down more tightly than a typical group sd does.
const centredAbove = 16

// centre chooses the effects that are their own coordinates: those whose levels have much data, and plainly differ.
// If three or more might not, their sd could be near zero, where centred effects form a funnel. The coefficients' coordinates must be set.
func (ls *leastSquares) centre(groups []levels) {
	var residuals []float64
	for k, levels := range groups {
		g, at := &ls.Regression.Groups[k], &ls.coordinates.Groups[k]
		at.Centred = make([]bool, len(g.Effects()))
		if count := len(levels.labels); count < 2 || !(ls.total*ls.precision*ls.Unit*ls.Unit > centredAbove*float64(count)) {
			continue
		}
		if len(levels.labels) == 2 {
			// Two levels cannot show their sd to be near zero, however alike they are.
			at.Centred = slices.Repeat([]bool{true}, len(at.Centred))
			continue
		}
		if residuals == nil {
			residuals = ls.shiftResiduals()
		}
		var columns [][]float64
		if !g.NoIntercept {
			columns = append(columns, slices.Repeat([]float64{1}, len(residuals)))
		}
		for j := range g.Names {
			column := mat.Col(nil, j, g.X)
			floats.AddConst(-at.Centre[j], column)
			columns = append(columns, column)
		}
		for j, ratio := range ls.varianceRatios(slices.Clone(residuals), columns, levels) {
			at.Centred[j] = ratio > 1+5*math.Sqrt(2/float64(len(levels.labels)-1)) // five sds of that of equal levels
		}
	}
}

// measureSmooths sets the information on the smooths' coefficients.
func (ls *leastSquares) measureSmooths() {
	for _, s := range ls.Smooths {
		information := make([]float64, columnsOf(s.X))
		for i, w := range ls.weights {
			for j, x := range s.X.RawRowView(i) {
				information[j] += ls.precision * w * x * x
			}
		}
		ls.SmoothInformation = append(ls.SmoothInformation, information)
	}
}

// shiftResiduals returns those of the linearised response at Shift. Classes have none, and their numbers stand in.
func (ls *leastSquares) shiftResiduals() []float64 {
	if ls.Family.Support.HasClasses() {
		residuals := slices.Clone(ls.Y)
		floats.AddConst(-stat.Mean(ls.Y, ls.weights), residuals)
		return residuals
	}
	step, row := floats.SubTo(make([]float64, ls.width), ls.Shift, ls.start), make([]float64, ls.width)
	residuals := slices.Clone(ls.response)
	for i := range residuals {
		residuals[i] -= floats.Dot(ls.row(row, i), step)
	}
	return residuals
}

// varianceRatios fits the columns to the residuals level by level, in turns, and takes the fits off them. It
// returns the F statistic of each: the mean square that the levels explain, over the mean square that is left.
func (ls *leastSquares) varianceRatios(residuals []float64, columns [][]float64, levels levels) []float64 {
	const sweeps = 3
	count := len(levels.labels)
	ratios, effects := make([]float64, len(columns)), mat.NewDense(len(columns), count, nil)
	for turn := range sweeps * len(columns) {
		j := turn % len(columns)
		column, steps, information := columns[j], make([]float64, count), make([]float64, count)
		for i, level := range levels.index {
			steps[level] += ls.weights[i] * column[i] * residuals[i]
			information[level] += ls.weights[i] * column[i] * column[i]
		}
		ratios[j] = 0
		for level, effect := range effects.RawRowView(j) {
			steps[level] /= cmp.Or(information[level], 1)
			effect += steps[level]
			effects.Set(j, level, effect)
			ratios[j] += information[level] * effect * effect / float64(count-1)
		}
		for i, level := range levels.index {
			residuals[i] -= column[i] * steps[level]
		}
	}
	left, free := 0.0, -float64(count*len(columns))
	for i, e := range residuals {
		if w := ls.weights[i]; w > 0 {
			left, free = left+w*e*e, free+ls.weight(i)
		}
	}
	if free < 1 && !ls.Family.HasSigma() { // as with one large count for each level: the weights then give the noise
		return ratios
	}
	floats.Scale(free/left, ratios)
	return ratios
}

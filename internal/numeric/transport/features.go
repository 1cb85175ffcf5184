package transport

import (
	"errors"
	"math"
	"slices"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/internal/store/jsonform"
)

// Features are the functions of θ that every table combines. With y = (θ - Centre)/Width
// and t = tanh y, they are 1, each y, and then products of the factors t + Offset.
//
// As a log sd falls, the effects' log scales fall in step with it, and their couplings
// come to rest exponentially. The y's follow the first and the t's the second, so both
// stay right beyond the range that was fitted, where a polynomial in θ would not.
type Features struct {
	Centre jsonform.List `json:"centre"`
	Width  jsonform.List `json:"width"`
	Offset jsonform.List `json:"offset"`
	// Low and High bound each scale where all but a trace of its mass lies, and the tables were fitted.
	Low  jsonform.List `json:"low"`
	High jsonform.List `json:"high"`
	// Each product is an earlier feature times the factor of one scale, and is given by those two indices.
	Products [][2]int `json:"products"`
}

// Len returns the number of features.
func (f Features) Len() int { return 1 + len(f.Centre) + len(f.Products) }

// WithDegree returns the features with every product of up to degree factors, of which at
// most mixed may differ.
func (f Features) WithDegree(degree, mixed int) Features {
	type monomial struct{ feature, last, distinct int }
	f.Products = nil
	shorter := []monomial{{last: -1}}
	for range degree {
		var longer []monomial
		for _, m := range shorter {
			for l := max(m.last, 0); l < len(f.Centre); l++ {
				next := monomial{f.Len(), l, m.distinct}
				if l != m.last {
					next.distinct++
				}
				if next.distinct <= mixed {
					f.Products, longer = append(f.Products, [2]int{m.feature, l}), append(longer, next)
				}
			}
		}
		shorter = longer
	}
	return f
}

// Spans reports whether theta lies between Low and High.
func (f Features) Spans(theta []float64) bool {
	for k, v := range theta {
		if !(f.Low[k] <= v && v <= f.High[k]) {
			return false
		}
	}
	return true
}

// HasFactor reports whether a feature is a product that takes in the given scale's factor.
func (f Features) HasFactor(feature, scale int) bool {
	for feature > len(f.Centre) {
		p := f.Products[feature-1-len(f.Centre)]
		if feature = p[0]; p[1] == scale {
			return true
		}
	}
	return false
}

// At returns the features at one θ.
func (f Features) At(theta []float64) []float64 {
	phi := dense.New(f.Len(), 1)
	f.forward(phi, dense.New(len(theta), 1), dense.Of(len(theta), 1, theta))
	return phi.Data
}

// forward sets phi and t from theta. Each has one column for each draw.
func (f Features) forward(phi, t, theta simd.Matrix) {
	for i := range phi.Cols {
		phi.Data[i] = 1
	}
	for l, centre := range f.Centre {
		y, bounded := dense.Row(phi, 1+l), dense.Row(t, l)
		for i, v := range dense.Row(theta, l) {
			y[i] = (v - centre) / f.Width[l]
			bounded[i] = math.Tanh(y[i])
		}
	}
	for k, p := range f.Products {
		product, b := dense.Row(phi, 1+len(f.Centre)+k), dense.Row(t, p[1])
		for i, a := range dense.Row(phi, p[0]) {
			product[i] = a * (b[i] + f.Offset[p[1]])
		}
	}
}

// pullback adds to gradTheta the gradient that gradPhi implies, and overwrites gradPhi.
func (f Features) pullback(gradTheta, gradPhi, phi, t simd.Matrix) {
	for k, p := range slices.Backward(f.Products) {
		a, b := dense.Row(phi, p[0]), dense.Row(t, p[1])
		gradA, gradY := dense.Row(gradPhi, p[0]), dense.Row(gradPhi, 1+p[1])
		for i, g := range dense.Row(gradPhi, 1+len(f.Centre)+k) {
			gradA[i] += g * (b[i] + f.Offset[p[1]])
			gradY[i] += g * a[i] * (1 - b[i]*b[i])
		}
	}
	for l, width := range f.Width {
		smallmat.Axpy(1/width, dense.Row(gradPhi, 1+l), dense.Row(gradTheta, l))
	}
}

func (f Features) check(d int) error {
	ok := len(f.Centre) == d && len(f.Width) == d && len(f.Offset) == d && len(f.Low) == d && len(f.High) == d &&
		dense.FirstNonFinite(slices.Concat(f.Centre, f.Width, f.Offset)) < 0 && slices.Min(f.Width) > 0
	for k, p := range f.Products {
		ok = ok && p[0] >= 0 && p[0] <= d+k && p[1] >= 0 && p[1] < d
	}
	if !ok {
		return errors.New("the features do not suit the scales")
	}
	return nil
}

package main

import (
	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// band returns how many rows or columns of a triangular factor are taken at once. That
// makes at least 12 registers of sums, and no product with a zero is computed.
func band() int { return max(3, 12*vec.Lanes()/tile) }

func fullRoutines() {
	vec.Routine("FullTile", "func(terms, x *float64, dim int, offset []float64, mean, whiten *[]float64, centred, whitened *float64)", fullTile)
	vec.Routine("FullGradientTile", "func(grad, whitened *float64, dim int, shares *float64, active []int, whiten *[]float64)", fullGradientTile)
}

// overBands emits body for each band of a triangle, from its tip. The first band
// takes the lines that whole bands leave over, where they are shortest. The register
// done counts the lines before a band, and is nil for the first.
func overBands(tip vec.R, body func(lines int, done *vec.R)) {
	for lines := 1; lines <= band(); lines++ {
		vec.If(tip.Is(lines), func() { body(lines, nil) })
	}
	done := tip.Copy()
	vec.While(vec.Int("dim").Sub(tip), band(), func() {
		body(band(), &done)
		done.Add(band())
	})
}

// tipLines returns (dim-1)%band + 1.
func tipLines() vec.R {
	tip := vec.Int("dim").Sub(1)
	vec.While(tip, band(), func() {})
	return tip.Add(1)
}

func fullTile() {
	tip, rows := tipLines(), newStride(vec.Int("dim"), band())
	offsets, terms, whitened := vec.Base("offset"), vec.Int("terms"), vec.Int("whitened")
	means, whitens := vec.Int("mean"), vec.Int("whiten")
	vec.Repeat(vec.Length("offset"), func() {
		factor := vec.LoadInt(whitens.At(0))
		overBands(tip, func(lines int, done *vec.R) {
			sums := whitenBand(lines, done, factor, vec.LoadInt(means.At(0)), rows)
			vec.If(whitened.Is(0).Not(), func() {
				for i, row := range sums {
					row.Store(whitened.At(i * tile))
				}
				whitened.Advance(lines * tile)
			})
			// The squared norm gathers in the component's row of terms.
			width := 2 * vec.Lanes()
			for i := range tile / width {
				norm := sums[0].Split(width)[i]
				if done == nil {
					norm = norm.Mul(norm)
				} else {
					norm = norm.MulAdd(norm, vec.At(terms.At(i*width), width))
				}
				for _, row := range sums[1:] {
					norm = row.Split(width)[i].MulAdd(row.Split(width)[i], norm)
				}
				norm.Store(terms.At(i * width))
			}
			rows.skip(factor, lines)
		})
		storeTerms(vec.Load(terms.At(0), tile), -0.5, offsets, terms)
		advance(sliceWords, means, whitens)
	})
}

// whitenBand returns the products of some rows of the factor with mean - x. It ends
// on the diagonal, whose dimensions it centres and saves for the bands below.
func whitenBand(lines int, done *vec.R, factor, mean vec.R, rows stride) []vec.V {
	sums, column, centred := zeros(lines, tile), factor.Copy(), vec.Int("centred")
	if done != nil {
		vec.Repeat(done.Copy(), func() {
			addOuter(sums, func(i int) vec.Mem { return rows.row(column, i) }, loadFrom(centred.At(0)))
			column.Advance(1)
			centred.Advance(tile)
		})
	}
	x := vec.Int("x")
	if done != nil {
		mean.Advance(*done)
		x.Advance(done.Copy().Mul(tile))
	}
	for j := range lines {
		addOuter(sums[j:], func(i int) vec.Mem { return rows.row(column, j+i) }, func(first, registers int) vec.V {
			at := j*tile + first*vec.Lanes()
			gap := vec.At(x.At(at), registers*vec.Lanes()).From(vec.Broadcast(mean.At(j)))
			gap.Store(centred.At(at))
			return gap
		})
		column.Advance(1)
	}
	return sums
}

// fullGradientTile adds share·whitenᵀ·whitened, from the last columns back.
func fullGradientTile() {
	tip, up, active := tipLines(), vec.Integer(0).Sub(vec.Int("dim")), vec.Base("active")
	vec.Repeat(vec.Length("active"), func() {
		shares, dim := component("shares", tile, active.At(0)), vec.Int("dim")
		// These start just past the ends of the factor and of the two tiles.
		lastRow := componentData("whiten", active.At(0)).Advance(dim.Copy().Mul(dim))
		grad := vec.Int("grad").Advance(dim.Mul(tile))
		whitenedEnd := vec.Int("whitened").Advance(vec.LoadInt(active.At(0)).Add(1).Mul(dim))
		overBands(tip, func(lines int, done *vec.R) {
			lastRow.Advance(-lines)
			grad.Advance(-lines * tile)
			sums, width := transposedBand(lines, done, lastRow, whitenedEnd, up), 2*vec.Lanes()
			for i := range tile / width {
				share := vec.Load(shares.At(i*width), width)
				for j, column := range sums {
					place := grad.At(j*tile + i*width)
					column.Split(width)[i].MulAdd(share, vec.At(place, width)).Store(place)
				}
			}
		})
		active.Advance(1)
	})
}

// transposedBand returns the products of some columns of the factor with the
// whitened tile, climbing from the last row to the diagonal.
func transposedBand(lines int, done *vec.R, lastRow, whitenedEnd, up vec.R) []vec.V {
	sums, row, whitened := zeros(lines, tile), lastRow.Copy(), whitenedEnd.Copy()
	add := func(columns int) {
		whitened.Advance(-tile)
		addOuter(sums[:columns], func(j int) vec.Mem { return row.At(j) }, loadFrom(whitened.At(0)))
		row.Advance(up)
	}
	if done != nil {
		vec.Repeat(done.Copy(), func() { add(lines) })
	}
	for columns := lines; columns > 0; columns-- {
		add(columns)
	}
	return sums
}

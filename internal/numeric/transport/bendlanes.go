package transport

import (
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// bendRows is how many effects are bent at a time.
const bendRows = 16

var ones, minusThrees = dense.Filled(bendRows*mostLanes, 1), dense.Filled(bendRows*mostLanes, -3)

// bend is [Bend.At] across the lanes, for the effects from first on. It sets e to the bends at eta and
// slopes to their slopes, whose logs it adds to the log Jacobian. Unless curves has no data, it
// gets the slopes of the log slopes.
func (b *Batch) bend(e, slopes, curves, eta simd.Matrix, first int) {
	width, lanes := b.width, &b.ops.Lanes
	space := b.bendBuffer.Vector(bendRows * (bendLen + (bendLen+4)*width))
	coefficients, space := space[:bendRows*bendLen], space[bendRows*bendLen:]
	for lo := 0; lo < eta.Rows; lo += bendRows {
		rows := min(bendRows, eta.Rows-lo)
		n := rows * width
		part := func(k int) []float64 { return space[k*n:][:n] }
		for j := range rows {
			for k, v := range b.m.p.Shape.Bend(first + lo + j) {
				coefficients[k*rows+j] = v
			}
		}
		lanes.Spread(space[:bendLen*n], coefficients[:bendLen*rows], width)
		shift, scale, skew, tail, cube := part(0), part(1), part(2), part(3), part(4)
		root, inverse, sine, product := part(5), part(6), part(7), part(8)
		x, value, slope := eta.Data[lo*width:][:n], e.Data[lo*width:][:n], slopes.Data[lo*width:][:n]

		// cube starts as the knee, and ends as knee²/r³.
		lanes.Mul(cube, cube, cube)
		lanes.MulAdd(root, x, x, cube)
		lanes.Sqrt(root, root)
		lanes.Div(inverse, ones[:n], root)
		lanes.Mul(sine, x, inverse)
		for range 3 {
			lanes.Mul(cube, cube, inverse)
		}
		lanes.MulAdd(value, scale, x, shift)
		lanes.MulAdd(value, skew, root, value)
		lanes.MulAdd(value, tail, sine, value)
		lanes.MulAdd(slope, skew, sine, scale)
		lanes.MulAdd(slope, tail, cube, slope)
		if curves.Data != nil {
			lanes.Mul(tail, tail, sine)
			lanes.Mul(tail, tail, inverse)
			lanes.MulAdd(skew, tail, minusThrees[:n], skew)
			lanes.Mul(cube, cube, skew)
			lanes.Div(curves.Data[lo*width:][:n], cube, slope)
		}

		// Folding the rows in half, again and again, leaves their product in the first.
		copy(product, slope)
		for ; rows > 1; rows = (rows + 1) / 2 {
			half := rows / 2 * width
			lanes.Mul(product[:half], product[:half], product[rows*width-half:rows*width])
		}
		b.ops.Log(product[:width], product[:width])
		b.ops.Axpy(1, product[:width], b.logJacobian)
	}
}

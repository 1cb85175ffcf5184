package plot

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Contours and components' shares are kernel estimates, made for each component's draws apart and then added.
// A component is roughly normal, so a bandwidth in proportion to its spread suits it,
// where one for all would blur narrow modes and curved ridges.

const (
	curveCells   = 256
	surfaceCells = 72
)

// position returns where draw i lies on a grid of the given number of cells across the view.
func (q *quantity) position(i, cells int) float64 {
	return (q.values[i] - q.view.low) / q.view.width() * float64(cells)
}

// cloud is the weighted draws of one component that lie in view, in units of cells.
type cloud struct {
	x, y, weights []float64
}

// newCloud takes the rows that are in view on both axes.
func (s *sample) newCloud(rows []int, x, y *quantity, cells int) (c cloud) {
	for _, i := range rows {
		if x.view.contains(x.values[i]) && y.view.contains(y.values[i]) {
			c.x, c.y, c.weights = append(c.x, x.position(i, cells)), append(c.y, y.position(i, cells)), append(c.weights, s.weights[i])
		}
	}
	return c
}

// spread returns the cloud's covariance and its effective number of draws.
func (c cloud) spread() (xx, xy, yy, count float64) {
	var sum, squares, meanX, meanY float64
	for i, w := range c.weights {
		sum, squares, meanX, meanY = sum+w, squares+w*w, meanX+w*c.x[i], meanY+w*c.y[i]
	}
	for i, w := range c.weights {
		dx, dy, share := c.x[i]-meanX/sum, c.y[i]-meanY/sum, w/sum
		xx, xy, yy = xx+share*dx*dx, xy+share*dx*dy, yy+share*dy*dy
	}
	if squares == 0 {
		return xx, xy, yy, 1
	}
	return xx, xy, yy, sum * sum / squares
}

func cellOf(position float64, cells int) int { return min(int(position), cells-1) }

// mirror folds a cell beyond the grid back into it, so that a density keeps its
// height up to a bound such as zero.
func mirror(cell, cells int) int {
	if cell < 0 {
		return -1 - cell
	}
	return min(cell, 2*cells-1-cell)
}

// skewness returns the standardised third moment of x, one of the cloud's coordinates.
func (c cloud) skewness(x []float64) float64 {
	variance := stat.Moment(2, x, c.weights)
	if !(variance > 1) {
		return 0
	}
	return stat.Moment(3, x, c.weights) / math.Pow(variance, 1.5)
}

// narrowing shrinks the bandwidth for a skewed component, whose peak is sharper than
// its variance suggests.
func narrowing(skewness float64) float64 { return 1 / (1 + min(skewness*skewness, 10)/2) }

// estimate returns a smooth version of binned. It blurs, and then multiplies by the
// blurred ratio of the data to that first estimate (Jones, Linton and Nielsen's
// correction). This undoes most of the blur's widening, so the kernel can be wide
// enough to leave no spurious bumps.
func estimate(binned []float64, blur func([]float64) []float64) []float64 {
	first, ratio := blur(binned), make([]float64, len(binned))
	for i, mass := range binned {
		if first[i] > 0 {
			ratio[i] = mass / first[i]
		}
	}
	floats.Mul(first, blur(ratio))
	if total := floats.Sum(first); total > 1e-200 {
		floats.Scale(floats.Sum(binned)/total, first)
	}
	return first
}

// curve returns the mass that the given rows put in each cell of q's view.
func (s *sample) curve(rows []int, q *quantity) []float64 {
	c := s.newCloud(rows, q, q, curveCells)
	variance, _, _, count := c.spread()
	// The floor, about 1% of the axis, keeps many slim components from looking like spikes.
	return estimate(c.binned(), curveBlur(max(1.5*variance*math.Pow(count, -2.0/9)*math.Pow(narrowing(c.skewness(c.x)), 2), 9)))
}

// binned returns the mass in each cell along x.
func (c cloud) binned() []float64 {
	binned := make([]float64, curveCells)
	for i, w := range c.weights {
		binned[cellOf(c.x[i], curveCells)] += w
	}
	return binned
}

// curveBlur returns convolution with a normal kernel of the given variance.
func curveBlur(variance float64) func([]float64) []float64 {
	reach := min(curveCells, int(4*math.Sqrt(variance))+1)
	kernel := normalised(2*reach+1, func(k int) float64 { return float64((k-reach)*(k-reach)) / variance })
	return func(masses []float64) []float64 {
		blurred := make([]float64, curveCells)
		for cell, mass := range masses {
			for k, share := range kernel {
				blurred[mirror(cell+k-reach, curveCells)] += mass * share
			}
		}
		return blurred
	}
}

// normalised returns n values in proportion to exp(-square(k)/2) that sum to 1.
func normalised(n int, square func(k int) float64) []float64 {
	kernel, sum := make([]float64, n), 0.0
	for k := range kernel {
		kernel[k] = math.Exp(-square(k) / 2)
		sum += kernel[k]
	}
	for k := range kernel {
		kernel[k] /= sum
	}
	return kernel
}

// surface is the mass in each cell of a square grid, with y varying fastest.
type surface []float64

func (s surface) at(i, j int) float64 { return s[i*surfaceCells+j] }

func (s *sample) surface(x, y *quantity) surface {
	smooth := make(surface, surfaceCells*surfaceCells)
	for _, rows := range s.groups {
		c := s.newCloud(rows, x, y, surfaceCells)
		binned := make(surface, len(smooth))
		for i, w := range c.weights {
			binned[cellOf(c.x[i], surfaceCells)*surfaceCells+cellOf(c.y[i], surfaceCells)] += w
		}
		xx, xy, yy, count := c.spread()
		width := 1.1 * math.Pow(count, -0.1)
		a, b := width*narrowing(c.skewness(c.x)), width*narrowing(c.skewness(c.y))
		floats.Add(smooth, estimate(binned, surfaceBlur(a*a*xx+1, a*b*xy, b*b*yy+1)))
	}
	return estimate(smooth, surfaceBlur(2, 0, 2)) // components with few draws leave the sum rough
}

// surfaceBlur returns convolution with a normal kernel of the given covariance.
func surfaceBlur(xx, xy, yy float64) func([]float64) []float64 {
	reach := min(surfaceCells/3, int(3*math.Sqrt(max(xx, yy)))+1)
	side := 2*reach + 1
	kernel := normalised(side*side, func(k int) float64 {
		dx, dy := float64(k/side-reach), float64(k%side-reach)
		return (yy*dx*dx - 2*xy*dx*dy + xx*dy*dy) / (xx*yy - xy*xy)
	})
	return func(masses []float64) []float64 {
		blurred := make([]float64, len(masses))
		for cell, mass := range masses {
			i, j := cell/surfaceCells, cell%surfaceCells
			for di := 0; di < side && mass > 0; di++ {
				to := blurred[mirror(i+di-reach, surfaceCells)*surfaceCells:]
				for dj, share := range kernel[di*side:][:side] {
					to[mirror(j+dj-reach, surfaceCells)] += mass * share
				}
			}
		}
		return blurred
	}
}

// level returns the height above which the surface holds the given mass. It is 0 if
// so much is not in view.
func (s surface) level(mass float64) float64 {
	for _, h := range slices.Backward(slices.Sorted(slices.Values(s))) {
		if mass -= h; mass <= 0 {
			return h
		}
	}
	return 0
}

// withoutIslands returns the surface less each region above the level that holds under
// 1% of the mass, as a few stray draws can make. Its contour would read as a mode.
func (s surface) withoutIslands(level float64) surface {
	kept, seen := slices.Clone(s), make([]bool, len(s))
	for start := range s {
		var region []int
		mass := 0.0
		visit := func(i, j int) {
			if cell := i*surfaceCells + j; min(i, j) >= 0 && max(i, j) < surfaceCells && !seen[cell] && s[cell] > level {
				region, seen[cell], mass = append(region, cell), true, mass+s[cell]
			}
		}
		visit(start/surfaceCells, start%surfaceCells)
		for k := 0; k < len(region); k++ {
			for n := range 9 {
				visit(region[k]/surfaceCells+n/3-1, region[k]%surfaceCells+n%3-1)
			}
		}
		for _, cell := range region {
			if mass < 0.01 {
				kept[cell] = level
			}
		}
	}
	return kept
}

// contour calls segment for each piece of the level's contour, by marching squares.
// Coordinates run from 0 to 1 across the grid.
func (s surface) contour(level float64, segment func(from, to [2]float64)) {
	corners := [5][2]int{{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}}
	for i := range surfaceCells - 1 {
		for j := range surfaceCells - 1 {
			var crossings [][2]float64
			for side := range 4 {
				a, b := corners[side], corners[side+1]
				from, to := s.at(i+a[0], j+a[1]), s.at(i+b[0], j+b[1])
				if (from > level) != (to > level) {
					t := (level - from) / (to - from)
					crossings = append(crossings, [2]float64{
						(float64(i+a[0]) + 0.5 + t*float64(b[0]-a[0])) / surfaceCells,
						(float64(j+a[1]) + 0.5 + t*float64(b[1]-a[1])) / surfaceCells,
					})
				}
			}
			for k := 0; k < len(crossings); k += 2 {
				segment(crossings[k], crossings[k+1])
			}
		}
	}
}

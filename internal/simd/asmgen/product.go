package main

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/boostvi/boostvi/internal/simd/asmgen/vec"
)

// panelShape returns the rows and columns of the block of sums that a product keeps in
// registers: three quarters of them.
func panelShape() (height, width int) {
	if roomy() {
		return 6, 4 * vec.Lanes()
	}
	return 4, 3 * vec.Lanes()
}

func products() {
	height, widest := panelShape()
	vec.Register("PanelHeight", height)
	vec.Register("PanelWidth", widest)
	vec.Register("VectorWidth", vec.Lanes())
	names := map[panel]string{}
	for width := widest; width > 0; width-- {
		field, lanes := fmt.Sprintf("Panel[%d]", width), min(1<<(bits.Len(uint(width))-1), vec.Lanes())
		p := panel{(width + lanes - 1) / lanes, lanes}
		if name, ok := names[p]; ok {
			vec.Register(field, name)
			continue
		}
		names[p] = vec.Routine(field, "func(c *float64, cStride int, a *float64, aRowStride, aColStride int, b *float64, bStride, rows, cols, depth int, alpha, beta float64, ahead *float64, aheadStep, cAhead int)", p.emit)
	}
	for rows := 1; rows <= 3; rows++ {
		vec.Routine(fmt.Sprintf("RowDots[%d]", rows),
			"func(c *float64, cStride int, a *float64, aStride int, b *float64, bStride, cols, depth int, alpha, beta float64)", func() { rowDots(rows) })
	}
	const signature = "func(c, a, b *float64, rows, depth, aStride, width int)"
	vec.Routine("DataProduct", signature, func() { dataProduct(false) })
	vec.Routine("DataProductBack", signature, func() { dataProduct(true) })
}

// overStrips emits body for strips that cover the rows, and uses up rows. A last strip
// of one row would wait on its own sums, so it shares the rows of the one before.
func overStrips(rows vec.R, height int, body func(height int)) {
	rest := vec.NewLabel("rest")
	rest.JumpIf(rows.Below(height))
	vec.Do(func() {
		rest.JumpIf(rows.Is(height + 1))
		body(height)
		rows.Sub(height)
	}, rows.Below(height).Not())
	rest.Place()
	for h := height - 1; h > 0; h-- {
		vec.While(rows, h, func() { body(h) })
	}
}

// A panel is a strip of columns of a product, held as some registers of so many lanes.
// The last register ends at the last column, so it may overlap the one before.
type panel struct{ registers, lanes int }

// A panelRow addresses one row of a panel: its start, and its last register's place.
type panelRow struct {
	panel
	start, last vec.R
}

func (r panelRow) at() vec.V {
	if r.registers == 1 {
		return vec.At(r.start.At(0), r.lanes)
	}
	var row vec.V
	for first := 0; first < r.registers-1; first += 2 {
		row = append(row, vec.At(r.start.At(first*r.lanes), min(2, r.registers-1-first)*r.lanes)...)
	}
	return append(row, vec.At(r.start.At(r.last), r.lanes)...)
}

func (r panelRow) store(v vec.V) {
	if r.registers == 1 {
		v.Store(r.start.At(0))
		return
	}
	v[:len(v)-1].Store(r.start.At(0))
	v[len(v)-1:].Store(r.start.At(r.last))
}

// emit walks down the panel, keeping the sums of a strip of rows in registers.
func (p panel) emit() {
	height, _ := panelShape()
	c, a, aRows := vec.Int("c"), vec.Int("a"), newStride(vec.Int("aRowStride"), height)
	aColStride, bStride, last := vec.Int("aColStride"), vec.Int("bStride"), vec.Int("cols").Sub(p.lanes)
	ahead, aheadStep := vec.Int("ahead"), vec.Int("aheadStep")
	overStrips(vec.Int("rows"), height, func(rows int) {
		p.prefetchRows(c, rows)
		sums := each(rows, func(int) vec.V { return slices.Concat(zeros(p.registers, p.lanes)...) })
		aCol, b := a.Copy(), panelRow{p, vec.Int("b"), last}
		vec.Repeat(vec.Int("depth"), func() {
			bs := b.at().Held()
			addOuter(sums, func(i int) vec.Mem { return aRows.row(aCol, i) }, func(first, registers int) vec.V { return bs[first:][:registers] })
			aCol.Advance(aColStride)
			b.start.Advance(bStride)
			if p.isWide() {
				vec.PrefetchFar(ahead.At(0))
				ahead.Advance(aheadStep)
			}
		})
		update(sums, panelRow{p, c, last})
		aRows.skip(a, rows)
	})
}

// isWide reports whether the panel has enough arithmetic to hide a prefetch behind.
func (p panel) isWide() bool { return p.registers > 1 && p.lanes == vec.Lanes() }

// prefetchRows fetches a strip of c, or of the panel beside it, while sums are worked out.
func (p panel) prefetchRows(c vec.R, rows int) {
	if !p.isWide() {
		return
	}
	row, cStride := c.At(vec.Int("cAhead")).Pointer(), vec.Int("cStride")
	for range rows {
		for j := 0; j < p.registers*p.lanes; j += cacheLine {
			vec.Prefetch(row.At(j + cacheLine/2))
		}
		row.Advance(cStride)
	}
}

// update sets rows of c to alpha·sums + beta·c, and moves c past them. Each row is
// read before any of it is written, because its registers may overlap.
func update(sums []vec.V, c panelRow) {
	alpha, cStride := vec.Factor(vec.Argument("alpha")), vec.Int("cStride")
	write := func(addOld func(row vec.V) vec.V) {
		for _, row := range sums {
			c.store(addOld(row.Mul(alpha)))
			c.start.Advance(cStride)
		}
	}
	// The shift drops the sign of a zero.
	vec.IfElse(vec.Int("beta").ShiftLeft(1).Is(0), func() { write(func(row vec.V) vec.V { return row }) }, func() {
		beta := vec.Factor(vec.Argument("beta"))
		write(func(row vec.V) vec.V { return c.at().MulAdd(beta, row) })
	})
}

// rowDots takes the dot products of some rows of a with four rows of b at a time, each
// as four partial sums.
func rowDots(rows int) {
	const four = 4
	c, b := vec.Int("c"), vec.Int("b")
	aRows, bRows := newStride(vec.Int("aStride"), rows), newStride(vec.Int("bStride"), four)
	vec.While(vec.Int("cols"), four, func() {
		sums, aCol, bCol := zeros(rows*four, four), vec.Int("a"), b.Copy()
		along(vec.Int("depth"), []int{four, 1}, []vec.R{aCol, bCol}, func(n int) {
			as := each(rows, func(i int) vec.V { return vec.Load(aRows.row(aCol, i), n) })
			for j := range four {
				v := vec.Load(bRows.row(bCol, j), n)
				for i := range rows {
					sums[i*four+j].AddProduct(as[i], v)
				}
			}
		})
		totals := each(rows, func(i int) vec.V {
			s := sums[i*four:]
			return vec.Join(sumBoth(s[0], s[1]), sumBoth(s[2], s[3]))
		})
		lanes := min(four, vec.Lanes())
		update(totals, panelRow{panel{four / lanes, lanes}, c.Copy(), vec.Integer(four - lanes)})
		c.Advance(four)
		bRows.skip(b, four)
	})
}

// sumBoth returns the sum of the values of a, and that of b.
func sumBoth(a, b vec.V) vec.V {
	evens, odds := vec.Interleave(a, b)
	return evens.Add(odds).Fold(2, vec.V.Add)
}

// lookAhead is how many values of data are fetched before they are needed.
const lookAhead = 512

// dataProduct multiplies strips of data into blocks of lanes. Unlike a panel, it
// fetches the data ahead, as it has only a few lanes to spend on each value.
func dataProduct(transposed bool) {
	width := vec.Int("width")
	widths := []int{tile}
	if inFlight() > tile {
		widths = []int{inFlight(), tile}
	}
	across(width.Copy(), widths, func(n int, lane vec.R) {
		height := min(6, vec.Registers()*3/4*vec.Lanes()/n)
		c, a, aRows := vec.Int("c").Advance(lane), vec.Int("a"), newStride(vec.Int("aStride"), height)
		overStrips(vec.Int("rows"), height, func(rows int) {
			sums, column, b, ahead := zeros(rows, n), a.Copy(), vec.Int("b").Advance(lane), a.Copy()
			vec.Repeat(vec.Int("depth"), func() {
				if transposed {
					addOuter(sums, func(i int) vec.Mem { return column.At(i) }, loadFrom(b.At(0)))
					column.Advance(aRows[0])
				} else {
					addOuter(sums, func(i int) vec.Mem { return aRows.row(column, i) }, loadFrom(b.At(0)))
					vec.Prefetch(ahead.At(lookAhead))
					ahead.Advance(rows)
					column.Advance(1)
				}
				b.Advance(width)
			})
			for _, row := range sums {
				if transposed {
					addTo(c.At(0), row)
				} else {
					row.Store(c.At(0))
				}
				c.Advance(width)
			}
			if transposed {
				a.Advance(rows)
			} else {
				aRows.skip(a, rows)
			}
		})
	})
}

// addTo adds v to the values at m.
func addTo(m vec.Mem, v vec.V) {
	width := min(v.Len(), inFlight())
	for i, some := range v.Split(width) {
		some.Add(vec.At(m.Plus(i*width), width)).Store(m.Plus(i * width))
	}
}

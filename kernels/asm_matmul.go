package kernels

import "github.com/boostvi/boostvi/internal/simd"

// A triangle says which part of the right factor of a product can be other than 0.
type triangle int

const (
	whole triangle = iota
	lowerPart
	upperPart
)

// A product is c = alpha·op(a)·op(b) + beta·c, with no empty dimension.
type product struct {
	asm            assembly // unless Go runs it
	transA, transB bool
	alpha, beta    float64
	a, b, c        *simd.Matrix
	inner          int
	part           triangle
}

const (
	// A panel of b, at most blockDepth deep, stays in the nearest cache that holds it,
	// while blockRows rows of a stay in L2. They are whole strips for every set.
	blockDepth = 256
	blockRows  = 72
	// blockCols is how many columns are packed at once: whole panels for every set.
	blockCols = 960
	// wideCols is how many columns of c repay a copy of a.
	wideCols = 96
	// packRows is how many rows of c repay a copy of b.
	packRows = 24
	// cachedValues is the span of memory that the L1 cache holds with room to spare.
	cachedValues = 3072
	// cachedInL2 is the same for the L2 cache.
	cachedInL2 = 1 << 16
)

func (asm assembly) matMul(transA, transB bool, alpha float64, a, b simd.Matrix, beta float64, c simd.Matrix) {
	inner := checkProduct(transA, transB, &a, &b, &c)
	if inner == 0 || c.Rows == 0 || c.Cols == 0 {
		scaleMatrix(&c, beta)
		return
	}
	p := product{asm: asm, transA: transA, transB: transB, alpha: alpha, beta: beta, a: &a, b: &b, c: &c, inner: inner}
	switch {
	case c.Cols == 1 && c.Rows > 1 && (transA || inner >= 2*lanes):
		p.timesVector()
	case transB && !transA && inner >= 8*c.Rows:
		p.byDots()
	default:
		p.byPanels()
	}
}

func (asm assembly) triMul(trans bool, a, lower, c simd.Matrix) {
	checkTriMul(&a, &lower, &c)
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	p := product{asm: asm, transB: trans, alpha: 1, a: &a, b: &lower, c: &c, inner: c.Cols, part: lowerPart}
	if trans {
		p.part = upperPart
	}
	if trans && c.Rows <= 2 && c.Cols >= 16 {
		p.byDots()
		return
	}
	p.byPanels()
}

// timesVector computes a single column as the row cᵀ = op(b)ᵀ·op(a)ᵀ, which fills the lanes.
func (p *product) timesVector() {
	b, c := packed(p.b.Data, 1, p.inner), packed(p.c.Data, 1, p.c.Rows)
	gather, scatter := !p.transB && p.b.Stride != 1, p.c.Stride != 1
	if gather || scatter {
		w := getWorkspace()
		defer w.release()
		if gather {
			b.Data = w.take(p.inner)
			p.asm.transposeBlock(b.Data, 1, p.b.Data, p.b.Stride, p.inner, 1)
		}
		if scatter {
			c.Data = w.take(c.Cols)
			p.asm.transposeBlock(c.Data, 1, p.c.Data, p.c.Stride, c.Cols, 1)
		}
	}
	row := product{asm: p.asm, transB: !p.transA, alpha: p.alpha, beta: p.beta, a: &b, b: p.a, c: &c, inner: p.inner}
	if row.transB {
		row.byDots()
	} else {
		row.byPanels()
	}
	if scatter {
		p.asm.transposeBlock(p.c.Data, p.c.Stride, c.Data, 1, 1, c.Cols)
	}
}

// byDots computes a·bᵀ from dot products of rows, which needs no packing.
func (p *product) byDots() {
	const maxDepth, maxRows = 1024, 3
	a, b, c, beta := p.a, p.b, p.c, p.beta
	width := max(lanes, piece/min(p.inner, maxDepth)&^(lanes-1))
	if p.part == upperPart {
		width = 4 * lanes
	}
	vectorCols := c.Cols &^ (lanes - 1)
	for k := 0; k < p.inner; k, beta = k+maxDepth, 1 {
		depth := min(maxDepth, p.inner-k)
		for j := 0; j < vectorCols; j += width {
			cols, depth := min(width, vectorCols-j), depth
			if p.part == upperPart {
				depth = min(depth, j+cols-k)
			}
			for i := 0; i < c.Rows && depth > 0; i += maxRows {
				p.asm.RowDots[min(maxRows, c.Rows-i)](&c.Data[i*c.Stride+j], c.Stride, &a.Data[i*a.Stride+k], a.Stride,
					&b.Data[j*b.Stride+k], b.Stride, cols, depth, p.alpha, beta)
			}
		}
		for i := range c.Rows {
			for j := vectorCols; j < c.Cols; j++ {
				sum := p.alpha * p.asm.Dot(a.Data[i*a.Stride+k:][:depth], b.Data[j*b.Stride+k:])
				if beta != 0 {
					sum += beta * c.Data[i*c.Stride+j]
				}
				c.Data[i*c.Stride+j] = sum
			}
		}
	}
}

// nextPanel returns the width of the next panel when left columns remain. It never
// leaves a last panel of a single vector, which would run at half speed.
func (asm assembly) nextPanel(left int) int {
	if left > asm.PanelWidth && left <= asm.PanelWidth+max(asm.VectorWidth, 3) {
		return asm.PanelWidth - max(asm.VectorWidth, lanes)
	}
	return min(left, asm.PanelWidth)
}

// byPanels cuts the product into blocks that suit the caches. An operand is copied
// only if it must be transposed, or if it is scattered and used often enough.
func (p *product) byPanels() {
	rows, cols, panelWidth := p.c.Rows, p.c.Cols, p.asm.PanelWidth
	depth := p.inner
	if limit := p.depthLimit(); depth > limit {
		blocks := (depth + limit - 1) / limit
		depth = (depth + blocks - 1) / blocks
	}
	var aStore, bStore []float64
	packA := p.transA && cols >= wideCols && depth*p.a.Stride > 8*cachedValues
	packB := p.transB || rows >= packRows && cols > panelWidth && depth*p.b.Stride > cachedValues
	if packA || packB {
		w := getWorkspace()
		defer w.release()
		if packA {
			aStore = w.take(2 * blockRows * paddedStride(depth))
		}
		if packB {
			bStore = w.take(depth * min(cols+panelWidth, blockCols+2*panelWidth))
		}
	}
	height := blockRows
	if depth < blockDepth/2 {
		height = 2 * blockRows
	}
	for j, fetched := 0, false; j < cols; {
		end := j + blockCols
		if end+panelWidth >= cols {
			end = cols
		}
		for k := 0; k < p.inner; k += depth {
			block := productBlock{firstCol: j, endCol: end, firstInner: k, endInner: min(k+depth, p.inner)}
			if packB && !p.transB && p.part == whole && p.b.Rows*p.b.Cols > cachedInL2 && cols >= wideCols {
				p.packByRows(&block, bStore)
			} else if !p.transB && !p.streamsB() && !fetched {
				p.asm.prefetchBlock(p.b, k, j, block.endInner-k, end-j)
			}
			for i := 0; i < rows; i += height {
				if p.transA && !fetched {
					p.asm.prefetchBlock(p.a, k, i, block.endInner-k, min(height, rows-i))
				}
				block.upcoming = p.upcoming(&block, i, height)
				p.multiplyBlock(&block, i, min(height, rows-i), aStore, bStore)
			}
			fetched = block.upcoming[1] != nil
		}
		j = end
	}
}

// streamsB reports whether b has rows so long, and is used so little, that it is best
// read straight from memory, along as few rows as the processor can follow at once.
func (p *product) streamsB() bool {
	return !p.transB && p.c.Rows <= 4 && p.b.Cols >= 2048
}

// depthLimit returns the most of the inner dimension that one block may take.
func (p *product) depthLimit() int {
	switch {
	case p.streamsB():
		return 8
	case p.c.Rows < packRows && !p.transB && p.c.Cols > wideCols/2:
		return 32 // b is read in place, so a panel's rows must not evict each other
	case p.transA && p.c.Cols < wideCols:
		return min(max(cachedValues/p.a.Stride, 56), blockDepth)
	}
	return blockDepth
}

// paddedStride returns an odd number of cache lines that holds n values, so that rows
// fall in different sets of the cache.
func paddedStride(n int) int { return (n+cacheLine-1)&^(cacheLine-1) | cacheLine }

// prefetchBlock streams in a block of a matrix that is too big for the L2 cache. The
// panels walk down its columns, a pattern that the processor fetches slowly.
func (asm assembly) prefetchBlock(a *simd.Matrix, i, j, rows, cols int) {
	if a.Rows*a.Cols > cachedInL2 && a.Cols > asm.PanelWidth {
		asm.Touch(&a.Data[i*a.Stride+j], a.Stride, rows, cols)
	}
}

// A productBlock is a range of the columns and of the inner dimension.
type productBlock struct {
	firstCol, endCol, firstInner, endInner int
	// upcoming holds up to two stretches of memory for the panels to fetch as they work.
	upcoming [2][]float64
	// packed says that the copy of b is made already.
	packed bool
}

// upcoming returns what the block after the one at row i reads, where that is large and
// in one piece: the next rows of a tall b in a·bᵀ, of a tall a or, in aᵀ·b, of both.
func (p *product) upcoming(block *productBlock, i, height int) (stretches [2][]float64) {
	rowsOf := func(a *simd.Matrix, first, count int) []float64 {
		if first >= a.Rows || a.Rows*a.Cols <= cachedInL2 || a.Stride > 2*a.Cols {
			return nil
		}
		return a.Data[first*a.Stride:][:(min(count, a.Rows-first)-1)*a.Stride+a.Cols]
	}
	switch depth := block.endInner - block.firstInner; {
	case p.transB && p.c.Rows <= height && p.inner*blockCols <= cachedInL2/2:
		stretches[0] = rowsOf(p.b, block.endCol, blockCols)
	case !p.transA && depth == p.inner:
		stretches[0] = rowsOf(p.a, i+height, height)
	case p.transA && !p.transB && p.c.Rows <= height && p.c.Cols < wideCols:
		if stretches[0] = rowsOf(p.a, block.endInner, depth); p.c.Cols >= 2*p.asm.PanelWidth && stretches[0] != nil {
			stretches[1] = rowsOf(p.b, block.endInner, depth)
		}
	}
	return stretches
}

// share returns the part of the upcoming memory that the given one of some panels
// fetches, in so many steps. If there is none, the panel goes nowhere from idle.
func (b *productBlock) share(panel, panels, steps int, idle *float64) (ahead *float64, step int) {
	stretch := b.upcoming[0]
	if half := panels / 2; b.upcoming[1] != nil && panel >= half {
		stretch, panel, panels = b.upcoming[1], panel-half, panels-half
	} else if b.upcoming[1] != nil {
		panels = half
	}
	step = min(cacheLine, (len(stretch)+panels*steps-1)/(panels*steps))
	if first := panel * steps * step; first < len(stretch) {
		return &stretch[first], step
	}
	return idle, 0
}

// multiplyBlock adds a block's part to rows i to i+rows of c. A store that is not
// nil receives a copy of its operand; b's is made for the first rows and then reused.
func (p *product) multiplyBlock(block *productBlock, i, rows int, aStore, bStore []float64) {
	k := block.firstInner
	var a []float64
	aRowStride, aColStride := 1, p.a.Stride
	switch {
	case !p.transA:
		a, aRowStride, aColStride = p.a.Data[i*p.a.Stride+k:], p.a.Stride, 1
	case aStore == nil:
		a = p.a.Data[k*p.a.Stride+i:]
	default:
		depth := block.endInner - k
		a, aRowStride, aColStride = aStore, paddedStride(depth), 1
		p.asm.transpose(simd.Matrix{Rows: rows, Cols: depth, Stride: aRowStride, Data: a}, blockOf(p.a, k, i, depth, rows))
	}
	cAhead := 0
	if p.c.Cols > blockCols {
		cAhead = p.asm.PanelWidth // such rows are too far apart for the processor to follow
	}
	for j, width, panel := block.firstCol, 0, 0; j < block.endCol; j, panel = j+width, panel+1 {
		width = p.asm.nextPanel(block.endCol - j)
		from, to, start := k, block.endInner, 0
		switch p.part {
		case lowerPart:
			from, start = max(from, j), j
		case upperPart:
			to = min(to, j+width)
		}
		if from >= to {
			continue
		}
		beta := 1.0
		if from == start {
			beta = p.beta
		}
		var b []float64
		bStride := p.b.Stride
		if bStore == nil {
			b = p.b.Data[from*bStride+j:]
		} else {
			b, bStride = bStore, p.asm.packedWidth(width)
			bStore = bStore[(to-from)*bStride:]
			if i == 0 && !block.packed {
				p.packPanel(b, bStride, from, j, to-from, width)
			}
		}
		ahead, step := &b[0], 0
		if block.upcoming[0] != nil {
			panels := (block.endCol - block.firstCol + p.asm.PanelWidth - 1) / p.asm.PanelWidth
			ahead, step = block.share(panel, panels, (to-from)*max(1, rows/p.asm.PanelHeight), ahead)
		}
		p.asm.Panel[width](&p.c.Data[i*p.c.Stride+j], p.c.Stride, &a[(from-k)*aColStride], aRowStride, aColStride,
			&b[0], bStride, rows, width, to-from, p.alpha, beta, ahead, step, cAhead)
	}
}

// packedWidth rounds a panel's width up to whole registers.
func (asm assembly) packedWidth(width int) int {
	return (width + asm.VectorWidth - 1) & -asm.VectorWidth
}

// packByRows copies all the panels of a block of b, a few rows at a time. A block too
// large for the cache would otherwise be fetched once for each panel that shares a line.
func (p *product) packByRows(block *productBlock, store []float64) {
	const rows = 8
	depth := block.endInner - block.firstInner
	for k := 0; k < depth; k += rows {
		for j, width, panel := block.firstCol, 0, store; j < block.endCol; j += width {
			width = p.asm.nextPanel(block.endCol - j)
			stride := p.asm.packedWidth(width)
			p.packPanel(panel[k*stride:], stride, block.firstInner+k, j, min(rows, depth-k), width)
			panel = panel[depth*stride:]
		}
	}
	block.packed = true
}

// packPanel copies the depth×width part of op(b) whose corner is (k, j).
func (p *product) packPanel(dst []float64, stride, k, j, depth, width int) {
	if p.transB {
		p.asm.transposeBlock(dst, stride, p.b.Data[j*p.b.Stride+k:], p.b.Stride, width, depth)
	} else {
		p.asm.CopyPanel(&dst[0], stride, &p.b.Data[k*p.b.Stride+j], p.b.Stride, depth, width)
	}
}

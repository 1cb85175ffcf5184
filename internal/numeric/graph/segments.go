package graph

import (
	"sync"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/parallel"
)

// A long loop runs in segments of its rows, which idle workers can share. The segments
// depend on the shape alone and are added up in order, so the bits do not depend on who ran them.

// rowCost estimates the time of one row in one lane, in multiplications of a matrix product.
func (l *loop) rowCost() (cost int) {
	const perInstruction, perSparseEntry = 10, 24
	for _, in := range l.body.instructions {
		if in.node.n > 1 {
			cost += perInstruction
		}
		if in.node.kind == opRowMatMul || in.node.kind == opSinkMatMul {
			p := in.node.source().attr.(dataProduct)
			if p.sparse != nil {
				cost += perSparseEntry * p.entries() / l.rows
			} else {
				cost += p.data.Cols
			}
		}
	}
	return cost
}

// segmentsFor returns into how many segments to cut work of the given cost, each of which
// must clear and add up an output of the given size. They get longer as they get more.
func segmentsFor(cost float64, output int) int {
	const leastCost, perOutput, most = 4e5, 400, 16
	n := 1
	for least := leastCost; n < most && cost >= float64(2*n)*max(least, perOutput*float64(output)); least *= 3 {
		n *= 2
	}
	return n
}

// segmentedLoop is a loop bound to a workspace, with a runner for each worker that has joined in.
type segmentedLoop struct {
	*loop
	workspace *workspace
	args      []value
	output    []float64
	rowCost   float64

	// The current run has so many rows and segments, and the output of each segment in partial.
	count, segments int
	partial         dense.Buffer
	pace            parallel.Pace

	mutex sync.Mutex
	idle  []*runningLoop
}

func (b *binder) emitLoop(l *loop, dst []float64, args []value) {
	// Fewer lanes than this wait on memory, and save little.
	const leastLanes = 8
	s := &segmentedLoop{loop: l, workspace: b.workspace, args: args, output: dst, rowCost: float64(l.rowCost() * max(b.width, leastLanes))}
	s.idle = []*runningLoop{l.bind(b.workspace, args, len(dst))}
	task := s.runSegment
	b.do(func() { s.run(task) })
}

func (s *segmentedLoop) run(task func(int) error) {
	w, size := s.workspace, len(s.output)
	if s.count = s.rows; s.sampled {
		s.count = len(w.rows)
	}
	if s.segments = segmentsFor(s.rowCost*float64(s.count), size); s.segments == 1 || w.pool.IsSerial() {
		// One worker adds the segments up as it goes, and need not keep them.
		copy(s.output, s.segment(s.idle[0], 0))
		for k := 1; k < s.segments; k++ {
			w.table.Axpy(1, s.segment(s.idle[0], k), s.output)
		}
	} else {
		partial := s.partial.Vector(s.segments * size)
		_ = w.pool.Run(&s.pace, s.segments, task)
		copy(s.output, partial)
		for k := 1; k < s.segments; k++ {
			w.table.Axpy(1, partial[k*size:][:size], s.output)
		}
	}
	if s.sampled {
		scale := float64(s.rows) / float64(s.count)
		for i := range s.output {
			s.output[i] *= scale
		}
	}
}

// segment returns the output of segment k, which lasts until r's next run.
func (s *segmentedLoop) segment(r *runningLoop, k int) []float64 {
	tiles := (s.count + r.tileRows - 1) / r.tileRows
	edge := func(k int) int { return min(tiles*k/s.segments*r.tileRows, s.count) }
	return r.run(edge(k), edge(k+1), s.workspace.rows)
}

func (s *segmentedLoop) runSegment(k int) error {
	r := s.acquire()
	copy(s.partial[k*len(s.output):], s.segment(r, k))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.idle = append(s.idle, r)
	return nil
}

func (s *segmentedLoop) acquire() *runningLoop {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		r := s.idle[last]
		s.idle = s.idle[:last]
		return r
	}
	return s.bind(&workspace{table: s.workspace.table, width: s.workspace.width}, s.args, len(s.output))
}

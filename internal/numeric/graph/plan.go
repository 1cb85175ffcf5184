package graph

import (
	"math"
	"slices"
	"sync"
)

// plan is a graph put in order, with its values assigned to reusable buffers. It
// does not depend on the number of lanes.
type plan struct {
	instructions []instruction
	buffers      []int // the elements in each
	results      []int // the instruction of each root
}

type instruction struct {
	node   *Node
	args   []int // instructions
	buffer int   // or noBuffer
	offset int   // of a value that is written straight into a concatenation
}

const noBuffer = -1

type planOptions struct {
	// tiled marks the body of a loop, which treats nodes of one element as given.
	tiled bool
	// withGradient has tiled sums find their derivatives.
	withGradient bool
}

func newPlan(roots []*Node, options planOptions) *plan {
	s := schedulers.Get().(*scheduler)
	s.planOptions = options
	p := &plan{results: each(roots, s.place)}
	p.instructions = slices.Clone(s.instructions)
	s.release()
	uses := p.countUses()
	p.fuseMulAdd(uses)
	p.assignBuffers(uses, options.tiled)
	return p
}

// scheduler lowers nodes, and lists them once each, after their arguments.
type scheduler struct {
	planOptions
	instructions []instruction
	placed       map[*Node]int
	same         map[signature]int
	// spareArgs is where the next instructions' arguments go.
	spareArgs []int
}

// A small model's fit would spend more on growing a scheduler's maps than on running them.
var schedulers = sync.Pool{New: func() any { return &scheduler{placed: map[*Node]int{}, same: map[signature]int{}} }}

func (s *scheduler) release() {
	const mostKept = 1024 // larger maps would take long to clear
	if len(s.placed) <= mostKept {
		clear(s.placed)
		clear(s.same)
		clear(s.instructions)
		s.instructions = s.instructions[:0]
		schedulers.Put(s)
	}
}

func (s *scheduler) placeAll(args []*Node) []int {
	if len(args) > len(s.spareArgs) {
		s.spareArgs = make([]int, max(len(args), 256))
	}
	placed := s.spareArgs[:len(args):len(args)]
	s.spareArgs = s.spareArgs[len(args):]
	for i, arg := range args {
		placed[i] = s.place(arg)
	}
	return placed
}

// signature identifies the value of a simple operation.
type signature struct {
	// It has no padding, so that it is hashed in one piece.
	function  *function
	n, offset int
	bits      uint64
	args      [3]int32
	kind      int32
}

func (s *scheduler) place(x *Node) int {
	i, ok := s.placed[x]
	if !ok {
		i = s.placeNew(x)
		s.placed[x] = i
	}
	return i
}

func (s *scheduler) placeNew(x *Node) int {
	in := instruction{node: x, buffer: noBuffer}
	key := signature{kind: int32(x.kind), n: x.n, offset: x.offset}
	c, simple := x.Number()
	key.bits = math.Float64bits(c)
	if !s.tiled || x.n > 1 {
		if y := x.lowered(s.withGradient); y != nil {
			return s.place(y)
		}
		in.args = s.placeAll(x.args)
		if x.kind.elementwise() || x.kind == opSlice || x.kind == opReduce {
			simple, key.function, key.bits = true, x.function(), uint64(len(in.args))
			for i, arg := range in.args {
				key.args[i] = int32(arg)
			}
			if x.kind == opAdd || x.kind == opMul || x.kind == opMax {
				key.args[0], key.args[1] = min(key.args[0], key.args[1]), max(key.args[0], key.args[1])
			}
		}
	}
	if simple {
		if i, ok := s.same[key]; ok {
			return i
		}
		s.same[key] = len(s.instructions)
	}
	s.instructions = append(s.instructions, in)
	return len(s.instructions) - 1
}

func (p *plan) countUses() []int {
	uses := make([]int, len(p.instructions))
	for _, in := range p.instructions {
		for _, arg := range in.args {
			uses[arg]++
		}
	}
	for _, result := range p.results {
		uses[result]++
	}
	return uses
}

// fuseMulAdd moves each product into the sum that is its only use.
func (p *plan) fuseMulAdd(uses []int) {
	for i := range p.instructions {
		sum := &p.instructions[i]
		if sum.node.kind != opAdd {
			continue
		}
		for side, arg := range sum.args {
			mul := &p.instructions[arg]
			if mul.node.kind != opMul || mul.args == nil || uses[arg] > 1 || mul.node.n != sum.node.n {
				continue
			}
			sum.node = &Node{kind: opMulAdd, n: sum.node.n}
			sum.args = []int{mul.args[0], mul.args[1], sum.args[1-side]}
			mul.args, uses[arg] = nil, 0
			break
		}
	}
}

// stored reports whether the instruction writes to a buffer of its own.
func (in *instruction) stored() bool {
	switch k := in.node.kind; {
	case k == opSlice, k.class() == classSink:
		return false
	case k == opLoop, k.class() == classLoad, k.class() == classFused:
		return true
	}
	return len(in.args) > 0
}

// findHomes returns, for each value that can be written straight into a
// concatenation, that concatenation. It sets their offsets.
func (p *plan) findHomes(tiled bool) []*instruction {
	homes := make([]*instruction, len(p.instructions))
	for i := range p.instructions {
		home := &p.instructions[i]
		if home.node.kind != opConcat || tiled {
			continue
		}
		for k, arg := range home.args {
			if part := &p.instructions[arg]; part.stored() && part.node.kind != opConcat && homes[arg] == nil {
				homes[arg], part.offset = home, home.node.index[k]
			}
		}
	}
	return homes
}

// assignBuffers gives each value a buffer, which is free again after its last use.
func (p *plan) assignBuffers(uses []int, tiled bool) {
	var pending []int // the uses left of each buffer
	free := map[int][]int{}
	release := func(args []int) {
		for _, arg := range args {
			if b := p.instructions[arg].buffer; b != noBuffer {
				if pending[b]--; pending[b] == 0 {
					free[p.buffers[b]] = append(free[p.buffers[b]], b)
				}
			}
		}
	}
	take := func(n int) (buffer int) {
		if last := len(free[n]) - 1; last >= 0 {
			buffer, free[n] = free[n][last], free[n][:last]
			return buffer
		}
		p.buffers, pending = append(p.buffers, n), append(pending, 0)
		return len(p.buffers) - 1
	}
	homes := p.findHomes(tiled)
	for i := range p.instructions {
		in := &p.instructions[i]
		n := in.node.n
		// A scalar that is broadcast from within a buffer must outlive the operation.
		inPlace := (in.node.kind.elementwise() || in.node.kind.class() == classFused) &&
			!slices.ContainsFunc(in.args, func(arg int) bool {
				a := p.instructions[arg]
				return a.buffer != noBuffer && a.node.n < n && p.buffers[a.buffer] == n
			})
		inPlace = inPlace && homes[i] == nil
		if inPlace {
			release(in.args)
		}
		switch {
		case in.node.kind == opSlice && in.args != nil:
			in.buffer = p.instructions[in.args[0]].buffer
		case !in.stored() || tiled && n == 1 || in.buffer != noBuffer:
		case homes[i] != nil:
			// The part's use by its home keeps the buffer until the home is complete.
			if homes[i].buffer == noBuffer {
				homes[i].buffer = take(homes[i].node.n)
			}
			in.buffer = homes[i].buffer
		default:
			in.buffer = take(n)
		}
		if in.buffer != noBuffer {
			pending[in.buffer] += uses[i]
		}
		if !inPlace {
			release(in.args)
		}
	}
}

// footprint returns the number of values that one lane takes up.
func (p *plan) footprint() int {
	total := 0
	for _, n := range p.buffers {
		total += n
	}
	for _, in := range p.instructions {
		if in.node.IsConst() || in.node.kind == opInput {
			total += in.node.n
		}
	}
	return total
}

package vec

import (
	"maps"
	"math"
	"slices"
)

// A registerSet holds the registers that are live at one point, or that interfere with one.
type registerSet map[*register]bool

// allocate numbers the registers by colouring their interference graph, as in
// Chaitin's method: it merges the two sides of a move where it can, and spills to the
// frame until the rest fit.
func (r *routine) allocate() {
	r.coalesce(r.interference())
	for {
		graph := r.interference()
		failed := r.colour(graph)
		if failed == nil {
			return
		}
		r.spill(r.cheapest(failed, graph))
	}
}

// walkBack calls visit for each instruction, last first, with the registers that are
// live after it. It reports whether the sets at the labels grew.
func (r *routine) walkBack(atLabel map[Label]registerSet, visit func(*instruction, registerSet)) (grew bool) {
	live := registerSet{}
	for _, in := range slices.Backward(r.code) {
		if in.label != "" && len(live) > len(atLabel[in.label]) {
			atLabel[in.label], grew = maps.Clone(live), true
		}
		if in.always {
			clear(live)
		}
		maps.Copy(live, atLabel[in.jump])
		visit(in, live)
		delete(live, in.actual[0])
		for _, used := range in.actual[1:] {
			live[used] = true
		}
	}
	if len(live) > 0 {
		panic("a register is read before it is written")
	}
	return grew
}

func (r *routine) interference() map[*register]registerSet {
	atLabel, graph := map[Label]registerSet{}, map[*register]registerSet{}
	for r.walkBack(atLabel, func(*instruction, registerSet) {}) {
	}
	for _, in := range r.code {
		graph[in.actual[0]] = registerSet{}
	}
	r.walkBack(atLabel, func(in *instruction, live registerSet) {
		written := in.actual[0]
		for other := range live {
			if written != nil && other != written && other.class == written.class && !(in.move && other == in.actual[1]) {
				graph[written][other], graph[other][written] = true, true
			}
		}
	})
	return graph
}

func (r *routine) coalesce(graph map[*register]registerSet) {
	for _, move := range r.code {
		if !move.move {
			continue
		}
		kept, dropped := move.actual[0], move.actual[1]
		if kept == dropped || graph[kept][dropped] {
			continue
		}
		kept.pinned = kept.pinned || dropped.pinned
		for other := range graph[dropped] {
			graph[kept][other], graph[other][kept] = true, true
		}
		for _, in := range r.code {
			in.replace(dropped, kept)
		}
	}
}

func (in *instruction) replace(old, replacement *register) {
	for i, reg := range in.actual {
		if reg == old {
			in.actual[i] = replacement
		}
	}
}

// colour numbers the registers in the order of their first writes, and returns the
// first for which no number is left. It prefers the number of an operand, which spares
// a move before an instruction that overwrites one.
func (r *routine) colour(graph map[*register]registerSet) (failed *register) {
	done := registerSet{}
	for _, in := range r.code {
		reg := in.actual[0]
		if reg == nil || done[reg] {
			continue
		}
		var choices []int
		for _, operand := range in.actual[1:] {
			if done[operand] && operand.class == reg.class {
				choices = append(choices, operand.number)
			}
		}
		choices = append(choices, r.set.registers[reg.class]...)
		for other := range graph[reg] {
			if done[other] {
				choices = slices.DeleteFunc(choices, func(n int) bool { return n == other.number })
			}
		}
		if len(choices) == 0 {
			return reg
		}
		reg.number, done[reg] = choices[0], true
	}
	return nil
}

// cheapest returns the register, of failed and its neighbours, with the fewest uses
// for each conflict that spilling it removes. A use counts tenfold for each loop around it.
func (r *routine) cheapest(failed *register, graph map[*register]registerSet) (best *register) {
	uses := map[*register]float64{}
	for _, in := range r.code {
		for _, reg := range in.actual {
			uses[reg] += math.Pow10(in.loopDepth)
		}
	}
	least := math.Inf(1)
	for _, in := range r.code {
		if reg := in.actual[0]; (reg == failed || graph[failed][reg]) && !reg.pinned {
			if cost := uses[reg] / float64(len(graph[reg])); cost < least {
				best, least = reg, cost
			}
		}
	}
	return best
}

// spill keeps reg in the frame. Loads and stores leave the flags alone, so they can
// stand between a comparison and its jump.
func (r *routine) spill(reg *register) {
	slot, code := Local(1), r.code
	if reg.class == vectorClass {
		r.frame = slot.offset + r.set.lanes
	}
	r.code = nil
	for _, in := range code {
		reloaded := &register{class: reg.class, pinned: true}
		in.replace(reg, reloaded)
		r.loopDepth = in.loopDepth
		if slices.Contains(in.actual[1:], reloaded) {
			r.set.restore(reloaded, slot)
		}
		r.code = append(r.code, in)
		if in.actual[0] == reloaded {
			r.set.save(slot, reloaded)
		}
	}
}

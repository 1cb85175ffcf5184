package importance

import (
	"slices"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/quasi"
)

// Replicates is the number of independent sets in an evenly spread sample. Row i belongs to set i
// modulo that number, and the spread between the sets measures the Monte Carlo error.
const Replicates = 8

// mostEvenComponents keeps each component's run of the sequence long enough to be even.
const mostEvenComponents = 6

// SpreadEvenly has the first draws of an empty sample made by randomised quasi-Monte Carlo, and
// returns how many those are. It returns 0, and changes nothing, unless the plan allows for
// them and both the mixture and the defensive proposal are made of a few normal components.
//
// Each such draw has the density that an independent one would, and they come in random order.
// So every estimate keeps its formula, and the usual standard error errs on the high side.
func (s *Sample) SpreadEvenly() int {
	t := s.stepper.Target
	notNormal := func(c family.Component) bool { return c.Family() != family.Normal{} }
	if s.defensive == nil || s.defensive != s.widened.Density || len(s.own.Components) > mostEvenComponents ||
		slices.ContainsFunc(s.widened.Components, notNormal) || t.Budget.Left() < t.Plan.FirstDraws {
		return 0
	}
	s.even = t.Plan.EvenDraws
	return s.even
}

// Even reports whether all the draws are spread evenly.
func (s *Sample) Even() bool { return s.even > 0 && s.Len() == s.even }

// drawEvenly makes all the stored draws. Each task's rows have the mixture's own first.
func (s *Sample) drawEvenly() {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.source.Seed(s.stepper.Rand.Uint64(), s.Salt)
	perTask, own := s.evenTask()
	for replicate := range Replicates {
		s.dealEvenly(w, s.own, w.shuffledRows(replicate, own, perTask, s.even))
		s.dealEvenly(w, s.widened, w.shuffledRows(own+replicate, perTask, perTask, s.even))
	}
}

// evenTask returns the draws in each task of an even sample, and how many of those are the mixture's own.
func (s *Sample) evenTask() (all, own int) {
	all = s.stepper.Target.Plan.DrawsPerTask
	return all, all - all/defensiveEvery
}

// shuffledRows returns one replicate's rows from lo up to hi of each task, among n rows. In the
// sequence's own order, the draws of two fits would move in step.
func (w *workspace) shuffledRows(lo, hi, perTask, n int) []int {
	rows := w.rows[:0]
	for task := 0; task < n; task += perTask {
		for row := task + lo; row < task+hi; row += Replicates {
			rows = append(rows, row)
			at := w.source.Uint64() >> 32 * uint64(len(rows)) >> 32
			rows[len(rows)-1], rows[at] = rows[at], row
		}
	}
	w.rows = rows
	return rows
}

// GroupEvenly puts the mixture's own draws of an even sample first, each in a row of its replicate,
// and moves the weights along with them.
func (s *Sample) GroupEvenly(weights []float64) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	perTask, own := s.evenTask()
	for _, x := range [][]float64{s.Draws.Data, s.LogP, s.LogQ, s.LogRatio, weights} {
		width := len(x) / s.even
		defensive, kept := w.z.Vector(len(x))[:0], x[:0]
		for task := range slices.Chunk(x, perTask*width) {
			defensive, kept = append(defensive, task[own*width:]...), append(kept, task[:own*width]...)
		}
		copy(x[len(kept):], defensive)
	}
	for i := range s.Defensive {
		s.Defensive[i] = i*perTask >= own*s.even
	}
}

// dealEvenly sets the given rows from m. Each component takes a run of a new sequence,
// whose length is its share of the rows, rounded up or down at random.
func (s *Sample) dealEvenly(w *workspace, m step.Mix, rows []int) {
	dim := s.Draws.Cols
	var shift quasi.Shift
	for j := range dim {
		shift[j] = uint32(w.source.Uint64())
	}
	dealt, due := 0, float64(w.source.Uint64()>>11)/(1<<53)
	for k, c := range m.Components {
		due += m.Weights[k] * float64(len(rows))
		end := min(int(due), len(rows))
		if k == len(m.Components)-1 {
			end = len(rows)
		}
		if end == dealt {
			continue
		}
		location, noise, offsets := c.Location(), w.parts.Matrix(end-dealt, dim), w.z.Matrix(end-dealt, dim)
		shift.Next(noise)
		c.Forward(offsets, noise)
		for i, row := range rows[dealt:end] {
			z, offset := s.Draws.Data[row*dim:][:len(location)], offsets.Data[i*dim:][:len(location)]
			for j, centre := range location {
				z[j] = centre + offset[j]
			}
		}
		dealt = end
	}
}

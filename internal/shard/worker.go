package shard

import (
	"bytes"
	"encoding/gob"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/text"
)

// stage names what a pass does.
type stage string

const (
	counting  stage = "census"
	sampling  stage = "sample"
	measuring stage = "moments"
	summing   stage = "likelihood"
	weighing  stage = "influence"
)

// task is all that a worker is told. It lives only as long as a fit, so its form has no version.
type task struct {
	Stage   stage
	Seed    uint64
	Columns Columns
	Layout  layout
	Design  *design
	Coding  []byte
	// Draws has named values in each row: a batch for the likelihood, or the probes of the influence.
	Names []string
	Draws *mat.Dense
}

// result is what some rows come to in one pass. The zero value is that of no rows.
type result struct {
	Counts Counts
	// Fault is the error of an unusable row, or empty. It is no error of the bundle, which a runner would try again.
	Fault  string
	Census *census
	Picks  picks
	// Sums has the moments, the influence, or the log likelihood at each draw. Gradients is laid out as the draws are.
	Sums      []sum
	Gradients []float64
}

func (r *result) merge(other *result) {
	r.Counts.Used += other.Counts.Used
	r.Counts.Dropped += other.Counts.Dropped
	r.Counts.Digest += other.Counts.Digest
	r.Counts.Missing = extended(r.Counts.Missing, len(other.Counts.Missing))
	for j, gaps := range other.Counts.Missing {
		r.Counts.Missing[j] += gaps
	}
	r.Fault = max(r.Fault, other.Fault)
	if r.Census == nil {
		r.Census = other.Census
	} else if other.Census != nil {
		r.Census.merge(other.Census)
	}
	if r.Picks == nil {
		r.Picks = picks{}
	}
	for hash, pick := range other.Picks {
		r.Picks.add(hash, pick)
	}
	r.Sums = extended(r.Sums, len(other.Sums))
	for k, s := range other.Sums {
		r.Sums[k].merge(s)
	}
	r.addGradients(other.Gradients)
}

func (r *result) addGradients(more []float64) {
	r.Gradients = extended(r.Gradients, len(more))
	floats.Add(r.Gradients[:len(more)], more)
}

// extended returns x with zeros added, if it is shorter than n.
func extended[T any](x []T, n int) []T { return append(x, make([]T, max(n-len(x), 0))...) }

func encode(value any) ([]byte, error) {
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(value)
	return buffer.Bytes(), err
}

func decode(data []byte, value any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(value) }

// Total gathers the results of bundles. The zero value has none.
type Total struct{ result result }

// Add takes in what [Worker.Finish] or [Total.Bytes] returned. No bytes stand for no rows.
func (t *Total) Add(encoded []byte) error {
	var more result
	if len(encoded) == 0 {
		return nil
	}
	if err := decode(encoded, &more); err != nil {
		return err
	}
	t.result.merge(&more)
	return nil
}

// Merge takes in another total, which must not be used again.
func (t *Total) Merge(other *Total) { t.result.merge(&other.result) }

// Bytes returns the result of all their rows.
func (t *Total) Bytes() ([]byte, error) { return encode(&t.result) }

// A block has at most blockRows rows, and about blockCells numbers.
const blockRows, blockCells = 1 << 13, 1 << 20

// Worker reduces one bundle of rows. It holds a block of them at a time.
type Worker struct {
	task   task
	coding Coding
	result result

	// block has the complete rows that wait, each with one of hashes. Those beyond its length are memory for later ones.
	block                 []Row
	hashes, words, strata []uint64
	cleaned               map[string]string
}

// NewWorker starts a bundle of the pass that has this task.
func NewWorker(encoded []byte) (*Worker, error) {
	w := &Worker{cleaned: map[string]string{}}
	t := &w.task
	err := decode(encoded, t)
	if err != nil {
		return nil, err
	}
	width := len(t.Layout.Used.Names())
	w.result.Counts.Missing = make([]int, width)
	w.block = make([]Row, 0, min(blockRows, blockCells/max(width, len(t.Names), 1)))
	w.result.Picks = picks{}
	if t.Stage == counting {
		w.result.Census = newCensus(&t.Layout)
	}
	if t.Coding != nil {
		w.coding, err = Formulas.Open(t.Coding, t.Layout.Used)
	}
	return w, err
}

// Add takes one row, of which it keeps no memory.
func (w *Worker) Add(whole Row) {
	t, r := &w.task, &w.result
	if err := t.Columns.Check(whole); err != nil {
		r.Fault = max(r.Fault, err.Error())
		return
	}
	row, complete := w.project(whole)
	if !complete {
		r.Counts.Dropped++
		return
	}
	w.words = row.words(w.words)
	digest := hashOf(w.words)
	r.Counts.Used++
	r.Counts.Digest += digest
	w.block, w.hashes = w.block[:len(w.block)+1], append(w.hashes, mix(digest, t.Seed))
	if len(w.block) == cap(w.block) {
		w.flush()
	}
}

// project copies the cells that the regression reads to the block's next row, and counts their gaps.
func (w *Worker) project(whole Row) (_ Row, complete bool) {
	l, row := &w.task.Layout, &w.block[:len(w.block)+1][len(w.block)]
	row.Numbers, row.Labels, complete = extended(row.Numbers, len(l.NumbersAt)), extended(row.Labels, len(l.LabelsAt)), true
	for j, at := range l.NumbersAt {
		if row.Numbers[j] = whole.Numbers[at] + 0; math.IsNaN(row.Numbers[j]) { // adding 0 turns -0 into 0
			w.result.Counts.Missing[j]++
			complete = false
		}
	}
	for j, at := range l.LabelsAt {
		if row.Labels[j] = w.clean(whole.Labels[at]); row.Labels[j] == "" {
			w.result.Counts.Missing[len(l.NumbersAt)+j]++
			complete = false
		}
	}
	return *row, complete
}

// clean spells a label as a table would.
func (w *Worker) clean(label string) string {
	cleaned, known := w.cleaned[label]
	if !known {
		if cleaned = text.Clean(label); len(w.cleaned) < mostStrata {
			w.cleaned[label] = cleaned
		}
	}
	return cleaned
}

func (w *Worker) flush() {
	if len(w.block) > 0 && w.result.Fault == "" {
		if err := w.reduce(w.block); err != nil {
			w.result.Fault = err.Error()
		}
	}
	w.block, w.hashes = w.block[:0], w.hashes[:0]
}

// reduce adds a block to the result.
func (w *Worker) reduce(rows []Row) (err error) {
	t, r := &w.task, &w.result
	switch t.Stage {
	case counting:
		for i, row := range rows {
			r.Census.add(row, w.hashes[i], w.strataOf(row))
		}
	case sampling:
		influences := make([]float64, len(rows))
		if t.Draws != nil {
			influences, err = influence(w.coding, rows, t.Names, t.Draws)
		}
		for i, row := range rows {
			if chance := t.Design.chance(w.hashes[i], w.strataOf(row), influences[i]); uniform(w.hashes[i]) <= chance {
				r.Picks.add(w.hashes[i], pick{Row{slices.Clone(row.Numbers), slices.Clone(row.Labels)}, 1, chance})
			}
		}
	case measuring:
		err = w.coding.Measure(rows, r.addTerm)
	case summing:
		err = r.addLikelihood(w.coding, sample{rows: rows}, t.Names, t.Draws)
	case weighing:
		var influences []float64
		influences, err = influence(w.coding, rows, t.Names, t.Draws)
		r.addTerm(0, floats.Sum(influences))
	}
	return err
}

// strataOf returns memory that the next call overwrites.
func (w *Worker) strataOf(row Row) []uint64 {
	w.words = row.words(w.words)
	w.strata = w.task.Layout.strata(w.strata, row, w.words)
	return w.strata
}

func (r *result) addTerm(k int, term float64) {
	if k >= len(r.Sums) {
		r.Sums = extended(r.Sums, k+1)
	}
	r.Sums[k].add(term)
}

// addLikelihood adds the rows' log likelihood and its gradient at each draw.
func (r *result) addLikelihood(coding Coding, s sample, names []string, draws *mat.Dense) error {
	likelihood, err := coding.Likelihood(s.rows, s.weights, names)
	if likelihood == nil {
		return err
	}
	count, dim := draws.Dims()
	values, gradients := make([]float64, count), mat.NewDense(count, dim, nil)
	err = likelihood.LogDensity(values, gradients, draws)
	for k, value := range values {
		r.addTerm(k, value)
	}
	r.addGradients(gradients.RawMatrix().Data)
	return err
}

// Finish returns the bundle's result.
func (w *Worker) Finish() ([]byte, error) {
	w.flush()
	return encode(&w.result)
}

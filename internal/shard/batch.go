package shard

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/posterior"
)

// batch is the draws of one pass, and what it found at them.
type batch struct {
	// draws has one in each row. Under the weights, which sum to 1, they are a sample of the stand-in.
	draws   *mat.Dense
	weights []float64
	// all is what all the rows come to there.
	all *result
}

// newBatch picks draws of a stand-in. A quarter of them are picked without regard to their importance
// weights, so that the fit's defensive draws test the tails too.
func newBatch(p *posterior.Posterior, src rand.Source) *batch {
	count := max(leastDraws, 2*len(p.Names())+64)
	from := p.Weighted()
	if !p.Verdict().Grade.Trustworthy() || from.Len() < 2*count {
		from = p.Draws()
	}
	weights := from.Weights
	if weights == nil {
		weights = slices.Repeat([]float64{1 / float64(from.Len())}, from.Len())
	}
	chances := make([]float64, len(weights))
	for i, w := range weights {
		chances[i] = 0.75*w + 0.25/float64(len(weights))
	}
	b := &batch{draws: mat.NewDense(count, len(p.Names()), nil)}
	for k, i := range glmm.Resample(count, len(chances), chances, src) {
		b.draws.SetRow(k, from.Values.RawRowView(i))
		b.weights = append(b.weights, weights[i]/chances[i])
	}
	floats.Scale(1/floats.Sum(b.weights), b.weights)
	return b
}

// parts returns what the sample's certain rows come to at the draws, and what those left to chance do.
func (d *driver) parts(b *batch) (certain, chosen *result, err error) {
	count, dim := b.draws.Dims()
	part := func(weights []float64) *result {
		r := &result{Sums: make([]sum, count), Gradients: make([]float64, count*dim)}
		var s sample
		for i, w := range weights {
			if w > 0 {
				s.rows, s.weights = append(s.rows, d.sample.rows[i]), append(s.weights, w)
			}
		}
		if err == nil && len(s.rows) > 0 {
			err = r.addLikelihood(d.coding, s, d.task.Names, b.draws)
		}
		return r
	}
	ofCertain := floats.MulTo(make([]float64, len(d.sample.weights)), d.sample.weights, d.sample.shares(0))
	certain, chosen = part(ofCertain), part(floats.SubTo(ofCertain, d.sample.weights, ofCertain))
	return certain, chosen, err
}

// match compares a stand-in with all the rows, at its batch.
func (b *batch) match(c correction, certain, chosen *result) (judge.Match, error) {
	logRatios, err := c.evaluate(b.draws)
	if err != nil {
		return judge.Match{}, err
	}
	for k, total := range b.all.Sums {
		total.add(-certain.Sums[k].value())
		total.add(-c.share * chosen.Sums[k].value())
		logRatios[k] = snap(total.value() - logRatios[k])
	}
	return judge.Compare(b.draws, b.weights, logRatios), nil
}

// correction returns the next one, from the draws at which the gradients are finite.
func (b *batch) correction(certain, chosen *result) (_ correction, ok bool) {
	count, dim := b.draws.Dims()
	ofRows := mat.NewDense(count, dim, floats.SubTo(make([]float64, count*dim), b.all.Gradients, certain.Gradients))
	ofChosen, weights := mat.NewDense(count, dim, chosen.Gradients), slices.Clone(b.weights)
	for k := range weights {
		if !dense.Finite(floats.Sum(ofRows.RawRowView(k)) + floats.Sum(ofChosen.RawRowView(k))) {
			weights[k] = 0
			clear(ofRows.RawRowView(k))
			clear(ofChosen.RawRowView(k))
		}
	}
	floats.Scale(1/floats.Sum(weights), weights)
	// The likelihood does not depend on a group's sd, and a prior may fix a parameter.
	var at []int
	all := mat.NewDense(count, dim, b.all.Gradients)
	for j := range dim {
		x := mat.Col(nil, j, b.draws)
		if slices.Max(x)-slices.Min(x) > 1e-14*math.Abs(x[0]) && floats.Norm(mat.Col(x, j, all), 1) != 0 {
			at = append(at, j)
		}
	}
	f := newFrame(b.draws, weights, at)
	if f == nil {
		return correction{}, false
	}
	return fitCorrection(f, at, ofRows, ofChosen)
}

// probes returns the points at which a row's [influence] is measured: pairs of draws, each followed by its midpoint.
func (b *batch) probes() *mat.Dense {
	const pairs = 6
	probes := mat.NewDense(3*pairs, b.draws.RawMatrix().Cols, nil)
	for k, i := range glmm.Resample(2*pairs, len(b.weights), b.weights, rand.NewPCG(1, 1)) {
		first := 3 * (k % pairs)
		probes.SetRow(first+k/pairs, b.draws.RawRowView(i))
		floats.AddScaled(probes.RawRowView(first+2), 0.5, b.draws.RawRowView(i))
	}
	return probes
}

// influence returns how much each row's log likelihood bends between the probes. That is its share
// in the posterior's precision, which for a linear model is its leverage.
func influence(coding Coding, rows []Row, names []string, probes *mat.Dense) ([]float64, error) {
	bends := make([]float64, len(rows))
	likelihood, err := coding.Likelihood(rows, nil, names)
	if likelihood == nil {
		return bends, err
	}
	each := mat.NewDense(probes.RawMatrix().Rows, len(rows), nil)
	err = likelihood.LogLikelihood(each, probes, 0)
	for k := 0; k < probes.RawMatrix().Rows; k += 3 {
		for i := range bends {
			if bend := each.At(k, i) + each.At(k+1, i) - 2*each.At(k+2, i); dense.Finite(bend) {
				bends[i] += min(math.Abs(bend), 1) // so that no row takes up the whole sample
			}
		}
	}
	return bends, err
}

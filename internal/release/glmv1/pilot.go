package glmv1

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// pilot is the estimate while it is being made.
type pilot struct {
	*spec
	ops          arithmetic
	effects      []*effect
	inner, outer []*effect // as in the layout
	block        []float64
	noise        float64 // sigma or the dispersion

	// score and information are the first and minus the second derivative of each row's
	// weighted log likelihood by eta.
	eta, score, information []float64
	// likelihood and prior are the block's curvatures; prior leaves out the levels.
	likelihood, prior *mat.Dense
	priorMean         []float64
}

// effect is the pilot's estimate for one term.
type effect struct {
	*term
	value     []float64
	sd        float64
	curvature []float64  // of the likelihood, by level
	cross     *mat.Dense // between the levels and the block, if it is outer and there is a block
}

func (e *effect) precision(level int) float64 { return e.curvature[level] + 1/(e.sd*e.sd) }

func fitPilot(s *spec, ops arithmetic) (*pilot, error) {
	p := newPilot(s.thinned(), ops)
	if p.iterate(); p.fitsExactly() && p.spec != s { // the sample may have missed the few rows that differ
		p = newPilot(s, ops)
		p.iterate()
	}
	p.spec = s
	if !p.fitsExactly() {
		return p, nil
	}
	switch noise := s.priors[s.fixedEffects()]; noise.Prior.Kind {
	case fixedPrior, logNormalPrior, gammaPrior: // these can keep sigma off zero
		return p, nil
	default:
		return nil, fmt.Errorf("the model fits the response exactly, so %s has no posterior; "+
			"look for a constant response or a column that repeats it, or give %[1]s a prior such as fixed(1)", noise.Name)
	}
}

// leastNoise is the sigma at which the residuals are no more than rounding.
func (p *pilot) leastNoise() float64 { return 1e-14 * (p.unit + math.Abs(p.level)) }

func (p *pilot) fitsExactly() bool { return p.family.identityLink() && p.noise <= p.leastNoise() }

func (p *pilot) iterate() {
	const maxSweeps = 30
	for sweep := range maxSweeps {
		objective := p.linearise()
		gain := p.step(objective)
		if change := p.updateScales(); gain < 0.05 && change < 0.02 && sweep > 0 {
			break
		}
	}
	p.linearise()
}

// thinned returns s, or for long ungrouped data a weighted sample of its rows
// that is enough for a pilot. Grouped data need every level's rows.
func (s *spec) thinned() *spec {
	kept := max(1<<14, 400*s.columns())
	stride := len(s.Y) / kept
	if stride < 4 || len(s.terms) > 0 {
		return s
	}
	t := *s
	t.Regression = Regression{Names: s.Names}
	if s.columns() > 0 {
		t.X = mat.NewDense(kept, s.columns(), nil)
	}
	rng := rand.New(rand.NewPCG(1, 1)) // a fixed stride could fall in step with the data's order
	for k := range kept {
		i := int(int64(k)*int64(len(s.Y))/int64(kept)) + rng.IntN(stride)
		if t.X != nil {
			t.X.SetRow(k, s.X.RawRowView(i))
		}
		t.Y, t.Trials, t.Offset = append(t.Y, s.Y[i]), append(t.Trials, s.trials(i)), append(t.Offset, s.offset(i))
		t.Weights = append(t.Weights, s.weight(i)*float64(len(s.Y))/float64(kept))
	}
	return &t
}

func newPilot(s *spec, ops arithmetic) *pilot {
	rows := len(s.Y)
	p := &pilot{spec: s, ops: ops, noise: s.unit, eta: make([]float64, rows), score: make([]float64, rows), information: make([]float64, rows)}
	if s.family.parameters() != nil {
		p.noise = s.priors[s.fixedEffects()].Prior.clamp(p.noise)
	}
	for _, t := range s.terms {
		p.effects = append(p.effects, &effect{
			term: t, sd: t.prior.clamp(s.unit / 2), value: make([]float64, t.levels), curvature: make([]float64, t.levels),
		})
	}
	for _, t := range s.innerTerms {
		p.inner = append(p.inner, p.effects[t.place])
	}
	for _, t := range s.outerTerms {
		p.outer = append(p.outer, p.effects[t.place])
	}
	p.block, p.priorMean = make([]float64, p.size), make([]float64, p.size)
	for _, e := range p.inner {
		e.value = p.block[e.first:][:e.levels]
	}
	for i := range p.eta {
		p.eta[i] = s.offset(i) + s.level
	}
	if p.size > 0 {
		p.block[0] = s.level
		p.likelihood = mat.NewDense(p.size, p.size, nil)
		for _, e := range p.outer {
			e.cross = mat.NewDense(e.levels, p.size, nil)
		}
		p.approximatePriors()
	}
	return p
}

// approximatePriors replaces the coefficients' priors by a normal distribution of the block.
func (p *pilot) approximatePriors() {
	p.prior = mat.NewDense(p.size, p.size, nil)
	first := p.firstSlope()
	for j := range p.slopes {
		prior := p.priors[first+j].Prior
		p.priorMean[first+j] = prior.Location * p.spread[j]
		p.prior.Set(first+j, first+j, prior.precision()/(p.spread[j]*p.spread[j]))
	}
	if !p.intercept {
		return
	}
	prior := p.priors[0].Prior
	direction := mat.NewVecDense(p.size, nil) // takes the block to the value that has the prior
	direction.SetVec(0, 1)
	p.priorMean[0] = prior.Location
	for j := 0; j < p.slopes && !p.centredPrior; j++ {
		direction.SetVec(1+j, -p.centre[j]/p.spread[j])
		p.priorMean[0] += p.priorMean[1+j] * p.centre[j] / p.spread[j]
	}
	p.prior.RankOne(p.prior, prior.precision(), direction, direction)
}

// fixedRow sets dst to row i of the standardised design.
func (p *pilot) fixedRow(dst []float64, i int) {
	if p.intercept {
		dst[0], dst = 1, dst[1:]
	}
	if p.slopes > 0 {
		for j, v := range p.X.RawRowView(i) {
			dst[j] = (v - p.centre[j]) / p.spread[j]
		}
	}
}

// evaluate sets each row's score and information, and returns the log posterior up to a constant.
func (p *pilot) evaluate() (objective float64) {
	for i, y := range p.Y {
		if w := p.weight(i); w > 0 {
			logLik, score, information := p.family.quadratic(y, p.trials(i), p.eta[i], p.noise)
			objective += w * logLik
			p.score[i], p.information[i] = w*score, w*information
		}
	}
	for j, residual := range p.priorResidual() {
		objective -= residual * (p.block[j] - p.priorMean[j]) / 2
	}
	for _, e := range p.effects {
		objective -= p.ops.dot(e.value, e.value) / (2 * e.sd * e.sd)
	}
	return objective
}

// priorResidual returns P·(b - m), minus the gradient of the coefficients' log prior N(m, P⁻¹).
func (p *pilot) priorResidual() []float64 {
	residual, distance := make([]float64, p.size), floats.SubTo(make([]float64, p.size), p.block, p.priorMean)
	for j := range p.fixed {
		residual[j] = p.ops.dot(p.prior.RawRowView(j), distance)
	}
	return residual
}

// linearise evaluates the pilot and sets all its curvatures.
func (p *pilot) linearise() (objective float64) {
	objective = p.evaluate()
	for _, e := range p.effects {
		clear(e.curvature)
		for i, level := range e.index {
			e.curvature[level] += p.information[i]
		}
	}
	if p.size == 0 {
		return objective
	}
	p.likelihood.Zero()
	for _, e := range p.outer {
		e.cross.Zero()
	}
	const tileRows = 128
	tile := blas64.General{Cols: p.fixed, Stride: p.fixed, Data: make([]float64, tileRows*p.fixed)}
	corner := blas64.General{Rows: p.fixed, Cols: p.fixed, Stride: p.size, Data: p.likelihood.RawMatrix().Data}
	for i, w := range p.information {
		if w > 0 {
			row := tile.Data[tile.Rows*p.fixed:][:p.fixed]
			p.fixedRow(row, i)
			for _, e := range p.inner {
				p.addRow(p.likelihood.RawRowView(e.first+e.index[i]), w, row, i)
			}
			for _, e := range p.outer {
				p.addRow(e.cross.RawRowView(e.index[i]), w, row, i)
			}
			floats.Scale(math.Sqrt(w), row)
			tile.Rows++
		}
		if tile.Rows == tileRows || i == len(p.information)-1 && tile.Rows > 0 {
			if p.fixed > 0 {
				p.ops.addProduct(true, tile, tile, corner)
			}
			tile.Rows = 0
		}
	}
	for j := range p.fixed {
		for k := p.fixed; k < p.size; k++ {
			p.likelihood.Set(j, k, p.likelihood.At(k, j))
		}
	}
	return objective
}

// addRow adds w times row i of the block's design, whose fixed part is given, to dst.
func (p *pilot) addRow(dst []float64, w float64, fixed []float64, i int) {
	for j, v := range fixed {
		dst[j] += w * v
	}
	for _, e := range p.inner {
		dst[e.first+e.index[i]] += w
	}
}

// skewness returns each level's standardised third derivative of the log posterior, kept within ±1.
func (p *pilot) skewness(e *effect) []float64 {
	const step = 1e-4
	skew := make([]float64, e.levels)
	for i, level := range e.index {
		if w := p.weight(i); w > 0 {
			_, _, moved := p.family.quadratic(p.Y[i], p.trials(i), p.eta[i]+step, p.noise)
			skew[level] -= (w*moved - p.information[i]) / step
		}
	}
	for level, third := range skew {
		skew[level] = min(max(third*math.Pow(e.precision(level), -1.5), -1), 1)
	}
	return skew
}

// marginalCurvature factorises the block's curvature H with the given outer terms integrated
// out: the Schur complement H - Σₖ Cₖᵀ·Dₖ⁻¹·Cₖ, for their cross terms C and diagonal precisions D.
func (p *pilot) marginalCurvature(outer ...*effect) (*mat.Cholesky, bool) {
	h := mat.NewDense(p.size, p.size, nil)
	h.Add(p.likelihood, p.prior)
	for _, e := range p.inner {
		for j := e.first; j < e.first+e.levels; j++ {
			h.Set(j, j, h.At(j, j)+1/(e.sd*e.sd))
		}
	}
	for j := range p.size { // flat priors may leave a direction with no curvature at all
		h.Set(j, j, cmp.Or(h.At(j, j)*(1+1e-12), 1/(p.unit*p.unit)))
	}
	for _, e := range outer {
		h.Sub(h, e.gram(p.ops, func(level int) float64 { return 1 / e.precision(level) }))
	}
	var factor mat.Cholesky
	return &factor, factor.Factorize(mat.NewSymDense(p.size, h.RawMatrix().Data))
}

// gram returns the sum over levels of weight(level) times the outer product of cross's row.
func (e *effect) gram(ops arithmetic, weight func(level int) float64) *mat.Dense {
	scaled := mat.DenseCopyOf(e.cross)
	for level := range e.levels {
		floats.Scale(weight(level), scaled.RawRowView(level))
	}
	size := scaled.RawMatrix().Cols
	g := mat.NewDense(size, size, nil)
	ops.addProduct(true, scaled.RawMatrix(), e.cross.RawMatrix(), g.RawMatrix())
	return g
}

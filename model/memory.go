package model

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/cubic"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/graph"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
)

// Memory is a posterior in the form that best serves as the next fit's prior. It holds no data, and its size does
// not grow from fit to fit. It is saved and loaded by encoding/json, and is safe for concurrent use.
type Memory struct {
	posterior approximation
	// likelihood, unless it is nil, is the closer of the two once it is multiplied by the parameters'
	// own priors. Those are recognised by their log density, logPriors, at the rows of probes.
	likelihood *approximation
	probes     *mat.Dense
	logPriors  []float64
}

// approximation is a log density of z: that of the mixture, or else the expansion less logMass.
type approximation struct {
	mixture   *mixture.Mixture
	expansion *cubic.Expansion
	// places lists the coordinates of z that the expansion takes. Nil means all.
	places  []int
	logMass float64
	misfit  float64
}

// Remember returns the memory of a fit of the model, given the fit's mixture. Pass it to [Builder.Recall].
//
// A mixture is only near the posterior, and along a chain of updates its errors add up. So the model's own density is expanded
// to the third order over the mixture's range, and is kept instead wherever it is the closer, as it is for most posteriors with one mode.
// Closer still, for a centred hierarchy, is to expand the likelihood alone and leave the funnel to the priors.
func (m *Model) Remember(fit *mixture.Mixture) (*Memory, error) {
	if fit == nil || fit.Len() == 0 || fit.Dim() != m.Dim() {
		return nil, errors.New("model: Remember needs the mixture of a fit of this model")
	}
	r := remembering{draws: mat.NewDense(cubic.Draws(m.Dim()), m.Dim(), nil)}
	fit.Sample(r.draws, rand.NewPCG(0x6d656d, 0x6f7279))
	r.logq = fit.LogProbs(nil, r.draws)
	r.logp = make([]float64, len(r.logq))
	if err := m.LogDensity(r.logp, nil, r.draws); err != nil {
		return nil, err
	}
	memory := &Memory{posterior: approximation{mixture: fit, misfit: cubic.Misfit(r.logp, r.logq)}}
	if whole := r.expand(m.LogDensity, nil); whole != nil && whole.misfit < memory.posterior.misfit {
		memory.posterior = *whole
	}
	inherited := m.earlier.misfitOver(r.draws)
	// A slight gain is not worth twice the size.
	if part := r.expandLikelihood(m); part != nil && part.misfit < 0.75*memory.posterior.misfit {
		const probes = 4
		memory.likelihood, memory.probes = part, mat.DenseCopyOf(r.draws.Slice(0, probes, 0, m.dim))
		memory.logPriors, part.misfit = totalAt(m.priors, memory.probes), math.Hypot(part.misfit, inherited)
	}
	memory.posterior.misfit = math.Hypot(memory.posterior.misfit, inherited)
	return memory, nil
}

// remembering has draws of a fit, with the log densities of the model and of the fit.
type remembering struct {
	draws      *mat.Dense
	logp, logq []float64
}

// expand returns the expansion of f, which is a part of the model's log density
// and a function of the given places of z. It returns nil if there is none.
func (r remembering) expand(f cubic.Function, places []int) *approximation {
	draws := columnsOf(r.draws, places)
	expansion, exact, err := cubic.Fit(f, draws)
	if err != nil {
		return nil // f is rough, or has too many dimensions
	}
	smooth := make([]float64, len(exact))
	expansion.LogDensity(smooth, nil, draws)
	a := &approximation{expansion: expansion, places: places, misfit: cubic.Misfit(exact, smooth)}
	for i := range smooth {
		smooth[i] += r.logp[i] - exact[i] - r.logq[i]
	}
	a.logMass = floats.LogSumExp(smooth) - math.Log(float64(len(smooth)))
	return a
}

// expandLikelihood expands all but m's priors, in the coordinates on which that depends. It returns nil if it cannot.
func (r remembering) expandLikelihood(m *Model) *approximation {
	if m.priors == nil || m.dim > cubic.MaxDim || dense.FirstNonFinite(r.logp) >= 0 {
		return nil
	}
	at := func(logp []float64, z *mat.Dense) (grad *mat.Dense) {
		grad = mat.NewDense(len(logp), m.dim, nil)
		m.likelihood.withGradient().Run(m.table(), z.RawMatrix(), nil, dense.Of(len(logp), 1, logp), grad.RawMatrix())
		return grad
	}
	var places []int
	grad := at(make([]float64, len(r.logp)), r.draws)
	for j := range m.dim {
		if mat.Norm(grad.ColView(j), 1) != 0 {
			places = append(places, j)
		}
	}
	if places == nil {
		return nil
	}
	return r.expand(func(logp []float64, grad, x *mat.Dense) error {
		z := mat.NewDense(len(logp), m.dim, slices.Repeat(r.draws.RawRowView(0), len(logp)))
		for k, j := range places {
			z.SetCol(j, mat.Col(nil, k, x))
		}
		grad.Copy(columnsOf(at(logp, z), places))
		return nil
	}, places)
}

// columnsOf returns the given columns of x, or x itself if they are nil.
func columnsOf(x *mat.Dense, columns []int) *mat.Dense {
	if columns == nil {
		return x
	}
	picked := mat.NewDense(x.RawMatrix().Rows, len(columns), nil)
	for k, j := range columns {
		picked.SetCol(k, mat.Col(nil, j, x))
	}
	return picked
}

// totalAt returns the sum of the terms at each row of z.
func totalAt(terms []node, z *mat.Dense) []float64 {
	rows, dim := z.Dims()
	totals := dense.New(rows, 1)
	graph.Compile(dim, graph.Total(terms)).Run(simd.Automatic, z.RawMatrix(), nil, totals)
	return totals.Data
}

// misfitOver returns the misfit that a, which may be nil, has over the region of some later draws.
func (a *approximation) misfitOver(draws *mat.Dense) float64 {
	switch {
	case a == nil:
		return 0
	case a.expansion == nil:
		return a.misfit
	}
	return min(a.misfit*a.expansion.Strain(columnsOf(draws, a.places)), cubic.Hopeless)
}

func (a *approximation) dim() int {
	if a.mixture != nil {
		return a.mixture.Dim()
	}
	return a.expansion.Dim()
}

// Misfit estimates how far the memory is from the posterior of all the data so far, as the sd of the difference of their
// log densities. It jumps if a batch disagrees with the earlier ones. docs/service.md relates it to the error of later fits.
func (m *Memory) Misfit() float64 {
	if m.likelihood != nil {
		return m.likelihood.misfit
	}
	return m.posterior.misfit
}

// Recall makes an earlier posterior the prior of all the parameters declared so far, as [Builder.ReplacePriors] does. They must be
// those of the remembered model, in the same order and with the same constraints. It is most accurate if they are declared
// with the same priors too. A nil memory, as on the first day, changes nothing.
func (b *Builder) Recall(earlier *Memory) {
	if earlier == nil || b.mistakes != nil {
		return
	}
	switch b.earlier = &earlier.posterior; {
	case b.earlier.mixture == nil && b.earlier.expansion == nil:
		b.fail("Recall", errors.New("the memory is empty"))
	case b.earlier.dim() != b.dim:
		b.fail("Recall", fmt.Errorf("the memory has %d dimensions, and the parameters so far have %d", b.earlier.dim(), b.dim))
	case earlier.likelihood != nil && !b.replaced && floats.EqualApprox(totalAt(b.priors, earlier.probes), earlier.logPriors, 1e-9):
		b.earlier = earlier.likelihood
		b.recallExpansion()
	case b.earlier.expansion != nil:
		b.priors, b.replaced = nil, true
		b.recallExpansion()
	default:
		b.ReplacePriors(FromMixture(b.earlier.mixture))
	}
}

// recallExpansion puts the earlier expansion in place of the added terms. With the priors that remain, it is normalised.
func (b *Builder) recallExpansion() {
	z := Expr{node: graph.Concat(slices.Clone(b.inputs)...), shape: vector(b.dim), owner: b}
	if b.earlier.places != nil {
		z = z.Index(b.earlier.places)
	}
	b.terms, b.improper, b.addedTerms = []node{expanded(b.earlier.expansion, z).Sub(b.earlier.logMass).node}, false, false
}

func init() { cubic.Apply = func(e *cubic.Expansion, x any) any { return expanded(e, x) } }

// expanded returns an expansion's value at the vector x.
func expanded(e *cubic.Expansion, x any) Expr {
	return derive("Recall", []any{x}, func(args []Expr) (node, shape, error) {
		return graph.Batch(e.LogDensity).Apply(args[0].node), scalar, nil
	})
}

package glmm

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/glmm/prior"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/store/identity"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

const (
	conflictDraws = 64
	// conflictStep is the step in z of the finite differences of the gradient.
	conflictStep = 1e-3
	// maxConflictCoefficients bounds the curvature that is factorised.
	maxConflictCoefficients = 2000
)

// Conflicts returns a sentence for each prior that overrules the data in a fit of the model, and one if the data
// overrule a memory. The posterior must have its points. A fit of version 1 is not examined.
//
// Both tests are score tests: where the posterior lies, the slope of the likelihood is compared with the
// square root of its curvature. That is about the distance, in standard errors, to what the data alone say.
func (m *Model) Conflicts(p *posterior.Posterior) ([]string, error) {
	if p == nil || p.Draws().Points == nil || p.Mixture().Dim() != m.Dim() {
		return nil, errors.New("the posterior is not a fit of this model that has its points")
	}
	target, err := identity.Resolve(p.Result(), m)
	if err != nil {
		return nil, err
	}
	v := target.(*Model).use()
	if v.statement == nil {
		return nil, nil
	}
	c := &conflicts{whole: v.graph, points: p.Draws().Resample(conflictDraws, rand.NewPCG(1, 1)).Points}
	if c.found, err = v.drift(c.points); err != nil {
		return nil, err
	}
	c.limit = math.Sqrt(2 * math.Log(5*float64(len(v.priors)))) // a tight prior at the truth passes 19 times in 20
	if c.graph, c.relaxed, err = v.statement.build(coefficientPriors); err != nil {
		return nil, err
	}
	if c.testCoefficients(); len(c.scaleAt) == 0 {
		return c.found, nil
	}
	if c.graph, c.relaxed, err = v.statement.build(scalePriors); err != nil {
		return nil, err
	}
	c.testScales()
	return c.found, nil
}

type conflicts struct {
	*graph
	// relaxed is whole without the priors that are being tested.
	whole, relaxed *model.Model
	points         *mat.Dense
	limit          float64
	found          []string
}

func (c *conflicts) report(p NamedPrior, direction float64) {
	side, origin := "higher", "the default prior"
	if direction < 0 {
		side = "lower"
	}
	if p.given {
		origin = "the prior"
	}
	c.found = append(c.found, fmt.Sprintf("%s of %s, %v, overrules the data, which point to %s values; check its units, or widen it",
		origin, p.Name, p.Prior, side))
}

func gradients(m *model.Model, z *mat.Dense) *mat.Dense {
	rows, dim := z.Dims()
	grad := mat.NewDense(rows, dim, nil)
	_ = m.LogDensity(make([]float64, rows), grad, z) // a built model returns no error
	return grad
}

func (c *conflicts) subjectsAt(z *mat.Dense) *mat.Dense {
	values := mat.NewDense(z.RawMatrix().Rows, len(c.relaxed.Names()), nil)
	_ = c.relaxed.Values(values, z) // a built model returns no error
	return values
}

// testScales tests each positive parameter and probability. The curvature of its marginal likelihood
// is at most the posterior's, and at most that with all else held fixed; each gives a lower bound on the distance.
func (c *conflicts) testScales() {
	whole, relaxed := gradients(c.whole, c.points), gradients(c.relaxed, c.points)
	mean := func(m *mat.Dense, j int) float64 { return stat.Mean(mat.Col(nil, j, m), nil) }
	for _, s := range c.scaleAt {
		j := s.coordinate
		jacobian := 1.0 // the slope that the relaxed density still has from the change to z
		if s.Prior.Kind == prior.Beta {
			jacobian = -math.Tanh(mean(c.points, j) / 2)
		}
		priorSlope := mean(whole, j) - mean(relaxed, j) + jacobian
		if s.Prior.Kind == prior.Flat {
			continue
		} else if math.Abs(priorSlope)*stat.StdDev(mat.Col(nil, j, c.points), nil) > c.limit {
			c.report(s.NamedPrior, -priorSlope)
		} else if s.given { // a default is too wide to hide its pull from the first bound
			moved := mat.DenseCopyOf(c.points)
			for i := range conflictDraws {
				moved.Set(i, j, moved.At(i, j)+conflictStep)
			}
			curvature := (mean(relaxed, j) - mean(gradients(c.relaxed, moved), j)) / conflictStep
			if slope := mean(relaxed, j) - jacobian; math.Abs(slope) > c.limit*math.Sqrt(1+math.Abs(curvature)) {
				c.report(s.NamedPrior, slope)
			}
		}
	}
}

// testCoefficients takes one Newton step from the posterior mean without the coefficients' priors, with the
// scales held. A prior overrules the data if that moves its subject far, and out of the prior's bulk.
func (c *conflicts) testCoefficients() {
	subjects := c.subjectsAt(c.points)
	count := subjects.RawMatrix().Cols - 1
	var influence float64 // of all the priors, in posterior sds
	for j, p := range c.priors[:count] {
		mean, sd := stat.MeanStdDev(mat.Col(nil, j, subjects), nil)
		influence += p.Prior.Precision() * sd * (5*sd + math.Abs(mean-p.Prior.Location))
	}
	// Many more coefficients than rows are left to their priors on purpose.
	if !(influence > 0.5) || count > maxConflictCoefficients || len(c.Names) > max(len(c.Y), maxRotated) {
		return
	}
	centre := make([]float64, c.dim)
	for i := range conflictDraws {
		floats.AddScaled(centre, 1.0/conflictDraws, c.points.RawRowView(i))
	}
	slope, curvature := c.marginalQuadratic(centre)
	if !dense.Finite(floats.Sum(slope) + mat.Sum(curvature)) {
		return
	}
	for j := range count { // beyond the differences' precision, the data say nothing
		curvature.Set(j, j, max(curvature.At(j, j), 0)*(1+1e-9)+1e-10)
	}
	var root mat.TriDense                            // of the covariance
	_ = root.InverseTri(factorise(curvature).RawU()) // poor conditioning is expected

	nudged := mat.NewDense(count+1, c.dim, slices.Repeat(centre, count+1))
	for j := range count {
		nudged.Set(j, j, centre[j]+conflictStep)
	}
	values := c.subjectsAt(nudged)
	directions := mat.NewDense(count+1, count, nil) // each subject's gradient, and last the slope
	for j := range count {
		direction := directions.RawRowView(j)
		for k := range direction {
			direction[k] = (values.At(k, j) - values.At(count, j)) / conflictStep
		}
	}
	directions.SetRow(count, slope)
	whitened := product(directions, mat.DenseCopyOf(root.T()))
	for j, p := range c.priors[:count] {
		move, stdErr := floats.Dot(whitened.RawRowView(j), whitened.RawRowView(count)), floats.Norm(whitened.RawRowView(j), 2)
		if outside := (values.At(count, j) + move - p.Prior.Location) * math.Sqrt(p.Prior.Precision()); math.Abs(move) > c.limit*stdErr &&
			math.Abs(outside) > 2 && outside*move > 0 {
			c.report(p, move)
		}
	}
}

// marginalQuadratic returns the slope and curvature of the relaxed density in the coefficients' coordinates, with the
// effects at their best for each. If H is the whole curvature, that is H₁₁ − H₁₂·H₂₂⁻¹·H₂₁. Conjugate gradients move the effects
// along each coefficient's axis, and one last row does the same for the slope.
func (c *conflicts) marginalQuadratic(centre []float64) (slope []float64, curvature *mat.Dense) {
	count := c.located
	atCentre := gradients(c.relaxed, mat.NewDense(1, c.dim, centre)).RawRowView(0)
	times := func(v *mat.Dense) *mat.Dense { // H·v for each row, by differences along it
		rows := v.RawMatrix().Rows
		moved, steps := mat.NewDense(rows, c.dim, slices.Repeat(centre, rows)), make([]float64, rows)
		for i := range steps {
			steps[i] = conflictStep / max(floats.Norm(v.RawRowView(i), 2), 1e-100)
			floats.AddScaled(moved.RawRowView(i), steps[i], v.RawRowView(i))
		}
		product := gradients(c.relaxed, moved)
		for i, step := range steps {
			floats.Sub(product.RawRowView(i), atCentre)
			floats.Scale(-1/step, product.RawRowView(i))
		}
		return product
	}
	axes := mat.NewDense(count+1, c.dim, nil)
	for j := range count {
		axes.Set(j, j, 1)
	}
	residual := times(axes) // H·x, less the slope in the last row, at the point x that each row has reached
	floats.Sub(residual.RawRowView(count), atCentre)

	const maxSweeps = 100
	directions, squares := mat.NewDense(count+1, c.dim, nil), make([]float64, count+1)
	first := make([]float64, count+1)
	for sweep, converged := 0, false; sweep < maxSweeps && !converged; sweep++ {
		converged = true
		for i, before := range squares {
			r, d := residual.RawRowView(i), directions.RawRowView(i)
			squares[i] = 0
			for _, k := range c.effectsAt {
				squares[i] += r[k] * r[k]
			}
			for _, k := range c.effectsAt {
				d[k] = d[k]*squares[i]/max(before, 1e-300) - r[k]
			}
			first[i] = max(first[i], squares[i])
			converged = converged && squares[i] <= 1e-8*first[i]
		}
		if !converged {
			images := times(directions)
			for i := range squares {
				if along := floats.Dot(directions.RawRowView(i), images.RawRowView(i)); along > 0 {
					floats.AddScaled(residual.RawRowView(i), squares[i]/along, images.RawRowView(i))
				}
			}
		}
	}
	curvature = mat.NewDense(count, count, nil)
	curvature.Apply(func(j, k int, _ float64) float64 { return (residual.At(j, k) + residual.At(k, j)) / 2 }, curvature)
	slope = residual.RawRowView(count)[:count]
	floats.Scale(-1, slope)
	return slope, curvature
}

package glm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/posterior"
)

// predictionDraws puts the Monte Carlo error of a mean near 0.016 sd.
const predictionDraws = 4000

// PredictOptions changes [Predict] from its defaults.
type PredictOptions struct {
	// Level is the probability in each central interval. Zero means 0.9.
	Level float64
	// Seed fixes the draws.
	Seed uint64
	// NewLevels accepts a label that the fit did not see, and draws its
	// intercept from the group's distribution. Otherwise that is an error.
	NewLevels bool
	// Workers is how many goroutines share the rows, with no effect on the result. Zero means GOMAXPROCS.
	Workers int
}

// Prediction describes one new row.
type Prediction struct {
	// Mean and SD describe the posterior of the expected response, and Lower and
	// Upper bound it. For the binomial family that is trials times the probability.
	Mean, SD, Lower, Upper float64
	// PredictiveLower and PredictiveUpper bound a new observation.
	PredictiveLower, PredictiveUpper float64
}

// Predict returns a prediction for each of the rows, from the posterior of a
// [Model] of that family. It needs neither the model nor its data, so the
// posterior may be a loaded one. The rows must have the fitted columns and
// groups, by name and in any order. No row's result depends on the others.
func Predict(p *posterior.Posterior, family Family, rows Data, options *PredictOptions) ([]Prediction, error) {
	if p == nil {
		return nil, errors.New("glm: the posterior is nil")
	}
	return predict(p.Draws(), family, &rows, *cmp.Or(options, new(PredictOptions)))
}

func predict(draws *posterior.Draws, family Family, rows *Data, options PredictOptions) ([]Prediction, error) {
	n, err := rows.checkPredictors(family)
	if err != nil {
		return nil, err
	}
	level := cmp.Or(options.Level, 0.9)
	if !(0 < level && level < 1) {
		return nil, fmt.Errorf("glm: the level of an interval must lie between 0 and 1, not %g", level)
	}
	if options.Workers < 0 {
		return nil, fmt.Errorf("glm: the number of workers is %d; it must not be negative", options.Workers)
	}
	rng := rand.New(rand.NewPCG(options.Seed, 0x676c6d))
	table := newDrawTable(draws.Resample(predictionDraws, rng))
	linear, err := newLinearPredictor(table, family, rows, rng)
	if err != nil {
		return nil, err
	}
	noise := newNoise(family, linear.own, rng)

	const rowsPerTask = 64
	predictions := make([]Prediction, n)
	pool := parallel.NewPool(cmp.Or(options.Workers, runtime.GOMAXPROCS(0)))
	defer pool.Drain()
	err = pool.Run(new(parallel.Pace), (n+rowsPerTask-1)/rowsPerTask, func(task int) error {
		means, scratch := make([]float64, predictionDraws), make([]float64, predictionDraws)
		for i := task * rowsPerTask; i < min((task+1)*rowsPerTask, n); i++ {
			if err := linear.row(means, i, options.NewLevels); err != nil {
				return err
			}
			family.means(means, rows.trials(i))
			if !predictions[i].describe(means, scratch, noise, rows.trials(i), level) {
				return &DataError{i, response, "the prediction overflows; the row is far outside the fitted data"}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return predictions, nil
}

// describe fills in p from draws of the expected response, and reports whether they were finite.
func (p *Prediction) describe(means, scratch []float64, noise *noise, trials, level float64) bool {
	p.Mean = simd.Automatic.Sum(means) / predictionDraws
	for s, v := range means {
		scratch[s] = v - p.Mean
	}
	if p.SD = math.Sqrt(simd.Automatic.Dot(scratch, scratch) / predictionDraws); !isFinite(p.Mean + p.SD) {
		return false
	}
	p.PredictiveLower, p.PredictiveUpper = noise.interval(scratch, means, p.Mean, trials, level)
	p.Lower, p.Upper = centralInterval(means, level)
	return true
}

// means replaces draws of the linear predictor by the expected response.
func (f Family) means(eta []float64, trials float64) {
	switch {
	case f.logitLink():
		for s := range eta {
			eta[s] = -eta[s]
		}
		simd.Automatic.Exp(eta, eta)
		for s, odds := range eta {
			eta[s] = trials / (1 + odds)
		}
	case !f.identityLink():
		simd.Automatic.Exp(eta, eta)
	}
}

// drawTable holds each parameter's draws under its name.
type drawTable struct {
	names []string
	draws map[string][]float64
}

func newDrawTable(d *posterior.Draws) drawTable {
	byParameter := mat.NewDense(len(d.Names), d.Len(), nil)
	simd.Automatic.Transpose(byParameter.RawMatrix(), d.Values.RawMatrix())
	t := drawTable{d.Names, make(map[string][]float64, len(d.Names))}
	for j, name := range d.Names {
		t.draws[name] = byParameter.RawRowView(j)
	}
	return t
}

// take removes a parameter from the table and returns its draws.
func (t drawTable) take(name, role string) ([]float64, error) {
	draws, ok := t.draws[name]
	if !ok {
		return nil, fmt.Errorf("glm: the fit has no parameter %q for %s; it has %s", name, role, abridged(t.names))
	}
	delete(t.draws, name)
	return draws, nil
}

// linearPredictor holds the draws of every parameter, matched to new rows.
type linearPredictor struct {
	rows           *Data
	intercept      []float64
	slopes, own    [][]float64
	levels         map[string][]float64
	unseenInGroups [][]float64
}

func newLinearPredictor(t drawTable, family Family, rows *Data, rng *rand.Rand) (*linearPredictor, error) {
	l := &linearPredictor{rows: rows, intercept: t.draws[Intercept], levels: t.draws}
	delete(t.draws, Intercept)
	for _, name := range rows.columnNames() {
		draws, err := t.take(name, "that column")
		if err != nil {
			return nil, err
		}
		l.slopes = append(l.slopes, draws)
	}
	for _, name := range family.parameters() {
		draws, err := t.take(rows.ownName(name), "the "+string(family)+" family")
		if err != nil {
			return nil, err
		}
		l.own = append(l.own, draws)
	}
	for _, g := range rows.Groups {
		draws, err := t.take(g.sdName(), "that group")
		if err != nil {
			return nil, err
		}
		for s := range draws {
			draws[s] *= rng.NormFloat64()
		}
		l.unseenInGroups = append(l.unseenInGroups, draws)
	}
	for _, name := range t.names {
		isLevel := func(g Group) bool { return strings.HasPrefix(name, g.Name+"[") }
		if t.draws[name] != nil && !slices.ContainsFunc(rows.Groups, isLevel) {
			return nil, fmt.Errorf("glm: the fit has a parameter %q, which matches no column or group of the new rows, nor the %s family", name, family)
		}
	}
	return l, nil
}

// row sets eta to the draws of row i's linear predictor.
func (l *linearPredictor) row(eta []float64, i int, newLevels bool) error {
	offset := l.rows.offset(i)
	for s := range eta {
		eta[s] = offset
	}
	if l.intercept != nil {
		simd.Automatic.Axpy(1, l.intercept, eta)
	}
	for j, slope := range l.slopes {
		if x := l.rows.X.At(i, j); x != 0 {
			simd.Automatic.Axpy(x, slope, eta)
		}
	}
	for k, g := range l.rows.Groups {
		draws, seen := l.levels[g.levelName(g.Labels[i])]
		if !seen {
			if !newLevels {
				return &DataError{i, g.Name, fmt.Sprintf("the level %q was not in the fitted data", g.Labels[i])}
			}
			draws = l.unseenInGroups[k]
		}
		simd.Automatic.Axpy(1, draws, eta)
	}
	return nil
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/bench/internal/runs"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/vi"
)

const (
	partGradients = "gradients"
	// gradientDraws is about the batch of one step of a fit.
	gradientDraws = 64

	logisticCase                   = "logistic 26733x100"
	logisticRows, logisticFeatures = 26733, 100
)

func measureGradients(c *config) error {
	err := c.problems(func(p *posteriordb.Problem) error {
		target, err := p.Model()
		if err != nil {
			return err
		}
		program, err := c.stanProgram(p.Name, p.JSON)
		if err != nil {
			return err
		}
		dim := target.Dim()
		z := mat.NewDense(gradientDraws, dim, normals(rand.New(rand.NewPCG(1, 1)), gradientDraws*dim, 0.3))
		ours, err := gradientContender(target, z)
		if err != nil {
			return err
		}
		stan, err := program.gradientContender(z, ours.answer[0])
		if err != nil {
			return err
		}
		return c.race(partGradients, p.Name, 1e-6, []contender{ours, stan})
	})
	if c.only.MatchString(logisticCase) {
		err = errors.Join(err, raceLogistic(c))
	}
	return err
}

// gradientContender's answer is the log densities at the rows of z, then the gradients.
func gradientContender(target vi.Target, z *mat.Dense) (ours contender, err error) {
	draws, dim := z.Dims()
	answer := make([]float64, draws*(1+dim))
	grad := mat.NewDense(draws, dim, answer[draws:])
	ours = goContender(methodOurs, draws, answer, func() { err = target.LogDensity(answer[:draws], grad, z) })
	return ours, err
}

// logDensities returns Stan's log densities at the rows of z, then its gradients.
func (s stanProgram) logDensities(z *mat.Dense) ([]float64, error) {
	draws, dim := z.Dims()
	rows := make([][]float64, draws)
	for i := range rows {
		rows[i] = z.RawRowView(i)
	}
	text, err := json.Marshal(map[string]any{"params_r": rows})
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(s.dir, "points.json"), text, 0o644); err != nil {
		return nil, err
	}
	run, err := s.run("log_prob unconstrained_params=points.json", 1, "sig_figs=17")
	if err != nil {
		return nil, err
	}
	if len(run.columns["lp__"]) != draws || len(run.order) != 1+dim {
		return nil, fmt.Errorf("no gradients came from Stan: %s", run.console)
	}
	answer := run.columns["lp__"]
	for i := range draws {
		for _, name := range run.order[1:] {
			answer = append(answer, run.columns[name][i])
		}
	}
	return answer, nil
}

var samplingTime = regexp.MustCompile(`(\S+) seconds \(Sampling\)`)

// gradientContender times Stan's gradient by leapfrog steps too small to leave the
// origin, which keeps NUTS's bookkeeping out. Stan drops constants, so its log
// densities are shifted to start at firstLogP.
func (s stanProgram) gradientContender(z *mat.Dense, firstLogP float64) (contender, error) {
	answer, err := s.logDensities(z)
	if err != nil {
		return contender{}, err
	}
	floats.AddConst(firstLogP-answer[0], answer[:z.RawMatrix().Rows])
	const stepSize = 1e-14
	steps := 500.0
	seconds := func(budget time.Duration) (float64, error) {
		for {
			run, err := s.run(fmt.Sprintf("sample num_warmup=0 num_samples=1 adapt engaged=0 algorithm=hmc engine=static int_time=%g metric=unit_e stepsize=%g init=0",
				(steps+0.5)*stepSize, stepSize), 1)
			if err != nil {
				return 0, err
			}
			match := samplingTime.FindStringSubmatch(run.console)
			if match == nil {
				return 0, fmt.Errorf("no time came from Stan: %s", run.console)
			}
			elapsed, err := strconv.ParseFloat(match[1], 64)
			if err != nil || elapsed >= budget.Seconds() {
				return elapsed / (steps + 1), err
			}
			// Stan's clock counts whole milliseconds.
			steps = math.Ceil(steps * 1.5 * budget.Seconds() / (elapsed + 1e-3))
		}
	}
	return contender{method: methodStan, answer: answer, seconds: seconds}, nil
}

// logisticData generates standard normal features, and labels whose logits have unit variance.
func logisticData(rows, features int) (x *mat.Dense, y []float64) {
	rng := rand.New(rand.NewPCG(2, 2))
	beta := normals(rng, features, 1/math.Sqrt(float64(features)))
	x, y = mat.NewDense(rows, features, normals(rng, rows*features, 1)), make([]float64, rows)
	for i := range y {
		if rng.Float64()*(1+math.Exp(-floats.Dot(x.RawRowView(i), beta))) < 1 {
			y[i] = 1
		}
	}
	return x, y
}

func logisticModel(x *mat.Dense, y []float64) (*model.Model, error) {
	b := model.New()
	beta := b.Vector("beta", x.RawMatrix().Cols, model.Normal(0, 1))
	b.Observe("y", y, model.BernoulliLogit(model.MatMul(x, beta)))
	return b.Build()
}

func raceLogistic(c *config) (err error) {
	x, y := logisticData(logisticRows, logisticFeatures)
	target, err := logisticModel(x, y)
	if err != nil {
		return err
	}
	z := normals(rand.New(rand.NewPCG(1, 1)), gradientDraws*logisticFeatures, 0.1)
	ours, err := gradientContender(target, mat.NewDense(gradientDraws, logisticFeatures, z))
	if err != nil {
		return err
	}
	py, err := startPython(c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, py.stop()) }()
	peers, err := py.prepare("logistic", gradientDraws, arrayOf(z, gradientDraws, logisticFeatures),
		arrayOf(x.RawMatrix().Data, logisticRows, logisticFeatures), arrayOf(y, logisticRows))
	if err != nil {
		return err
	}
	return c.race(partGradients, logisticCase, 1e-9, append([]contender{ours}, peers...))
}

func reportGradients(r *report, s *store) {
	t := r.table(partGradients, "Model", "Peer", "Peer, µs", "boostvi, µs", "Times faster (aim)", "Range")
	micro := func(name, method string) string { return figure(s.seconds(partGradients, name, method) * 1e6) }
	var ratios []runs.Series
	for _, p := range posteriordb.All() {
		if ratio := s.overOurs(partGradients, p.Name, methodStan); ratio != nil {
			ratios = append(ratios, ratio)
			t.row(p.Name, methodStan, micro(p.Name, methodStan), micro(p.Name, methodOurs), figure(ratio.Median()), ratio.Range())
		}
	}
	if mean := runs.GeometricMean(ratios); mean != nil {
		t.row(fmt.Sprintf("Geometric mean of %d", len(ratios)), methodStan, "", "", r.atLeast("Gradients, times faster than Stan", mean.Median(), 5), mean.Range())
	}
	if ratio := s.overOurs(partGradients, logisticCase, methodJAX); ratio != nil {
		t.row(logisticCase, methodJAX, micro(logisticCase, methodJAX), micro(logisticCase, methodOurs),
			r.atLeast("The logistic gradient, times faster than JAX", ratio.Median(), 1), ratio.Range())
	}
}

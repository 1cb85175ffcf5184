package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/posterior"
)

const (
	// MaxParameters bounds a regression, since a pass's draws and gradients grow with their square.
	MaxParameters = 1000
	// MaxPasses bounds the passes of one fit.
	MaxPasses = 12

	defaultSampleRows, leastSampleRows = 1 << 15, 1 << 10
	leastDraws                         = 256
)

// Settings adjust a fit.
type Settings struct {
	Seed uint64
	// SampleRows is about how many different rows the sample has, without those of rare strata. Zero means 32,768.
	SampleRows int
}

// Pass gives every row once to some [Worker] of the task, and returns the [Total] of their results.
type Pass func(ctx context.Context, stage string, task []byte) (result []byte, err error)

// Check returns the error of a spec that cannot be fitted to any rows of these columns.
func Check(spec []byte, columns Columns) error {
	_, err := Formulas.Outline(spec, columns)
	return err
}

// Fit fits a regression to the rows that each pass reads. The spec is a regress.Spec as JSON, and the posterior is one for
// regress.FromPosterior. A poor fit is no error, but the end of the context is.
func Fit(ctx context.Context, spec []byte, columns Columns, s Settings, pass Pass) (*posterior.Posterior, error) {
	if s.SampleRows = cmp.Or(s.SampleRows, defaultSampleRows); s.SampleRows < leastSampleRows {
		return nil, fmt.Errorf("SampleRows is %d; it must be at least %d", s.SampleRows, leastSampleRows)
	}
	outline, err := Formulas.Outline(spec, columns)
	if err != nil {
		return nil, err
	}
	if len(outline.Terms) > MaxParameters {
		return nil, errTooWide(len(outline.Terms), "terms")
	}
	d := &driver{ctx: ctx, Settings: s, pass: pass, task: task{Seed: s.Seed, Columns: columns, Layout: newLayout(columns, outline)}}
	if err := d.learn(spec); err != nil {
		return nil, err
	}
	return d.correct()
}

func errTooWide(count int, of string) error {
	return fmt.Errorf("the regression has %d %s, and a sharded fit takes at most %d parameters", count, of, MaxParameters)
}

// driver is the state of a fit between its passes.
type driver struct {
	Settings
	ctx  context.Context
	pass Pass
	// task has what all further passes share.
	task   task
	passes int
	counts Counts

	census *census
	sample sample
	coding Coding
	// model is the regression of the sample.
	model *glmm.Model
}

// run makes one pass.
func (d *driver) run(s stage, t task) (*result, error) {
	t.Stage = s
	d.passes++
	encoded, err := encode(&t)
	if err = cmp.Or(err, d.ctx.Err()); err == nil {
		encoded, err = d.pass(d.ctx, string(s), encoded)
	}
	r := new(result)
	if err == nil {
		err = decode(encoded, r)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("pass %d (%s): %w", d.passes, s, err)
	case d.passes == 1:
		d.counts = r.Counts
	case r.Counts.Used != d.counts.Used || r.Counts.Digest != d.counts.Digest:
		return nil, fmt.Errorf("the rows changed between passes: the %d complete rows of pass %d are not the %d of pass 1",
			r.Counts.Used, d.passes, d.counts.Used)
	}
	if r.Fault != "" {
		return nil, errors.New(r.Fault)
	}
	return r, nil
}

// learn makes the passes that give the sample, the coding and the model.
func (d *driver) learn(spec []byte) error {
	l := &d.task.Layout
	r, err := d.run(counting, d.task)
	switch {
	case err != nil:
		return err
	case d.counts.Used+d.counts.Dropped == 0:
		return errors.New("there are no rows of data")
	case d.counts.Used == 0:
		worst := slices.Index(d.counts.Missing, slices.Max(d.counts.Missing))
		return fmt.Errorf("every row has a missing value; column %q has the most", l.Used.Names()[worst])
	}
	d.census = r.Census
	if err := d.census.check(l); err != nil {
		return err
	}

	if err := d.takeSample(nil, 0); err != nil {
		return err
	}
	rows := d.sample.miniature(d.SampleRows)
	if width := Formulas.Width(spec, l.Used, rows); width > MaxParameters { // before its design takes gigabytes
		return errTooWide(width, "columns")
	}
	if d.coding, err = Formulas.Learn(spec, l.Used, rows); err != nil {
		return err
	}
	if err := d.adopt(); err != nil { // so that a model which will not do costs no further pass
		return err
	}

	if r, err = d.run(measuring, d.task); err != nil {
		return err
	}
	totals := make([]float64, len(r.Sums))
	for k, s := range r.Sums {
		totals[k] = s.value()
	}
	d.coding.Settle(totals, d.counts)
	return d.adopt()
}

// takeSample makes the pass that gives the sample. With probes, a row's chance is at least its influence times the factor.
func (d *driver) takeSample(probes *mat.Dense, perInfluence float64) error {
	t := d.task
	t.Design, t.Draws = d.census.design(d.SampleRows), probes
	t.Design.PerInfluence = perInfluence
	r, err := d.run(sampling, t)
	if err == nil {
		d.sample = r.Picks.sample(&t.Layout, d.census)
	}
	return err
}

// widenSample makes two passes, which add about as many rows again to the sample: those on which the posterior hangs most.
func (d *driver) widenSample(b *batch) error {
	t := d.task
	t.Draws = b.probes()
	r, err := d.run(weighing, t)
	if err != nil {
		return err
	}
	if err := d.takeSample(t.Draws, powerOfTwo(float64(d.SampleRows)/max(r.Sums[0].value(), grid))); err != nil {
		return err
	}
	return d.adopt()
}

// adopt makes the model of the present coding, and hands that to the workers.
func (d *driver) adopt() (err error) {
	if d.model, err = d.coding.Model(d.sample.rows, d.sample.weights); err != nil {
		return err
	}
	if d.task.Names = d.model.Names(); len(d.task.Names) > MaxParameters {
		return errTooWide(len(d.task.Names), "parameters")
	}
	d.task.Coding, err = d.coding.Save()
	return err
}

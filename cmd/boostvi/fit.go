package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/posterior"
)

type fitCommand struct {
	flags       *pflag.FlagSet
	data        dataFlags
	model       modelFlags
	method      methodFlags
	report      reportFlags
	out, resume string
	quiet       bool
}

func defineFit(flags *pflag.FlagSet) func() error {
	c := &fitCommand{flags: flags}
	c.data.definePath(flags)
	c.model.define(flags)
	flags.StringVar(&c.out, "out", "", "save the fit to this `FILE`, for summary, predict, draws and plot")
	flags.StringVar(&c.resume, "resume", "", "continue the fit saved in this `FILE`, on the same data")
	c.report.define(flags)
	flags.BoolVar(&c.quiet, "quiet", false, "show no progress")
	c.method.define(flags)
	c.data.defineLayout(flags)
	return c.run
}

func (c *fitCommand) run() error {
	if c.out == "-" {
		return usagef("--out needs a file's name, since standard output carries the summary")
	}
	if _, err := kernels.Default(); err != nil {
		return err
	}
	if err := checkOut(c.out, c.data.path); err != nil {
		return err
	}
	fit, err := c.earlierFit()
	if err != nil {
		return err
	}
	settings, err := c.method.settings(c.flags)
	if err != nil {
		return err
	}
	var coded rows
	if fit.Posterior != nil {
		coded, err = fit.regression.sameRows(&c.data)
	} else {
		fit.regression, coded, err = c.model.newRegression(&c.data, c.flags.Changed("family"))
	}
	if err != nil {
		return err
	}
	fit.regression.Method = c.method.method

	ctx, release := catchStops()
	defer release()
	if fit.Posterior, err = c.boost(ctx, fit, coded, settings); err != nil {
		return err
	}

	// Saving comes first, since printing may wait on a reader. If it fails, the summary is still printed.
	var saveErr error
	if c.out != "" {
		saveErr = fit.save(c.out)
	}
	if ctx.Err() == nil { // after one signal, its copies may still be on their way
		release()
	}
	err = c.report.print(fit)
	if saveErr != nil {
		return saveErr
	}
	if c.out != "" && !c.quiet {
		fmt.Fprintln(os.Stderr, "Saved to", c.out)
	}
	return err
}

// earlierFit returns the fit to continue, or the zero value.
func (c *fitCommand) earlierFit() (savedFit, error) {
	if c.resume == "" {
		return savedFit{}, nil
	}
	for _, name := range modelFlagNames {
		if c.flags.Changed(name) {
			return savedFit{}, usagef("--%s cannot be used with --resume, which keeps the saved model", name)
		}
	}
	fit, err := loadRegression(c.resume)
	if err == nil {
		c.method.inherit(fit.regression.Method, c.flags)
	}
	return fit, err
}

// boost builds the model and fits it, from the earlier posterior if there is one.
func (c *fitCommand) boost(ctx context.Context, earlier savedFit, coded rows, settings *boost.Settings) (*posterior.Posterior, error) {
	progress := startProgress(ctx, settings, c.quiet)
	defer progress.stop()
	settings.OnRound = progress.round

	model, err := earlier.regression.model(coded)
	if err != nil {
		return nil, coded.locate(err, earlier.regression.Encoding, &c.data)
	}
	if _, err := choose(model.Names(), c.report.parameters); err != nil {
		return nil, err
	}
	var result *boost.Result
	if earlier.Posterior != nil {
		result, err = earlier.Resume(ctx, model, settings)
	} else {
		result, err = boost.Fit(ctx, model, settings)
	}
	if errors.Is(err, context.Canceled) {
		return nil, errInterrupted
	}
	if err != nil {
		return nil, err
	}
	earlier.regression.recordPriors(model) // only now, since a resumed model has the saved fit's
	p, err := posterior.New(result, model)
	if err == nil {
		progress.finish(result.Stop)
	}
	return p, err
}

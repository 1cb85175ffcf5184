package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/kernels"
	"github.com/boostvi/boostvi/regress"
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
	flags.StringVar(&c.out, "out", "", "save the fit to this `FILE`, for the other commands")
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
	model, err := c.newModel(fit)
	if err != nil {
		return err
	}
	printNotes(model.Notes())
	if _, err := choose(model.Names(), c.report.parameters); err != nil {
		return err
	}

	ctx, release := catchStops()
	defer release()
	if fit, err = c.boost(ctx, model, settings); err != nil {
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
	if fit.method != nil {
		c.method.inherit(*fit.method, c.flags)
	}
	return fit, err
}

// newModel returns the model that the flags describe, or the one that continues an earlier fit.
func (c *fitCommand) newModel(earlier savedFit) (*regress.Model, error) {
	if earlier.regression == nil {
		return c.model.newModel(&c.data)
	}
	t, err := c.data.read(earlier.about.Columns)
	if err != nil {
		return nil, err
	}
	model, err := earlier.regression.Model(t)
	return model, c.data.explain(err)
}

// boost fits the model, and shows its progress.
func (c *fitCommand) boost(ctx context.Context, model *regress.Model, settings *boost.Settings) (savedFit, error) {
	progress := startProgress(ctx, settings, c.quiet)
	defer progress.stop()
	settings.OnRound = progress.round
	fit, err := model.Fit(ctx, settings)
	if errors.Is(err, context.Canceled) {
		return savedFit{}, errInterrupted
	} else if err != nil {
		return savedFit{}, err
	}
	progress.finish(fit.Result().Stop)
	return newSavedFit(fit, &c.method.method), nil
}

package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/posterior/plot"
)

// pictureFlags say where a figure goes.
type pictureFlags struct {
	flag, path string
	noTitle    bool
}

func (p *pictureFlags) define(flags *pflag.FlagSet, name, purpose string) {
	p.flag = name
	flags.StringVar(&p.path, name, "", purpose+", ending in .png, .svg or .pdf")
	flags.BoolVar(&p.noTitle, "no-title", false, "leave the picture's title out, for a paper that has its own caption")
}

// check finds out whether the picture, if one is asked for, can be written.
func (p *pictureFlags) check(inputs ...string) error {
	if p.path != "" && !slices.Contains([]string{".png", ".svg", ".pdf"}, strings.ToLower(filepath.Ext(p.path))) {
		return usagef("--%s needs a file that ends in .png, .svg or .pdf", p.flag)
	}
	return checkOut(p.path, inputs...)
}

// save draws the picture, if one is asked for.
func (p *pictureFlags) save(draw func() (*plot.Figure, error)) error {
	if p.path == "" {
		return nil
	}
	figure, err := draw()
	if err != nil {
		return err
	}
	if p.noTitle {
		figure = figure.WithoutTitle()
	}
	return figure.Save(p.path)
}

func definePlot(flags *pflag.FlagSet) func() error {
	var kind string
	var parameters []string
	var picture pictureFlags
	picture.define(flags, "out", "the picture's `FILE`")
	choiceVar(flags, &kind, "kind", "what to draw", "intervals", "marginals", "components", "pairs", "elbo")
	parametersVar(flags, &parameters)
	return func() error {
		if picture.path == "" {
			return usagef("plot needs --out with a file that ends in .png, .svg or .pdf")
		}
		if kind == "elbo" && parameters != nil {
			return usagef("--parameters does not apply to --kind elbo")
		}
		if err := picture.check(flags.Arg(0)); err != nil {
			return err
		}
		fit, err := loadFit(flags.Arg(0))
		if err != nil {
			return err
		}
		names, omissions, err := fit.shown(parameters, kind != "elbo")
		if err != nil {
			return err
		}
		err = picture.save(func() (*plot.Figure, error) {
			switch kind {
			case "marginals":
				return plot.Marginals(fit.Posterior, names...)
			case "components":
				return plot.Components(fit.Posterior, names...)
			case "pairs":
				return plot.Pairs(fit.Posterior, names...)
			case "elbo":
				return plot.ELBO(fit.Posterior)
			}
			return plot.Intervals(fit.Posterior, names...)
		})
		if err != nil {
			return err
		}
		for _, omission := range omissions {
			notef("%s", omission)
		}
		return fit.warn()
	}
}

package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/posterior/plot"
)

func definePlot(flags *pflag.FlagSet) func() error {
	var kind string
	var parameters []string
	out := flags.String("out", "", "the picture's `FILE`, ending in .png or .svg")
	choiceVar(flags, &kind, "kind", "what to draw", "intervals", "marginals", "pairs", "elbo")
	parametersVar(flags, &parameters)
	return func() error {
		if extension := strings.ToLower(filepath.Ext(*out)); extension != ".png" && extension != ".svg" {
			return usagef("plot needs --out with a file that ends in .png or .svg")
		}
		if kind == "elbo" && parameters != nil {
			return usagef("--parameters does not apply to --kind elbo")
		}
		if err := checkOut(*out, flags.Arg(0)); err != nil {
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
		var figure *plot.Figure
		switch kind {
		case "intervals":
			figure, err = plot.Intervals(fit.Posterior, names...)
		case "marginals":
			figure, err = plot.Marginals(fit.Posterior, names...)
		case "pairs":
			figure, err = plot.Pairs(fit.Posterior, names...)
		case "elbo":
			figure, err = plot.ELBO(fit.Posterior)
		}
		if err == nil {
			err = figure.Save(*out)
		}
		if err != nil {
			return err
		}
		for _, omission := range omissions {
			notef("%s", omission)
		}
		return fit.warn()
	}
}

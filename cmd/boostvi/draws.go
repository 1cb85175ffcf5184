package main

import (
	"math/rand/v2"

	"github.com/spf13/pflag"
)

// maxDrawnValues bounds the draws times the parameters, at 256 MiB.
const maxDrawnValues = 1 << 25

func defineDraws(flags *pflag.FlagSet) func() error {
	var format string
	out := flags.String("out", "", "write to this `FILE` (default: standard output)")
	choiceVar(flags, &format, "format", "plain CSV, or Stan CSV for stansummary and ArviZ", "csv", "stan").aliases =
		map[string]string{"stan-csv": "stan"}
	count := flags.Int("draws", 1000, "write `N` equally weighted draws")
	weighted := flags.Bool("weighted", false, "write every saved draw instead, with its importance weight in a column weight__")
	var seed uint64
	seedVar(flags, &seed)
	return func() error {
		if *weighted && (format == "stan" || flags.Changed("draws")) {
			return usagef("--weighted cannot be used with --draws or --format stan")
		}
		if err := checkOut(*out, flags.Arg(0)); err != nil {
			return err
		}
		fit, err := loadFit(flags.Arg(0))
		if err != nil {
			return err
		}
		draws := fit.Draws()
		if *weighted {
			draws = fit.Weighted()
		} else {
			if most := maxDrawnValues / (len(draws.Names) + 4); *count < 1 || *count > most {
				return usagef("--draws must be from 1 to %d for this fit", most)
			}
			if ess := draws.ESS(); float64(*count) > ess+0.5 {
				notef("the saved draws are worth about %.0f independent ones, so some of these repeat", ess)
			}
			draws = draws.Resample(*count, rand.NewPCG(seed, 0))
		}
		write := draws.WriteCSV
		if format == "stan" {
			write = draws.WriteStanCSV
		}
		if err := writeOut(*out, write); err != nil {
			return err
		}
		return fit.warn()
	}
}

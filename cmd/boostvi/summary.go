package main

import (
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress"
	"github.com/boostvi/boostvi/vi"
)

func defineSummary(flags *pflag.FlagSet) func() error {
	var report reportFlags
	report.define(flags)
	return func() error {
		fit, err := loadFit(flags.Arg(0))
		if err != nil {
			return err
		}
		return report.print(fit)
	}
}

// reportFlags shape what fit and summary print.
type reportFlags struct {
	format     string
	level      level
	parameters []string
}

func (r *reportFlags) define(flags *pflag.FlagSet) {
	choiceVar(flags, &r.format, "format", "the form of the summary", "text", "json")
	levelVar(flags, &r.level)
	parametersVar(flags, &r.parameters)
}

// print writes the report to standard output. It holds no times, so one seed gives the same bytes.
func (r *reportFlags) print(fit savedFit) error {
	names, omissions, err := fit.shown(r.parameters, r.format == "text")
	if err != nil {
		return err
	}
	tail := (1 - float64(r.level)) / 2
	if r.format == "json" {
		if err := writeJSON(os.Stdout, newJSONReport(fit, only(fit.Summary(tail, 0.5, 1-tail), names), r.level)); err != nil {
			return err
		}
		return fit.warn()
	}
	summary := only(fit.Summary(tail, 1-tail), names)
	if slices.ContainsFunc(summary.Estimates, func(e posterior.Estimate) bool { return e.Unstable }) {
		summary = only(fit.Summary(tail, 0.5, 1-tail), names)
	}
	if err := printText(textReport(fit, summary, omissions)); err != nil {
		return err
	}
	if !fit.Verdict().Grade.Trustworthy() {
		return errUntrustworthy
	}
	return nil
}

// jsonReport is the output of --format json. Fields may be added, but never changed or removed.
type jsonReport struct {
	Formula           string          `json:"formula,omitempty"`
	Family            string          `json:"family,omitempty"`
	Link              string          `json:"link,omitempty"`
	ResponseLevels    []string        `json:"response_levels,omitempty"`
	Data              *regress.Data   `json:"data,omitempty"`
	Priors            []regress.Prior `json:"priors,omitempty"`
	Conflicts         []string        `json:"conflicts,omitempty"`
	Level             level           `json:"level"`
	Parameters        []jsonParameter `json:"parameters"`
	LogEvidence       number          `json:"log_evidence"`
	LogEvidenceStdErr number          `json:"log_evidence_se"`
	Verdict           jsonVerdict     `json:"verdict"`
	Method            *method         `json:"method,omitempty"`
	Fit               jsonFit         `json:"fit"`
}

type jsonParameter struct {
	Name     string `json:"name"`
	Mean     number `json:"mean"`
	SD       number `json:"sd"`
	MCSE     number `json:"mcse"`
	Lower    number `json:"lower"`
	Median   number `json:"median"`
	Upper    number `json:"upper"`
	SDMCSE   number `json:"sd_mcse"`
	Unstable bool   `json:"unstable"`
}

type jsonVerdict struct {
	Grade       vi.Grade `json:"grade"`
	Trustworthy bool     `json:"trustworthy"`
	Message     string   `json:"message"`
	KHat        number   `json:"k_hat"`
	ESS         number   `json:"ess"`
	Draws       int      `json:"draws"`
	Chains      int      `json:"chains"`
}

func newJSONVerdict(v vi.Verdict) jsonVerdict {
	return jsonVerdict{v.Grade, v.Grade.Trustworthy(), v.Message, number(v.KHat), number(v.ESS), v.Draws, v.Chains}
}

type jsonFit struct {
	Components int         `json:"components"`
	ELBO       number      `json:"elbo"`
	ELBOStdErr number      `json:"elbo_se"`
	Stop       string      `json:"stop"`
	Weighted   bool        `json:"importance_weighted"`
	Gradients  int64       `json:"gradients"`
	Values     int64       `json:"values"`
	Failed     int64       `json:"failed"`
	Backend    string      `json:"backend"`
	Rounds     []jsonRound `json:"rounds"`
}

type jsonRound struct {
	Round      int    `json:"round"`
	Components int    `json:"components"`
	ELBO       number `json:"elbo"`
	ELBOStdErr number `json:"elbo_se"`
	Accepted   bool   `json:"accepted"`
}

func newJSONReport(fit savedFit, summary *posterior.Summary, l level) jsonReport {
	result := fit.Result()
	logZ, stdErr, _ := fit.LogEvidence()
	report := jsonReport{
		Level: l, LogEvidence: number(logZ), LogEvidenceStdErr: number(stdErr), Verdict: newJSONVerdict(result.Verdict),
		Fit: jsonFit{
			Components: result.Mixture.Len(), ELBO: number(result.ELBO), ELBOStdErr: number(result.ELBOStdErr),
			Stop: string(result.Stop), Weighted: summary.Weighted && result.Verdict.Chains == 0, Backend: result.Backend, Rounds: []jsonRound{},
			Gradients: result.Counts.Gradients, Values: result.Counts.Values, Failed: result.Counts.Failed,
		},
	}
	if about := fit.about; fit.regression != nil {
		report.Formula, report.Family, report.Link, report.ResponseLevels = about.Formula, about.Family, about.Link, about.Classes
		report.Data, report.Priors, report.Conflicts, report.Method = &about.Data, about.Priors, about.Conflicts, fit.method
	}
	for _, e := range summary.Estimates {
		report.Parameters = append(report.Parameters, jsonParameter{
			e.Name, number(e.Mean), number(e.SD), number(e.MCSE), number(e.Quantiles[0]), number(e.Quantiles[1]), number(e.Quantiles[2]),
			number(e.SDMCSE), e.Unstable,
		})
	}
	for _, r := range result.Rounds {
		report.Fit.Rounds = append(report.Fit.Rounds, jsonRound{r.Index, r.Components, number(r.ELBO), number(r.ELBOStdErr), r.Accepted})
	}
	return report
}

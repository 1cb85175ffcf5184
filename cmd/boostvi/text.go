package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/cmd/boostvi/internal/table"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

const (
	lineWidth  = 100
	labelWidth = len("ELBO by round  ")
)

// page is a report in the making.
type page struct{ strings.Builder }

// item writes a label and its text, wrapped. Texts may come from a saved file, so it cleans them.
func (p *page) item(label, format string, args ...any) {
	line := fmt.Sprintf("%-*s", labelWidth-1, label)
	for i, word := range strings.Fields(table.Clean(fmt.Sprintf(format, args...))) {
		if i > 0 && utf8.RuneCountInString(line+word) >= lineWidth {
			p.WriteString(line + "\n")
			line = strings.Repeat(" ", labelWidth-1)
		}
		line += " " + word
	}
	p.WriteString(line + "\n")
}

// textReport ends with the verdict, where a terminal leaves it in view.
func textReport(fit savedFit, summary *posterior.Summary, omissions []string) string {
	var p page
	var priors []priorRecord
	if r := fit.regression; r != nil {
		p.model(r)
		priors = r.Priors
	}
	p.estimates(summary, priors)
	for _, omission := range omissions {
		fmt.Fprintf(&p, "(%s)\n", omission)
	}
	p.WriteString("\n")
	p.outcome(fit, summary.Weighted)
	return p.String()
}

func (p *page) model(r *regression) {
	e := r.Encoding
	p.item("Formula", "%s", r.Formula)
	family := string(r.Family)
	switch r.Family {
	case glm.Bernoulli, glm.Binomial:
		family += ", logit link"
	case glm.Poisson, glm.NegBinomial:
		family += ", log link"
	}
	if levels := e.Response[0].Levels; len(levels) == 2 {
		family += fmt.Sprintf("; %q counts as 1 and %q as 0", levels[1], levels[0])
	}
	if e.Trials != "" {
		family += "; trials in " + e.Trials
	}
	p.item("Family", "%s", family)

	used := table.Count(r.Data.RowsUsed, "row") + " used"
	if e.Weights != "" {
		used += ", weighted by " + e.Weights
	}
	if r.Data.RowsDropped > 0 {
		used += "; " + describeDropped(r.Data.RowsDropped, "dropped", r.Data.Missing)
	}
	p.item("Data", "%s", used)

	var baselines, groups []string
	for i, v := range e.Variables {
		if e.HasBaseline(i) {
			baselines = append(baselines, fmt.Sprintf("%s = %s", v.Name(), v.Levels[0]))
		}
	}
	for _, group := range e.Groups {
		groups = append(groups, fmt.Sprintf("%s (%s)", group.Column, table.Count(len(group.Levels), "level")))
	}
	if baselines != nil {
		p.item("Baselines", "%s", strings.Join(baselines, "; "))
	}
	if groups != nil {
		p.item("Groups", "%s", strings.Join(groups, "; "))
	}
	p.WriteString("\n")
}

// estimates writes the library's table, with each parameter's prior beside it.
func (p *page) estimates(summary *posterior.Summary, priors []priorRecord) {
	beside := make(map[string]string, len(priors))
	var footnotes []string
	for _, prior := range priors {
		beside[prior.Name] = table.Clean(prior.Prior)
		if prior.Note == "" {
			continue
		}
		if _, listed := summary.Lookup(prior.Name); listed {
			if !slices.Contains(footnotes, prior.Note) {
				footnotes = append(footnotes, prior.Note)
			}
			beside[prior.Name] += " " + strings.Repeat("*", 1+slices.Index(footnotes, prior.Note))
		}
	}
	summary.Verdict = vi.Verdict{} // it has its own place, below
	for i, line := range strings.Split(strings.TrimSuffix(summary.String(), "\n"), "\n") {
		if i == 0 && priors != nil {
			line += "   prior"
		} else if i > 0 && i <= len(summary.Estimates) && beside[summary.Estimates[i-1].Name] != "" {
			line += "   " + beside[summary.Estimates[i-1].Name]
		}
		p.WriteString(line + "\n")
	}
	for i, note := range footnotes {
		fmt.Fprintf(p, "%s %s\n", strings.Repeat("*", i+1), table.Clean(note))
	}
}

func (p *page) outcome(fit savedFit, weighted bool) {
	result := fit.Result()
	var elbos []string
	for _, round := range result.Rounds {
		elbo := fmt.Sprintf("%.2f", round.ELBO)
		if !round.Accepted {
			elbo = "[" + elbo + "]"
		}
		elbos = append(elbos, elbo)
	}
	if list := strings.Join(elbos, ", "); strings.Contains(list, "[") {
		p.item("ELBO by round", "%s (those in brackets were undone)", list)
	} else if list != "" {
		p.item("ELBO by round", "%s", list)
	}
	mixture := table.Count(result.Mixture.Len(), "component")
	if r := fit.regression; r != nil && r.Method.Algorithm == publishedAlgorithm {
		mixture += " by the published algorithm (" + r.Method.Step + " steps)"
	}
	p.item("Fit", "%s, ELBO %s; %s", mixture, withError(result.ELBO, result.ELBOStdErr), describeStop(result.Stop))
	work := table.Count(int(result.Counts.Gradients), "gradient") + " and " + table.Count(int(result.Counts.Values), "value")
	if result.Counts.Failed > 0 {
		work += fmt.Sprintf(" (%d failed)", result.Counts.Failed)
	}
	p.item("Backend", "%s, for %s", result.Backend, work)

	v := result.Verdict
	if v.Draws > 0 {
		use := "is importance-weighted"
		if !weighted {
			use = "is not weighted"
		}
		p.item("Diagnostics", "k-hat %.2f, %s of %s; the table %s", v.KHat,
			table.Count(int(math.Round(v.ESS)), "effective draw"), strings.Fields(table.Count(v.Draws, "draw"))[0], use)
	}
	if logZ, stdErr, ok := fit.LogEvidence(); ok {
		p.item("Log evidence", "%s", withError(logZ, stdErr))
	} else {
		p.item("Log evidence", "none, since a prior is flat")
	}
	p.item("Verdict", "%s. %s", strings.ToUpper(string(v.Grade)), v.Message)
}

func withError(value, stdErr float64) string {
	if math.IsNaN(value) {
		return "not estimated"
	}
	if stdErr < 0.01 {
		return fmt.Sprintf("%.3f (se %.3f)", value, stdErr)
	}
	return fmt.Sprintf("%.2f (se %.2f)", value, stdErr)
}

func describeStop(reason boost.StopReason) string {
	switch reason {
	case boost.Stalled:
		return "stopped when more components no longer helped"
	case boost.ComponentLimit, boost.EvaluationLimit, boost.TimeLimit:
		return "stopped at the " + string(reason)
	case boost.Canceled:
		return "interrupted"
	}
	return string(reason)
}

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress"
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
	for i, word := range strings.Fields(text.Clean(fmt.Sprintf(format, args...))) {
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
	if fit.regression != nil {
		p.model(fit.about)
	}
	p.estimates(summary, fit.about.Priors)
	for _, omission := range omissions {
		fmt.Fprintf(&p, "(%s)\n", omission)
	}
	p.WriteString("\n")
	p.outcome(fit, summary.Weighted)
	return p.String()
}

func (p *page) model(d regress.Description) {
	p.item("Formula", "%s", d.Formula)
	family := d.Family
	if d.Link != "identity" {
		family += ", " + d.Link + " link"
	}
	switch {
	case d.Family == "ordinal":
		family += "; the classes are " + strings.Join(d.Classes, " < ")
	case d.Family == "categorical":
		family += fmt.Sprintf("; each class is compared with %q", d.Classes[0])
	case len(d.Classes) == 2:
		family += fmt.Sprintf("; %q counts as 1 and %q as 0", d.Classes[1], d.Classes[0])
	case d.Trials != "":
		family += "; trials in " + d.Trials
	}
	p.item("Family", "%s", family)

	used := text.Count(d.Data.RowsUsed, "row") + " used"
	if d.Weights != "" {
		used += ", weighted by " + d.Weights
	}
	if d.Data.RowsCensored > 0 {
		used += fmt.Sprintf(", %d of them censored", d.Data.RowsCensored)
	}
	if d.Data.RowsDropped > 0 {
		used += fmt.Sprintf("; %s dropped for missing values (%v)", text.Count(d.Data.RowsDropped, "row"), d.Data.Missing)
	}
	p.item("Data", "%s", used)

	var groups []string
	for _, block := range d.Blocks {
		if group := fmt.Sprintf("%s (%s)", block.Group, text.Count(len(block.Labels), "level")); block.Group != "" && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	if d.Baselines != nil {
		p.item("Baselines", "%s", strings.Join(d.Baselines, "; "))
	}
	if groups != nil {
		p.item("Groups", "%s", strings.Join(groups, "; "))
	}
	p.WriteString("\n")
}

// estimates writes the library's table, with each parameter's prior beside it.
func (p *page) estimates(summary *posterior.Summary, priors []regress.Prior) {
	beside := make(map[string]string, len(priors))
	var footnotes []string
	for _, prior := range priors {
		beside[prior.Name] = text.Clean(prior.Prior)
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
		fmt.Fprintf(p, "%s %s\n", strings.Repeat("*", i+1), text.Clean(note))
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
	mixture := text.Count(result.Mixture.Len(), "component")
	if m := fit.method; m != nil && m.Algorithm == publishedAlgorithm {
		mixture += " by the published algorithm (" + m.Step + " steps)"
	}
	p.item("Fit", "%s, ELBO %s; %s", mixture, withError(result.ELBO, result.ELBOStdErr), describeStop(result.Stop))
	work := text.Count(int(result.Counts.Gradients), "gradient") + " and " + text.Count(int(result.Counts.Values), "value")
	if result.Counts.Failed > 0 {
		work += fmt.Sprintf(" (%d failed)", result.Counts.Failed)
	}
	p.item("Backend", "%s, for %s", result.Backend, work)

	v := result.Verdict
	if v.Chains > 0 && weighted {
		p.item("Diagnostics", "the table comes from %s, with %s", text.Count(v.Chains, "Hamiltonian chain"), text.Count(int(math.Round(v.ESS)), "effective draw"))
	} else if v.Draws > 0 {
		use := "is importance-weighted"
		if !weighted {
			use = "is not weighted"
		}
		p.item("Diagnostics", "k-hat %.2f, %s of %s; the table %s", v.KHat,
			text.Count(int(math.Round(v.ESS)), "effective draw"), strings.Fields(text.Count(v.Draws, "draw"))[0], use)
	}
	if logZ, stdErr, ok := fit.LogEvidence(); ok {
		p.item("Log evidence", "%s", withError(logZ, stdErr))
	} else {
		p.item("Log evidence", "none, since a prior is flat")
	}
	for _, conflict := range fit.about.Conflicts {
		p.item("Warning", "%s", conflict)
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

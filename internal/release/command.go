package release

import "strings"

// CommandCase is a fit that the command made of testdata/release/table.csv.
type CommandCase struct {
	Name, Formula string
	Flags         []string
}

// CommandCases covers every family, grouping and component, and each way in which the
// release coded a column, including those that later releases correct.
var CommandCases = []CommandCase{
	{"interaction", "y ~ year*arm + log(days)", nil},
	{"yes-no", "y ~ treated + treated:x", []string{"--family", "student-t", "--component", "student-t"}},
	{"yes-no-slopes", "y ~ x:treated", []string{"--component", "diagonal-laplace"}},
	{"yes-no-alone", "cured ~ 0 + treated", []string{"--family", "bernoulli", "--component", "diagonal-normal"}},
	{"grouped", "cbind(s, f) ~ x + (1 | site)", []string{"--component", "low-rank-normal"}},
	{"nested", "count ~ x + offset(log(days)) + (1 | site) + (1 | ward)", []string{"--family", "poisson", "--component", "normal"}},
	{"crossed", "count ~ x + (1 | site) + (1 | arm)", []string{"--family", "negative-binomial", "--weights", "w"}},
	{"numbers-as-labels", "log(y) ~ factor(code) + (1 | batch)", nil},
	{"missing", "s ~ dose + country", []string{"--trials", "n", "--missing", "-99", "--prior", "normal(0, 1)", "--prior", "intercept = cauchy(0, 5)"}},
	{"published", "y ~ x", []string{"--algorithm", "published", "--step", "line-search", "--seed", "7"}},
}

// Powers has columns so nearly collinear that rounding decides the release's coordinates.
// It is recorded once on each of the PowersBackends, under [PowersName].
var (
	Powers         = CommandCase{"powers", "y ~ year + year2 + year3", []string{"--prior", "flat", "--prior", "intercept = flat"}}
	PowersBackends = []string{"avx2", "go"}
)

// PowersName names the record of [Powers] on a backend.
func PowersName(backend string) string { return Powers.Name + "-" + backend }

// Tables are the commands that print a table from fit.json.
var Tables = [][]string{
	{"predict", "fit.json", "--data", "table.csv"},
	{"draws", "fit.json", "--draws", "5"},
	{"draws", "fit.json", "--weighted"},
	{"draws", "fit.json", "--draws", "5", "--format", "stan"},
}

// Arguments returns the command line that saves the case as fit.json.
func (c CommandCase) Arguments() []string {
	return append([]string{"fit", "--data", "table.csv", "--formula", c.Formula, "--max-components", "2", "--out", "fit.json", "--format", "json"}, c.Flags...)
}

// Header returns the first line of a table that is no comment.
func Header(table string) string {
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, "#") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

package main

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/boostvi/boostvi/boost"
)

const (
	separated    = "x,y\n-2,0\n-1,0\n1,1\n2,1\n"
	fitSeparated = "fit --data - --formula 'y ~ 0 + x' --family bernoulli --prior 'normal(0, 2.5)' --format json"
)

// The true values are by quadrature, and for the straight line in closed form.
func TestKnownPosteriors(t *testing.T) {
	s := newShell(t)
	for _, c := range []struct {
		line, data, name   string
		mean, sd, evidence float64
	}{
		{fitSeparated, separated, "x", 2.645895, 1.492732, -1.185878},
		{fitSeparated, "x;y\r\n-2,0;no\r\n-1,0;no\r\nNA;yes\r\n1,0;yes\r\n2,0;yes\r\n", "x", 2.645895, 1.492732, -1.185878},
		{fitSeparated + " --weights w", "x,y,w\n1,1,2\n2,1,2\n1e6,0,0\n", "x", 2.645895, 1.492732, -1.185878},
		{"fit --data - --formula 'cbind(s, f) ~ 0 + x' --prior 'x = normal(0, 2.5)' --format json",
			"x,s,f\n1,2,0\n2,2,0\n", "x", 2.645895, 1.492732, -1.185878},
		{"fit --data - --formula 's ~ . - 1' --trials n --family binomial --prior normal(0,2.5) --format json",
			"x,s,n\n1,2,2\n2,2,2\n", "x", 2.645895, 1.492732, -1.185878},
		{"fit --data - --formula 'n ~ offset(log(t))' --family poisson --prior intercept=normal(0,10) --format json",
			"n,t\n2,10\n4,20\n", "(Intercept)", -1.691854, 0.424718, -6.139561},
		{"fit --data - --formula 'y ~ `the x`' --prior normal(0,1000) --prior (Intercept)=normal(0,1000) --prior sigma=fixed(2) --format json",
			"the x,y\n1,91\n2,79\n3,70\n4,61\n5,49\n", "the x", -10.19988, 0.63245, math.NaN()},
	} {
		r := s.report(s.ok(c.line, c.data))
		p := s.parameter(r, c.name)
		s.near(c.line+": mean", p.Mean, c.mean, 0.05*c.sd)
		s.near(c.line+": sd", p.SD, c.sd, 0.05*c.sd)
		if !math.IsNaN(c.evidence) {
			s.near(c.line+": log evidence", *r.LogEvidence, c.evidence, 0.02)
		}
		if !r.Verdict.Trustworthy || !(p.Lower < p.Median && p.Median < p.Upper) {
			t.Errorf("%s: %+v, %+v", c.line, r.Verdict, p)
		}
	}
}

func TestBreastCancer(t *testing.T) {
	s := newShell(t)
	data := readFile(t, "../../testdata/breast_cancer.csv")
	s.write("cancer.csv", data)
	text, progress := s.run(exitOK, "fit --data cancer.csv --formula 'benign ~ .' --family bernoulli --out fit.json", "")
	s.contains(text, "569 rows used", "(Intercept)", "worst_fractal_dimension", "normal(0, ", "ELBO by round", "Backend", "Log evidence", "Verdict")
	s.contains(progress, "round 0: 1 component, ELBO")
	if again := s.ok("summary fit.json", ""); again != text {
		t.Errorf("summary printed:\n%s\nand fit:\n%s", again, text)
	}
	truth, means := s.columns(data)["benign"], s.columns(s.ok("predict fit.json --data cancer.csv", ""))["mean"]
	right := 0
	for i, p := range means {
		if math.Round(p) == truth[i] {
			right++
		}
	}
	if right < 555 {
		t.Errorf("%d of 569 fitted rows are classed rightly", right)
	}
}

func TestOneSeedGivesTheSameBytes(t *testing.T) {
	s := newShell(t)
	first := s.ok(fitSeparated+" --seed 5 --workers 1", separated)
	if s.ok(fitSeparated+" --seed 5 --workers 3", separated) != first {
		t.Error("the workers changed the output")
	}
	if s.ok(fitSeparated+" --seed 6", separated) == first {
		t.Error("the seed did not change the output")
	}
}

func TestFlatPriorGivesNoEvidence(t *testing.T) {
	s := newShell(t)
	r := s.report(s.ok("fit --data - --formula 'y ~ x' --prior flat --format json --out fit.json", generated(40, 1)))
	if r.LogEvidence != nil {
		t.Errorf("the log evidence is %v", *r.LogEvidence)
	}
	s.contains(s.ok("summary fit.json", ""), "none, since a prior is flat")
}

func TestResume(t *testing.T) {
	s := newShell(t)
	first := s.report(s.ok(fitSeparated+" --max-components 1 --out fit.json", separated))
	resaved := "y\tx\nno\t-2.0\nno\t-1.0\nyes\t1.0\nyes\t2.0\n"
	second := s.report(s.ok("fit --resume fit.json --data - --max-components 4 --out fit.json --format json", resaved))
	if first.Fit.Components != 1 || second.Fit.Components < 2 || second.Fit.ELBO <= first.Fit.ELBO || second.Priors[0] != first.Priors[0] {
		t.Errorf("%+v was continued to %+v", first, second)
	}
	saved := s.read("fit.json")
	for _, changed := range []string{strings.Replace(separated, "-2", "-2.001", 1), separated + "3,1\n"} {
		_, message := s.run(exitError, "fit --resume fit.json --data - --out fit.json", changed)
		s.contains(message, "not the data that were fitted")
	}
	if s.read("fit.json") != saved {
		t.Error("a refused fit changed the saved one")
	}
}

func TestPublishedAlgorithm(t *testing.T) {
	s := newShell(t)
	r := s.report(s.ok("fit --data - --formula 'y ~ x' --algorithm published --step line-search --max-components 2 --format json", generated(60, 1)))
	if r.Method.Algorithm != "published" || r.Method.Step != "line-search" || len(r.Fit.Rounds) < 2 {
		t.Errorf("got %+v and %+v", r.Method, r.Fit)
	}
	x := s.parameter(r, "x")
	s.near("x", x.Mean, 2, 4*x.SD)
}

func TestUntrustworthyFitHasItsOwnStatus(t *testing.T) {
	s := newShell(t)
	s.write("data.csv", generated(60, 20))
	text, _ := s.run(exitUntrustworthy, "fit --data data.csv --formula 'y ~ x + (1 | site)' --max-evaluations 60 --out fit.json", "")
	s.contains(text, "evaluation limit")
	for _, line := range []string{"summary fit.json --format json", "draws fit.json", "predict fit.json --data data.csv"} {
		output, warning := s.run(exitUntrustworthy, line, "")
		s.contains(warning, "warning: the fit is")
		if output == "" {
			t.Errorf("%s printed nothing", line)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	s := newShell(t)
	const data = "Trial 7\ny,dose,arm,w,k\n1,0.5,a,1,1\n\n0,1.5,b,-1,2\n2,2.5,a,1,three\n"
	s.write("data.csv", data)
	const fit = "fit --data data.csv --formula "
	for _, c := range []struct {
		status        int
		line, message string
	}{
		{exitUsage, "", "name a command"},
		{exitUsage, "sumary", `did you mean "summary"?`},
		{exitUsage, "summary", "one saved fit"},
		{exitUsage, "fit --formla y~x", `did you mean "--formula"?`},
		{exitUsage, "fit --formula y~x", "--data is needed"},
		{exitUsage, "fit --data data.csv", "--formula is needed"},
		{exitUsage, fit + "y ~ dose", "needs quotes"},
		{exitUsage, fit + "y~bs(dose,2)", "bs()"},
		{exitUsage, fit + "y~dose --family zipf", "negative-binomial"},
		{exitUsage, fit + "y~dose --link probit", "it takes identity (--link)"},
		{exitUsage, fit + "y~arm --baseline a", "a column, = and a value"},
		{exitUsage, "compare fit.json --data data.csv", "two saved fits"},
		{exitUsage, "check fit.json --plot check.gif", ".png"},
		{exitError, fit + "y~k", `(--missing "three")`},
		{exitError, fit + "k~dose --family ordinal", "--levels k="},
		{exitUsage, fit + "y~dose --prior normal(1)", "normal(mean, sd)"},
		{exitUsage, fit + "y~dose --level 95", "between 0 and 1"},
		{exitUsage, fit + "y~dose --step fixed", "--algorithm published"},
		{exitUsage, fit + "y~dose --max-components -1", "negative"},
		{exitUsage, fit + "y~dose --resume fit.json", "keeps the saved model"},
		{exitUsage, fit + "y~dose --out ./data.csv", "overwrite"},
		{exitError, fit + "y~dose --out nowhere/fit.json", "cannot write nowhere/fit.json"},
		{exitError, fit + "y~does", `did you mean "dose"?`},
		{exitError, fit + "y~k", `data.csv: line 6, column "k": "three" is not a number`},
		{exitError, fit + "y~dose --family bernoulli", `data.csv: line 6, column "y"`},
		{exitError, fit + "y~dose --weights w", `data.csv: line 5, column "w"`},
		{exitError, fit + "y~dose --family binomial", "--trials"},
		{exitError, fit + "arm~dose", "--family bernoulli"},
		{exitError, fit + "y~dose --prior dos=flat", `"dos"`},
		{exitError, fit + "y~dose --parameters sigm", `did you mean "sigma"?`},
		{exitError, "fit --data absent.csv --formula y~x", "absent.csv"},
		{exitError, "summary data.csv", "data.csv: "},
	} {
		stdout, message := s.run(c.status, c.line, "")
		s.contains(message, c.message)
		if stdout != "" {
			t.Errorf("%s printed %q", c.line, stdout)
		}
	}
	if s.read("data.csv") != data {
		t.Error("the data were overwritten")
	}
}

func TestHelpAndKernels(t *testing.T) {
	s := newShell(t)
	manual := readFile(t, "../../docs/cli.md")
	for _, c := range commands {
		s.contains(s.ok("--help", ""), c.purpose)
		for _, word := range strings.Fields(s.ok("help "+c.name, "")) {
			if strings.HasPrefix(word, "--") {
				s.contains(manual, "`"+strings.TrimRight(word, "]"))
			}
		}
	}
	t.Setenv("BOOSTVI_KERNELS", "go")
	s.contains(s.ok("kernels", ""), "BOOSTVI_KERNELS")
	t.Setenv("BOOSTVI_KERNELS", "abacus")
	_, message := s.run(exitError, fitSeparated, separated)
	s.contains(message, "abacus")
}

func TestProgressBar(t *testing.T) {
	p := &progress{bar: true, budgets: boost.Settings{MaxComponents: 4, MaxTime: 10 * time.Second}}
	p.round(boost.Round{Index: 1, Components: 2, ELBO: -3})
	for seconds, cells := range map[time.Duration]int{1: 10, 9: 18, 99: 20} {
		want := fmt.Sprintf("[%-20s] %d.0 s  round 1: 2 components, ELBO -3.00", strings.Repeat("=", cells), seconds)
		if got := p.line(seconds*time.Second, false); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for tick := range time.Duration(60) {
		if got := new(progress).line(tick*barTick, false); strings.Index(got, "]") != barCells+1 {
			t.Errorf("with no budget, the bar is %q", got)
		}
	}
}

// The bar is drawn by a goroutine of its own, which this gives the race detector to watch.
func TestProgressBarIsDrawnWhileRoundsArrive(t *testing.T) {
	var screen strings.Builder
	p := &progress{bar: true, start: time.Now()}
	p.animate(context.Background(), func(line string) { screen.WriteString(line + "\n") })
	p.round(boost.Round{Components: 1})
	p.stop()
	if !strings.HasPrefix(screen.String(), "[") || !strings.HasSuffix(screen.String(), "\n\n") {
		t.Errorf("the bar was not drawn and then cleared: %q", &screen)
	}
}

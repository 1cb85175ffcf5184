package main

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
)

func (s shell) decode(output string, into any) {
	s.Helper()
	if err := json.Unmarshal([]byte(output), into); err != nil {
		s.Fatal(err)
	}
}

func TestCheckingAndComparing(t *testing.T) {
	s := newShell(t)
	s.write("data.csv", generated(100, 1))
	for name, formula := range map[string]string{"full": "y ~ x + arm", "short": "y ~ x", "other": "x ~ arm"} {
		s.ok("fit --data data.csv --formula '"+formula+"' --out "+name, "")
	}
	var loo struct {
		ELPD       float64
		Parameters float64 `json:"effective_parameters"`
		Pointwise  []struct{ Row int }
	}
	s.decode(s.ok("loo full --data data.csv --format json", ""), &loo)
	s.near("the ELPD", loo.ELPD, -100*(math.Log(0.5)+1.419), 4*math.Sqrt(50)) // that of normal noise with sd 0.5
	s.near("the effective parameters", loo.Parameters, 4, 1.5)
	s.near("the last row", float64(loo.Pointwise[99].Row), 100, 0)
	s.contains(s.ok("loo full --data data.csv", ""), fmt.Sprintf("%.2f", loo.ELPD), "is reliable")

	var comparison struct {
		Fits []struct {
			Fit              string
			ELPD, Difference float64
		}
	}
	s.decode(s.ok("compare short full --data data.csv --format json", ""), &comparison)
	if best, rest := comparison.Fits[0], comparison.Fits[1]; best.Fit != "full" || best.ELPD != loo.ELPD || math.Abs(rest.ELPD-rest.Difference-loo.ELPD) > 1e-9 {
		t.Errorf("got %+v", comparison)
	}
	_, message := s.run(exitError, "compare full other --data data.csv", "")
	s.contains(message, "responses differ, y and x")
	_, message = s.run(exitError, "compare full short --data -", generated(99, 1))
	s.contains(message, "for full, standard input: these are not the data")

	s.contains(s.ok("check full --data data.csv --plot check.svg", ""), "500 replicates", "maximum")
	s.contains(s.read("check.svg"), "<svg")

	var means struct{ Contrasts []jsonMean }
	s.decode(s.ok("means full --by arm --contrasts --format json", ""), &means)
	treated := s.parameter(s.report(s.ok("summary full --format json", "")), "armtreated")
	s.near(means.Contrasts[0].At[0], float64(means.Contrasts[0].Mean), treated.Mean, 0.1*treated.SD)
	table, notes := s.run(exitOK, "means full --by x,arm --at x=0,1 --contrasts --plot effect.svg", "")
	s.contains(table+notes+s.read("effect.svg"), "1 - 0  treated", "P(> 0)", "arm = control")

	drawn := s.columns(s.ok("predict full --data - --draws 3", "x,arm\n1,control\n,\n"))
	if got := fmt.Sprint(drawn["row"], drawn["draw"], math.IsNaN(drawn["mean"][3]), drawn["mean"][0] != drawn["observation"][0]); got != "[1 1 1 2 2 2] [1 2 3 1 2 3] true true" {
		t.Errorf("the draws are %v", drawn)
	}
}

func TestClassesStayText(t *testing.T) {
	s := newShell(t)
	const data = "grade,arm,n\n=low,a,10\n\"mid, or so\",a,30\n007,a,60\n=low,NA,50\n\"mid, or so\",NA,40\n007,NA,10\n"
	const fit = `fit --data - --formula grade~arm --family ordinal --link probit --weights n --levels 'grade==low,"mid, or so",007' --out fit.json`
	_, notes := s.run(exitError, fit, data)
	s.contains(notes, "(--not-missing NA)")
	s.contains(s.ok(fit+" --not-missing NA --baseline arm=NA", data), "probit link", "=low < mid, or so < 007", "arm = NA", "mid, or so|007")
	s.contains(s.ok("predict fit.json --data -", "arm\nNA\n"), "row,class,mean,", "\n1,'=low,0.5", "\n1,\"mid, or so\",0.3", "\n1,007,0.1")
	s.contains(s.ok("predict fit.json --data - --draws 1", "arm\nNA\n"), "row,draw,class,mean,observation\n1,1,'=low,")
}

func TestWhatCannotBeVouchedForIsMarked(t *testing.T) {
	s := newShell(t)
	const counts = "y,g\n30,a\n25,a\n33,a\n15,b\n20,b\n12,b\n"
	s.ok("fit --data - --formula 'y ~ (1 | g)' --family poisson --out fit.json", counts)
	output, notes := s.run(exitOK, "predict fit.json --data - --new-groups", "g\na\nnew\n")
	s.contains(notes, "marked as unstable")
	if rows := s.columns(output); fmt.Sprint(rows["unstable"]) != "[0 1]" || math.Abs(rows["median"][1]-21) > 5 {
		t.Errorf("got %v", rows)
	}
	s.contains(s.ok("predict fit.json --data - --new-groups --format json", "g\nnew\n"), `"unstable": true`, `"median"`)
	if population := s.ok("predict fit.json --data - --population", "other\n1\n"); strings.Count(population, "\n") != 2 {
		t.Errorf("the population gives %s", population)
	}

	// Three groups leave a flat sd with a tail of 1/sd³, so it has no sd of its own.
	s.contains(s.ok("fit --data - --formula 'y ~ x + arm + (1 | site)' --prior sd=flat --out flat.json", generated(30, 3)), "sd(site) !", "50%")
	s.contains(s.ok("summary flat.json --parameters sd(site) --format json", ""), `"unstable": true`, `"sd_mcse"`)

	const overruled = "the prior of x, normal(0, 0.01), overrules the data"
	s.contains(strings.Join(strings.Fields(s.ok("fit --data - --formula y~x --prior normal(0,0.01) --out tight.json", generated(60, 1))), " "), overruled)
	_, notes = s.run(exitOK, "draws tight.json --draws 1", "")
	s.contains(notes+s.ok("summary tight.json --format json", ""), "note: in the fit, "+overruled, `"conflicts"`)
}

func TestChainsAreReported(t *testing.T) {
	s := newShell(t)
	s.contains(s.ok("fit --data - --formula y~x --chains always --out fit.json", generated(30, 1)), "the table comes from", "Hamiltonian chains")
	s.contains(s.ok("summary fit.json --format json", ""), `"importance_weighted": false`)
	s.contains(s.ok("fit --data - --formula y~x --chains never --format json", generated(30, 1)), `"chains": 0`)
}

// The true values are the estimates of maximum likelihood, and for sigma the median of its scaled inverse chi.
func TestHugeNumbersKeepTheirDigits(t *testing.T) {
	s := newShell(t)
	trials := s.report(s.ok("fit --data - --formula s~x --trials n --format json", readFile(t, "testdata/trials.csv")))
	s.near("the intercept", s.parameter(trials, "(Intercept)").Mean, -0.8472986, 3e-7)
	s.near("the slope", s.parameter(trials, "x").Mean, 0.8472975, 3e-7)
	times := s.report(s.ok("fit --data - --formula time~tick --format json", readFile(t, "testdata/timestamps.csv")))
	s.near("the tick", s.parameter(times, "tick").Mean, 998.26, 0.07)
	s.near("sigma", s.parameter(times, "sigma").Median, 17.5, 1)
}

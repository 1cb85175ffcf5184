package main

import (
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/internal/release"
)

const releaseFolder = "../../testdata/release/"

// finishes runs a command whose verdict is not what is being tested, and checks that
// its status is the one that goes with its warning.
func (s shell) finishes(args ...string) string {
	s.Helper()
	status, stdout, stderr := s.try("'"+strings.Join(args, "' '")+"'", "")
	want := exitOK
	if strings.Contains(stderr, "warning: the fit is") {
		want = exitUntrustworthy
	}
	if status != want {
		s.Fatalf("boostvi %v: exit status %d, want %d\n%s", args, status, want, stderr)
	}
	return stdout
}

func (s shell) keeps(what, was, now string, exact bool) {
	s.Helper()
	if lost := release.Lost(was, now, exact); lost != nil {
		s.Errorf("%s: %s", what, strings.Join(lost[:min(len(lost), 5)], "; "))
	}
}

func releasedFit(t *testing.T, c release.CommandCase) (s shell, was release.CommandRecord) {
	s = newShell(t)
	if err := release.Read(releaseFolder+"command/"+c.Name+".json.gz", &was); err != nil {
		t.Fatal(err)
	}
	s.write("fit.json", was.Fit)
	s.write("table.csv", readFile(t, releaseFolder+"table.csv"))
	return s, was
}

func TestReleasedFits(t *testing.T) {
	for _, c := range release.CommandCases {
		t.Run(c.Name, func(t *testing.T) {
			s, was := releasedFit(t, c)
			s.keeps("the summary", was.Summary, s.finishes("summary", "fit.json", "--format", "json"), true)
			s.samePredictions(was.Predictions, s.finishes("predict", "fit.json", "--data", "table.csv", "--format", "json"))

			// The second time, the file is one that this program wrote.
			first := s.report(was.Summary)
			for range 2 {
				resumed := s.report(s.finishes("fit", "--resume", "fit.json", "--data", "table.csv", "--max-components", "4",
					"--max-evaluations", "8000", "--out", "fit.json", "--format", "json"))
				if !slices.Equal(resumed.Priors, first.Priors) || len(resumed.Parameters) != len(first.Parameters) || resumed.Method != first.Method {
					t.Fatalf("%+v was resumed as %+v", first, resumed)
				}
				for _, p := range first.Parameters {
					s.near("resumed, "+p.Name, s.parameter(resumed, p.Name).Mean, p.Mean, 0.5*p.SD)
				}
			}
		})
	}
}

// Fits of the release and new ones resume on another backend than they were made on.
func TestResumingNeedsNoBackend(t *testing.T) {
	resume := func(s shell, first report) {
		saved := s.read("fit.json")
		for _, backend := range []string{"go", "auto"} {
			t.Setenv("BOOSTVI_KERNELS", backend)
			s.write("fit.json", saved)
			for range 2 {
				resumed := s.report(s.finishes("fit", "--resume", "fit.json", "--data", "table.csv", "--max-components", "3",
					"--max-evaluations", "8000", "--out", "fit.json", "--format", "json"))
				for _, p := range first.Parameters {
					s.near("resumed on "+backend+", "+p.Name, s.parameter(resumed, p.Name).Mean, p.Mean, 0.3*p.SD)
				}
				t.Setenv("BOOSTVI_KERNELS", "go")
			}
		}
	}
	for _, backend := range release.PowersBackends {
		s, was := releasedFit(t, release.CommandCase{Name: release.PowersName(backend)})
		if runtime.GOARCH == "amd64" { // where they were made: Go fuses the pilot's own arithmetic elsewhere
			resume(s, s.report(was.Summary))
		}
		if backend != "go" {
			t.Setenv("BOOSTVI_KERNELS", "auto")
			resume(s, s.report(s.finishes(release.Powers.Arguments()...)))
		}
	}
}

func (s shell) samePredictions(was, now string) {
	s.keeps("the predictions", was, now, false)
	var outputs [2]struct{ Predictions []map[string]float64 }
	for k, text := range []string{was, now} {
		if err := json.Unmarshal([]byte(text), &outputs[k]); err != nil {
			s.Fatal(err)
		}
	}
	numbers := func(p map[string]float64) [4]float64 {
		return [4]float64{p["mean"], p["sd"], p["predictive_lower"], p["predictive_upper"]}
	}
	for i, p := range outputs[0].Predictions {
		if q := outputs[1].Predictions[i]; !release.SamePrediction(numbers(p), numbers(q)) {
			s.Fatalf("%v is now predicted as %v", p, q)
		}
	}
}

// A new fit prints and saves every key and column that the release did.
func TestReleasedKeys(t *testing.T) {
	for _, c := range release.CommandCases {
		if c.Name != "crossed" && c.Name != "missing" && c.Name != "yes-no-alone" && c.Name != "published" {
			continue // these four have all the keys
		}
		s, was := releasedFit(t, c)
		for k, args := range release.Tables {
			columns := strings.Split(release.Header(s.finishes(args...)), ",")
			if old := strings.Split(was.Headers[k], ","); len(columns) < len(old) || !slices.Equal(columns[:len(old)], old) {
				t.Errorf("%v has the columns %v, and had %v", args, columns, old)
			}
		}
		s.keeps(c.Name+", the summary", was.Summary, s.finishes(append(c.Arguments(), "--max-evaluations", "20000")...), false)
		// The kind of component, and with it the keys of its parameters, is the fit's choice.
		lost := slices.DeleteFunc(release.Lost(was.Fit, s.read("fit.json"), false), func(loss string) bool {
			return strings.HasPrefix(loss, ".mixture.components[") && strings.Contains(loss, "].parameters.")
		})
		if len(lost) > 0 {
			t.Errorf("%s, the saved fit: %v", c.Name, lost)
		}
	}
}

// Flags are read in order, so --help is reached only if all before it are accepted.
func TestReleasedFlags(t *testing.T) {
	s := newShell(t)
	for line := range strings.Lines(readFile(t, releaseFolder+"flags.txt")) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		var args []string
		for _, word := range strings.Fields(line) {
			choices := strings.Split(word, "|")
			args = append(args, choices[0])
			for _, choice := range choices[1:] {
				args = append(args, args[len(args)-2], choice)
			}
		}
		s.contains(s.ok(strings.Join(args, " ")+" --help", ""), "boostvi "+args[0])
	}
	s.contains(s.ok("--version", ""), "boostvi ")
}

func TestReleasedEnvironment(t *testing.T) {
	s := newShell(t)
	kernels := func(variable, value string) (string, bool) {
		cmd := s.command("kernels")
		cmd.Env = append(cmd.Environ(), "BOOSTVI_KERNELS=", "BOOSTVI_BLAS=", variable+"="+value)
		output, err := cmd.CombinedOutput()
		return strings.Join(strings.Fields(string(output)), " "), err == nil
	}
	for _, backend := range []string{"go", "avx2", "netlib", "go+netlib", "avx2+netlib"} {
		if output, ok := kernels("BOOSTVI_KERNELS", backend); ok {
			s.contains(output, "Backend: "+backend+" ")
		} else {
			s.contains(output, "backend "+backend+" is not available")
		}
	}
	if output, ok := kernels("BOOSTVI_KERNELS", "auto"); !ok {
		t.Errorf("BOOSTVI_KERNELS=auto: %s", output)
	}
	if output, ok := kernels("BOOSTVI_BLAS", "off"); !ok || strings.Contains(output, "libopenblas") {
		t.Errorf("BOOSTVI_BLAS=off: %s", output)
	}
	if output, ok := kernels("BOOSTVI_BLAS", "absent.so"); ok || !strings.Contains(output, "absent.so") {
		t.Errorf("BOOSTVI_BLAS=absent.so: %s", output)
	}
}

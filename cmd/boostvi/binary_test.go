package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

var buildFolder string

func TestMain(m *testing.M) {
	m.Run()
	if buildFolder != "" {
		os.RemoveAll(buildFolder)
	}
}

var build = sync.OnceValues(func() (path string, err error) {
	if buildFolder, err = os.MkdirTemp("", "boostvi"); err != nil {
		return "", err
	}
	path = filepath.Join(buildFolder, "boostvi.exe")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, ".").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// shell runs the real binary in a folder of its own.
type shell struct {
	*testing.T
	binary, folder string
}

func newShell(t *testing.T) shell {
	if testing.Short() {
		t.Skip("building the binary takes seconds")
	}
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return shell{t, binary, t.TempDir()}
}

func (s shell) write(name, content string) {
	if err := os.WriteFile(filepath.Join(s.folder, name), []byte(content), 0o644); err != nil {
		s.Fatal(err)
	}
}

func (s shell) read(name string) string { return readFile(s.T, filepath.Join(s.folder, name)) }

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// command splits a line at spaces, except inside single quotes.
func (s shell) command(line string) *exec.Cmd {
	var args []string
	for i, part := range strings.Split(line, "'") {
		if i%2 == 1 {
			args = append(args, part)
		} else {
			args = append(args, strings.Fields(part)...)
		}
	}
	cmd := exec.Command(s.binary, args...)
	cmd.Dir = s.folder
	return cmd
}

// try returns a command's exit status, and what it printed.
func (s shell) try(line, stdin string) (status int, stdout, stderr string) {
	s.Helper()
	cmd := s.command(line)
	var out, errs bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}

// run checks a command's exit status, and returns what it printed.
func (s shell) run(status int, line, stdin string) (stdout, stderr string) {
	s.Helper()
	got, stdout, stderr := s.try(line, stdin)
	if got != status {
		s.Fatalf("boostvi %s: exit status %d, want %d\n%s%s", line, got, status, stdout, stderr)
	}
	return stdout, stderr
}

func (s shell) ok(line, stdin string) string {
	s.Helper()
	stdout, _ := s.run(exitOK, line, stdin)
	return stdout
}

func (s shell) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("there is no %q in:\n%.3000s", part, text)
		}
	}
}

func (s shell) near(what string, got, want, tolerance float64) {
	s.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		s.Errorf("%s = %v, want %v within %v", what, got, want, tolerance)
	}
}

// report spells out the JSON's keys apart from the program's own types, so that a change to them fails.
type report struct {
	Family string
	Data   struct {
		Used    int `json:"rows_used"`
		Dropped int `json:"rows_dropped"`
	}
	Priors      []struct{ Name, Prior string }
	Parameters  []parameter
	LogEvidence *float64 `json:"log_evidence"`
	Verdict     struct {
		Grade       string
		Trustworthy bool
	}
	Method struct{ Algorithm, Step string }
	Fit    struct {
		Components int
		ELBO       float64
		Stop       string
		Rounds     []struct{ ELBO float64 }
	}
}

type parameter struct {
	Name                           string
	Mean, SD, Lower, Median, Upper float64
}

func (s shell) report(text string) (r report) {
	s.Helper()
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		s.Fatalf("%v in:\n%s", err, text)
	}
	return r
}

func (s shell) parameter(r report, name string) parameter {
	s.Helper()
	for _, p := range r.Parameters {
		if p.Name == name {
			return p
		}
	}
	s.Fatalf("there is no %q among %v", name, r.Parameters)
	return parameter{}
}

// columns reads CSV output by name, with NaN for NA.
func (s shell) columns(text string) map[string][]float64 {
	s.Helper()
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comment = '#'
	records, err := reader.ReadAll()
	if err != nil {
		s.Fatal(err)
	}
	columns := map[string][]float64{}
	for _, record := range records[1:] {
		for j, cell := range record {
			value, err := strconv.ParseFloat(strings.Replace(cell, "NA", "NaN", 1), 64)
			if err != nil {
				s.Fatal(err)
			}
			columns[records[0][j]] = append(columns[records[0][j]], value)
		}
	}
	return columns
}

// generated returns rows of y = 1 + 2x - 1.5 [arm is treated] + N(0, 1) per site + N(0, 0.5).
func generated(rows, sites int) string {
	rng := rand.New(rand.NewPCG(7, 8))
	effects := make([]float64, sites)
	for i := range effects {
		effects[i] = rng.NormFloat64()
	}
	var text strings.Builder
	text.WriteString("y,x,arm,site\n")
	for i := range rows {
		x, treated := rng.NormFloat64(), rng.IntN(2)
		y := 1 + 2*x - 1.5*float64(treated) + effects[i%sites] + 0.5*rng.NormFloat64()
		fmt.Fprintf(&text, "%.4f,%.4f,%s,s%d\n", y, x, []string{"control", "treated"}[treated], i%sites)
	}
	return text.String()
}

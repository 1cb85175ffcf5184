//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

// signalAfterRound0 runs a fit, and sends it a signal once it reports its first round.
func (s shell) signalAfterRound0(line string, signal os.Signal) (status int, stdout, stderr string) {
	cmd := s.command(line)
	var out strings.Builder
	cmd.Stdout = &out
	pipe, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.Fatal(err)
	}
	progress := bufio.NewReader(pipe)
	first, _ := progress.ReadString('\n')
	s.contains(first, "round 0")
	if err := cmd.Process.Signal(signal); err != nil {
		s.Fatal(err)
	}
	rest, _ := io.ReadAll(progress)
	_ = cmd.Wait() // the caller checks the status
	return cmd.ProcessState.ExitCode(), out.String(), string(rest)
}

// endless goes on for minutes, since the published algorithm never finds that it has done enough.
const endless = " --algorithm published --max-components 1000 --out fit.json --format json"

func TestInterruptKeepsTheFit(t *testing.T) {
	s := newShell(t)
	s.write("data.csv", generated(200, 1))
	status, stdout, stderr := s.signalAfterRound0("fit --data data.csv --formula 'y ~ x + arm'"+endless, os.Interrupt)
	s.contains(stderr, "best fit so far")
	r := s.report(stdout)
	if r.Fit.Stop != "canceled" || r.Verdict.Grade != "unverified" || status != exitUntrustworthy {
		t.Errorf("stopped as %q with status %d and verdict %+v", r.Fit.Stop, status, r.Verdict)
	}
	s.near("x", s.parameter(r, "x").Mean, 2, 0.2)
	if saved, _ := s.run(exitUntrustworthy, "summary fit.json --format json", ""); saved != stdout {
		t.Error("the saved fit is not the printed one")
	}
	if resumed := s.report(s.ok("fit --resume fit.json --data data.csv --algorithm default --format json", "")); !resumed.Verdict.Trustworthy {
		t.Errorf("resumed, the verdict is %+v", resumed.Verdict)
	}
}

// The posterior has two equal modes, at ±30. Round 0 fits one, and no draw from it shows the other.
func TestInterruptBeforeTheSearchIsUnverified(t *testing.T) {
	s := newShell(t)
	var data strings.Builder
	data.WriteString("y\n")
	for i := range 9000 {
		fmt.Fprintf(&data, "%[1]v\n-%[1]v\n", 29+float64(i%21)/10)
	}
	s.write("data.csv", data.String())
	status, stdout, _ := s.signalAfterRound0("fit --data data.csv --formula y~1 --family student-t --prior sigma=fixed(1) --prior nu=fixed(3) --format json", os.Interrupt)
	if r := s.report(stdout); r.Verdict.Grade != "unverified" || status != exitUntrustworthy {
		t.Errorf("the status is %d, for %+v", status, r)
	}
}

//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// afterRound0 runs a command, and disturbs it once it reports its first round.
// progress is the reading end of its standard error.
func (s shell) afterRound0(cmd *exec.Cmd, disturb func(progress io.Closer)) (status int, stderr string) {
	pipe, err := cmd.StderrPipe()
	if cmd.Stdout == nil { // as 2>&1 has it
		cmd.Stdout = cmd.Stderr
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.Fatal(err)
	}
	progress := bufio.NewReader(pipe)
	first, _ := progress.ReadString('\n')
	s.contains(first, "round 0")
	disturb(pipe)
	rest, _ := io.ReadAll(progress)
	_ = cmd.Wait() // the caller checks the status
	return cmd.ProcessState.ExitCode(), string(rest)
}

func (s shell) signalAfterRound0(line string, signals ...os.Signal) (status int, stdout, stderr string) {
	cmd, out := s.command(line), new(strings.Builder)
	cmd.Stdout = out
	status, stderr = s.afterRound0(cmd, func(io.Closer) {
		for _, signal := range signals {
			cmd.Process.Signal(signal)
		}
	})
	return status, out.String(), stderr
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
	r := s.report(stdout)
	if r.Fit.Stop != "canceled" || r.Fit.Components > 1 && r.Verdict.Trustworthy { // the fit, or its search, was quicker than the signal
		s.near("the finished fit's sd", s.parameter(r, "(Intercept)").SD, 30, 3)
	} else if r.Verdict.Grade != "unverified" || status != exitUntrustworthy {
		t.Errorf("the status is %d, for %+v", status, r)
	}
}

const fitLine = "fit --data data.csv --formula y~x"

func (s shell) savedAs(stop string) {
	s.Helper()
	if r := s.report(s.finishes("summary", "fit.json", "--format", "json")); r.Fit.Stop != stop {
		s.Errorf("the saved fit stopped as %q, want %q", r.Fit.Stop, stop)
	}
	os.Remove(filepath.Join(s.folder, "fit.json"))
}

// A closing terminal, timeout and systemd each send more than one signal.
func TestNoSignalLosesTheFit(t *testing.T) {
	s := newShell(t)
	s.write("data.csv", generated(50, 1))
	for _, signals := range [][]os.Signal{{syscall.SIGHUP, syscall.SIGHUP}, {syscall.SIGTERM, syscall.SIGTERM, syscall.SIGHUP}, {syscall.SIGXCPU}} {
		if status, _, stderr := s.signalAfterRound0(fitLine+endless, signals...); status != exitUntrustworthy {
			t.Errorf("%v gave the status %d: %s", signals, status, stderr)
		}
		s.savedAs("canceled")
	}
}

// In "fit 2>&1 | tee log", Ctrl-C ends tee too.
func TestInterruptWithAClosedPipe(t *testing.T) {
	s := newShell(t)
	s.write("data.csv", generated(50, 1))
	cmd := s.command(fitLine + endless)
	status, _ := s.afterRound0(cmd, func(progress io.Closer) {
		progress.Close()
		cmd.Process.Signal(os.Interrupt)
	})
	if status != exitClosedPipe {
		t.Errorf("the status is %d", status)
	}
	s.savedAs("canceled")
}

func TestNohupIsHonoured(t *testing.T) {
	s := newShell(t)
	s.write("data.csv", generated(50, 1))
	cmd := s.script(`trap "" HUP; exec boostvi ` + fitLine + " --algorithm published --max-components 3 --out fit.json")
	s.afterRound0(cmd, func(io.Closer) { cmd.Process.Signal(syscall.SIGHUP) })
	s.savedAs("component limit")
}

func TestClosedPipes(t *testing.T) {
	s := newShell(t)
	s.write("data.csv", generated(50, 1)+"NA,1,control,s0\n2,NA,control,s0\n")
	reader, closed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer closed.Close()
	for _, line := range []string{fitLine + " --out fit.json", "predict fit.json --data data.csv --out rows.csv"} {
		cmd := s.command(line)
		if cmd.Stderr = closed; cmd.Run() != nil {
			t.Errorf("%s, with nobody to read its notes: %v", line, cmd.ProcessState)
		}
	}
	s.contains(s.read("rows.csv"), "\n52,NA")
	for _, line := range []string{"help", "summary fit.json", "draws fit.json", "draws fit.json --format stan", "predict fit.json --data data.csv --format json"} {
		cmd, message := s.command(line), new(strings.Builder)
		cmd.Stdout, cmd.Stderr = closed, message
		if cmd.Run(); cmd.ProcessState.ExitCode() != exitClosedPipe || strings.Contains(message.String(), "boostvi:") {
			t.Errorf("%s ended with %v and %q", line, cmd.ProcessState, message)
		}
	}
}

//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// script runs a line of sh, in which boostvi is the binary.
func (s shell) script(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", strings.ReplaceAll(line, "boostvi ", `"$0" `), s.binary)
	cmd.Dir = s.folder
	return cmd
}

// newShellWithAFit returns a shell whose folder holds data.csv and its fit.json.
func newShellWithAFit(t *testing.T) shell {
	s := newShell(t)
	s.write("data.csv", generated(50, 1))
	s.ok(fitLine+" --out fit.json", "")
	return s
}

func (s shell) ends(cmd *exec.Cmd, status int, message string) {
	s.Helper()
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(output), message) {
		s.Errorf("%v gave %v and %q, want the status %d and %q", cmd.Args[2], err, output, status, message)
	}
}

func TestOutDoesAsTheShellWould(t *testing.T) {
	s := newShellWithAFit(t)
	draws := s.ok("draws fit.json --draws 2", "")
	s.write("log", "before\n")
	s.ends(s.script("boostvi draws fit.json --draws 2 --out /dev/stdout >> log"), exitOK, "")
	s.ends(s.script("ln -s absent.csv link; boostvi draws fit.json --draws 2 --out link && test -L link"), exitOK, "")
	if s.read("log") != "before\n"+draws || s.read("absent.csv") != draws {
		t.Errorf("the log holds %q, and the link's target %q", s.read("log"), s.read("absent.csv"))
	}
	s.ends(s.script("boostvi "+fitLine+" --out /dev/fd/7 7< log"), exitError, "cannot write /dev/fd/7")
}

func TestOutRespectsPermissions(t *testing.T) {
	s := newShellWithAFit(t)
	s.ends(s.script("mkdir shut; for f in kept.csv kept.png shut/open.csv; do echo old > $f; done; "+
		"chmod 444 kept.* fit.json data.csv; chmod 666 shut/open.csv; chmod 555 shut; chmod 777 ."), exitOK, "")
	t.Cleanup(func() { os.Chmod(filepath.Join(s.folder, "shut"), 0o777) })
	asUser := func(line string) *exec.Cmd {
		cmd := s.script("boostvi " + line)
		if os.Getuid() == 0 { // who may write anything
			const nobody = 65534
			os.Chmod(buildFolder, 0o755)
			os.Chmod(filepath.Dir(s.folder), 0o755)
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return cmd
	}
	if err := asUser("version").Run(); err != nil {
		t.Skip("cannot run without privileges:", err)
	}
	for _, line := range []string{fitLine + " --out kept.csv", "draws fit.json --out kept.csv", "plot fit.json --out kept.png", fitLine + " --out shut/new.json"} {
		s.ends(asUser(line), exitError, "permission denied")
	}
	s.ends(asUser("draws fit.json --out shut/open.csv"), exitOK, "")
	if s.read("kept.csv")+s.read("kept.png") != "old\nold\n" || !strings.Contains(s.read("shut/open.csv"), "sigma") {
		t.Error("a read-only file was replaced, or a writable one was not")
	}
}

func TestFailedWritesAreErrors(t *testing.T) {
	s := newShellWithAFit(t)
	saved := s.read("fit.json")
	s.ends(s.script("ulimit -f 8; boostvi "+fitLine+" --seed 2 --out fit.json"), exitError, "Verdict")
	if entries, _ := os.ReadDir(s.folder); s.read("fit.json") != saved || len(entries) != 2 {
		t.Errorf("a save that failed changed the old fit, or left some of %v", entries)
	}
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("there is no device that is always full")
	}
	for _, line := range []string{
		"help", "help fit", "fit --help", "kernels", "version", "summary fit.json", "summary fit.json --format json",
		"draws fit.json", "draws fit.json --out /dev/stdout", "predict fit.json --data data.csv", fitLine,
	} {
		s.ends(s.script("boostvi "+line+" > /dev/full"), exitError, "no space left")
	}
}

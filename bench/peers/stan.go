package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
)

// A stanProgram is a compiled program with its data.
type stanProgram struct{ executable, dir string }

// stanRun is what a run of CmdStan left.
type stanRun struct {
	cpuSeconds float64
	console    string
	// failure is Stan's last words, if it gave up.
	failure string
	// columns holds the draws of all chains, under names such as "beta[1]".
	columns map[string][]float64
	order   []string
}

// problems loads each chosen posterior in turn.
func (c *config) problems(visit func(*posteriordb.Problem) error) error {
	for _, p := range posteriordb.All() {
		if !c.only.MatchString(p.Name) {
			continue
		}
		if c.posteriordb == "" {
			return errors.New("give the place of a clone of stan-dev/posteriordb with -posteriordb")
		}
		problem, err := p.Load(c.posteriordb)
		if err == nil {
			err = visit(problem)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	return nil
}

func (c *config) stanProgram(name string, data []byte) (stanProgram, error) {
	executable, err := c.stanExecutable(name)
	if err != nil {
		return stanProgram{}, err
	}
	dir, err := os.MkdirTemp(c.scratch, name)
	if err != nil {
		return stanProgram{}, err
	}
	return stanProgram{executable, dir}, os.WriteFile(filepath.Join(dir, "data.json"), data, 0o644)
}

// run runs CmdStan with a method's arguments, then any for its output.
func (s stanProgram) run(method string, seed int, output ...string) (*stanRun, error) {
	args := strings.Fields(fmt.Sprintf("%s random seed=%d data file=data.json output file=draws.csv refresh=0", method, seed))
	cmd := exec.Command(s.executable, append(args, output...)...)
	cmd.Dir = s.dir
	// glibc would hand long vectors back to the system after each gradient, which doubles Stan's time on radon_all.
	cmd.Env = append(os.Environ(), "MALLOC_TRIM_THRESHOLD_=268435456", "MALLOC_MMAP_THRESHOLD_=33554432")
	console, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return nil, fmt.Errorf("running Stan: %w", err)
	}
	r := &stanRun{
		cpuSeconds: (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
		console:    strings.TrimSpace(string(console)),
		columns:    map[string][]float64{},
	}
	if err != nil {
		r.failure = fmt.Sprintf("%v: %s", err, r.console[strings.LastIndex(r.console, "\n")+1:])
	}
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), "draws") {
			continue
		}
		path := filepath.Join(s.dir, file.Name())
		text, err := os.ReadFile(path)
		if err == nil && r.failure == "" {
			err = r.readCSV(text)
		}
		if err = errors.Join(err, os.Remove(path)); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// readCSV appends a file's rows to the columns, renaming "beta.1" to "beta[1]".
func (r *stanRun) readCSV(text []byte) error {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	if err != nil || len(rows) == 0 {
		return err
	}
	for j, name := range rows[0] {
		if base, index, ok := strings.Cut(name, "."); ok {
			name = base + "[" + strings.ReplaceAll(index, ".", ",") + "]"
		}
		rows[0][j] = name
		for _, row := range rows[1:] {
			value, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(row[j]), "-nan", "nan", 1), 64)
			if err != nil {
				return err
			}
			r.columns[name] = append(r.columns[name], value)
		}
	}
	r.order = rows[0]
	return nil
}

package main

import (
	_ "embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

//go:embed peers.py
var pythonProgram string

// python is a running peers.py, which does nothing between requests.
type python struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
	dir      string
}

type array struct {
	data  []float64
	shape []int
}

func arrayOf(data []float64, shape ...int) array { return array{data, shape} }

func startPython(c *config) (*python, error) {
	cmd := exec.Command(filepath.Join(c.env, "bin", "python"), "-c", pythonProgram)
	// glibc would hand each large temporary back to the system, and the page faults
	// would make JAX up to four times slower.
	cmd.Env = append(os.Environ(), "MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=8589934592", "MALLOC_ARENA_MAX=1")
	cmd.Stderr = os.Stderr
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w; %s", err, installAdvice)
	}
	return &python{cmd, requests, json.NewDecoder(replies), c.scratch}, nil
}

func (p *python) stop() error { return errors.Join(p.requests.Close(), p.cmd.Wait()) }

func (p *python) ask(request map[string]any, reply any) error {
	if err := json.NewEncoder(p.requests).Encode(request); err != nil {
		return fmt.Errorf("writing to Python: %w", err)
	}
	if err := p.replies.Decode(reply); err != nil {
		return fmt.Errorf("reading from Python: %w", err)
	}
	return nil
}

// prepare returns the contenders for the named function of peers.py, whose every
// call does the given number of units of work. They last until the next prepare.
func (p *python) prepare(work string, units int, arrays ...array) ([]contender, error) {
	var files []map[string]any
	for i, a := range arrays {
		path := filepath.Join(p.dir, fmt.Sprint("array", i))
		raw, err := binary.Append(nil, binary.NativeEndian, a.data)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, raw, 0o644); err != nil {
			return nil, err
		}
		files = append(files, map[string]any{"path": path, "shape": a.shape})
	}
	var answers map[string]string
	if err := p.ask(map[string]any{"prepare": work, "arrays": files, "dir": p.dir}, &answers); err != nil {
		return nil, err
	}
	var contenders []contender
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		raw, err := os.ReadFile(answers[name])
		if err != nil {
			return nil, err
		}
		answer := make([]float64, len(raw)/8)
		if _, err := binary.Decode(raw, binary.NativeEndian, answer); err != nil {
			return nil, err
		}
		method, form, _ := strings.Cut(name, " ")
		contenders = append(contenders, contender{method, form, answer, func(budget time.Duration) (float64, error) {
			var seconds float64
			err := p.ask(map[string]any{"time": name, "budget": budget.Seconds()}, &seconds)
			return seconds / float64(units), err
		}})
	}
	return contenders, nil
}

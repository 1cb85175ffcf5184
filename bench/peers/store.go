package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/boostvi/boostvi/bench/internal/runs"
)

// A measurement is one method's run of one case with one seed.
type measurement struct {
	Part, Case, Method string
	Seed               int
	Seconds            float64
	// Error is the worst error of a fit's means and sds.
	Error float64 `json:",omitempty"`
	Bytes float64 `json:",omitempty"`
	// A chain of NUTS has Iterations of warm-up and as many draws. Steps is the mean
	// number of leapfrog steps in a draw, and Divergences counts the draws that diverged.
	Iterations         int     `json:",omitempty"`
	Steps, Divergences float64 `json:",omitempty"`
	// Failure says why there is no answer.
	Failure string `json:",omitempty"`
	Note    string `json:",omitempty"`
}

// A store keeps each measurement in a file as soon as it is made, so that a run
// that is stopped loses only the one in progress.
type store struct {
	dir   string
	byKey map[string]measurement
}

func openStore(dir string) (*store, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	s := &store{dir, map[string]measurement{}}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		raw, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var m measurement
		if err := json.Unmarshal(raw, &m); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		s.byKey[m.key()] = m
	}
	return s, nil
}

func (m measurement) key() string {
	return strings.ReplaceAll(fmt.Sprintf("%s.%s.%s.%d.json", m.Part, m.Case, m.Method, m.Seed), " ", "_")
}

func (s *store) put(m measurement) error {
	raw, err := json.Marshal(m)
	if err != nil {
		return err
	}
	path := filepath.Join(s.dir, m.key())
	if err := os.WriteFile(path+".new", raw, 0o644); err != nil {
		return err
	}
	s.byKey[m.key()] = m
	log.Printf("%s", raw)
	return os.Rename(path+".new", path)
}

// runs returns a method's measurements of a case, in the order of their seeds.
func (s *store) runs(part, name, method string) (found []measurement) {
	for _, m := range s.byKey {
		if m.Part == part && m.Case == name && m.Method == method {
			found = append(found, m)
		}
	}
	slices.SortFunc(found, func(a, b measurement) int { return a.Seed - b.Seed })
	return found
}

func (s *store) forget(part, name, method string) (err error) {
	for _, m := range s.runs(part, name, method) {
		delete(s.byKey, m.key())
		err = errors.Join(err, os.Remove(filepath.Join(s.dir, m.key())))
	}
	return err
}

// typical returns the medians over seeds, which are NaN if there are no runs. A
// failed run counts as an infinite error.
func (s *store) typical(part, name, method string) measurement {
	found := s.runs(part, name, method)
	median := func(field func(measurement) float64) float64 {
		if len(found) == 0 {
			return math.NaN()
		}
		var values []float64
		for _, m := range found {
			values = append(values, field(m))
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return measurement{
		Part: part, Case: name, Method: method,
		Seconds: median(func(m measurement) float64 { return m.Seconds }),
		Bytes:   median(func(m measurement) float64 { return m.Bytes }),
		Error:   median(measurement.errorOrInf),
	}
}

func (m measurement) errorOrInf() float64 {
	if m.Failure != "" {
		return math.Inf(1)
	}
	return m.Error
}

func (s *store) seconds(part, name, method string) float64 {
	return s.typical(part, name, method).Seconds
}

// times returns the seconds of each of a method's runs.
func (s *store) times(part, name, method string) (seconds runs.Series) {
	for _, m := range s.runs(part, name, method) {
		seconds = append(seconds, m.Seconds)
	}
	return seconds
}

// overOurs returns a method's time over ours, in each run.
func (s *store) overOurs(part, name, method string) runs.Series {
	return s.times(part, name, method).Over(s.times(part, name, methodOurs))
}

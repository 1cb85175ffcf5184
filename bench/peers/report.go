package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/boostvi/boostvi/bench/internal/runs"
)

// A report is a list of named Markdown blocks, and the aims that they miss.
type report struct {
	blocks []*block
	misses []string
}

type block struct {
	name  string
	lines []string
	// heading counts the lines that say nothing without more.
	heading int
}

func (r *report) table(name string, header ...string) *block {
	b := &block{name: name, heading: 2}
	b.row(header...)
	b.lines = append(b.lines, "|"+strings.Repeat("---|", len(header)))
	r.blocks = append(r.blocks, b)
	return b
}

func (b *block) row(cells ...string) {
	b.lines = append(b.lines, "| "+strings.Join(cells, " | ")+" |")
}

func (b *block) empty() bool { return len(b.lines) <= b.heading }

func (b *block) String() string { return strings.Join(b.lines, "\n") + "\n" }

// atLeast formats a figure beside its aim, and records a miss.
func (r *report) atLeast(what string, got, aim float64) string {
	return r.judge(what, got, aim, got < aim)
}

func (r *report) atMost(what string, got, aim float64) string {
	return r.judge(what, got, aim, got > aim)
}

func (r *report) judge(what string, got, aim float64, missed bool) string {
	switch {
	case math.IsNaN(got):
		return ""
	case missed:
		r.misses = append(r.misses, "- "+what+".")
		return fmt.Sprintf("**%s** (%g)", figure(got), aim)
	}
	return fmt.Sprintf("%s (%g)", figure(got), aim)
}

// figure formats x to three significant digits, and what was not measured as nothing.
func figure(x float64) string { return digits(x, 3) }

func digits(x float64, n int) string {
	switch {
	case math.IsNaN(x):
		return ""
	case math.IsInf(x, 0):
		return "fails"
	case x == 0:
		return "0"
	}
	return runs.Digits(x, n)
}

// geometricMean leaves out what was not measured.
func geometricMean(values []float64) float64 {
	var sum, n float64
	for _, v := range values {
		if !math.IsNaN(v) {
			sum, n = sum+math.Log(v), n+1
		}
	}
	return math.Exp(sum / n)
}

// finish drops the tables without rows and adds the list of misses.
func (r *report) finish() {
	var kept []*block
	for _, b := range r.blocks {
		if !b.empty() {
			kept = append(kept, b)
		}
	}
	misses := &block{name: "misses", lines: r.misses}
	if misses.empty() {
		misses.lines = []string{"No figure in the tables misses its aim."}
	}
	r.blocks = append(kept, misses)
}

// fillPage replaces what lies between "<!-- NAME -->" and the next "<!-- end -->"
// in page with the block of that name.
func (r *report) fillPage(page string) (string, error) {
	for _, b := range r.blocks {
		begin, end := "<!-- "+b.name+" -->\n", "<!-- end -->"
		before, rest, begins := strings.Cut(page, begin)
		_, after, ends := strings.Cut(rest, end)
		if !begins || !ends {
			return "", fmt.Errorf("no place is marked for %q", b.name)
		}
		page = before + begin + b.String() + end + after
	}
	return page, nil
}

// writeDocs puts the hierarchies' table on their own page, and the others on that of performance.
func (r *report) writeDocs(dir string) error {
	var hierarchies, others report
	for _, b := range r.blocks {
		if b.name == partHierarchies {
			hierarchies.blocks = append(hierarchies.blocks, b)
		} else {
			others.blocks = append(others.blocks, b)
		}
	}
	return errors.Join(hierarchies.writePage(filepath.Join(dir, "hierarchies.md")), others.writePage(filepath.Join(dir, "performance.md")))
}

func (r *report) writePage(path string) error {
	if len(r.blocks) == 0 {
		return nil
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page, err := r.fillPage(string(old))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.WriteFile(path, []byte(page), 0o644)
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/boostvi/boostvi/bench/internal/runs"
)

const fitterPackage = "./bench/throughput/fitter"

// travelling is what the other version's build takes from this one.
var travelling = []string{"bench/throughput/fitter/main.go", "bench/throughput/fitter/problems.go", "bench/internal/usage/*.go"}

// buildFitters builds the fitter here, and in the other checkout through an overlay, which leaves that unchanged.
func buildFitters(scratch, other string) (now, before string, err error) {
	if other, err = filepath.Abs(other); err != nil {
		return "", "", err
	}
	root, err := os.Getwd()
	if err != nil {
		return "", "", err
	}
	replace := map[string]string{}
	for _, pattern := range travelling {
		files, _ := filepath.Glob(pattern) // the patterns are well formed
		if files == nil {
			return "", "", fmt.Errorf("there is no %s here; run it from the repository's root", pattern)
		}
		for _, file := range files {
			replace[filepath.Join(other, file)] = filepath.Join(root, file)
		}
	}
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{replace})
	now, before, overlayFile := filepath.Join(scratch, "now"), filepath.Join(scratch, "before"), filepath.Join(scratch, "overlay.json")
	if err := os.WriteFile(overlayFile, overlay, 0o644); err != nil {
		return "", "", err
	}
	for _, args := range [][]string{{"-C", root, "-o", now}, {"-C", other, "-o", before, "-overlay", overlayFile}} {
		build := exec.Command("go", slices.Concat([]string{"build"}, args, []string{"-buildvcs=false", fitterPackage})...)
		if output, err := build.CombinedOutput(); err != nil {
			return "", "", fmt.Errorf("building in %s: %w\n%s", args[1], err, output)
		}
	}
	return now, before, nil
}

// A contender is one way to run the fitter.
type contender struct {
	program        string
	workers, cores int
	each           bool
}

// outcome is the part of the fitter's report that the tables show. Its time is infinite if the fits ran past the limit.
type outcome struct{ WallSeconds, Bytes, Allocations, Trusted, Error float64 }

func (b *bench) fit(c contender, target string, fits int) (o outcome, _ error) {
	ctx := context.Background()
	if c.program == b.before {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, b.limit)
		defer cancel()
	}
	cmd := exec.CommandContext(ctx, c.program, "-target", target, "-posteriordb", b.posteriordb, "-fits", strconv.Itoa(fits),
		"-workers", strconv.Itoa(c.workers), "-cores", strconv.Itoa(c.cores), "-each="+strconv.FormatBool(c.each))
	cmd.Stderr = os.Stderr
	reply, err := cmd.Output()
	if ctx.Err() != nil {
		return outcome{WallSeconds: math.Inf(1)}, nil
	} else if err != nil {
		return o, fmt.Errorf("fitting %s: %w", target, err)
	}
	err = json.Unmarshal(reply, &o)
	return o, err
}

// A result has one contender's time for a fit in each run. The rest of its outcome hardly varies.
type result struct {
	outcome
	seconds runs.Series
}

// race has the contenders take turns, each in a new process. Other work on the machine only ever adds time,
// so a run counts each one's quickest turn. A contender that takes seconds gets one turn in a run.
func (b *bench) race(target string, fits int, contenders ...contender) ([]result, error) {
	const long = 2 // seconds
	results := make([]result, len(contenders))
	for k := range results {
		results[k].seconds = slices.Repeat(runs.Series{math.Inf(1)}, b.runs)
	}
	for turn := range b.runs * b.turns {
		for k, c := range contenders {
			r := &results[k]
			if math.IsInf(r.WallSeconds, 1) || turn >= b.runs && r.WallSeconds*float64(fits) > long {
				continue
			}
			var err error
			if r.outcome, err = b.fit(c, target, fits); err != nil {
				return nil, err
			}
			r.seconds[turn%b.runs] = min(r.seconds[turn%b.runs], r.WallSeconds)
		}
	}
	return results, nil
}

package main

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/bench/internal/runs"
)

// smallFits is how many light fits one process makes, each on its own data.
const smallFits = 100

var smallTargets = []string{"arms", "poisson"}

var errNoPosteriorDB = errors.New("give the place of a clone of stan-dev/posteriordb with -posteriordb")

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Print("| ", cell, " ")
	}
	fmt.Println("|")
}

func header(cells ...any) {
	row(cells...)
	fmt.Println("|" + strings.Repeat("---|", len(cells)))
}

func (b *bench) milliseconds(r result) string {
	ms := r.seconds.Median() * 1e3
	if math.IsInf(ms, 1) {
		return fmt.Sprint("over ", b.limit.Milliseconds())
	}
	return runs.Digits(ms, 3)
}

// table races the contenders on each chosen target, and prints a row of what cells makes of that.
func (b *bench) table(targets []string, fits int, contenders []contender, cells func([]result) []any) error {
	for _, target := range targets {
		if !b.only.MatchString(target) {
			continue
		}
		results, err := b.race(target, fits, contenders...)
		if err != nil {
			return err
		}
		row(append([]any{target}, cells(results)...)...)
	}
	return nil
}

func (b *bench) versions() []contender {
	return []contender{{program: b.before, workers: 1}, {program: b.now, workers: 1}}
}

func (b *bench) small() error {
	header("Fit", "Before, ms", "Now, ms", "Times faster", "KB", "Allocations")
	return b.table(smallTargets, smallFits, b.versions(), func(r []result) []any {
		return []any{
			b.milliseconds(r[0]), b.milliseconds(r[1]), r[0].seconds.Over(r[1].seconds),
			fmt.Sprintf("%.0f, from %.0f", r[1].Bytes/1e3, r[0].Bytes/1e3), fmt.Sprintf("%.0f, from %.0f", r[1].Allocations, r[0].Allocations),
		}
	})
}

func (b *bench) stream() error {
	header("Fit", "Fits a second, one core", "Two cores", "Times faster")
	contenders := []contender{{program: b.now, workers: 1, each: true}, {program: b.now, workers: 2, each: true}}
	return b.table(smallTargets, 2*smallFits, contenders, func(r []result) []any {
		return []any{math.Round(1 / r[0].seconds.Median()), math.Round(1 / r[1].seconds.Median()), r[0].seconds.Over(r[1].seconds)}
	})
}

func (b *bench) posteriors() error {
	const seeds = 5
	if b.posteriordb == "" {
		return errNoPosteriorDB
	}
	var names []string
	for _, p := range posteriordb.All() {
		names = append(names, p.Name)
	}
	var gains []runs.Series
	header("Posterior", "Before, ms", "Now, ms", "Times faster", "Error")
	err := b.table(names, seeds, b.versions(), func(r []result) []any {
		gains = append(gains, r[0].seconds.Over(r[1].seconds))
		return []any{b.milliseconds(r[0]), b.milliseconds(r[1]), gains[len(gains)-1], fmt.Sprintf("%.3f, from %.3f", r[1].Error, r[0].Error)}
	})
	if err == nil && len(gains) > 1 {
		row("Geometric mean", "", "", runs.GeometricMean(gains), "")
	}
	return err
}

func (b *bench) large() error {
	header("Fit", "Before, ms", "Now, ms", "Range, s", "Trusted")
	return b.table([]string{"gaussian 3000x1000"}, 1, b.versions(), func(r []result) []any {
		return []any{b.milliseconds(r[0]), b.milliseconds(r[1]), r[1].seconds.Range(), r[1].Trusted == 1}
	})
}

func (b *bench) workers() error {
	header("Fit", "One worker, ms", "Two workers, ms", "Times faster", "The same, before")
	targets := []string{
		"logistic 5000x50", "logistic 100000x20", "logistic 26733x100", "logistic 2000x200",
		"groups 5000x100", "groups 20000x500", "gaussian 1000x300",
	}
	contenders := []contender{{program: b.now, workers: 1}, {program: b.now, workers: 2}, {program: b.before, workers: 1}, {program: b.before, workers: 2}}
	return b.table(targets, 1, contenders, func(r []result) []any {
		return []any{b.milliseconds(r[0]), b.milliseconds(r[1]), r[0].seconds.Over(r[1].seconds), r[2].seconds.Over(r[3].seconds)}
	})
}

// light gives both contenders two cores, since Go's collector is itself slower on two with so small a heap.
func (b *bench) light() error {
	if b.posteriordb == "" {
		return errNoPosteriorDB
	}
	header("Fit", "One worker, ms", "Two workers, ms", "Times faster")
	contenders := []contender{{program: b.now, workers: 1, cores: 2}, {program: b.now, workers: 2}}
	cells := func(r []result) []any {
		return []any{b.milliseconds(r[0]), b.milliseconds(r[1]), r[0].seconds.Over(r[1].seconds)}
	}
	if err := b.table(smallTargets, smallFits, contenders, cells); err != nil {
		return err
	}
	return b.table([]string{"kilpisjarvi", "eight_schools_noncentered", "garch11", "logistic 1000x60", "gp_pois_regr"}, 5, contenders, cells)
}

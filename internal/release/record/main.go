// Record saves the fits of package release. It is run by .ci/record-release.
//
// Usage: record COMMAND FOLDER
//
// It writes only the records that FOLDER lacks.
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/release"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

func main() {
	command, folder := os.Args[1], os.Args[2]
	for _, c := range release.Cases() {
		save(filepath.Join(folder, "library", c.Name), func() any { return fromLibrary(c) })
	}
	for _, c := range release.CommandCases {
		save(filepath.Join(folder, "command", c.Name), func() any { return fromCommand(c, command, folder) })
	}
	for _, backend := range release.PowersBackends {
		check(os.Setenv("BOOSTVI_KERNELS", backend))
		save(filepath.Join(folder, "command", release.PowersName(backend)), func() any { return fromCommand(release.Powers, command, folder) })
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func save(path string, record func() any) {
	path += ".json.gz"
	if _, err := os.Stat(path); err == nil {
		return
	}
	var packed bytes.Buffer
	w := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	check(json.NewEncoder(w).Encode(record()))
	check(w.Close())
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, packed.Bytes(), 0o666))
}

func fromLibrary(c release.Case) (r release.Record) {
	target := must(c.Target())
	result := must(boost.Fit(context.Background(), target, &boost.Settings{Seed: 1, MaxComponents: 2, Draws: 4096, Family: c.Component}))
	if c.Nested {
		result.Mixture = must(mixture.New([]float64{1}, result.Mixture))
	}
	var file strings.Builder
	check(must(posterior.New(result, target)).Save(&file))
	r.Fit = file.String()

	p := must(posterior.Load(strings.NewReader(r.Fit), nil))
	for _, e := range p.Summary(release.Probabilities...).Estimates {
		r.Summary = append(r.Summary, append([]float64{e.Mean, e.SD, e.MCSE}, e.Quantiles...))
	}
	if namer, ok := target.(vi.Namer); ok {
		r.Values = make([]float64, len(namer.Names()))
		check(namer.Values(mat.NewDense(1, len(r.Values), r.Values), mat.NewDense(1, target.Dim(), release.Point(target.Dim()))))
	}
	if regression, ok := target.(*glm.Model); ok {
		for _, prior := range regression.Priors() {
			r.Priors = append(r.Priors, prior.String())
		}
		for _, row := range must(glm.Predict(p, c.Family, c.NewRows(), nil)) {
			r.Predictions = append(r.Predictions, [4]float64{row.Mean, row.SD, row.PredictiveLower, row.PredictiveUpper})
		}
	}
	return r
}

func fromCommand(c release.CommandCase, command, folder string) (r release.CommandRecord) {
	scratch := must(os.MkdirTemp("", "record"))
	defer os.RemoveAll(scratch)
	check(os.WriteFile(filepath.Join(scratch, "table.csv"), must(os.ReadFile(filepath.Join(folder, "table.csv"))), 0o666))
	run := func(args ...string) string {
		cmd := exec.Command(command, args...)
		cmd.Dir = scratch
		output, err := cmd.Output()
		const untrustworthy = 3
		if exit := new(exec.ExitError); errors.As(err, &exit) && exit.ExitCode() != untrustworthy {
			log.Panicf("%v: %s", args, exit.Stderr)
		}
		return string(output)
	}
	run(c.Arguments()...)
	r.Fit = string(must(os.ReadFile(filepath.Join(scratch, "fit.json"))))
	r.Summary = run("summary", "fit.json", "--format", "json")
	r.Predictions = run("predict", "fit.json", "--data", "table.csv", "--format", "json")
	for _, args := range release.Tables {
		r.Headers = append(r.Headers, release.Header(run(args...)))
	}
	return r
}

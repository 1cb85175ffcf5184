// Fitter times fits from data in memory to their summary, and prints the outcome as JSON.
// bench/throughput builds it against two versions of the library, so it may use only
// what the first release has. The exception is each.go, which that build leaves out.
//
//	go run ./bench/throughput/fitter -target arms -fits 1000 -cpuprofile FILE
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/boostvi/boostvi/bench/internal/usage"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/posterior"
)

// outcome has the means over the fits, and the median of their errors.
type outcome struct {
	CPUSeconds, WallSeconds float64
	Bytes, Allocations      float64
	Gradients, Values       float64
	Components, Draws       float64
	Trusted, Error          float64
}

// measureEach is replaced in each.go.
var measureEach = func([]problem, int) (outcome, error) { return outcome{}, errors.ErrUnsupported }

func main() {
	name := flag.String("target", "arms", "arms, poisson, 'logistic ROWSxCOLUMNS', 'gaussian ROWSxCOLUMNS', 'groups ROWSxLEVELS', or a posterior of posteriordb")
	dir := flag.String("posteriordb", "", "`directory` of a clone of stan-dev/posteriordb")
	fits := flag.Int("fits", 1, "number of fits, each with its own seed and, if they are small and generated, its own data")
	workers := flag.Int("workers", 1, "workers in each fit")
	cores := flag.Int("cores", 0, "cores for the process; by default, as many as workers")
	each := flag.Bool("each", false, "run the fits side by side through posterior.FitEach, and report only the times")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	heap := flag.String("memprofile", "", "write a profile of every allocation to this `file`")
	flag.Parse()
	runtime.GOMAXPROCS(cmp.Or(*cores, *workers))
	problems, err := load(*name, *dir, *fits)
	if err != nil {
		log.Fatal(err)
	}
	debug.FreeOSMemory()
	if *profile != "" {
		file, err := os.Create(*profile)
		if err = errors.Join(err, pprof.StartCPUProfile(file)); err != nil {
			log.Fatal(err)
		}
		defer pprof.StopCPUProfile()
	}
	if *heap != "" {
		runtime.MemProfileRate = 1
		defer writeAllocations(*heap)
	}
	run := measure
	if *each {
		run = measureEach
	}
	o, err := run(problems, *workers)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(o)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func writeAllocations(path string) {
	runtime.GC()
	file, err := os.Create(path)
	if err = errors.Join(err, pprof.WriteHeapProfile(file), file.Close()); err != nil {
		log.Fatal(err)
	}
}

func measure(problems []problem, workers int) (o outcome, _ error) {
	share, misses := 1/float64(len(problems)), make([]float64, len(problems))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i, p := range problems {
		began, cpuBefore := time.Now(), usage.CPUSeconds()
		target, err := p.build()
		if err != nil {
			return o, err
		}
		result, err := boost.Fit(context.Background(), target, &boost.Settings{Seed: uint64(i + 1), Workers: workers})
		if err != nil {
			return o, err
		}
		post, err := posterior.New(result, target)
		if err != nil {
			return o, err
		}
		summary := post.Summary()
		o.WallSeconds += share * time.Since(began).Seconds()
		o.CPUSeconds += share * (usage.CPUSeconds() - cpuBefore)

		o.Gradients += share * float64(result.Counts.Gradients)
		o.Values += share * float64(result.Counts.Values)
		o.Components += share * float64(result.Mixture.Len())
		o.Draws += share * float64(result.Verdict.Draws)
		if result.Verdict.Grade.Trustworthy() {
			o.Trusted++
		}
		if p.errorOf != nil {
			misses[i] = p.errorOf(summary)
		}
	}
	runtime.ReadMemStats(&after)
	o.Bytes, o.Allocations = share*float64(after.TotalAlloc-before.TotalAlloc), share*float64(after.Mallocs-before.Mallocs)
	slices.Sort(misses)
	o.Trusted, o.Error = o.Trusted/float64(len(problems)), misses[len(misses)/2]
	return o, nil
}

// Serving measures what docs/service.md reports: the cost of predicting one row, the sizes of saved fits,
// and a large sparse fit. Each job runs in a process of its own, on one core.
//
//	go run ./bench/serving [-release DIR] [-run REGEXP] [-runs 3]
//
// With -release, the jobs of first.go are also built against that checkout of the first release, and run in turn
// with the others. So only today.go may use anything newer.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// jobs has each job by name. It reports its figures through [report].
var jobs = map[string]func(seed uint64){}

func report(figure string, value float64) { fmt.Printf("%s\t%g\n", figure, value) }

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	release := flag.String("release", "", "`directory` of a checkout of the first release")
	pattern := flag.String("run", "", "run the jobs that match this `regexp`")
	runs := flag.Int("runs", 3, "runs of each job, each with its own seed")
	job := flag.String("job", "", "run only the job of this `name`, in this process")
	seed := flag.Uint64("seed", 1, "seed of that job")
	flag.Parse()
	if run, ok := jobs[*job]; ok {
		runtime.GOMAXPROCS(1)
		run(*seed)
		return
	} else if *job != "" {
		log.Fatalf("there is no job %q", *job)
	}
	self, old, chosen := must(os.Executable()), "", must(regexp.Compile(*pattern))
	if *release != "" {
		dir := must(os.MkdirTemp("", "serving"))
		defer os.RemoveAll(dir)
		old = buildAgainst(must(filepath.Abs(*release)), dir)
	}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		program := self
		if strings.HasSuffix(name, ofRelease) {
			program = old
		}
		if program != "" && chosen.MatchString(name) {
			summarise(program, name, *runs)
		}
	}
}

// buildAgainst builds this program in another checkout, without writing there, and returns its path in dir.
func buildAgainst(checkout, dir string) string {
	files := map[string]string{}
	for _, file := range append(must(filepath.Glob("bench/internal/usage/*.go")), "bench/serving/main.go", "bench/serving/work.go", "bench/serving/first.go") {
		files[filepath.Join(checkout, file)] = must(filepath.Abs(file))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "release")
	must(0, os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": files})), 0o600))
	build := exec.Command("go", "build", "-overlay", overlay, "-o", program, "./bench/serving")
	build.Dir, build.Stderr = checkout, os.Stderr
	must(0, build.Run())
	return program
}

// summarise prints the median and the range of each of a job's figures.
func summarise(program, job string, runs int) {
	var figures []string
	values := map[string][]float64{}
	for seed := range runs {
		run := exec.Command(program, "-job", job, "-seed", strconv.Itoa(seed+1))
		run.Stderr = os.Stderr
		for line := range strings.Lines(string(must(run.Output()))) {
			figure, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if values[figure] == nil {
				figures = append(figures, figure)
			}
			values[figure] = append(values[figure], must(strconv.ParseFloat(value, 64)))
		}
	}
	fmt.Println(job)
	for _, figure := range figures {
		v := slices.Sorted(slices.Values(values[figure]))
		fmt.Printf("  %-32s %10.4g  (%.4g to %.4g)\n", figure, v[len(v)/2], v[0], v[len(v)-1])
	}
}

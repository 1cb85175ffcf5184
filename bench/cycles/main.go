//go:build linux

// Command cycles models the kernels on processors that are not at hand. It records every
// instruction of one call, Go driver included, and gives the record to llvm-mca. The
// model has no cache misses and no mispredicted branches, so its figures are not timings.
//
//	go run ./bench/cycles amd64    AVX-512 beside AVX2; needs a processor that runs both
//	go run ./bench/cycles arm64    NEON beside Go; needs qemu-aarch64
//
// It needs llvm-mca and llvm-objdump, of version 18 or later for the Neoverse cores.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// A platform compares a backend with its baseline on some cores.
type platform struct {
	triple, baseline, backend string
	cores                     []string
	trace                     func(command []string, mark uint64, code program) ([][]uint64, error)
}

var platforms = map[string]platform{
	"amd64": {"x86_64", "avx2", "avx512", []string{"skylake-avx512", "icelake-server"}, traceByStepping},
	"arm64": {"aarch64", "go", "neon", []string{"neoverse-n1", "neoverse-v1", "neoverse-v2"}, traceUnderQemu},
}

var (
	llvm   = flag.String("llvm", "", "the `suffix` of LLVM's commands, such as -19")
	only   = flag.String("only", "", "model only the work whose name has this `text`")
	traced = flag.String("traced", "", "run each piece of work on this `backend`, as the traced process")
)

// The process that is stepped, and the one that steps it, must each stay on one thread.
func init() { runtime.LockOSThread() }

func main() {
	log.SetFlags(0)
	flag.Parse()
	var err error
	if *traced != "" {
		err = runTraced(*traced)
	} else if p, ok := platforms[flag.Arg(0)]; ok {
		err = p.report(flag.Arg(0))
	} else {
		err = fmt.Errorf("name amd64 or arm64, not %q", flag.Arg(0))
	}
	if err != nil {
		log.Fatal("cycles: ", err)
	}
}

func output(command *exec.Cmd) ([]byte, error) {
	var complaints bytes.Buffer
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%.2000s", command, err, &complaints)
	}
	return out, nil
}

func (p platform) report(arch string) error {
	dir, err := os.MkdirTemp("", "cycles")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "traced")
	build := exec.Command("go", "build", "-tags=boostvi_asm", "-o", binary, "github.com/boostvi/boostvi/bench/cycles")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
	if _, err := output(build); err != nil {
		return err
	}
	listing, err := output(exec.Command("llvm-objdump"+*llvm, "-d", "--no-show-raw-insn", binary))
	if err != nil {
		return err
	}
	code, mark := parseListing(string(listing))
	var traces [2][][]uint64
	for i, backend := range []string{p.baseline, p.backend} {
		if traces[i], err = p.trace([]string{binary, "-only", *only, "-traced", backend}, mark, code); err != nil {
			return err
		}
		if len(traces[i]) != len(works()) {
			return fmt.Errorf("%s left %d traces of %d", backend, len(traces[i]), len(works()))
		}
	}
	fmt.Printf("Modelled cycles: %s / %s = gain\n\n| Work | %s |\n|---%s|\n", p.baseline, p.backend, strings.Join(p.cores, " | "), strings.Repeat("|---", len(p.cores)))
	for w, work := range works() {
		fmt.Printf("| %s |", work.name)
		for _, core := range p.cores {
			var each [2]float64
			for i := range each {
				total, err := p.cycles(core, code.source(traces[i][w]))
				if err != nil {
					return err
				}
				each[i] = total / float64(work.count)
			}
			fmt.Printf(" %s / %s = %.1f |", threeDigits(each[0]), threeDigits(each[1]), each[0]/each[1])
		}
		fmt.Println()
	}
	return nil
}

func threeDigits(x float64) string {
	return strconv.FormatFloat(x, 'f', min(2, max(0, 2-int(math.Log10(x)))), 64)
}

var totalCycles = regexp.MustCompile(`Total Cycles:\s+(\d+)`)

func (p platform) cycles(core, source string) (float64, error) {
	mca := exec.Command("llvm-mca"+*llvm, "-mtriple="+p.triple, "-mcpu="+core, "-iterations=1", "-all-views=false", "-summary-view")
	mca.Stdin = strings.NewReader(source)
	out, err := output(mca)
	if err != nil {
		return 0, err
	}
	match := totalCycles.FindSubmatch(out)
	if match == nil {
		return 0, fmt.Errorf("%s printed no total", mca)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

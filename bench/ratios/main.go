// Command ratios prints how many times faster than the Go reference each backend is.
//
//	go run ./bench/ratios         runs the short form of the kernels' benchmarks
//	go run ./bench/ratios FILE    reads what go test -bench wrote
//
// Of several timings of one benchmark it takes the shortest.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

const reference = "go"

func main() {
	log.SetFlags(0)
	results, err := benchmarks(os.Args[1:])
	if err == nil {
		err = writeTable(os.Stdout, results)
	}
	if err != nil {
		log.Fatal("ratios: ", err)
	}
}

func benchmarks(args []string) ([]byte, error) {
	if len(args) > 1 {
		return nil, errors.New("give one file of results, or none")
	}
	if len(args) == 1 {
		return os.ReadFile(args[0])
	}
	command := exec.Command("go", "test", "-short", "-run=^$", "-bench=.", "-cpu=1", "github.com/boostvi/boostvi/bench")
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return output, nil
}

var result = regexp.MustCompile(`^Benchmark(\S+)/impl=([^\s-]+)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`)

func writeTable(w io.Writer, results []byte) error {
	var works, impls []string
	times := map[[2]string]float64{}
	for line := range bytes.Lines(results) {
		match := result.FindStringSubmatch(string(line))
		if match == nil {
			continue
		}
		work, impl := match[1], match[2]
		ns, err := strconv.ParseFloat(match[3], 64)
		if err != nil {
			return err
		}
		if best, ok := times[[2]string{work, impl}]; !ok || ns < best {
			times[[2]string{work, impl}] = ns
		}
		if impl == reference && !slices.Contains(works, work) {
			works = append(works, work)
		} else if impl != reference && !slices.Contains(impls, impl) {
			impls = append(impls, impl)
		}
	}
	if len(works) == 0 {
		return errors.New("no benchmark has impl=" + reference)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Times faster than %s\t%[1]s, µs\t%s\n", reference, strings.Join(impls, "\t"))
	for _, work := range works {
		base := times[[2]string{work, reference}]
		fmt.Fprintf(table, "%s\t%.1f", work, base/1000)
		for _, impl := range impls {
			if ns, ok := times[[2]string{work, impl}]; ok {
				fmt.Fprintf(table, "\t%.2f", base/ns)
			} else {
				fmt.Fprint(table, "\t-")
			}
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

//go:build linux

// Bench measures package cluster on Prism against the same fits on one machine.
//
//	go run ./bench keyed [-keys 10000]
//	go run ./bench sharded [-rows 10000000] [-shards 100]
//
// Each side runs in processes of its own, whose processor time and peak memory are the kernel's figures.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

var (
	keys   = flag.Int("keys", 10_000, "the number of keyed fits")
	rows   = flag.Int("rows", 10_000_000, "the rows of the sharded regression")
	shards = flag.Int("shards", 100, "the number of shards")
)

// roles has the two benchmarks, and what they run as children.
var roles = map[string]func(){
	"keyed": compareKeyed, "keyed-loop": keyedLoop, "keyed-beam": keyedBeam,
	"sharded": compareSharded, "sharded-memory": shardedMemory, "sharded-driver": shardedDriver, "sharded-worker": shardedWorker,
}

func main() {
	if len(os.Args) < 2 || roles[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: bench keyed|sharded [flags]")
		os.Exit(2)
	}
	check(flag.CommandLine.Parse(os.Args[2:]))
	if *keys < 1 || *shards < 1 || *rows < *shards || *rows%*shards != 0 {
		check(errors.New("the keys and the shards must be positive, and the rows a multiple of the shards"))
	}
	beam.Init()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	roles[os.Args[1]]()
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// child returns this program in another role, with the same flags and any more.
func child(role string, flags ...string) *exec.Cmd {
	command := exec.Command(must(os.Executable()), append(append([]string{role}, os.Args[2:]...), flags...)...)
	command.Stderr = os.Stderr
	return command
}

// cost is what a process took.
type cost struct{ seconds, megabytes float64 }

func (c cost) String() string { return fmt.Sprintf("%.1f CPU s, peak %.0f MB", c.seconds, c.megabytes) }

func costOf(command *exec.Cmd) cost {
	state := command.ProcessState
	return cost{(state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6}
}

// measure runs a child, and reads what it passed to report.
func measure(command *exec.Cmd, result any) cost {
	var out bytes.Buffer
	command.Stdout = &out
	check(command.Run())
	check(json.Unmarshal(out.Bytes(), result))
	return costOf(command)
}

func report(result any) { check(json.NewEncoder(os.Stdout).Encode(result)) }

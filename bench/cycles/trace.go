//go:build linux

package main

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// An instruction has its text for llvm-mca, which is empty if the model leaves it out.
type instruction struct {
	text string
	// jumps marks an instruction of arm64 that ends one of qemu's blocks.
	jumps bool
}

// A program holds instructions by their addresses.
type program map[uint64]instruction

var (
	symbolLine      = regexp.MustCompile(`^([0-9a-f]+) <(.*)>:$`)
	instructionLine = regexp.MustCompile(`^ *([0-9a-f]+):\s+(\S+)(.*)`)
	remark          = regexp.MustCompile(`\s(# |//).*`)
	target          = regexp.MustCompile(`0x[0-9a-f]+ <.*`)
	armJump         = regexp.MustCompile(`^(b|b\..*|bl|blr|br|ret|[ct]bn?z|svc)$`)
	// llvm-mca would charge a call 100 cycles, for a callee that the trace already holds.
	callOrReturn = regexp.MustCompile(`^(callq|retq|bl|blr|ret)$`)
	// The rest of the runtime runs only because tracing is slow enough to be preempted.
	runtimeHelper = regexp.MustCompile(`^runtime\.(memmove|memclr|duff)`)
)

// parseListing reads llvm-objdump's output. It also returns the address of the function mark.
func parseListing(listing string) (code program, mark uint64) {
	code, counts := program{}, false
	for _, line := range strings.Split(listing, "\n") {
		if match := symbolLine.FindStringSubmatch(line); match != nil {
			name := match[2]
			counts = !strings.HasPrefix(name, "runtime.") && !strings.HasPrefix(name, "internal/") || runtimeHelper.MatchString(name)
			if name == "main.mark" {
				mark, _ = strconv.ParseUint(match[1], 16, 64)
			}
		} else if match := instructionLine.FindStringSubmatch(line); match != nil && counts {
			address, _ := strconv.ParseUint(match[1], 16, 64)
			in := instruction{jumps: armJump.MatchString(match[2])}
			if !callOrReturn.MatchString(match[2]) {
				in.text = match[2] + target.ReplaceAllString(remark.ReplaceAllString(match[3], ""), "start")
			}
			code[address] = in
		}
	}
	return code, mark
}

// source writes out a trace as straight-line code.
func (code program) source(trace []uint64) string {
	var text strings.Builder
	text.WriteString("start:\n")
	for _, address := range trace {
		text.WriteString(code[address].text + "\n")
	}
	return text.String()
}

func tracedCommand(words []string) *exec.Cmd {
	command := exec.Command(words[0], words[1:]...)
	command.Env, command.Stderr = append(os.Environ(), "GODEBUG=asyncpreemptoff=1", "GOGC=off", "GOMAXPROCS=1"), os.Stderr
	return command
}

// traceByStepping single-steps from each of the child's breakpoints to its second mark after that.
func traceByStepping(words []string, mark uint64, _ program) (traces [][]uint64, err error) {
	child := tracedCommand(words)
	child.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL}
	if err := child.Start(); err != nil {
		return nil, err
	}
	var registers syscall.PtraceRegs
	var status syscall.WaitStatus
	// marks counts those still to come. The first stop is the child's start.
	for pid, stops, marks := child.Process.Pid, 0, 0; ; stops++ {
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != nil || !status.Stopped() {
			return traces, err
		}
		if err := syscall.PtraceGetRegs(pid, &registers); err != nil {
			return nil, err
		}
		switch {
		case stops == 0 || status.StopSignal() != syscall.SIGTRAP:
		case marks == 0:
			traces, marks = append(traces, nil), 2
		case registers.PC() == mark:
			marks--
		case marks == 1:
			traces[len(traces)-1] = append(traces[len(traces)-1], registers.PC())
		}
		if marks > 0 {
			err = syscall.PtraceSingleStep(pid)
		} else {
			err = syscall.PtraceCont(pid, 0)
		}
		if err != nil {
			return nil, err
		}
	}
}

// traceUnderQemu reads qemu's log of the blocks that it runs. Each goes on to a jump,
// or to where the next starts.
func traceUnderQemu(words []string, mark uint64, code program) (traces [][]uint64, err error) {
	child := tracedCommand(append([]string{"qemu-aarch64", "-d", "exec,nochain", "-D", "/dev/stdout"}, words...))
	log, err := child.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := child.Start(); err != nil {
		return nil, err
	}
	var previous uint64
	for lines, inside := bufio.NewScanner(log), false; lines.Scan(); {
		// The main thread's lines read "Trace 0: host [flags/address/…".
		fields := strings.SplitN(lines.Text(), "/", 3)
		if !strings.HasPrefix(fields[0], "Trace 0:") || len(fields) < 3 {
			continue
		}
		block, _ := strconv.ParseUint(fields[1], 16, 64)
		for address := previous; inside; address += 4 {
			in, known := code[address]
			traces[len(traces)-1] = append(traces[len(traces)-1], address)
			if !known || in.jumps || address+4 == block {
				break
			}
		}
		if previous = block; block == mark {
			if inside = !inside; inside {
				traces = append(traces, nil)
			}
		}
	}
	return traces, child.Wait()
}

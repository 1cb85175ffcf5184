// Asmcover writes an overlay for go test, under which the tests of package kernels fail
// unless they run every basic block of every instruction set that the processor has.
//
//	go run ./.ci/programs/asmcover DIR && go test -vet=off -overlay DIR/overlay.json ./kernels
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const testMain = `package kernels

import (
	"fmt"
	"os"
	"strings"
	"testing"

	root "github.com/boostvi/boostvi"
	rest "github.com/boostvi/boostvi/internal/simd/assembly"
)

func TestMain(m *testing.M) {
	status := m.Run()
	for _, b := range bases[1:] {
		if b.table == nil {
			continue
		}
		blocks := 0
		count := func(names []string, unreached []byte) {
			for i, name := range names {
				if strings.HasPrefix(name, b.name) {
					if blocks++; unreached[i] != 0 {
						fmt.Println("no test ran", name)
						status = 1
					}
				}
			}
		}
		count(root.Blocks, root.Unreached[:])
		count(rest.Blocks, rest.Unreached[:])
		fmt.Println(b.name, "has", blocks, "basic blocks")
	}
	os.Exit(status)
}
`

var (
	routineStart = regexp.MustCompile(`^TEXT ·(\w+)`)
	// A block starts after a routine's first line, a label or a conditional jump.
	beforeBlock = regexp.MustCompile(`^TEXT|^\w+:$|^\t[JB](LT|GE|EQ|NE) `)
	// A block that only jumps on, or returns, holds no work of its own.
	passesOn = regexp.MustCompile(`^\w+:$|^\t(JMP|B) `)
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// instrument makes each block clear a byte, by a move that leaves the flags alone.
func instrument(path string, blocks []string) (text string, more []string) {
	zero, routine := "$0", ""
	if strings.HasSuffix(path, "arm64.s") {
		zero = "ZR"
	}
	var out strings.Builder
	lines := strings.Split(string(must(os.ReadFile(path))), "\n")
	for i, line := range lines {
		fmt.Fprintln(&out, line)
		if match := routineStart.FindStringSubmatch(line); match != nil {
			routine = match[1]
		}
		if beforeBlock.MatchString(line) && !passesOn.MatchString(lines[i+1]) {
			fmt.Fprintf(&out, "\tMOVB %s, ·Unreached+%d(SB)\n", zero, len(blocks))
			blocks = append(blocks, fmt.Sprintf("%s at %s:%d", routine, path, i+2))
		}
	}
	return out.String(), blocks
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: asmcover DIR")
	}
	overlay := map[string]string{}
	write := func(name, text string) string {
		path := filepath.Join(os.Args[1], name)
		return must(path, os.WriteFile(path, []byte(text), 0o666))
	}
	replace := func(path, text string) { overlay[path] = write(fmt.Sprint(len(overlay), filepath.Ext(path)), text) }
	for _, p := range [][2]string{{".", "boostvi"}, {"internal/simd/assembly", "assembly"}} {
		var blocks []string
		for _, path := range must(filepath.Glob(filepath.Join(p[0], "*.s"))) {
			var text string
			text, blocks = instrument(path, blocks)
			replace(path, text)
		}
		replace(filepath.Join(p[0], "blocks.go"), fmt.Sprintf("package %s\nvar Blocks = %#v\nvar Unreached = [...]byte{%s}\n",
			p[1], blocks, strings.Repeat("1,", len(blocks))))
	}
	replace("kernels/blocks_test.go", testMain)
	write("overlay.json", string(must(json.Marshal(map[string]any{"Replace": overlay}))))
}

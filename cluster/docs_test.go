package cluster

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualsCodeIsTheExamples(t *testing.T) {
	words := func(text []byte) string { return strings.Join(strings.Fields(string(text)), " ") }
	example := words(must(os.ReadFile("example/main.go")))
	blocks := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllSubmatch(must(os.ReadFile("../docs/cluster.md")), -1)
	if len(blocks) == 0 {
		t.Error("docs/cluster.md has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(example, words(block[1])) {
			t.Errorf("this part of docs/cluster.md is not in example/main.go:\n%s", block[1])
		}
	}
}

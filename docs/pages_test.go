// Package docs_test compiles and runs the code of the manual's pages.
package docs_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// plain strips indentation and comment marks, and puts a line end around every line.
func plain(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimSpace(line), "// ")
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}

func TestPagesMatchTheExamples(t *testing.T) {
	fenced := regexp.MustCompile("(?s)```(?:go|text)\r?\n(.*?)\r?\n```")
	for _, page := range []string{"guide", "regression", "service"} {
		examples := plain(string(must(os.ReadFile(page + "_test.go"))))
		blocks := fenced.FindAllStringSubmatch(string(must(os.ReadFile(page+".md"))), -1)
		if len(blocks) == 0 {
			t.Errorf("%s.md has no code", page)
		}
		for _, block := range blocks {
			if !strings.Contains(examples, plain(block[1])) {
				t.Errorf("this part of %s.md is not in %[1]s_test.go:\n%s", page, block[1])
			}
		}
	}
}

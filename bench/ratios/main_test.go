package main

import (
	"strings"
	"testing"
)

func TestTable(t *testing.T) {
	const results = `goos: linux
BenchmarkPeak/op=fma/impl=avx2 100 5 ns/op
BenchmarkExp/n=4/impl=go-2     100 9000 ns/op 1.2 ns/value
BenchmarkExp/n=4/impl=avx2-2   100 3000 ns/op
BenchmarkExp/n=4/impl=avx2-2   100 2000 ns/op
BenchmarkDot/n=4/impl=go       100 500.0 ns/op
BenchmarkDot/n=4/impl=go+netlib 100 1000 ns/op
`
	var table strings.Builder
	err := writeTable(&table, []byte(results))
	const want = "Times faster than go go, µs avx2 go+netlib Exp/n=4 9.0 4.50 - Dot/n=4 0.5 - 0.50"
	if got := strings.Join(strings.Fields(table.String()), " "); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if err := writeTable(&table, []byte("PASS\n")); err == nil {
		t.Error("a file without results gave no error")
	}
}

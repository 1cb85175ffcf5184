//go:build cgo && unix && !purego && !noasm && !boostvi_nonetlib

package cblas

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const envChild = "CBLAS_TEST_CHILD"

var wideLibraries = flag.String("wide", "", "the `paths` of real libraries with 64-bit integers, separated as in PATH")

func compileLibrary(t *testing.T, path, source string, flags ...string) string {
	t.Helper()
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("compiles shared libraries for Linux")
	}
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip(err)
	}
	cc := exec.Command("cc", append(flags, "-shared", "-fPIC", "-x", "c", "-o", path, "-")...)
	cc.Stdin = strings.NewReader(source)
	if out, err := cc.CombinedOutput(); err != nil && len(flags) > 0 {
		t.Skipf("cc %v: %s", flags, out)
	} else if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

func TestCheckConfig(t *testing.T) {
	for _, c := range []struct {
		config       string
		hasFMA, good bool
	}{
		{"", false, true},
		{"OpenBLAS 0.3.21 DYNAMIC_ARCH Zen MAX_THREADS=64", true, true},
		{"OpenBLAS 0.3.21 DYNAMIC_ARCH Nehalem MAX_THREADS=64", false, true},
		{"OpenBLAS 0.3.21 DYNAMIC_ARCH Haswell MAX_THREADS=64", false, false},
		{"OpenBLAS 0.3.21  USE64BITINT DYNAMIC_ARCH Zen MAX_THREADS=64", true, false},
	} {
		if err := checkConfig(c.config, c.hasFMA); (err == nil) != c.good {
			t.Errorf("checkConfig(%q, %v) = %v", c.config, c.hasFMA, err)
		}
	}
}

// A process loads only once, so each case runs this test again in a new one.
func TestLoadRefusesBadLibraries(t *testing.T) {
	if os.Getenv(envChild) != "" {
		_, err := Load()
		fmt.Printf("unavailable=%v %v\n", errors.Is(err, ErrUnavailable), err)
		return
	}
	dir := t.TempDir()
	compile := func(name, source string) string { return compileLibrary(t, filepath.Join(dir, name), source) }
	const gemm, trmm = "void cblas_dgemm(void) {}\n", "void cblas_dtrmm(void) {}\n"
	cases := []struct{ setting, want string }{
		{"off", "BOOSTVI_BLAS=off"},
		{filepath.Join(dir, "missing.so"), "No such file"},
		{compile("other.so", "int other;"), "lacks cblas_dgemm"},
		{compile("partial.so", gemm), "lacks cblas_dtrmm"},
		{compile("wrong.so", gemm+trmm), "2x2 product wrong"},
		{compile("wide.so", gemm+trmm+"double cblas_ddot(long long n, double *x) { return n > 0 ? *x : 0; }"), "64-bit integers"},
	}
	for _, path := range filepath.SplitList(*wideLibraries) {
		cases = append(cases, struct{ setting, want string }{path, "64-bit integers"})
	}
	for _, c := range cases {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), envChild+"=1", envLibrary+"="+c.setting)
		out, err := child.CombinedOutput()
		kind := fmt.Sprintf("unavailable=%v", c.setting == "off")
		if err != nil || !strings.Contains(string(out), c.want) || !strings.Contains(string(out), kind) {
			t.Errorf("%s=%s gave %q (%v), want %q and %q", envLibrary, c.setting, out, err, kind, c.want)
		}
	}
}

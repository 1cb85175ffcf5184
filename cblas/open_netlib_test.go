//go:build cgo && unix && !purego && !noasm && !boostvi_nonetlib

package cblas

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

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
	const envChild = "CBLAS_TEST_CHILD"
	if os.Getenv(envChild) != "" {
		_, err := Load()
		fmt.Printf("unavailable=%v %v\n", errors.Is(err, ErrUnavailable), err)
		return
	}
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("compiles shared libraries for Linux")
	}
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	compile := func(name, source string) string {
		path := filepath.Join(dir, name)
		cc := exec.Command("cc", "-shared", "-fPIC", "-x", "c", "-o", path, "-")
		cc.Stdin = strings.NewReader(source)
		if out, err := cc.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return path
	}
	const gemm, trmm = "void cblas_dgemm(void) {}\n", "void cblas_dtrmm(void) {}\n"
	for _, c := range []struct{ setting, want string }{
		{"off", "BOOSTVI_BLAS=off"},
		{filepath.Join(dir, "missing.so"), "No such file"},
		{compile("other.so", "int other;"), "lacks cblas_dgemm"},
		{compile("partial.so", gemm), "lacks cblas_dtrmm"},
		{compile("wrong.so", gemm+trmm), "2x2 product wrong"},
	} {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), envChild+"=1", envLibrary+"="+c.setting)
		out, err := child.CombinedOutput()
		kind := fmt.Sprintf("unavailable=%v", c.setting == "off")
		if err != nil || !strings.Contains(string(out), c.want) || !strings.Contains(string(out), kind) {
			t.Errorf("%s=%s gave %q (%v), want %q and %q", envLibrary, c.setting, out, err, kind, c.want)
		}
	}
}

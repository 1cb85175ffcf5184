package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/boostvi/boostvi/cblas"
	"github.com/boostvi/boostvi/kernels"
)

func reportMachine(r *report, c *config) {
	cpu := cpuid.CPU
	t := r.table("machine", "Part", "Version")
	t.row("CPU", fmt.Sprintf("%s (family %d, model %d), %d cores", cpu.BrandName, cpu.Family, cpu.Model, runtime.NumCPU()))
	t.row("Go", fmt.Sprintf("%s %s/%s", runtime.Version(), runtime.GOOS, runtime.GOARCH))
	t.row("Backend", kernels.Backend{}.Name())
	if description, err := cblas.Load(); err == nil {
		t.row("BLAS", filepath.Base(description))
	}
	for _, name := range []string{"jax", "scikit-learn", "cmdstan"} {
		// conda records a package as NAME-VERSION-BUILD.json. The pattern is well formed.
		records, _ := filepath.Glob(filepath.Join(c.env, "conda-meta", name+"-[0-9]*.json"))
		for _, record := range records {
			version, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(record), name+"-"), "-")
			t.row(name, version)
		}
	}
}

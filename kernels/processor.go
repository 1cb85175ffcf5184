package kernels

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"

	_ "github.com/boostvi/boostvi" // registers the mixture routines of amd64
	"github.com/boostvi/boostvi/internal/simd"
	_ "github.com/boostvi/boostvi/internal/simd/assembly" // registers the rest
)

// A feature is an extension of the processor, with its name in GODEBUG.
type feature struct {
	id   cpuid.FeatureID
	name string
}

// An instructionSet is what an assembly backend needs.
type instructionSet struct {
	name, arch string
	// A virtual machine can offer any of these without the others.
	needs []feature
}

var (
	avx2Features   = []feature{{cpuid.AVX, "avx"}, {cpuid.AVX2, "avx2"}, {cpuid.FMA3, "fma"}}
	avx512Features = []feature{{cpuid.AVX512F, "avx512f"}, {cpuid.AVX512DQ, "avx512dq"}, {cpuid.AVX512VL, "avx512vl"}}

	// instructionSets lists the slower of an architecture's sets first.
	instructionSets = []instructionSet{
		{"avx2", "amd64", avx2Features},
		{"avx512", "amd64", append(avx2Features[:3:3], avx512Features...)},
		{"neon", "arm64", []feature{{cpuid.ASIMD, "asimd"}}},
	}
)

// A processor says which features may be used.
type processor struct {
	has     func(cpuid.FeatureID) bool
	godebug string
}

var thisProcessor = processor{godebug: os.Getenv("GODEBUG"), has: func(id cpuid.FeatureID) bool {
	switch {
	case id == cpuid.ASIMD && runtime.GOOS != "linux":
		return runtime.GOARCH == "arm64" // Go needs it, and cpuid cannot ask every system
	case id == cpuid.AVX512F && runtime.GOOS == "darwin":
		return false // before version 12.2, a signal can clear the mask registers
	}
	return cpuid.CPU.Has(id)
}}

// turnedOff reads GODEBUG as the runtime does: the last setting for a feature, or for all, counts.
func (p processor) turnedOff(f feature) (off bool) {
	for setting := range strings.SplitSeq(p.godebug, ",") {
		key, value, _ := strings.Cut(setting, "=")
		if (key == "cpu.all" || key == "cpu."+f.name) && (value == "on" || value == "off") {
			off = value == "off"
		}
	}
	return off
}

// restricted reports whether GODEBUG turns off a feature that the processor has.
func (p processor) restricted() bool {
	for _, set := range instructionSets {
		for _, f := range set.needs {
			if p.has(f.id) && p.turnedOff(f) {
				return true
			}
		}
	}
	return false
}

// check returns why the processor cannot run an instruction set, or nil.
func (p processor) check(set instructionSet) error {
	for _, f := range set.needs {
		if !p.has(f.id) {
			return fmt.Errorf("the processor lacks %v", f.id)
		}
		if p.turnedOff(f) {
			return fmt.Errorf("GODEBUG turns off cpu.%s", f.name)
		}
	}
	return nil
}

// A base is a backend that needs no BLAS. It has a table, or else the reason for none.
type base struct {
	name  string
	table *simd.Table
	err   error
}

// bases lists Go and then each instruction set.
var bases = func() []base {
	list := []base{{name: goTable.Name, table: goTable}}
	for _, set := range instructionSets {
		b, routines := base{name: set.name}, simd.Assemblies[set.name]
		if set.arch != runtime.GOARCH {
			b.err = fmt.Errorf("it is for %s, not %s", set.arch, runtime.GOARCH)
		} else if routines == nil {
			b.err = errors.New("this build leaves it out (it needs cgo or -tags boostvi_asm, and neither of the tags purego and noasm)")
		} else if b.err = thisProcessor.check(set); b.err == nil {
			b.table = assembly{routines}.table(set.name)
		}
		list = append(list, b)
	}
	return list
}()

// fastestBase returns the best table that needs no BLAS.
func fastestBase() (fastest *simd.Table) {
	for _, b := range bases {
		if b.table != nil {
			fastest = b.table
		}
	}
	return fastest
}

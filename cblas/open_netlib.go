//go:build cgo && unix && !purego && !noasm && !boostvi_nonetlib

package cblas

/*
#cgo linux LDFLAGS: -ldl -lpthread
#include <stdlib.h>
#include "loader.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"unsafe"

	"github.com/klauspost/cpuid/v2"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/netlib/blas/netlib"
)

// maxCalls stays under the 50 buffers that the smallest build of OpenBLAS has.
const maxCalls = 48

func open() (*library, error) {
	path := os.Getenv(envLibrary)
	if path == "off" {
		return nil, fmt.Errorf("%w: %s=off", ErrUnavailable, envLibrary)
	}
	lib, err := openChecked()
	switch {
	case err == nil:
		return lib, nil
	case path != "":
		return nil, fmt.Errorf("cblas: %s=%s: %w", envLibrary, path, err)
	default:
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
}

func openChecked() (*library, error) {
	if problem := C.GoString(C.boostvi_blas_open()); problem != "" {
		return nil, errors.New(problem)
	}
	path := C.GoString(C.boostvi_blas_path())
	for _, name := range []string{"cblas_dgemm", "cblas_dtrmm"} {
		if !hasSymbol(name) {
			return nil, fmt.Errorf("%s lacks %s", path, name)
		}
	}
	config := strings.TrimSpace(C.GoString(C.boostvi_blas_config()))
	if err := checkConfig(config, cpuid.CPU.Has(cpuid.FMA3)); err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	lib := &library{routines: netlib.Implementation{}, description: path}
	if C.boostvi_blas_one_thread() != 0 {
		lib.routines = perThread{}
	}
	if !multipliesCorrectly(lib) {
		return nil, fmt.Errorf("%s gets a 2x2 product wrong", path)
	}
	if config != "" {
		lib.description += " (" + config + ")"
	}
	calls := maxCalls
	if strings.Contains(config, "SINGLE_THREADED") {
		calls = 1 // such a build may have no locks, and does not say
	}
	lib.calls = make(chan struct{}, calls)
	return lib, nil
}

// perThread is netlib for a BLAS that takes its number of threads from the calling thread.
type perThread struct{ netlib.Implementation }

func enter() C.int {
	runtime.LockOSThread()
	return C.boostvi_blas_enter()
}

func leave(threads C.int) {
	C.boostvi_blas_leave(threads)
	runtime.UnlockOSThread()
}

func (p perThread) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	defer leave(enter())
	p.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
}

func (p perThread) Dtrmm(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	defer leave(enter())
	p.Implementation.Dtrmm(s, ul, tA, d, m, n, alpha, a, lda, b, ldb)
}

func hasSymbol(name string) bool {
	s := C.CString(name)
	defer C.free(unsafe.Pointer(s))
	return C.boostvi_blas_symbol(s) != nil
}

// checkConfig refuses an OpenBLAS that even a small product could crash.
func checkConfig(config string, hasFMA bool) error {
	for _, word := range strings.Fields(strings.ToUpper(config)) {
		switch {
		case word == "USE64BITINT":
			return errors.New("takes 64-bit integers, and netlib passes 32")
		case !hasFMA && (word == "HASWELL" || word == "ZEN"):
			// OpenBLAS picks these on seeing AVX2, but a virtual machine can mask FMA alone.
			return errors.New("chose kernels that need FMA, which this CPU lacks")
		}
	}
	return nil
}

func multipliesCorrectly(r routines) bool {
	a, lower := [4]float64{1, 2, 3, 4}, [4]float64{5, 0, 7, 8}
	want := [4]float64{19, 16, 43, 32}
	var c [4]float64
	r.Dgemm(blas.NoTrans, blas.NoTrans, 2, 2, 2, 1, a[:], 2, lower[:], 2, 0, c[:], 2)
	r.Dtrmm(blas.Right, blas.Lower, blas.NoTrans, blas.NonUnit, 2, 2, 1, lower[:], 2, a[:], 2)
	return c == want && a == want
}

package cblas

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

func needLibrary(t *testing.T) {
	t.Helper()
	if _, err := Load(); errors.Is(err, ErrUnavailable) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// wholeNumbers returns a padded matrix whose products are exact in any order of summation.
func wholeNumbers(rng *rand.Rand, rows, cols int) blas64.General {
	m := blas64.General{Rows: rows, Cols: cols, Stride: cols + rng.IntN(3)}
	m.Data = make([]float64, rows*m.Stride)
	for i := range m.Data {
		m.Data[i] = float64(rng.IntN(19) - 9)
	}
	return m
}

func clone(m blas64.General) blas64.General {
	m.Data = slices.Clone(m.Data)
	return m
}

func TestProductsMatchGonum(t *testing.T) {
	needLibrary(t)
	rng := rand.New(rand.NewPCG(1, 2))
	transposes := []blas.Transpose{blas.NoTrans, blas.Trans}
	operand := func(tr blas.Transpose, rows, cols int) blas64.General {
		rows, cols = operandShape(tr, blas64.General{Rows: rows, Cols: cols})
		return wholeNumbers(rng, rows, cols)
	}
	for trial := range 64 {
		m, n, k := 1+rng.IntN(30), 1+rng.IntN(30), 1+rng.IntN(30)
		tA, tB := transposes[trial&1], transposes[trial>>1&1]
		a, b, got := operand(tA, m, k), operand(tB, k, n), wholeNumbers(rng, m, n)
		want := clone(got)
		Gemm(tA, tB, 2, a, b, -3, got)
		blas64.Gemm(tA, tB, 2, a, b, -3, want)
		if !slices.Equal(got.Data, want.Data) {
			t.Fatalf("Gemm %c%c %dx%dx%d is wrong", tA, tB, m, n, k)
		}

		side, order := blas.Left, m
		if tB == blas.Trans {
			side, order = blas.Right, n
		}
		square := wholeNumbers(rng, order, order)
		tri := blas64.Triangular{N: order, Stride: square.Stride, Data: square.Data,
			Uplo: []blas.Uplo{blas.Lower, blas.Upper}[trial>>2&1], Diag: []blas.Diag{blas.NonUnit, blas.Unit}[trial>>3&1]}
		Trmm(side, tA, 2, tri, got)
		blas64.Trmm(side, tA, 2, tri, want)
		if !slices.Equal(got.Data, want.Data) {
			t.Fatalf("Trmm %c%c%c%c %dx%d is wrong", side, tA, tri.Uplo, tri.Diag, m, n)
		}
	}
}

func TestManyGoroutinesUnderProfile(t *testing.T) {
	needLibrary(t)
	// An error means that a profile is already running, which serves as well.
	if err := pprof.StartCPUProfile(io.Discard); err == nil {
		defer pprof.StopCPUProfile()
	}
	n := 200
	if testing.Short() {
		n = 24
	}
	rng := rand.New(rand.NewPCG(3, 4))
	a, b, want := wholeNumbers(rng, n, n), wholeNumbers(rng, n, n), wholeNumbers(rng, n, n)
	blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, a, b, 0, want)
	start := make(chan struct{})
	var wg sync.WaitGroup
	for range 200 {
		wg.Add(1)
		go func() {
			defer wg.Done()
			c := clone(want)
			<-start
			for range 2 {
				Gemm(blas.NoTrans, blas.NoTrans, 2, a, b, -1, c)
			}
			if !slices.Equal(c.Data, want.Data) {
				t.Error("a concurrent product is wrong")
			}
		}()
	}
	close(start)
	wg.Wait()
}

func TestPanicsReturnTheirTurn(t *testing.T) {
	needLibrary(t)
	square := blas64.General{Rows: 2, Cols: 2, Stride: 2, Data: make([]float64, 4)}
	row, short := square, square
	row.Rows, short.Data = 1, nil
	tri := blas64.Triangular{N: 2, Stride: 2, Data: square.Data, Uplo: blas.Lower, Diag: blas.NonUnit}
	for _, c := range []struct {
		prefix string
		call   func()
	}{
		{"cblas:", func() { Gemm(blas.NoTrans, blas.NoTrans, 1, square, row, 0, square) }},
		{"cblas:", func() { Trmm(blas.Left, blas.NoTrans, 1, tri, row) }},
		{"blas:", func() { Gemm(blas.NoTrans, blas.NoTrans, 1, square, short, 0, square) }},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.HasPrefix(got, c.prefix) {
					t.Errorf("panic %q, want the prefix %q", got, c.prefix)
				}
			}()
			c.call()
		}()
	}
	if lib, _ := loaded(); len(lib.calls) != 0 {
		t.Errorf("%d turns are still held", len(lib.calls))
	}
}

package kernels

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/boostvi/boostvi/cblas"
	"github.com/boostvi/boostvi/internal/simd"
)

const (
	kernelsVariable = "BOOSTVI_KERNELS"
	blasVariable    = "BOOSTVI_BLAS"
	blasSuffix      = "+netlib"
)

// A choice is what the zero Backend runs.
type choice struct {
	table *simd.Table
	// mix is set if table sends some shapes to a BLAS, should there be one.
	mix *mix
	// err reports a bad BOOSTVI_KERNELS.
	err error
}

var automatic choice

func init() {
	automatic = choose(os.Getenv(kernelsVariable))
	simd.Automatic = automatic.table
}

// choose makes the automatic choice, or the one requested. It loads no BLAS unasked.
func choose(request string) choice {
	if request != "" && request != "auto" {
		b, err := Lookup(request)
		if err != nil {
			return choice{table: goTable, err: fmt.Errorf("%w (set by %s)", err, kernelsVariable)}
		}
		return choice{table: b.table()}
	}
	base := fastestBase()
	if mix := automaticMix(base); mix != nil {
		return choice{table: mix.table, mix: mix}
	}
	return choice{table: base}
}

func (c *choice) name() string {
	if c.mix != nil && c.mix.large().Name != c.table.Name {
		return c.table.Name + blasSuffix
	}
	return c.table.Name
}

// fastestBase returns the best table that needs no BLAS.
func fastestBase() *simd.Table {
	if asm != nil {
		return avx2Table
	}
	return goTable
}

var loadNetlib = sync.OnceValues(func() (*simd.Table, error) { return netlibTable(fastestBase()) })

// Default returns the automatic choice, which is the zero Backend. The error reports
// a BOOSTVI_KERNELS or BOOSTVI_BLAS that cannot be honoured. The Backend works even
// then: in Go in the first case, and without a BLAS in the second.
func Default() (Backend, error) {
	if automatic.err != nil || os.Getenv(blasVariable) == "" {
		return Backend{}, automatic.err
	}
	if _, err := loadNetlib(); err != nil && !errors.Is(err, cblas.ErrUnavailable) {
		return Backend{}, err
	}
	return Backend{}, nil
}

// Backends lists those of "go", "avx2" and "netlib" that this machine and build can
// run, in that order. It loads the BLAS, if there is one.
func Backends() []Backend {
	var list []Backend
	for _, name := range []string{"go", "avx2", "netlib"} {
		if b, err := Lookup(name); err == nil {
			list = append(list, b)
		}
	}
	return list
}

// Lookup returns the backend of the given [Backend.Name], or the automatic choice
// for "auto". If this machine or build lacks it, the error says why.
func Lookup(name string) (Backend, error) {
	var table *simd.Table
	var err error
	switch name {
	case "auto":
		return Default()
	case "go":
		table = goTable
	case "avx2":
		if table = avx2Table; asm == nil {
			err = errors.New(simd.NoAVX2)
		}
	case "netlib":
		table, err = loadNetlib()
	case "go" + blasSuffix, "avx2" + blasSuffix:
		table, err = lookupMixed(name)
	default:
		return Backend{}, fmt.Errorf("kernels: unknown backend %q: the names are auto, go, avx2, netlib, go+netlib and avx2+netlib", name)
	}
	if err != nil {
		return Backend{}, fmt.Errorf("kernels: backend %s is not available: %w", name, err)
	}
	return backendOf(table), nil
}

func lookupMixed(name string) (*simd.Table, error) {
	base := goTable
	if strings.HasPrefix(name, "avx2") {
		if asm == nil {
			return nil, errors.New(simd.NoAVX2)
		}
		base = avx2Table
	}
	if _, err := loadNetlib(); err != nil {
		return nil, err
	}
	table := newMix(base, func() bool { return true }).table
	table.Name = name
	return table, nil
}

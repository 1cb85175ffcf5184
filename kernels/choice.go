package kernels

import (
	"errors"
	"fmt"
	"os"
	"slices"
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
	if mix := automaticMix(base, thisProcessor); mix != nil {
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

// Backends lists those of "go", "avx2", "avx512", "neon" and "netlib" that this machine
// and build can run, in that order. It loads the BLAS, if there is one.
func Backends() []Backend {
	var list []Backend
	for _, b := range bases {
		if b.table != nil {
			list = append(list, backendOf(b.table))
		}
	}
	if netlib, err := loadNetlib(); err == nil {
		list = append(list, backendOf(netlib))
	}
	return list
}

// Lookup returns the backend of the given [Backend.Name], or the automatic choice
// for "auto". If this machine or build lacks it, the error says why.
func Lookup(name string) (Backend, error) {
	baseName, mixed := strings.CutSuffix(name, blasSuffix)
	var table *simd.Table
	var err error
	switch i := slices.IndexFunc(bases, func(b base) bool { return b.name == baseName }); {
	case name == "auto":
		return Default()
	case name == "netlib":
		table, err = loadNetlib()
	case i < 0:
		return Backend{}, fmt.Errorf("kernels: unknown backend %q: the names are auto, netlib, and go, avx2, avx512 and neon, each with or without %s", name, blasSuffix)
	case mixed && bases[i].err == nil:
		table, err = withBLAS(bases[i].table)
	default:
		table, err = bases[i].table, bases[i].err
	}
	if err != nil {
		return Backend{}, fmt.Errorf("kernels: backend %s is not available: %w", name, err)
	}
	return backendOf(table), nil
}

// withBLAS returns the table that sends base's large shapes to the BLAS, whichever it is.
func withBLAS(base *simd.Table) (*simd.Table, error) {
	if _, err := loadNetlib(); err != nil {
		return nil, err
	}
	table := newMix(base, func() bool { return true }).table
	table.Name += blasSuffix
	return table, nil
}

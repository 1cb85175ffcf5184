package kernels

import "github.com/boostvi/boostvi/internal/simd"
import "fmt"

func init() { simd.Automatic = goTable }

// Default returns the automatic choice.
func Default() (Backend, error) { return Backend{}, nil }

// Backends lists the backends that this machine and build can run.
func Backends() []Backend { return []Backend{backendOf(goTable)} }

// Lookup returns the backend with the given name.
func Lookup(name string) (Backend, error) {
	if name != goTable.Name {
		return Backend{}, fmt.Errorf("kernels: unknown backend %q", name)
	}
	return backendOf(goTable), nil
}

// Explain says what runs on this machine and why.
func Explain() string { return "Backend: " + Backend{}.Name() + "\n" }

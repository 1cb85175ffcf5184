package kernels

import "github.com/boostvi/boostvi/internal/simd"

// Backend is one implementation of the kernels. The zero value is the automatic choice.
type Backend simd.Backend

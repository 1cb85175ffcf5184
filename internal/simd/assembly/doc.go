// Package assembly holds the generated routines of every instruction set, but for those
// of mixtures and log-sum-exp on amd64, which are in the root package. Importing it
// registers them with package simd.
package assembly

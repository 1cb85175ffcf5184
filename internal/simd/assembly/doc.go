// Package assembly holds the generated routines other than those of mixtures and
// log-sum-exp, which are in the root package. Importing it registers them with
// package simd.
package assembly

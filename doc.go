// Package boostvi is the front page of a library for Bayesian inference. Give it a log
// density, or write a model, and it returns a mixture that approximates the posterior,
// with a verdict on whether to trust it. There is nothing to tune.
//
// This package exports nothing. Start with these:
//
//   - [github.com/boostvi/boostvi/model] turns a model into a target with
//     gradients. Ready-made regressions, matrix factorisation and model checking lie below it.
//   - [github.com/boostvi/boostvi/vi] makes targets of hand-written densities,
//     and does plain variational inference.
//   - [github.com/boostvi/boostvi/boost] fits a target, one component at a time.
//   - [github.com/boostvi/boostvi/posterior] summarises, saves, exports and plots a fit.
//
// Beneath them, [github.com/boostvi/boostvi/mixture] has the densities and
// [github.com/boostvi/boostvi/kernels] the hot loops. Those run in assembly for
// AVX2, AVX-512 or NEON, through a BLAS found at run time, or in Go. Without cgo they
// run in Go unless the build has the tag boostvi_asm.
package boostvi

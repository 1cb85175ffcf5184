// Package glmv1 is the regression of the first release, frozen: its default priors, its
// pilot and its working coordinates. A fit in a version 1 file is a mixture in those
// coordinates, and the file does not hold them, so resuming it repeats this computation
// to the last bit. Change no constant, and no order of operations.
//
// # The model
//
// Row i has the linear predictor η = offset + xᵀβ + Σₖ uₖ[level of i], where uₖ ~ N(0, τₖ²).
// The scales θ are the τₖ and the family's own parameters.
//
// The block b holds the intercept at the columns' centres, the coefficients of the
// standardised columns, and the levels of the small, "inner" groupings. Its precision
// is dense. The other groupings are "outer": each one's own precision is diagonal.
//
// # The pilot
//
// The pilot is a rough estimate (b̂, û, θ̂) by penalised iteratively reweighted least
// squares, the inner step of penalised quasi-likelihood (Breslow and Clayton, 1993).
// It only chooses coordinates, so its errors cost efficiency and never correctness.
//
// # The coordinates
//
// Each scale is θ̂·exp(z). Under the pilot's normal approximation, with the likelihood's
// curvature held at the pilot, every other variable has a conditional precision q(θ)
// and a conditional mean g(θ)/q(θ), and is written as
//
//	x = g/q + z/√q,   log |∂x/∂z| = -½ log q.
//
// This is the reparametrisation of Tan (2021). A level with many rows comes out
// centred, one with few non-centred, and z is near a standard normal for every θ.
// [basis] gives q and g for the block, and [graph.outerLevels] for the outer levels.
package glmv1

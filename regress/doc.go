// Package regress fits Bayesian regressions from an R formula and named columns.
//
//	t, err := regress.Read(file, nil)
//	m, err := regress.New(regress.Spec{Formula: "Reaction ~ Days + (Days | Subject)"}, t)
//	fit, err := m.Fit(ctx, nil)
//	fmt.Println(fit.Summary())
//
// A [Table] comes from slices, from a CSV or Parquet file, or from a database. A [Fit] is a
// posterior that also knows its formula, so once saved it can predict and give marginal means
// without the data, and be checked and compared with them. Formulas follow lme4 and brms,
// and coefficients have R's names; docs/regression.md is the manual.
//
// A fault in the input is an [*Error]. Tables, models and fits are safe for concurrent use.
package regress

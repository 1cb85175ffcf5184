// Package cluster fits regressions on Apache Beam, so that one pipeline runs on Prism on a laptop and on a
// runner such as Flink, Spark or Dataflow.
//
//   - [FitByKey] makes a fit for each key, for when the models are too many for one machine.
//   - [FitSharded] makes one fit of all the rows, for when the table is too large for one machine.
//   - [ScoreByKey] and [Score] predict rows from their key's fit, or from a shared one.
//
// A regression is a [regress.Spec], and its rows are a PCollection of [Row]. No result depends on the order of the
// rows, on how they are sharded, or on a retry. The package imports no runner and no file system: a program
// imports those that it uses. docs/cluster.md is the manual.
package cluster

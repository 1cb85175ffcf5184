// Package shard fits one regression to rows that no machine holds. It knows no runner: [Fit] asks
// for passes over the rows, a [Worker] reduces each bundle of rows to a result, and a [Total] joins results.
//
// The passes are
//
//  1. a census of the strata, which are the levels of each term crossed with the kind of response;
//  2. a sample that has rows of every stratum, weighted to stand for all the rows;
//  3. the moments that the formula learns, as for scale() and poly();
//  4. a few that sum the log likelihood and its gradient at a batch of draws.
//
// What is fitted is a stand-in for the posterior, with the log likelihood
//
//	Σ over the sample of weight·ℓ(θ) + a concave quadratic in θ.
//
// The sample gives it the posterior's shape, which for a rare level or a group's sd is far from normal. What the
// sample gets wrong is a sum over many rows, and so nearly quadratic: the correction is fitted to its gradients.
// The passes end when fresh draws of the stand-in show it to have the log likelihood of all the rows. If they
// stop getting nearer, two passes add the rows of most influence to the sample.
//
// The module cluster may be built with a later release of the library than its own. So what it uses here
// must stay as it is: Row, Columns, Worker and Total with their methods, and Check, Fit, Settings, Pass and Formulas.Width.
package shard

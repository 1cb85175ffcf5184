package judge

import "github.com/boostvi/boostvi/internal/infer/plan"

// settledEvenly reports whether an evenly spread sample leaves nothing for more draws to
// change. Such draws all but remove the error of the mixture's own means and sds. What is left
// is that of the shift which the weights make, and even for independent draws that must be within
// the plan's precision. The grade itself takes no credit for evenness.
func (v Evidence) settledEvenly(p plan.Plan) bool {
	const leastEfficiency, mostStdErr = 0.7, 0.027
	s := v.summary
	trusted := v.good() && v.reliable() && v.tame() && v.outside+v.failed == 0
	lightTails := s.unstable == nil && s.heavyStdErr == 0 && s.unreached == 0 && s.tailShift < worstTailShift/10
	precise := v.ess > leastEfficiency*float64(v.draws) && s.stdErr < mostStdErr && s.shiftStdErr < 0.75*p.Precision
	return v.even && trusted && lightTails && precise
}

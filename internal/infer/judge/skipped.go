package judge

import "math"

// Skipped returns the verdict on a fit whose user asked for no evidence.
func Skipped[G ~string]() Verdict[G] {
	return Verdict[G]{
		Grade: G(Unverified), KHat: math.Inf(1), MomentKHat: math.Inf(1),
		Message: "This fit is unverified, because its verdict was skipped; fit without SkipVerdict to have it checked.",
	}
}

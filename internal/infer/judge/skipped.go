package judge

import (
	"fmt"
	"math"
)

// Skipped returns the verdict on a fit whose user asked for no evidence.
func Skipped[G ~string]() Verdict[G] {
	return Verdict[G]{
		Grade: G(Unverified), KHat: math.Inf(1), MomentKHat: math.Inf(1),
		Message: "This fit is unverified, because its verdict was skipped; fit without SkipVerdict to have it checked.",
	}
}

// TooLarge is the verdict on a fit that only chains could check, where they run only if they are asked for.
func TooLarge[G ~string](dim int) Verdict[G] {
	v := Skipped[G]()
	v.Message = fmt.Sprintf("This fit is unverified, because importance weights cannot judge it in %d dimensions; "+
		"check it on held-out data, or set Chains to ChainsAlways, which may take hundreds of times as long.", dim)
	return v
}

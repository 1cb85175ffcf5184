package vi

import (
	"cmp"

	"github.com/boostvi/boostvi/internal/infer/family"
)

// Family is a kind of component. It knows how to start, step and widen one.
//
// The zero value follows the target. It is [Normal] up to 256 dimensions (64 without
// gradients) and [LowRankNormal] beyond. If that fits badly it goes back to Normal,
// up to 1,024 dimensions, or doubles the rank for as long as that helps.
type Family family.Choice

// Normal returns the family of normal components with a full covariance. A step
// takes time cubic in the dimension.
func Normal() Family { return Family(family.Choose(family.Normal{})) }

// DiagNormal returns the family of normal components with independent coordinates.
func DiagNormal() Family { return Family(family.Choose(family.Diagonal{})) }

// DiagLaplace returns the family of Laplace components with independent coordinates.
func DiagLaplace() Family { return Family(family.Choose(family.Diagonal{Laplace: true})) }

// StudentT returns the family of Student-t components with a full scale matrix and
// nu degrees of freedom, for heavy tails. If nu is 0, each component learns its own.
func StudentT(nu float64) Family { return Family(family.Choose(family.StudentT{Nu: nu})) }

// LowRankNormal returns the family of normal components whose covariance is a
// diagonal matrix plus one of the given rank, which is 8 if 0. Time and memory are
// linear in the dimension.
func LowRankNormal(rank int) Family {
	return Family(family.Choose(family.LowRank{Rank: cmp.Or(rank, family.DefaultRank)}))
}

// String names the family.
func (f Family) String() string {
	if chosen := family.Choice(f).Family(); chosen != nil {
		return chosen.String()
	}
	return "automatic"
}

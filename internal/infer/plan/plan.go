// Package plan holds every choice that a fit makes from the size of its target, so
// that the sizes at which its behaviour changes can be read in one place.
package plan

import "math"

// Size is what is known of a target before it is fitted.
type Size struct {
	// Rows is the number of rows of data, or 0 if the target does not tell.
	Dim, Rows   int
	HasGradient bool
	// LogConcave is set if the log density is proved to be concave.
	LogConcave bool
}

// The sizes at which the plan changes.
const (
	// From longData rows, evaluations are rationed.
	longData = 20000
	// Up to tiny dimensions one component can span several modes, and up to small ones
	// a mixture can be refined to the ends of its tails.
	tiny, small = 32, 64
	// Up to moderate dimensions a full covariance costs little, and up to large ones it
	// is affordable.
	moderate, large = 256, 1024
	// From collapsing dimensions, importance weights can degenerate although every
	// marginal is right.
	collapsing = 50
	// From huge dimensions a batch of draws no longer fits in the cache.
	huge = 8193
	// From vast dimensions a low-rank step takes over 100 MB, and a few directions seldom repay it.
	vast = 1 << 15
)

// Plan is how much effort each stage spends on a target of one size.
type Plan struct {
	// Evaluation.

	// MostChunkRows bounds the draws in one call to the target.
	MostChunkRows int
	// MinibatchRows is the automatic size of a minibatch, or 0 for all the rows. It
	// keeps a minibatch's curvature within about 6% of the whole's, and is used only
	// where it saves a factor of 16.
	MinibatchRows int
	// SlowAlgebra is set if one operation on a component can outlast a user's patience.
	SlowAlgebra bool

	// The first component.

	// LeastStarts is the least number of starting points, and RandomStarts the least
	// number of them that are not the user's.
	LeastStarts, RandomStarts int
	// FollowRandomStarts climbs from each of them to its own mode.
	FollowRandomStarts bool
	// FullByDefault starts with a full covariance, and FullIfNeeded moves to one from a
	// low rank that fits badly. Otherwise the rank doubles, up to MostRank.
	FullByDefault, FullIfNeeded bool
	MostRank                    int
	// DiagonalFirst starts with no directions, and adds some only if so few could explain the misfit.
	DiagonalFirst bool
	// DiagonalPairs, unless it is 0, replaces the antithetic pairs in a diagonal component's step. The coordinates
	// step apart, so each needs no more draws for there being many.
	DiagonalPairs int
	// Window is the number of steps between tests of convergence, for a component without a full covariance.
	Window int
	// MostFullSteps bounds the steps of a first component with a full covariance.
	MostFullSteps int
	// TryWider looks for one component that spans several modes.
	TryWider bool
	// CentreExactly gives a nearly exact component one more step.
	CentreExactly bool
	// ELBOPairs is the number of antithetic pairs behind a rough ELBO.
	ELBOPairs int
	// ProbeAxes looks along every axis for a density that does not fall away.
	ProbeAxes bool
	// MayCollapse looks for a funnel whose density rises without end.
	MayCollapse bool

	// The search for modes.

	// Wave is the number of climbs that start together, and ClimbSteps bounds the
	// evaluations of each.
	Wave, ClimbSteps int
	// ClimbFreely makes more climbs while they are cheap.
	ClimbFreely bool
	// ClimbFromHeaviest starts a climb at a draw with a very large importance weight.
	ClimbFromHeaviest bool
	// Images bounds the climbs from the mirror images and relabellings of a mode that change
	// many coordinates, and ScreenedImages the values spent on those that change a few.
	Images, ScreenedImages int
	// After MostRunaways climbs that rose without end, only finished climbs are examined.
	MostRunaways int
	// SubsampleWave replaces Wave where the climbs run on a minibatch.
	SubsampleWave int

	// The scan for shoulders.

	// ScanAxes follows every axis outward. Climbs on spheres find the other directions that
	// are worth following, and OppositeSpheres starts each of those from both sides.
	ScanAxes, OppositeSpheres bool
	// MostLines bounds the lines that are integrated, and MostRidges the components that are
	// fitted far out.
	MostLines, MostRidges int

	// The rounds.

	// MostComponents bounds the mixture, and from EnoughComponents a trustworthy fit
	// stops: a round's cost grows with the square of the size, and with the dimension.
	MostComponents, EnoughComponents int
	// Each further mode may have MostComponents of its own, up to MostWithModes in all.
	MostWithModes int
	// Tolerance is the KL divergence at which a fit may stop. It grows with the
	// dimension because the divergence does, for the same error in each coordinate.
	Tolerance float64
	// PilotDraws is the size of the sample that steers each round.
	PilotDraws int

	// The verdict.

	// ProbeTails follows the target's tails beyond the mixture.
	ProbeTails bool
	// DrawsPerTask bounds the draws that one worker makes and evaluates at a time.
	DrawsPerTask int
	// The sample grows from FirstDraws up to MostDraws, until the Monte Carlo error of
	// every mean and sd is under Precision sds. FirstDraws is all that a near-normal
	// target needs where draws are cheap. Where they are not, it is enough to tell an
	// exact fit and a hopeless one from the rest.
	FirstDraws, MostDraws int
	Precision             float64
	// MostGrowth bounds the factor of one stage of that, since the error of a poor sample is itself unsure.
	MostGrowth float64
	// EvenDraws, unless it is 0, is the size of an evenly spread sample that is tried first. For a
	// near-normal target its means and sds are as precise as those of FirstDraws independent draws.
	// DrawsPerTask divides it.
	EvenDraws int
	// RationDraws keeps the sample of a near-exact fit at FirstDraws.
	RationDraws bool
	// KeptDraws is how many draws fit in 64 MB. It is a multiple of 4.
	KeptDraws int
	// WeightsMayCollapse means that degenerate weights do not show the fit to be wrong.
	WeightsMayCollapse bool

	Hierarchy Hierarchy
	Chains    Chains
}

// For returns the plan for a target of at least one dimension.
func For(s Size) Plan {
	dim, long := s.Dim, s.Rows >= longData
	p := Plan{
		MostChunkRows: choose(dim >= huge, 8, 128),
		SlowAlgebra:   dim > moderate,

		LeastStarts:        choose(dim > large, 2, 4),
		RandomStarts:       choose(dim > large, 0, 1),
		FollowRandomStarts: !long,
		// Without gradients a full step needs dim² draws.
		FullByDefault: dim <= choose(s.HasGradient, moderate, small),
		FullIfNeeded:  dim <= large,
		MostRank:      1 << 19 / dim,
		DiagonalFirst: dim >= vast && s.HasGradient,
		DiagonalPairs: choose(dim >= vast && s.HasGradient, 4, 0),
		Window:        choose(dim >= vast && s.HasGradient && s.LogConcave, 4, 12),
		MostFullSteps: min(max(24000/dim, 32), 600),
		TryWider:      dim <= tiny && !long,
		CentreExactly: dim <= tiny && !long && s.HasGradient,
		ELBOPairs:     choose(long, 4, 16),
		MayCollapse:   !s.LogConcave,
		ProbeAxes:     dim <= moderate && !long,

		Wave:              choose(dim > choose(s.HasGradient, large, small), 2, choose(dim > small || long, 8, 32)),
		ClimbSteps:        min(40+2*dim, 100),
		ClimbFreely:       dim <= small && !long,
		ClimbFromHeaviest: dim <= small && !long,
		Images:            choose(dim > choose(s.HasGradient, large, small), 3, choose(dim > small || long, 8, 16)),
		ScreenedImages:    choose(dim > large, 16, choose(long, 64, 192)),
		MostRunaways:      choose(dim > small, 1, 64),
		SubsampleWave:     choose(dim > small, 8, 24),

		ScanAxes:        dim <= large,
		OppositeSpheres: dim <= choose(s.HasGradient, large, small),
		MostRidges:      choose(dim > small, 1, 3),
		MostLines:       choose(long || dim > large, 4, 64),

		MostComponents:   min(max(2048/dim, 4), 64),
		EnoughComponents: min(max(768/dim, 2), 40),
		Tolerance:        min(0.01*math.Sqrt(float64(dim)), 0.15),
		PilotDraws:       choose(dim >= vast, 32, choose(long || dim > large, 96, 1024)),

		ProbeTails:         dim <= moderate,
		DrawsPerTask:       min(choose(long, 64, 256), max(1<<16/dim, 1)*16),
		FirstDraws:         choose(long || dim > large, 1024, choose(dim > small, 4096, 9216)),
		MostDraws:          choose(long, 1<<13, 1<<16),
		Precision:          choose(long, 0.02, 0.011),
		MostGrowth:         4,
		RationDraws:        long || dim > large,
		KeptDraws:          max(2<<20/dim, 1) * 4,
		WeightsMayCollapse: dim >= collapsing,
	}
	if dim <= tiny && !long {
		p.EvenDraws = choose(dim <= 4, 2048, choose(dim <= 12, 3072, 4096))
	}
	p.MostWithModes = choose(dim >= huge, p.MostComponents, min(4*p.MostComponents, 64))
	if rows := max(256*dim, 4096); s.HasGradient && 16*rows <= s.Rows {
		p.MinibatchRows = rows
	}
	p.Hierarchy, p.Chains = hierarchyFor(s, p.MinibatchRows > 0), chainsFor(s)
	if s.LogConcave {
		p.forOneMode()
	}
	return p
}

// forOneMode drops what cannot change the fit of a log-concave target: the climbs to other modes, and
// the early search for a hierarchy's scales. Such a target can still have a shoulder, so the scan stays.
func (p *Plan) forOneMode() {
	p.Wave, p.SubsampleWave, p.Images, p.ScreenedImages, p.Hierarchy.FarClimbs = 0, 0, 0, 0, 0
	p.FollowRandomStarts, p.ClimbFreely, p.ClimbFromHeaviest = false, false, false
	p.Hierarchy.First = p.Hierarchy.First && p.Hierarchy.SparseFirst
}

// ForEffects returns the plan of a scan among a hierarchy's standardised effects. They are
// many and seldom have a shoulder, so it is brief.
func ForEffects(dim int) Plan {
	p := For(Size{Dim: dim, HasGradient: true})
	p.ScanAxes, p.MostLines, p.MostRidges, p.ELBOPairs = dim <= small, 4, 0, 4
	return p
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

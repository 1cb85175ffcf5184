package plan

import "math"

// Hierarchy is the plan for conditional coordinates.
type Hierarchy struct {
	// Try is false for a target that is too small to gain, or has no gradient.
	Try bool
	// First looks for a hierarchy before any component is fitted. Otherwise that waits
	// until the first component has fitted badly, which for a small target costs little.
	First bool
	// SparseFirst uses a sparse Hessian at once, even if the target has no scale.
	SparseFirst bool
	// PolishBends ends the fit of the effects' shapes with one step on many draws.
	PolishBends bool
	// Up to KeepUpTo dimensions, or a few times that for a map that is dear, the whole point
	// behind every importance draw of the scales is kept, to save working it out again.
	KeepUpTo int
	// QuantileDraws is the least importance sample of the scales from which quantities with heavy tails are summarised.
	QuantileDraws int
	// FarClimbs is the number of far-flung starts in the search for another mode, and
	// ClimbSteps bounds the evaluations of each climb.
	FarClimbs, ClimbSteps int
	// MostScales bounds the scales, and MostFeatures the functions of them in a table.
	MostScales, MostFeatures int
	// A Hessian of up to CheapEntries entries is measured without more ado. DenseEntries
	// bounds those of one that is mostly full, MostEntries those of any Hessian and of its
	// factor, and MostNumbers those of all the factors that a map is fitted to.
	CheapEntries, DenseEntries, MostEntries, MostNumbers int
}

// Chains is the plan for Hamiltonian chains.
type Chains struct {
	// MostLeading bounds the coordinates whose whole covariance the metric learns.
	MostLeading int
	// BeyondReach is the KL divergence of a first component from which rounds would not
	// bring the mixture near enough for its weights to judge it, so that chains are run at once.
	BeyondReach float64
	// OnlyIfAsked is set where chains would take hundreds of times as long as a fit that is already large.
	OnlyIfAsked bool
	// MostGradients bounds the work.
	MostGradients int
}

func hierarchyFor(s Size, minibatched bool) Hierarchy {
	return Hierarchy{
		Try:         s.HasGradient && s.Dim >= 6,
		First:       s.Dim > tiny && !minibatched,
		PolishBends: s.Dim > large,
		KeepUpTo:    large,
		FarClimbs:   choose(s.Dim > large || s.Rows >= longData, 4, choose(s.Dim > small, 16, 32)), ClimbSteps: 40,
		SparseFirst: s.Dim > moderate,
		MostScales:  min(14, s.Dim/2), MostFeatures: 200,
		CheapEntries: moderate * moderate / 2, DenseEntries: large * large / 2, MostEntries: max(4<<20, 64*s.Dim), MostNumbers: 48 << 20,
	}
}

func chainsFor(s Size) Chains {
	return Chains{
		MostLeading:   choose(s.Dim <= moderate, moderate, 16),
		BeyondReach:   choose(s.Dim >= collapsing, 2, choose(s.Dim > tiny, 4, math.Inf(1))),
		OnlyIfAsked:   s.Dim >= vast && s.Dim+s.Rows >= 200_000,
		MostGradients: int(min(max(2e10/float64(s.Dim+s.Rows), 2e5), 4e6)),
	}
}

// ForScales returns the plan for the marginal density of some of a target's scales. It has
// the scales' few dimensions, but each evaluation and each draw is one of the whole target.
func ForScales(whole Size, scales int) Plan {
	if whole.Dim > large {
		whole.Rows = max(whole.Rows, longData)
	}
	p := For(Size{Dim: scales, Rows: whole.Rows, HasGradient: true})
	p.MinibatchRows, p.Hierarchy = 0, Hierarchy{QuantileDraws: choose(whole.Rows < longData && whole.Dim <= moderate, 1<<14, 0)}
	p.EnoughComponents = min(p.EnoughComponents, 4)
	p.PilotDraws = min(p.PilotDraws, 512)
	if whole.Dim > large {
		// A round costs less than the draws, or the chains, that a thin tail of the scales would.
		p.Tolerance, p.PilotDraws = p.Tolerance/10, 256
	}
	// The more quantities there are, the more precise each must be for the worst to be right.
	p.FirstDraws, p.MostDraws, p.Precision = min(p.FirstDraws, 6144), choose(whole.Dim > large, 1<<13, 1<<14), 0.014
	if whole.Dim >= vast {
		// Examining a sample costs more than drawing it, so it goes to its full size at once.
		p.MostDraws, p.MostGrowth = 3<<12, 12
	}
	p.RationDraws, p.WeightsMayCollapse = false, whole.Dim >= collapsing
	return p
}

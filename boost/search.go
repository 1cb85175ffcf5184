package boost

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/judge"
	"github.com/boostvi/boostvi/internal/infer/modes"
	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/start"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// candidate is a component on a mode, with its own ELBO, which estimates the log of the mode's mass.
type candidate struct {
	component family.Component
	elbo      float64
}

// modeSearch looks for the modes and shoulders that a mixture lacks.
type modeSearch struct {
	// skipsScan leaves out the scan for shoulders, where neither a round nor a verdict would use it.
	skipsScan bool
	stepper   *step.Stepper
	region    modes.Region
	finder    *modes.Finder
	family    family.Family
	// limit is the most components that the fit may have.
	limit int
	// onSubsample is set if the climbs are to run on a part of the rows. Once they do, floor
	// is the log density on those rows under which a peak is not worth a pass over them all.
	onSubsample bool
	floor       float64

	// unexamined holds the modes that the start came across.
	unexamined []*modes.Mode
	// unmirrored holds the modes whose images have yet to be tried.
	unmirrored []family.Component
	// pending holds the modes that have mass but no component yet, heaviest first.
	pending []candidate
	// covered holds the modes that the mixture already had when they were found.
	covered []*modes.Mode
	// scanned is what lies around the modes. A seed leaves it when its turn comes.
	scanned shoulders.Found
	// runaways counts the climbs that were followed, and never reached a top.
	runaways int
	// begun is set once a search has started, and finished once one has run to its end.
	begun, finished bool
	// logMass is that of the mixture and the pending modes when the last search ended.
	logMass float64
}

func newModeSearch(p start.Problem, first start.Start, limit int) modeSearch {
	return modeSearch{
		stepper: p.Stepper, region: p.Region, finder: first.Finder, family: first.Family, limit: limit, unexamined: first.Modes,
		onSubsample: p.Stepper.Minibatched() && p.Stepper.Target.Plan.MinibatchRows > 0,
	}
}

// state is what the verdict needs to know of the search.
func (s *modeSearch) state(now assessed) judge.Search {
	state := judge.Search{State: judge.CutShort, LeftOut: len(s.pending), Share: s.pendingShare(now)}
	if s.finished {
		state.State = judge.Finished
	}
	return state
}

// isLeftBehind reports whether the rounds have moved the mixture to far more mass than the
// last search knew of, as when they free a mixture model's group that had no rows.
func (s *modeSearch) isLeftBehind(now assessed) bool {
	const far = 10 // nats
	return s.finished && s.begun && now.estimate.ELBO.Mean > s.logMass+far
}

// isStale reports whether the mixture has a mode whose images have not been tried.
func (s *modeSearch) isStale(now assessed) bool {
	return s.finished && s.begun && len(s.unmirrored) > 0 || s.isLeftBehind(now)
}

// run adds to pending each mode that has mass the mixture lacks. The first time, and once it
// has been left behind, it also scans the heaviest few for shoulders.
func (s *modeSearch) run(now assessed) error {
	const mostScans = 4
	first := !s.begun || s.isLeftBehind(now)
	if first {
		if err := s.begin(now); err != nil {
			return err
		}
	}
	complete, err := s.climbInWaves(now)
	if _, s.logMass = s.foreseen(now); s.finished {
		// Any that are left were given up, for want of components.
		s.unmirrored = nil
	}
	if err != nil || !complete {
		return err
	}
	if first && !s.skipsScan {
		cores := append([]candidate{{now.mix.Heaviest(), now.estimate.ELBO.Mean + math.Log(slices.Max(now.mix.Weights))}}, s.pending...)
		sortHeaviestFirst(cores)
		for _, core := range cores[:min(len(cores), mostScans)] {
			found, err := shoulders.Scan(s.stepper, core.component, core.elbo, false)
			if err != nil {
				return err
			}
			s.scanned.Add(found)
		}
	}
	s.finished = true
	return nil
}

// begin examines the modes that the start came across, and settles what the climbs run on.
func (s *modeSearch) begin(now assessed) error {
	t, home := s.stepper.Target, now.mix.Heaviest()
	s.begun, s.finished, s.unmirrored, s.scanned = true, false, []family.Component{home}, shoulders.Found{}
	for _, mode := range s.unexamined {
		if err := s.consider(now, mode); err != nil {
			return err
		}
	}
	s.unexamined = nil
	if s.finder.Source, s.finder.Strict = t, true; !s.onSubsample {
		return nil
	}
	// A plain subsample has the model's symmetries, which one anchored at a mode does not.
	rows := t.Plan.MinibatchRows
	s.finder = modes.NewFinder(t, s.stepper.Rand, s.finder.Dense)
	s.finder.Source, s.finder.Strict = t.NewMinibatch(rows, s.stepper.Rand), true
	logp, err := s.finder.Learn(home)
	// Two modes' heights differ on it by noise of about N/√n, if a row's differ by about a nat.
	s.floor = logp - 4*float64(t.Rows)/math.Sqrt(float64(rows))
	return err
}

// climbInWaves climbs from the images of each mode, and from far-flung starts. Every find
// buys more waves: the search is complete only after as many fruitless climbs again as
// all the finds took, and four waves for each mode.
func (s *modeSearch) climbInWaves(now assessed) (complete bool, err error) {
	t := s.stepper.Target
	wave := t.Plan.Wave
	if s.onSubsample {
		wave = t.Plan.SubsampleWave
	}
	needed, spent := wave*(1+2*len(s.pending)), t.Budget.Counts().Points()
	// Climbs that end quickly are cheap, so more of them are made.
	cheap := func(climbs int) bool {
		return t.Plan.ClimbFreely && climbs < 256 && t.Budget.Counts().Points()-spent < 600
	}
	for climbs := 0; len(s.unmirrored) > 0 || climbs < needed || cheap(climbs); {
		if len(now.mix.Weights)+len(s.pending) > s.limit && s.pendingShare(now) > 0.01 || len(s.pending) > 2*s.limit {
			// There are more modes than components, which is all that the verdict needs.
			return false, nil
		}
		before := len(s.pending)
		if len(s.unmirrored) > 0 {
			err = s.mirror(now)
		} else {
			err, climbs = s.wave(now, wave), climbs+wave
		}
		if err != nil {
			return false, err
		}
		if len(s.pending) > before {
			needed = max(2*climbs, climbs+(len(s.pending)+1)*wave*4)
		}
	}
	return true, nil
}

// mirror climbs from the images of the next mode.
func (s *modeSearch) mirror(now assessed) error {
	mode := s.unmirrored[0]
	s.unmirrored = s.unmirrored[1:]
	starts, twins, err := s.finder.Images(mode)
	if err == nil {
		err = s.climbFrom(now, mode, starts, 1+starts.Rows/6)
	}
	// Where the peaks are degenerate, as a funnel's is, no climb leads to a twin's mass.
	// The component itself is then moved there.
	for _, twin := range twins {
		foreseen, _ := s.foreseen(now)
		if err != nil || foreseen.Density.LogProb(twin) > foreseen.Density.LogProb(mode.Location())-5 {
			continue
		}
		if c, refusal := family.Widen(mode, twin, 1); refusal == nil {
			var own step.Average
			if c, own, err = settle(s.stepper, c); err == nil {
				err = s.admit(now, c, own)
			}
		}
	}
	return err
}

// fromHeaviest climbs from a sample's heaviest draw, if that carries
// thirty times its share. It may lie on a peak far narrower than any component. Where climbs
// are dear, the divergence must also be more than any misfit of one mode would explain.
func (s *modeSearch) fromHeaviest(now assessed, draws simd.Matrix, weights []float64) error {
	t, heaviest := s.stepper.Target, slices.Index(weights[:draws.Rows], slices.Max(weights[:draws.Rows]))
	if !(weights[max(heaviest, 0)]*float64(len(weights)) > 30 && (t.Plan.ClimbFromHeaviest || s.begun && now.estimate.KL > float64(20+t.Dim))) {
		return nil
	}
	return s.climbFrom(now, now.mix.Heaviest(), dense.Rows(draws, heaviest, heaviest+1), 1)
}

func (s *modeSearch) wave(now assessed, n int) error {
	known := slices.Clone(now.mix.Components)
	for _, c := range s.pending {
		known = append(known, c.component)
	}
	frame := known[s.stepper.Rand.IntN(len(known))]
	if len(s.pending) == 0 {
		frame = now.mix.Heaviest()
	}
	return s.climbFrom(now, frame, modes.FarStarts(known, len(s.pending) > 0, s.region, n, s.stepper.Rand), 1+n/16)
}

// climbFrom climbs in the coordinates of frame, and considers the modes that it reaches. Climbs
// into a funnel or along a ridge all end in different places, none of them worth a
// component, so it gives up after examining as many such ends as it has patience for.
func (s *modeSearch) climbFrom(now assessed, frame family.Component, starts simd.Matrix, patience int) error {
	t := s.stepper.Target
	peaks, err := s.finder.Climb(frame, starts, t.Plan.ClimbSteps, 4*math.Sqrt(float64(t.Dim)))
	if err != nil {
		return err
	}
	// A mode this far below the mixture's typical draw would have to be twenty times
	// wider in every coordinate to matter.
	floor := step.AverageOf(now.pilot.LogP).Mean - 12 - 3*float64(t.Dim)
	if s.onSubsample {
		floor = s.floor
	}
	for _, p := range peaks {
		if p.LogP < floor || patience == 0 {
			break
		}
		if p.Rising && s.runaways > t.Plan.MostRunaways || s.finder.Knows(p) || !s.onSubsample && !s.isLacking(now, p.Point, p.LogP) {
			continue
		}
		if spurious, err := t.IsRounding(s.finder.Source, p.Point, p.LogP); err != nil {
			return err
		} else if spurious {
			continue
		}
		mode, err := s.finder.Locate(p, frame.Scale())
		if err != nil {
			return err
		}
		before := len(s.pending)
		if mode != nil {
			if err := s.consider(now, mode); err != nil {
				return err
			}
		}
		if len(s.pending) == before {
			patience--
		}
	}
	return nil
}

// foreseen returns the mixture that the fit would have if the pending modes were added,
// and the log of its mass.
func (s *modeSearch) foreseen(now assessed) (step.Mix, float64) {
	if len(s.pending) == 0 {
		return now.mix, now.estimate.ELBO.Mean
	}
	top := max(now.estimate.ELBO.Mean, s.pending[0].elbo)
	weights := floats.ScaleTo(make([]float64, len(now.mix.Weights)), math.Exp(now.estimate.ELBO.Mean-top), now.mix.Weights)
	components := slices.Clone(now.mix.Components)
	for _, c := range s.pending {
		weights, components = append(weights, math.Exp(c.elbo-top)), append(components, c.component)
	}
	return step.NewMix(s.stepper.Target.Backend, weights, components), top + math.Log(floats.Sum(weights))
}

// isLacking reports whether the target is well above the foreseen mixture at a point.
func (s *modeSearch) isLacking(now assessed, point []float64, logp float64) bool {
	m, logMass := s.foreseen(now)
	return logp-max(logMass, now.estimate.LogZ) >= m.Density.LogProb(point)+1
}

// leastLogShare is the log of the share of the mass that makes a mode worth a component.
const leastLogShare = -10

// consider adds a mode to those pending if it has mass that they and the mixture lack.
func (s *modeSearch) consider(now assessed, mode *modes.Mode) error {
	st, t := s.stepper, s.stepper.Target
	if mode.Rising {
		s.runaways++
	}
	if !s.isLacking(now, mode.Guess.Location, mode.LogP) {
		s.covered = append(s.covered, mode)
		return nil
	}
	c, err := target.Await(t, func() (family.Component, error) { return s.family.Start(t.Ops, mode.Guess) })
	if target.Interrupted(err) {
		return err
	} else if err != nil {
		return nil
	}
	own, err := st.ELBO(c, t.Plan.ELBOPairs)
	if err != nil {
		return err
	}
	_, logMass := s.foreseen(now)
	// On a thin, curved ridge the normal approximation runs off the ridge, and its ELBO says
	// nothing of the mass. Laplace's estimate does.
	laplace := mode.LogP - step.Single(t.Backend, c).Density.LogProb(c.Location())
	if !mode.Rising && laplace > logMass+leastLogShare && !(own.Mean > laplace-3) {
		if c, own, err = settle(st, c); err != nil {
			return err
		}
	}
	return s.admit(now, c, own)
}

// regain considers again each covered mode that the mixture has since left. A component
// that spans two modes can slide onto one of them.
func (s *modeSearch) regain(now assessed) error {
	const slack = 5 // nats
	for range len(s.covered) {
		mode := s.covered[0]
		if s.covered = s.covered[1:]; !s.isLacking(now, mode.Guess.Location, mode.LogP-slack) {
			s.covered = append(s.covered, mode)
		} else if err := s.consider(now, mode); err != nil {
			return err
		}
	}
	return nil
}

// admit adds c, whose own ELBO is given, to the pending modes if it has mass that they and the mixture lack.
func (s *modeSearch) admit(now assessed, c family.Component, own step.Average) error {
	st, t := s.stepper, s.stepper.Target
	foreseen, logMass := s.foreseen(now)
	// A normal approximation that fits badly understates the mode's mass.
	if !(own.Mean+min(own.Variance/2, float64(t.Dim), 20) >= logMass+leastLogShare) {
		return nil
	}
	residual, err := st.Measure(c, step.Objective{Reference: foreseen.Density}, own.Independent)
	if err != nil || !(residual.Mean > logMass+1) {
		return err
	}
	s.pending, s.unmirrored = append(s.pending, candidate{c, own.Mean}), append(s.unmirrored, c)
	sortHeaviestFirst(s.pending)
	return nil
}

// settle steps c up its own ELBO while that gains much.
func settle(st *step.Stepper, c family.Component) (family.Component, step.Average, error) {
	const window, mostSteps = 4, 40
	m, before := step.Single(st.Target.Backend, c), math.Inf(-1)
	for i := 1; ; i++ {
		next, elbo, err := st.Refine(m, step.Stride{Rate: 0.5, Trust: 4})
		if err != nil {
			return nil, elbo, err
		}
		if i%window == 0 {
			if i == mostSteps || !(elbo.Mean > before+1) {
				return m.Components[0], elbo, nil
			}
			before = elbo.Mean
		}
		m = next
	}
}

func sortHeaviestFirst(candidates []candidate) {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.elbo, a.elbo) })
}

// toReach returns what any sample of the target must reach: what the scan found and, if the
// mixture stands on several modes, its components. Chains can all end up on one of them.
func (s *modeSearch) toReach(now assessed, severalModes bool) shoulders.Found {
	const leastWeight = 1e-3
	found := s.scanned
	found.Witnesses = slices.Clip(found.Witnesses)
	for k, w := range now.mix.Weights {
		if severalModes && w > leastWeight && len(found.CoreLogMasses) > 0 {
			found.Witnesses = append(found.Witnesses, shoulders.Witness{Point: now.mix.Components[k].Location(), LogMass: now.estimate.ELBO.Mean + math.Log(w)})
		}
	}
	return found
}

// nextShoulder returns the next shoulder that the mixture still lacks, if there is one.
func (s *modeSearch) nextShoulder(now assessed) (_ candidate, ok bool, err error) {
	for len(s.scanned.Seeds) > 0 {
		seed := s.scanned.Seeds[0]
		s.scanned.Seeds = s.scanned.Seeds[1:]
		residual, err := s.stepper.Measure(seed.Component, step.Objective{Reference: now.mix.Density}, s.stepper.Target.Plan.ELBOPairs)
		if err != nil || residual.Mean > now.estimate.ELBO.Mean+0.5 {
			return candidate{seed.Component, seed.LogMass}, err == nil, err
		}
	}
	return candidate{}, false, nil
}

// pendingShare estimates the part of the target's mass in the modes still pending.
func (s *modeSearch) pendingShare(now assessed) float64 {
	ratio := 0.0
	for _, c := range s.pending {
		ratio += math.Exp(c.elbo - now.estimate.ELBO.Mean)
	}
	return 1 / (1 + 1/ratio)
}

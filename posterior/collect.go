package posterior

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

const (
	// maxHeld bounds the numbers in one matrix of draws, to 64 MB.
	maxHeld = 8 << 20
	// minHeld is the number of draws held however wide they are.
	minHeld = 8
	// enoughDraws gives means to 0.016 sd. With fewer, the summary takes fresh draws.
	enoughDraws = 4096
	// fewDraws is the least that is worth a summary.
	fewDraws = 256
)

// fixedSource serves the package's own draws, which make a posterior a pure function of its fit.
func fixedSource() rand.Source { return rand.NewPCG(0x706f7374, 0x6572696f72) }

// sourceFor serves the draws from a mixture. Its stream depends on the mixture, so that
// the summaries of different fits do not share their Monte Carlo errors.
func sourceFor(m *mixture.Mixture) rand.Source {
	point := m.Sampler(fixedSource()).Rand(nil)
	return rand.NewPCG(0x706f7374, uint64(math.Float32bits(float32(simd.Automatic.Sum(point)))))
}

// scale takes points to named values. With no namer, the values are the points.
type scale struct {
	names []string
	namer vi.Namer
	// pool has the workers that share the values and the summaries.
	pool *parallel.Pool
}

// sharedScale is scaleOf for the pool's workers. It counts as a use of the target.
func sharedScale(t vi.Target, pool *parallel.Pool) scale {
	s := scaleOf(t)
	if shared, ok := target.SharedAmong(t, pool).(vi.Namer); ok && s.namer != nil {
		s.namer = shared
	}
	s.pool = pool
	return s
}

func scaleOf(t vi.Target) scale {
	if namer, ok := t.(vi.Namer); ok {
		if names := namer.Names(); len(names) > 0 {
			return scale{slices.Clone(names), namer, parallel.Serial}
		}
	}
	names := make([]string, t.Dim())
	for i := range names {
		names[i] = "z[" + strconv.Itoa(i+1) + "]"
	}
	return scale{names: names, pool: parallel.Serial}
}

// values returns the values at points, in the first rows of buffer unless that is nil.
func (s scale) values(buffer, points *mat.Dense) (*mat.Dense, error) {
	if s.namer == nil {
		return points, nil
	}
	rows, _ := points.Dims()
	if buffer == nil {
		buffer = mat.NewDense(rows, len(s.names), nil)
	}
	const step = 2048 // bounds a namer's scratch memory
	for first := 0; first < rows; first += step {
		end := min(first+step, rows)
		if err := s.namer.Values(rowRange(buffer, first, end), rowRange(points, first, end)); err != nil {
			return nil, err
		}
	}
	return rowRange(buffer, 0, rows), nil
}

// name fills in the names and values of draws that have only points.
func (s scale) name(d *Draws) (err error) {
	d.Names = slices.Clone(s.names)
	d.Values, err = s.values(nil, d.Points)
	return err
}

func sampleRows(s *vi.Sample) int {
	if s == nil || s.Draws == nil {
		return 0
	}
	return s.Draws.RawMatrix().Rows
}

// collect sets the draws and the summary.
func (p *Posterior) collect(s *vi.Sample, scale scale) (err error) {
	limit := max(minHeld, maxHeld/max(len(scale.names), p.Mixture().Dim()))
	// all stays unnamed if its values would be too many to hold.
	var all *Draws
	if sampleRows(s) > 0 {
		all = &Draws{Values: s.Draws, Points: s.Draws, LogP: s.LogP, LogQ: s.LogQ, Weights: s.Weights, replicates: s.Replicates}
	}
	if all != nil && validWeights(all.Weights) {
		if p.weighted = all; scale.namer != nil {
			p.weighted = all.take(all.thin(limit))
		}
		if err := scale.name(p.weighted); err != nil {
			return err
		}
	}
	useWeights := p.weighted != nil && (weightsHelp(p.Verdict(), all.Len()) || p.Verdict().WeightsReliable && s.All != nil)

	wanted, fresh := enoughDraws/2, min(enoughDraws, limit)
	if useWeights {
		wanted, fresh = fewDraws, max(min(enoughDraws, limit/8), minHeld) // nothing rests on the raw draws then
	} else if limit < fewDraws && scale.namer != nil {
		fresh = max(limit/2, minHeld) // too few to rest on, so points and values share one table's room
	}
	if all != nil && s.Unweighted >= min(wanted, limit/2) {
		p.raw = all.head(min(s.Unweighted, limit))
	} else if p.raw, err = p.freshDraws(fresh, scale); err != nil {
		return err
	}
	if p.raw.Names == nil {
		if err := scale.name(p.raw); err != nil {
			return err
		}
	}

	var marginals []marginal
	if !useWeights && !p.named {
		marginals = marginalsOf(p.Mixture())
	}
	switch {
	case useWeights && s.All != nil:
		p.summary, err = streamSummary(scale, p.weighted, s.All)
	case useWeights && p.weighted == all:
		p.summary = all.summarise(scale.pool, storedProbabilities)
	case useWeights:
		p.summary, err = streamSummary(scale, p.weighted, heldTiles(all, min(limit, streamRows)))
	case p.raw.Len() >= enoughDraws || marginals != nil:
		p.summary = p.raw.summarise(scale.pool, storedProbabilities)
		// A skewed quantity's sd takes more draws than a normal one's.
		if n := min(p.summary.drawsNeeded(), limit); p.named && p.Verdict().Grade.Trustworthy() && 2*n > 3*p.raw.Len() {
			if p.raw, err = p.freshDraws(n, scale); err == nil {
				p.summary = p.raw.summarise(scale.pool, storedProbabilities)
			}
		}
	default:
		p.summary, err = p.wideSummary(scale, min(limit, streamRows))
	}
	if err != nil {
		return err
	}
	if useWeights && p.Verdict().Chains > 0 {
		p.summary.allowForChains(p.Verdict().ESS)
	}
	if p.describesMixture(p.summary) {
		setExactMoments(p.summary, p.Mixture())
		setExactQuantiles(p.summary, marginals)
	}
	if s != nil && p.Verdict().Grade.Trustworthy() && len(s.Unstable) == len(p.summary.Estimates) {
		for j, unstable := range s.Unstable {
			p.summary.Estimates[j].Unstable = p.summary.Estimates[j].Unstable || unstable
		}
	}
	return nil
}

// allowForChains widens the Monte Carlo errors, which assume independent draws, to the
// chains' least effective sample size.
func (s *Summary) allowForChains(ess float64) {
	widening := math.Sqrt(max(s.ESS/ess, 1))
	for j := range s.Estimates {
		s.Estimates[j].MCSE *= widening
		s.Estimates[j].SDMCSE *= widening
	}
	s.ESS = min(s.ESS, ess)
}

// freshDraws returns n named draws from the mixture.
func (p *Posterior) freshDraws(n int, scale scale) (*Draws, error) {
	points := mat.NewDense(n, p.Mixture().Dim(), nil)
	p.Mixture().Sample(points, sourceFor(p.Mixture()))
	d := &Draws{Points: points, LogQ: p.Mixture().LogProbs(nil, points)}
	return d, scale.name(d)
}

// drawsNeeded returns how many equally weighted draws would make every stable sd as precise
// as enoughDraws make a mean. An indicator's sd can ask for any number, so there is a bound.
func (s *Summary) drawsNeeded() int {
	const most = 8 * enoughDraws
	needed := 0.0
	for _, e := range s.Estimates {
		if relative := e.SDMCSE / e.SD; !e.Unstable && relative > 0 {
			needed = max(needed, relative*relative*s.ESS*enoughDraws)
		}
	}
	return int(min(needed, most))
}

// weightsHelp reports whether a weighted summary of so many draws beats the mixture's
// own. It does not when the mixture is accurate and memory held only a few of the draws.
func weightsHelp(v vi.Verdict, held int) bool {
	return v.WeightsReliable && (held >= min(v.Draws, enoughDraws) || v.Grade != vi.Good && held >= fewDraws)
}

// DrawComponents attributes each row of [Posterior.Draws] to one of the mixture's
// components, at random in proportion to their weighted densities there. Grouping
// the draws by it splits the posterior into the components' shares.
func (p *Posterior) DrawComponents() []int {
	if p.components != nil {
		return slices.Clone(p.components)
	}
	return p.attribute(p.Draws().Points)
}

func (p *Posterior) attribute(points *mat.Dense) []int {
	rows, _ := points.Dims()
	components := make([]int, rows)
	if p.Mixture().Len() == 1 {
		return components
	}
	rng := rand.New(fixedSource())
	weights, shares := p.Mixture().Weights(nil), make([]float64, p.Mixture().Len())
	logWeights := make([]float64, len(weights))
	simd.Automatic.Log(logWeights, weights)
	var parts mat.Dense
	const step = 512
	for first := 0; first < rows; first += step {
		end := min(first+step, rows)
		parts.Reset()
		p.Mixture().ComponentLogProbs(&parts, rowRange(points, first, end))
		for i := first; i < end; i++ {
			for k := range shares {
				shares[k] = logWeights[k] + parts.At(k, i-first)
			}
			total, u := simd.Automatic.LogSumExp(shares), rng.Float64()
			for k, share := range shares {
				if u -= math.Exp(share - total); u < 0 {
					components[i] = k
					break
				}
			}
		}
	}
	return components
}

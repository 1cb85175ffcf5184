package glmm

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/glmm/family"
	"github.com/boostvi/boostvi/internal/numeric/condense"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/order"
	"github.com/boostvi/boostvi/internal/simd"
)

// Server predicts one row at a time. It allocates nothing, and reads only the draws of the parameters
// that the row has a use for. It is safe for concurrent use.
type Server struct {
	*Regression
	level float64
	seed  uint64
	// all has the fit's draws. few has a small set with the same means, variances and main covariances,
	// which gives a mean as well, since an inverse link is smooth.
	all, few table
	// unstable marks the columns whose means the fit does not vouch for.
	unstable []bool
	// These are places among the columns: of each linear predictor's first slope, which follows
	// its intercept; of the first cut point; and of the family's mean factor.
	slopes           []int
	cuts, meanFactor int
	// groups has those of each linear predictor.
	groups  [][]servedGroup
	noise   *family.Noise
	scratch sync.Pool
}

// absent is the place of a column that the model lacks.
const absent = -1

// table holds draws by columns.
type table struct {
	columns [][]float64
	draws   int
}

// span is some consecutive draws of a table.
type span struct {
	*table
	first, count int
}

func (t *table) whole() span          { return span{t, 0, t.draws} }
func (s span) column(j int) []float64 { return s.columns[j][s.first:][:s.count] }

// servedGroup finds a group's effects. Those of a level are the columns from first + level·effects on.
type servedGroup struct {
	first, effects int
	// factor has the draws of the covariance's lower triangular factor, with nil for zeros.
	factor [][][]float64
	// wild is isWild for a group of intercepts alone.
	wild bool
}

// loading returns the weight of a new level's m-th standard normal in the linear predictor, at one draw.
func (g *servedGroup) loading(x []float64, m, draw int) (sum float64) {
	for j := m; j < len(x); j++ {
		if entries := g.factor[j][m]; entries != nil {
			sum += x[j] * entries[draw]
		}
	}
	return sum
}

// isWild reports whether a new level's effects leave exp(xᵀu) without a mean and an sd that could be vouched for.
func (g *servedGroup) isWild(x, scratch []float64) bool {
	for s := range scratch {
		scratch[s] = 0
		for m := range x {
			loading := g.loading(x, m, s)
			scratch[s] += loading * loading
		}
	}
	simd.Automatic.Exp(scratch, scratch) // the root mean square of exp(xᵀu)
	return isUnstable(scratch)
}

// NewLevel is the level of a label that was not fitted.
const NewLevel = -1

// Point is one row to predict for, with the memory to do it in.
type Point struct {
	// Entries has the row's values in the columns of X, followed by those of the smooths. Zeros may be left out.
	Entries        []Entry
	Groups         []GroupPoint
	Offset, Trials float64
	// Outcome is the class whose probability is wanted, or 0.
	Outcome int
	// Coder is for the caller's own scratch memory.
	Coder any

	values [][]float64 // the draws of each outcome
	spare  []float64
	source rand.PCG
	rng    *rand.Rand
}

// Entry is the value in one column.
type Entry struct {
	Column int
	Value  float64
}

// GroupPoint is a row's part in one group.
type GroupPoint struct {
	// Level is a position among the group's labels, or NewLevel. A new level's Key tells it from other new ones.
	Level int
	Key   uint64
	// X has the value that multiplies each effect. That of an intercept is 1 from the start.
	X []float64
}

// KeyOf returns the key of a new level's label: its FNV-1a hash.
func KeyOf[Text string | []byte](label Text) uint64 {
	key := uint64(14695981039346656037)
	for i := range len(label) {
		key = (key ^ uint64(label[i])) * 1099511628211
	}
	return key
}

func (s *Server) newScratch() *Point {
	outcomes := 1
	if s.Family.Support.HasClasses() {
		outcomes = len(s.Classes)
	}
	p := &Point{spare: make([]float64, max(s.all.draws, outcomes))}
	p.values = slices.Collect(slices.Chunk(make([]float64, outcomes*s.all.draws), s.all.draws))
	for _, g := range s.groups[0] {
		p.Groups = append(p.Groups, GroupPoint{X: slices.Repeat([]float64{1}, g.effects)})
	}
	p.rng = rand.New(&p.source)
	return p
}

// Borrow returns a point with no entries, no offset and one trial. Give it to [Server.Return] after use.
func (s *Server) Borrow() *Point {
	p := s.scratch.Get().(*Point)
	p.Entries, p.Offset, p.Trials, p.Outcome = p.Entries[:0], 0, 1, 0
	return p
}

// Return takes a point back.
func (s *Server) Return(p *Point) { s.scratch.Put(p) }

// ErrOverflow is the error for a prediction that is not a number.
var ErrOverflow = errors.New("the prediction overflows; the row is far outside the fitted data")

// narrow is the variance of a log mean up to which the few draws serve. The kurtosis of a log-normal
// quantity reaches that of an unstable one at 0.42, but that of 1,000 draws is noisy: at 0.2 one draw
// 4 sds out takes it there, and [Server.Predict] then marks the row. At 0.1 it takes one 5 sds out.
const narrow = 0.1

// Mean returns the posterior mean of the expected outcome, and whether it hangs on a far tail.
func (s *Server) Mean(p *Point) (mean float64, unstable bool, err error) {
	at := s.few.whole()
	unstable = s.linear(p, at, nil)
	if s.Link == family.Log && (unstable || !(variance(p.values[0]) < narrow)) {
		at = s.all.whole()
		s.linear(p, at, nil)
	}
	s.invert(p, at)
	draws := s.expect(p, at)
	if mean = simd.Automatic.Sum(draws) / float64(len(draws)); math.IsNaN(mean) || math.IsInf(mean, 0) && !dense.Finite(order.Select(draws, len(draws)/2)) {
		return math.NaN(), false, ErrOverflow
	}
	if s.Link == family.Log && !unstable && at.count == s.all.draws {
		_, unstable = s.spread(draws, p.spare[:len(draws)], mean)
	}
	return mean, unstable, nil
}

// variance returns that of x, whose mean must be of modest size.
func variance(x []float64) float64 {
	n := float64(len(x))
	mean := simd.Automatic.Sum(x) / n
	return simd.Automatic.Dot(x, x)/n - mean*mean
}

// Predict describes the expected outcome, and a new observation.
func (s *Server) Predict(p *Point) (Prediction, error) {
	const fewest = 32
	at := s.all.whole()
	if at.count < fewest {
		return Prediction{}, fmt.Errorf("an interval needs %d draws, and the fit has %d; a wide fit keeps few when it is saved, "+
			"so make its compact form before that", fewest, at.count)
	}
	unstable := s.linear(p, at, nil)
	s.invert(p, at)
	spare := p.spare[:at.count]
	lower, upper, zeroOrOne := s.observed(s.noise, p.values, spare, p.Trials, s.level)
	prediction := s.Describe(s.expect(p, at), spare, s.level)
	if !dense.Finite(prediction.Median) {
		return prediction, ErrOverflow
	}
	if zeroOrOne {
		lower, upper = binaryInterval(prediction.Mean, s.level)
	}
	prediction.PredictiveLower, prediction.PredictiveUpper = lower, upper
	prediction.Unstable = prediction.Unstable || unstable
	return prediction, nil
}

// Draw returns the expected outcome at the draw of the parameters that goes with a decision. The effects of
// a new level are drawn afresh for each decision and label.
func (s *Server) Draw(p *Point, decision uint64) (float64, error) {
	decision ^= s.seed * 0x9e3779b97f4a7c15
	at := span{&s.all, condense.Pick(decision, s.all.draws), 1}
	s.linear(p, at, &decision)
	s.invert(p, at)
	value := s.expect(p, at)[0]
	if !dense.Finite(value) {
		return math.NaN(), ErrOverflow
	}
	return value, nil
}

// linear sets the last of p's values to the linear predictors. It reports whether they take in
// anything that leaves the expected outcome unstable. decision is nil unless there is just its draw.
func (s *Server) linear(p *Point, at span, decision *uint64) (unstable bool) {
	for k := range p.values {
		p.values[k] = p.values[k][:at.count]
	}
	for c, slopes := range s.slopes {
		eta := p.values[len(p.values)-len(s.slopes)+c]
		add := func(j int, x float64) {
			if unstable = unstable || x != 0 && s.unstable[j]; at.count == 1 {
				eta[0] += x * at.columns[j][at.first]
			} else if x != 0 {
				simd.Automatic.Axpy(x, at.columns[j], eta)
			}
		}
		clear(eta)
		if s.hasIntercept() {
			copy(eta, at.column(slopes-1))
			unstable = unstable || s.unstable[slopes-1]
		}
		if p.Offset != 0 {
			floats.AddConst(p.Offset, eta)
		}
		for _, e := range p.Entries {
			add(slopes+e.Column, e.Value)
		}
		for k := range p.Groups {
			g, row := &s.groups[c][k], &p.Groups[k]
			if row.Level == NewLevel && decision != nil {
				p.source.Seed(condense.Scramble(*decision+uint64(g.first)<<32), row.Key)
				for m := range row.X {
					eta[0] += g.loading(row.X, m, at.first) * p.rng.NormFloat64()
				}
				continue
			}
			for j, x := range row.X {
				add(g.first+row.Level*g.effects+j, x)
			}
			if row.Level == NewLevel && s.Link == family.Log && !unstable {
				unstable = g.wild || len(s.Groups[k].Names) > 0 && g.isWild(row.X, p.spare[:s.all.draws])
			}
		}
	}
	unstable = unstable || s.meanFactor != absent && s.unstable[s.meanFactor]
	return unstable && s.isUnbounded()
}

// invert turns the linear predictors in p's values into the inverse link's value, or each class's probability.
func (s *Server) invert(p *Point, at span) {
	switch values := p.values; s.Family.Support {
	case family.OrderedClasses:
		for k := range values[1:] {
			floats.SubTo(values[k], at.column(s.cuts+k), values[len(values)-1])
		}
		s.orderedProbabilities(values)
	case family.Classes:
		softmax(values, p.spare[:at.count])
	default:
		s.Link.Invert(values[0])
	}
}

// expect returns the draws of p's expected outcome, from the inverse link's values.
func (s *Server) expect(p *Point, at span) []float64 {
	draws := p.values[p.Outcome]
	if s.meanFactor != absent {
		floats.Mul(draws, at.column(s.meanFactor))
	}
	if p.Trials != 1 {
		floats.Scale(p.Trials, draws)
	}
	return draws
}

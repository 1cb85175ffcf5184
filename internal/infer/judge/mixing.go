package judge

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/chains"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/numeric/moments"
	"github.com/boostvi/boostvi/internal/parallel"
	"github.com/boostvi/boostvi/internal/simd"
)

// batches is the number of stretches whose means are compared: the two halves of each chain.
const batches = 2 * chains.Count

// trace sums up one quantity over the chains. u is a draw less the origin, in units of the spread.
type trace struct {
	origin, perSpread float64
	powers            moments.Sums
	// The mixing is judged on u and u² cut off at 3 sds, which have a variance whatever the tails.
	// squares sums their squares over all the draws, and sums them over each batch.
	squares [2]float64
	sums    [2][batches]float32
}

// start places the origin and the spread by some draws, which it reorders.
func (t *trace) start(x []float64) {
	slices.Sort(x)
	n := len(x)
	t.origin = x[n/2]
	t.perSpread = 1 / cmp.Or((x[n-1-n/6]-x[n/6])/2, x[n-1]-x[0], 1)
}

// add takes in one draw of each chain, from the given half.
func (t *trace) add(x []float64, half int) {
	const edge = 3
	x = x[:chains.Count]
	first, second := t.sums[0][half*chains.Count:][:chains.Count], t.sums[1][half*chains.Count:][:chains.Count]
	var s1, s2, s3, s4, q1, q2 float64
	for i, v := range x {
		u := (v - t.origin) * t.perSpread
		square := u * u
		s1, s2, s3, s4 = s1+u, s2+square, s3+square*u, s4+square*square
		if square > edge*edge {
			u, square = math.Copysign(edge, u), edge*edge
		}
		first[i], second[i], q1, q2 = first[i]+float32(u), second[i]+float32(square), q1+square, q2+square*square
	}
	t.powers = moments.Sums{t.powers[0] + chains.Count, t.powers[1] + s1, t.powers[2] + s2, t.powers[3] + s3, t.powers[4] + s4}
	t.squares[0], t.squares[1] = t.squares[0]+q1, t.squares[1]+q2
}

// estimate returns the moments in units of the spread, with the errors that independent draws would leave.
func (t *trace) estimate() moments.Estimate {
	weighted, squared := t.powers, t.powers
	floats.Scale(1/t.powers[0], weighted[:])
	floats.Scale(1/(t.powers[0]*t.powers[0]), squared[:])
	return moments.FromSums(0, weighted, squared)
}

// mixing returns, for u and for u², the autocorrelation time: the variance of the batches' means
// over what independent draws would give. drift is the larger change of a mean from the
// first halves to the second, in sds, beyond so many standard errors.
func (t *trace) mixing(standardErrors float64) (times [2]float64, drift float64) {
	each := t.powers[0] / batches
	for k, sums := range t.sums {
		var halves [2]float64
		var squares float64
		for b, sum := range sums {
			mean := float64(sum) / each
			halves[b/chains.Count] += mean / chains.Count
			squares += mean * mean / batches
		}
		mean := (halves[0] + halves[1]) / 2
		between, variance := (squares-mean*mean)*batches/(batches-1), t.squares[k]/t.powers[0]-mean*mean
		if variance > 1e-6 {
			times[k] = each * between / variance
			drift = max(drift, (math.Abs(halves[0]-halves[1])-standardErrors*math.Sqrt(2*between/chains.Count))/math.Sqrt(variance))
		}
	}
	return times, drift
}

// tracesOf returns the trace of each quantity over an even number of sweeps, and lastly that of log p - log q.
func tracesOf(q target.Quantities, d *chains.Draws) ([]trace, error) {
	const block = 64
	n, sweeps := q.Len(), d.Sweeps()/2*2
	traces := make([]trace, n+1)
	var pace parallel.Pace
	// eachColumn hands f every quantity's values in a tile.
	eachColumn := func(values simd.Matrix, f func(t *trace, x []float64)) {
		_ = q.Target.Pool.Run(&pace, (n+block-1)/block, func(b int) error {
			buffer := buffers.Get().(*dense.Buffer)
			defer buffers.Put(buffer)
			columns := buffer.Matrix(min(block, n-b*block), values.Rows)
			q.Target.Ops.Transpose(columns, simd.Matrix{Rows: values.Rows, Cols: columns.Rows, Stride: values.Stride, Data: values.Data[b*block:]})
			for k := range columns.Rows {
				f(&traces[b*block+k], dense.Row(columns, k))
			}
			return nil
		})
	}
	ratios := floats.SubTo(make([]float64, len(d.LogP)), d.LogP, d.LogQ)
	traces[n].start(slices.Clone(ratios))
	var buffer dense.Buffer
	for s, z := range d.All {
		if s == sweeps {
			break
		}
		values, err := q.At(&buffer, z)
		if err != nil {
			return nil, err
		}
		if s == 0 {
			eachColumn(values, (*trace).start)
		}
		eachColumn(values, func(t *trace, x []float64) { t.add(x, 2*s/sweeps) })
		traces[n].add(ratios[s*chains.Count:], 2*s/sweeps)
	}
	return traces, nil
}

// examineChains estimates each quantity's Monte Carlo error, and the chance that any is beyond what is tolerated.
func examineChains(q target.Quantities, d *chains.Draws) (*chainCheck, error) {
	// A quartile's error is about quantileError times a mean's. Far more skewed than normal, its error
	// against the interquartile range is skewed times that again, which the chains aim to allow for.
	const leastDrift, quantileError, skewed = 0.02, 1.3, 1.6
	traces, err := tracesOf(q, d)
	if err != nil {
		return nil, err
	}
	c := &chainCheck{sweeps: d.Sweeps(), divergent: float64(d.Divergent) / float64(d.Transitions), ess: math.Inf(1)}
	c.diverges = c.divergent > worstDivergent || float64(d.CautiousDivergent) > 1+worstCautiousDivergent*float64(d.Cautious)
	n, draws := q.Len(), traces[0].powers[0]
	times, typical := make([][2]float64, n+1), [2][]float64{}
	for j := range traces {
		var drift float64
		times[j], drift = traces[j].mixing(chanceQuantile(worstRisk / float64(4*n)))
		c.drifting = c.drifting || drift > leastDrift
		typical[0], typical[1] = append(typical[0], times[j][0]), append(typical[1], times[j][1])
	}
	// An estimated time varies as χ² does, so the largest of thousands is twice the truth by chance
	// alone. Each is cut by that factor (Wilson and Hilferty's), but not below the typical one.
	spread := 2.0 / (9 * (batches - 1))
	byChance := math.Pow(1-spread+chanceQuantile(0.5/float64(n+1))*math.Sqrt(spread), 3)
	var floor [2]float64
	for k := range floor {
		slices.Sort(typical[k])
		floor[k] = max(typical[k][len(typical[k])/2], 0.5)
	}
	var stdErrs, ofQuantiles []float64
	var heavy []int
	for j, t := range times {
		ofMean, ofSD := max(t[0]/byChance, floor[0]), max(t[1]/byChance, floor[1])
		e := traces[j].estimate()
		if j == n {
			// log p - log q is no quantity of the user's, but shows what the others may hide.
			c.weightedRisk += max(math.Floor(max(ofMean, ofSD)*leastLength/float64(c.sweeps)), 0)
			break
		}
		if ess := draws / max(ofMean, ofSD); ess < c.ess {
			c.ess, c.slowest = ess, q.Name(j)
		}
		switch {
		case e.SD == 0:
		case e.IsLight():
			stdErrs = append(stdErrs, e.MeanError*math.Sqrt(ofMean), e.SDError*math.Sqrt(ofSD))
		default:
			heavy = append(heavy, j)
			ofQuantiles = append(ofQuantiles, quantileError*math.Sqrt(ofMean/draws), quantileError*math.Sqrt(ofSD/draws))
		}
	}
	risk := func(stdErrs []float64, limit, growth float64) (sum float64) {
		for _, s := range stdErrs {
			sum += math.Erfc(limit * math.Sqrt(growth/2) / s)
		}
		return sum
	}
	growth := 1.0
	for risk(stdErrs, aimedAt, growth)+risk(ofQuantiles, tolerated/skewed, growth) > 10*worstRisk && growth < 1e3 {
		growth *= 1.1
	}
	if c.weightedRisk > 0 {
		growth = max(growth, 2)
	}
	c.weightedRisk += risk(stdErrs, tolerated, 1) + risk(ofQuantiles, tolerated, 1)
	if c.wanted = c.sweeps; growth > 1 || c.weightedRisk > worstRisk {
		c.wanted = int(1.1*growth*float64(c.sweeps)) + 2
	}
	return c, c.classify(q, d, heavy, func(j int) float64 { return max(times[j][1], floor[1]) })
}

// classify marks the heavy-tailed quantities whose mean and sd the draws do not settle.
func (c *chainCheck) classify(q target.Quantities, d *chains.Draws, heavy []int, time func(j int) float64) error {
	examined := heavy[:min(len(heavy), 4*mostHeld/len(d.LogP))]
	for _, j := range heavy[len(examined):] {
		c.markUnstable(q, j)
	}
	if len(examined) == 0 {
		return nil
	}
	columns := dense.New(len(examined), len(d.LogP))
	var buffer dense.Buffer
	for s, z := range d.All {
		values, err := q.At(&buffer, z)
		if err != nil {
			return err
		}
		for k, j := range examined {
			for i := range chains.Count {
				dense.Row(columns, k)[s*chains.Count+i] = dense.Row(values, i)[j]
			}
		}
	}
	for k, j := range examined {
		e, tail := moments.Classify(dense.Row(columns, k), nil)
		if tail.Unstable() || tail != moments.Degenerate && e.SDError*math.Sqrt(time(j)) > moments.WorstSDError {
			c.markUnstable(q, j)
		}
	}
	return nil
}

func (c *summaryCheck) markUnstable(q target.Quantities, j int) {
	if c.unstable == nil {
		c.unstable, c.unstableName = make([]bool, q.Len()), q.Name(j)
	}
	if !c.unstable[j] {
		c.unstable[j], c.unstableCount = true, c.unstableCount+1
	}
}

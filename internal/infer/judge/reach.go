package judge

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/infer/shoulders"
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// unreached is the mass that the outward scan found beyond a quantity's furthest draws,
// as a share of the whole, and the variance that it holds, as a share of the draws'.
type unreached struct{ mass, variance float64 }

// unsettles reports whether the unreached variance is too much for an sd to be vouched for.
func (u unreached) unsettles() bool { return u.variance/2 > worstTailShift }

// Unreached compares other draws of the target t, equally weighted, with what the scan for
// shoulders found. It returns the quantities that are unstable because the draws fall short
// of their tails and, if the draws miss too much of the mass to be trusted, a message.
func (v Evidence) Unreached(t *target.Evaluator, draws simd.Matrix) (unstable []int, message string, err error) {
	q := t.Quantities()
	missed, err := unweightedReach(q, draws, v.scanned)
	worst := worstUnreached
	for j, m := range missed {
		if m.unsettles() {
			unstable = append(unstable, j)
		}
		if m.mass > worst {
			worst, message = m.mass, unreachedMessage(m.mass, q.Name(j))
		}
	}
	return unstable, message, err
}

// HeldTo returns the evidence on t, with its sample checked against a later scan.
func (v Evidence) HeldTo(t *target.Evaluator, scanned shoulders.Found) Evidence {
	q, sample := t.Quantities(), *v.Sample
	// A namer's error is reported to whoever asks for the named values.
	missed, _ := unweightedReach(q, sample.Draws.RawMatrix(), scanned)
	v.scanned.Witnesses, v.scanned.CoreLogMasses = scanned.Witnesses, scanned.CoreLogMasses
	v.summary.unstable = slices.Clone(v.summary.unstable)
	for j, m := range missed {
		if m.mass > v.summary.unreached {
			v.summary.unreached, v.summary.unreachedName = m.mass, q.Name(j)
		}
		if m.unsettles() {
			v.summary.markUnstable(q, j)
		}
	}
	sample.Unstable = v.summary.unstable
	v.Sample, v.LogZStdErr = &sample, math.Hypot(v.LogZStdErr, v.summary.unreached)
	return v
}

// unweightedReach is checkReach for draws that have not been inspected.
func unweightedReach(q target.Quantities, draws simd.Matrix, scanned shoulders.Found) ([]unreached, error) {
	if len(scanned.Witnesses) == 0 {
		return nil, nil
	}
	equal := dense.Filled(draws.Rows, 1/float64(draws.Rows))
	sums, err := sumPowers(q, draws, weighting{equal, equal, equal})
	if err != nil {
		return nil, err
	}
	findings := make([]finding, len(sums))
	for j := range sums {
		findings[j] = sums[j].finding()
	}
	return checkReach(q, draws, findings, scanned)
}

func unreachedMessage(mass float64, name string) string {
	return fmt.Sprintf("Do not trust this fit: about %.2g%% of the mass lies further out in %s than its draws reach, "+
		"so allow more components, or give that parameter a tighter prior.", 100*mass/(1+mass), name)
}

// checkReach compares the draws with the scan's witnesses, for each quantity. It returns nil
// if there are none.
func checkReach(q target.Quantities, draws simd.Matrix, findings []finding, scanned shoulders.Found) ([]unreached, error) {
	if len(scanned.Witnesses) == 0 {
		return nil, nil
	}
	// A normal draw is this many times as far out as the furthest of 1,000 about once in 100,000.
	const byChance = 1.5
	n, logZ := q.Len(), floats.LogSumExp(scanned.CoreLogMasses)
	least, greatest := dense.Filled(n, math.Inf(1)), dense.Filled(n, math.Inf(-1))
	err := q.EachTile(draws, func(_ int, values simd.Matrix) {
		for i := range values.Rows {
			for j, v := range dense.Row(values, i) {
				if v < least[j] {
					least[j] = v
				}
				if v > greatest[j] {
					greatest[j] = v
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	missed := make([]unreached, n)
	for group := range slices.Chunk(scanned.Witnesses, max(mostHeld/draws.Cols, 1)) {
		points := dense.New(len(group), draws.Cols)
		for i, w := range group {
			copy(dense.Row(points, i), w.Point)
		}
		err := q.EachTile(points, func(first int, values simd.Matrix) {
			for i := range values.Rows {
				mass, drawn := math.Exp(group[first+i].LogMass-logZ), group[first+i].Drawn
				for j, v := range dense.Row(values, i) {
					f, near := &findings[j], v
					if drawn {
						near = f.Mean + (v-f.Mean)/byChance
					}
					if (near < least[j] || near > greatest[j]) && f.SD > 1e-14*math.Abs(f.Mean) {
						u := (v - f.Mean) / f.SD
						missed[j].mass += mass
						missed[j].variance += mass * u * u
					}
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return missed, nil
}

package chains

import (
	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Draws holds the chains' draws on the target's own scale, in sweeps of one draw of each chain.
type Draws struct {
	// Held has the first sweeps, as many as the plan keeps.
	Held simd.Matrix
	// LogP and LogQ are the target's and the fit's log densities at every draw.
	LogP, LogQ []float64
	// Divergent counts the Transitions that were lost to a numerical explosion.
	Transitions, Divergent int
	// Cautious and CautiousDivergent count those of them that took small steps.
	Cautious, CautiousDivergent int

	// packed has the later sweeps in single precision, as offsets from the first draw.
	packed               [][]float32
	mostHeld, mostPacked int
}

// NewDraws returns an empty set of draws of t, which may take about so many bytes.
func NewDraws(t *target.Evaluator, bytes int64) *Draws {
	return &Draws{Held: simd.Matrix{Cols: t.Dim, Stride: t.Dim}, mostHeld: max(t.Plan.KeptDraws/Count, 1), mostPacked: int(bytes / int64(4*Count*t.Dim))}
}

// Sweeps returns the number of draws of each chain.
func (d *Draws) Sweeps() int { return len(d.LogP) / Count }

func (d *Draws) full() bool { return d.Sweeps() >= d.mostHeld+d.mostPacked }

// reserve makes room for so many more sweeps. Unlike slices.Grow, make touches no page that it does not fill.
func (d *Draws) reserve(sweeps int) {
	if size := min(d.Sweeps()+sweeps, d.mostHeld) * Count * d.Held.Cols; size > cap(d.Held.Data) {
		d.Held.Data = append(make([]float64, 0, max(size, min(2*cap(d.Held.Data), d.mostHeld*Count*d.Held.Cols))), d.Held.Data...)
	}
}

func (d *Draws) add(z simd.Matrix, logp, logq []float64) {
	if d.Sweeps() < d.mostHeld {
		d.Held = dense.Of(d.Held.Rows+Count, z.Cols, append(d.Held.Data, z.Data...))
	} else {
		sweep, origin := make([]float32, len(z.Data)), dense.Row(d.Held, 0)
		for i := range Count {
			for j, v := range dense.Row(z, i) {
				sweep[i*z.Cols+j] = float32(v - origin[j])
			}
		}
		d.packed = append(d.packed, sweep)
	}
	d.LogP, d.LogQ = append(d.LogP, logp...), append(d.LogQ, logq...)
}

// All yields each sweep with its number. A sweep may overwrite the last.
func (d *Draws) All(yield func(int, simd.Matrix) bool) {
	held := d.Held.Rows / Count
	for s := range held {
		if !yield(s, dense.Rows(d.Held, s*Count, (s+1)*Count)) {
			return
		}
	}
	if d.packed == nil {
		return
	}
	z, origin := dense.New(Count, d.Held.Cols), dense.Row(d.Held, 0)
	for s, sweep := range d.packed {
		for i := range Count {
			row := dense.Row(z, i)
			for j, offset := range sweep[i*z.Cols:][:z.Cols] {
				row[j] = origin[j] + float64(offset)
			}
		}
		if !yield(held+s, z) {
			return
		}
	}
}

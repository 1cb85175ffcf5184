package judge

import (
	"math"

	"github.com/boostvi/boostvi/internal/infer/target"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// mostHeld bounds the numbers in the judge's tables of values, to 16 MB each.
const mostHeld = 2 << 20

// quantities are what a user reads: the target's named values, or else its coordinates.
type quantities struct {
	t *target.Evaluator
	// namer is nil for the coordinates.
	namer target.Namer
	names []string
}

func coordinatesOf(t *target.Evaluator) quantities { return quantities{t: t} }

func quantitiesOf(t *target.Evaluator) quantities {
	if namer, ok := t.Target.(target.Namer); ok {
		if names := namer.Names(); len(names) > 0 {
			return quantities{t, namer, names}
		}
	}
	return coordinatesOf(t)
}

func (q quantities) count() int {
	if q.namer == nil {
		return q.t.Dim
	}
	return len(q.names)
}

func (q quantities) name(j int) string {
	if q.namer == nil {
		return q.t.Name(j)
	}
	return q.names[j]
}

// eachTile calls f with the values at consecutive rows of z, from the row first on. A
// namer is never called from two goroutines, and each tile may overwrite the last.
func (q quantities) eachTile(z simd.Matrix, f func(first int, values simd.Matrix)) error {
	var buffer dense.Buffer
	rows := min(max(mostHeld/4/q.count(), 8), 1024)
	for first := 0; first < z.Rows; first += rows {
		values := dense.Rows(z, first, min(first+rows, z.Rows))
		if q.namer != nil {
			points := values
			values = buffer.Matrix(points.Rows, q.count())
			if err := q.namer.Values(dense.Wrap(values), dense.Wrap(points)); err != nil {
				return err
			}
		}
		f(first, values)
	}
	return nil
}

// columns returns the chosen quantities at every row of z, one quantity to a row.
func (q quantities) columns(z simd.Matrix, chosen []int) (simd.Matrix, error) {
	columns := dense.New(len(chosen), z.Rows)
	return columns, q.eachTile(z, func(first int, values simd.Matrix) {
		for k, j := range chosen {
			column := dense.Row(columns, k)[first:]
			for i := range values.Rows {
				column[i] = values.Data[i*values.Stride+j]
			}
		}
	})
}

// fingerprint hashes the leading bits of the quantities at a point, which tell one data
// set from another. It does not depend on a constant in the log density.
func (q quantities) fingerprint(point []float64) (hash uint64) {
	// A namer's error is met again, and dealt with, when the draws are examined.
	_ = q.eachTile(dense.Of(1, len(point), point), func(_ int, values simd.Matrix) {
		for _, v := range dense.Row(values, 0) {
			const droppedBits, golden = 38, 0x9e3779b97f4a7c15
			hash = (hash + (math.Float64bits(v)+1<<(droppedBits-1))>>droppedBits) * golden
		}
	})
	return hash
}

package target

import (
	"math"
	"sync"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/simd"
)

// Quantities are what a user reads: the target's named values, or else its coordinates.
type Quantities struct {
	Target *Evaluator
	// namer is nil for the coordinates.
	namer Namer
	names []string
}

// Coordinates returns the target's coordinates as its quantities.
func (e *Evaluator) Coordinates() Quantities { return Quantities{Target: e} }

// Quantities returns what a summary of the target would list.
func (e *Evaluator) Quantities() Quantities {
	if namer, ok := e.Target.(Namer); ok {
		if names := namer.Names(); len(names) > 0 {
			if shared, ok := e.shared.(Namer); ok {
				namer = shared
			}
			return Quantities{e, namer, names}
		}
	}
	return e.Coordinates()
}

// Named reports whether the quantities are other than the coordinates.
func (q Quantities) Named() bool { return q.namer != nil }

// Len returns the number of quantities.
func (q Quantities) Len() int {
	if q.namer == nil {
		return q.Target.Dim
	}
	return len(q.names)
}

// Name names quantity j for a message.
func (q Quantities) Name(j int) string {
	if q.namer == nil {
		return q.Target.Name(j)
	}
	return q.names[j]
}

var tileBuffers = sync.Pool{New: func() any { return new(dense.Buffer) }}

// EachTile calls f with the values at consecutive rows of z, from the row first on. A
// namer is never called from two goroutines, and each tile may overwrite the last.
func (q Quantities) EachTile(z simd.Matrix, f func(first int, values simd.Matrix)) error {
	buffer := tileBuffers.Get().(*dense.Buffer)
	defer tileBuffers.Put(buffer)
	// A tile should stay in the cache, but the sums over one of few rows are mostly overhead.
	const cached, mostNumbers = 1 << 19, 1 << 23
	rows := min(max(cached/q.Len(), min(mostNumbers/q.Len(), 64), 8), 1024)
	for first := 0; first < z.Rows; first += rows {
		values := dense.Rows(z, first, min(first+rows, z.Rows))
		if q.namer != nil {
			points := values
			values = buffer.Matrix(points.Rows, q.Len())
			if err := q.namer.Values(dense.Wrap(values), dense.Wrap(points)); err != nil {
				return err
			}
		}
		f(first, values)
	}
	return nil
}

// Columns returns the chosen quantities at every row of z, in buffer, one quantity to a row.
func (q Quantities) Columns(buffer *dense.Buffer, z simd.Matrix, chosen []int) (simd.Matrix, error) {
	columns := buffer.Matrix(len(chosen), z.Rows)
	return columns, q.EachTile(z, func(first int, values simd.Matrix) {
		for k, j := range chosen {
			column := dense.Row(columns, k)[first:]
			for i := range values.Rows {
				column[i] = values.Data[i*values.Stride+j]
			}
		}
	})
}

// Fingerprint hashes the leading bits of the quantities at a point, which tell one data
// set from another. It does not depend on a constant in the log density.
func (q Quantities) Fingerprint(point []float64) (hash uint64) {
	// A namer's error is met again, and dealt with, when the draws are examined.
	_ = q.EachTile(dense.Of(1, len(point), point), func(_ int, values simd.Matrix) {
		for _, v := range dense.Row(values, 0) {
			const droppedBits, golden = 38, 0x9e3779b97f4a7c15
			hash = (hash + (math.Float64bits(v)+1<<(droppedBits-1))>>droppedBits) * golden
		}
	})
	return hash
}

// At returns the values at each row of z, in buffer unless they are z itself.
func (q Quantities) At(buffer *dense.Buffer, z simd.Matrix) (simd.Matrix, error) {
	if q.namer == nil {
		return z, nil
	}
	values := buffer.Matrix(z.Rows, q.Len())
	return values, q.namer.Values(dense.Wrap(values), dense.Wrap(z))
}

package posterior

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/testkit/fixture"
	"github.com/boostvi/boostvi/vi"
)

func BenchmarkSummary(b *testing.B) {
	target := fixture.Target(fixture.Normal(10, 0, 1))
	for _, n := range []int{16384, 65536} {
		result := fixture.Result(fixture.Normal(10, 0, 1.1), target, n, 1)
		b.Run(fmt.Sprintf("draws=%d/by=boostvi", n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(New(result, target)).Summary()
			}
		})
		b.Run(fmt.Sprintf("draws=%d/by=gonum", n), func(b *testing.B) {
			x, w := make([]float64, n), make([]float64, n)
			for b.Loop() {
				for j := range 10 {
					copy(w, result.Sample.Weights)
					stat.SortWeighted(mat.Col(x, j, result.Sample.Draws), w)
					stat.PopMeanStdDev(x, w)
					for _, p := range storedProbabilities {
						stat.Quantile(p, stat.Empirical, x, w)
					}
				}
			}
		})
	}
}

// unchanged names a target's own coordinates.
type unchanged struct{ vi.Target }

func (u unchanged) Names() []string { return make([]string, u.Dim()) }

func (unchanged) Values(dst, z *mat.Dense) error {
	dst.Copy(z)
	return nil
}

func BenchmarkHighDimension(b *testing.B) {
	for _, dim := range []int{10_000, 100_000} {
		q := fixture.Normal(dim, 0, 1)
		result := fixture.Result(q, fixture.Target(q), maxHeld/dim, 1)
		result.Verdict.WeightsReliable = false
		for i, target := range []vi.Target{fixture.Target(q), unchanged{fixture.Target(q)}} {
			b.Run(fmt.Sprintf("dim=%d/named=%v", dim, i == 1), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					must(New(result, target))
				}
			})
		}
	}
}

func BenchmarkFile(b *testing.B) {
	target := fixture.Target(fixture.Normal(31, 0, 1))
	p := must(New(fixture.Result(fixture.Normal(31, 0, 1.05), target, 16384, 1), target))
	data := savedBytes(b, p)
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			must(0, p.Save(io.Discard))
		}
		b.ReportMetric(float64(len(data)), "file-bytes")
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			must(Load(bytes.NewReader(data), nil))
		}
	})
}

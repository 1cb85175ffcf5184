package glmv1

import (
	"encoding/json"
	"errors"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/store/identity"
)

// digest hashes an arithmetic's results over every kind of shape that the pilot uses.
func digest(ops arithmetic) uint64 {
	src, hash := rand.NewPCG(1, 2), fnv.New64a()
	random := func(rows, cols int) blas64.General {
		m := blas64.General{Rows: rows, Cols: cols, Stride: cols, Data: make([]float64, rows*cols)}
		for i := range m.Data {
			m.Data[i] = float64(int64(src.Uint64())) / (1 << 63)
		}
		return m
	}
	record := func(values ...float64) {
		text, _ := json.Marshal(values)
		hash.Write(text)
	}
	for n := 1; n < 80; n++ {
		x, y := random(1, n).Data, random(1, n).Data
		record(ops.sum(x), ops.dot(x, y))
	}
	for _, size := range []int{1, 2, 3, 4, 7, 8, 13, 23, 24, 30, 57, 100} {
		for _, inner := range []int{1, 5, size, 128, 301} {
			c := random(size, size)
			ops.addProduct(true, random(inner, size), random(inner, size), c)
			ops.addProduct(false, random(size, size), random(size, size), c)
			record(c.Data...)
		}
	}
	return hash.Sum64()
}

// The digests are those of the release's kernels, at commit 893e3dd.
func TestArithmeticIsTheReleases(t *testing.T) {
	if got, want := digest(releasedAVX2), uint64(0x89faaf5a7283031b); got != want {
		t.Errorf("avx2 has the digest %#x, want %#x", got, want)
	}
	// Elsewhere gonum's dot product rounds in another way, as it did in the release.
	if got, want := digest(releasedGo), uint64(0x4022ca0dacd9ecfe); got != want && runtime.GOARCH == "amd64" {
		t.Errorf("go has the digest %#x, want %#x", got, want)
	}
}

func TestDamagedCoordinatesAreRefused(t *testing.T) {
	r := Regression{
		Family: "poisson", X: mat.NewDense(4, 1, []float64{1, 2, 3, 5}), Names: []string{"x"}, Y: []float64{0, 2, 1, 4},
		Groups: []Group{{"g", []string{"a", "a", "b", "b"}}, {"h", []string{"a", "b", "c", "a"}}},
	}
	accept := func(*Model) error { return nil }
	for name, damage := range map[string]func(*coordinates){
		"none":       func(*coordinates) {},
		"block":      func(c *coordinates) { c.Block = c.Block[1:] },
		"directions": func(c *coordinates) { c.Basis.Directions = nil },
		"terms":      func(c *coordinates) { c.Terms = c.Terms[:1] },
		"inner":      func(c *coordinates) { c.Basis.Inner = nil },
		"outer":      func(c *coordinates) { c.Basis.Outer[0] = nil },
		"cross":      func(c *coordinates) { c.Terms[1].Cross = nil },
		"skewness":   func(c *coordinates) { c.Terms[1].Skewness = nil },
	} {
		m, err := New(r)
		if err != nil {
			t.Fatal(err)
		}
		damage(m.coordinates)
		saved, _ := m.Form()
		restored, err := Restore(r, saved, accept)
		if name != "none" {
			if !errors.Is(err, identity.ErrDifferent) {
				t.Errorf("%s: got %v", name, err)
			}
			continue
		}
		z, logp := mat.NewDense(1, m.Graph.Dim(), nil), make([]float64, 2)
		z.Apply(func(_, j int, _ float64) float64 { return math.Sin(float64(j)) }, z)
		if err := errors.Join(err, m.Graph.LogDensity(logp[:1], nil, z), restored.Graph.LogDensity(logp[1:], nil, z)); err != nil || logp[0] != logp[1] {
			t.Errorf("the log densities are %v, with the error %v", logp, err)
		}
	}
}

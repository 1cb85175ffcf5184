package cluster

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/boostvi/boostvi/regress"
)

func TestMain(m *testing.M) {
	for _, fn := range []any{new(sourceFn), new(sinkFn), new(breakFn), new(keylessSinkFn), stamp} {
		beam.RegisterDoFn(fn)
	}
	flag.Parse()
	beam.Init()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	// Prism leaves a file behind for every pipeline.
	dir := must(os.MkdirTemp("", "cluster"))
	defer os.RemoveAll(dir)
	os.Setenv("TMPDIR", dir)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want one with %q", err, want)
	}
}

func run(t *testing.T, p *beam.Pipeline) {
	t.Helper()
	if _, err := prism.Execute(t.Context(), p); err != nil {
		t.Fatal(err)
	}
}

// shared has what the tests and Prism's workers, which are in this process, hand to each other.
var (
	shared    sync.Map
	lastPlace atomic.Int64
)

func share(value any) int64 {
	place := lastPlace.Add(1)
	shared.Store(place, value)
	return place
}

func sharedAt[T any](place int64) T {
	value, _ := shared.Load(place)
	return value.(T)
}

type keyed[T any] struct {
	key   string
	value T
}

func withKey(key string, rows ...Row) (all []keyed[Row]) {
	for _, row := range rows {
		all = append(all, keyed[Row]{key, row})
	}
	return all
}

type sourceFn struct{ Place int64 }

func (fn *sourceFn) ProcessElement(_ []byte, emit func(string, Row)) {
	for _, row := range sharedAt[[]keyed[Row]](fn.Place) {
		emit(row.key, row.value)
	}
}

// source returns the rows in so many shards, which Prism encodes and may bundle as it likes.
func source(s beam.Scope, rows []keyed[Row], shards int) beam.PCollection {
	var parts []beam.PCollection
	for k := range shards {
		parts = append(parts, beam.ParDo(s, &sourceFn{share(rows[k*len(rows)/shards : (k+1)*len(rows)/shards])}, beam.Impulse(s)))
	}
	return beam.Flatten(s, parts...)
}

type sinkFn struct{ Place int64 }

func (fn *sinkFn) ProcessElement(key string, value beam.T) {
	sharedAt[func(string, any)](fn.Place)(key, value)
}

type keylessSinkFn sinkFn

func (fn *keylessSinkFn) ProcessElement(value beam.T) { (*sinkFn)(fn).ProcessElement("", value) }

// collect returns a map that running the pipeline fills. The elements go through their coders on the way.
func collect[T any](s beam.Scope, collection beam.PCollection) map[string][]T {
	var mu sync.Mutex
	all := map[string][]T{}
	place := share(func(key string, value any) {
		mu.Lock()
		defer mu.Unlock()
		all[key] = append(all[key], value.(T))
	})
	var sink any = &sinkFn{place}
	if len(collection.Type().Components()) == 0 {
		sink = &keylessSinkFn{place}
	}
	beam.ParDo0(s, sink, beam.Reshuffle(s, collection))
	return all
}

// breakFn passes rows on, and fails the bundle when the count at Place comes down to zero.
type breakFn struct{ Place int64 }

func (fn *breakFn) ProcessElement(key string, row Row) (string, Row, error) {
	if sharedAt[*atomic.Int64](fn.Place).Add(-1) == 0 {
		return key, row, errors.New("the worker broke")
	}
	return key, row, nil
}

func breakAt(row int64) *breakFn {
	count := new(atomic.Int64)
	count.Store(row)
	return &breakFn{share(count)}
}

var offers = Regression{
	Spec: regress.Spec{
		Formula: "y ~ x + g", Family: "bernoulli",
		Levels: map[string][]string{"g": {"b", "a"}}, Priors: map[string]string{"x": "normal(0, 3)"},
	},
	Columns: Columns{Numbers: []string{"y", "x"}, Labels: []string{"g"}},
	Seed:    1<<63 + 1,
}

func offer(y, x float64, g string) Row { return Row{[]float64{y, x}, []string{g}} }

// offerRows has the log odds x + 1 if g is a, and otherwise x.
func offerRows(n int, seed uint64) []Row {
	rng, rows := rand.New(rand.NewPCG(seed, 1)), make([]Row, n)
	for i := range rows {
		x, y := rng.NormFloat64(), 0.0
		if rng.Float64()*(1+math.Exp(-x-float64(i%2))) < 1 {
			y = 1
		}
		rows[i] = offer(y, x, []string{"b", "a"}[i%2])
	}
	return rows
}

func shuffled[T any](x []T) []T {
	x = slices.Clone(x)
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(x), func(i, j int) { x[i], x[j] = x[j], x[i] })
	return x
}

func tableOf(c Columns, rows []Row) *regress.Table {
	var columns []regress.Column
	for j, name := range c.Numbers {
		var values []float64
		for _, row := range rows {
			values = append(values, row.Numbers[j])
		}
		columns = append(columns, regress.Numbers(name, values))
	}
	for j, name := range c.Labels {
		var values []string
		for _, row := range rows {
			values = append(values, row.Labels[j])
		}
		columns = append(columns, regress.Labels(name, values))
	}
	return must(regress.NewTable(columns...))
}

func fitInMemory(r Regression, rows []Row) *regress.Fit {
	return must(must(regress.New(r.Spec, tableOf(r.Columns, rows))).Fit(context.Background(), nil))
}

//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/cluster"
	"github.com/boostvi/boostvi/regress"
)

func init() {
	beam.RegisterDoFn(emitRows)
	register.Emitter2[string, cluster.Row]()
	beam.RegisterDoFn(record)
}

// Each key is a small linear regression, which is the hardest case for a runner's overhead.
const keyRows = 100

var perKey = cluster.Regression{Spec: regress.Spec{Formula: "y ~ a + b"}, Columns: cluster.Columns{Numbers: []string{"y", "a", "b"}}}

func keyOf(k int) string { return "key-" + strconv.Itoa(k) }

func rowOfKey(k, i int) []float64 {
	rng := rand.New(rand.NewPCG(uint64(i), uint64(k)))
	a, b := rng.NormFloat64(), rng.NormFloat64()
	return []float64{math.Sin(float64(k))*a - b + rng.NormFloat64(), a, b}
}

// outcome is one key's grade and the hash of its saved fit.
type outcome struct{ Grade, Hash string }

var (
	outcomes   = map[string]outcome{}
	outcomesMu sync.Mutex
)

// record relies on Prism's workers being in this process.
func record(key string, fit cluster.Fit) {
	outcomesMu.Lock()
	defer outcomesMu.Unlock()
	outcomes[key] = outcome{fit.Grade, fmt.Sprintf("%x", sha256.Sum256(fit.Compact))}
}

// keyedLoop uses package regress alone.
func keyedLoop() {
	for k := range *keys {
		key, cells := keyOf(k), make([][]float64, keyRows)
		for i := range cells {
			cells[i] = rowOfKey(k, i)
		}
		slices.SortFunc(cells, slices.Compare)
		hash := fnv.New64a()
		hash.Write([]byte(key))
		m := must(regress.New(perKey.Spec, tableOf(perKey.Columns.Numbers, keyRows, slices.Values(cells))))
		fit := must(m.Fit(context.Background(), &boost.Settings{Seed: hash.Sum64(), Workers: 1}))
		var saved bytes.Buffer
		check(must(fit.Compact(0)).Save(&saved))
		record(key, cluster.Fit{Grade: string(fit.Verdict().Grade), Compact: saved.Bytes()})
	}
	report(outcomes)
}

// emitRows interleaves the keys, as a log would. So few rows can be packed before the shuffle.
func emitRows(_ []byte, emit func(string, cluster.Row)) {
	for i := range keyRows {
		for k := range *keys {
			emit(keyOf(k), cluster.Row{Numbers: rowOfKey(k, i)})
		}
	}
}

func keyedBeam() {
	p, s := beam.NewPipelineWithRoot()
	fits, _, err := cluster.FitByKey(s, perKey, beam.ParDo(s, emitRows, beam.Impulse(s)))
	check(err)
	beam.ParDo0(s, record, fits)
	must(prism.Execute(context.Background(), p))
	report(outcomes)
}

func compareKeyed() {
	var inLoop, onBeam map[string]outcome
	loop, pipeline := measure(child("keyed-loop"), &inLoop), measure(child("keyed-beam"), &onBeam)
	equal, grades := 0, map[string]int{}
	for key, want := range inLoop {
		if grades[onBeam[key].Grade]++; onBeam[key] == want {
			equal++
		}
	}
	fmt.Printf("%d keys of %d rows: %d have the loop's bytes; grades %v\n", *keys, keyRows, equal, grades)
	fmt.Printf("loop:  %v\nPrism: %v, %.2f times the loop's CPU\n", loop, pipeline, pipeline.seconds/loop.seconds)
}

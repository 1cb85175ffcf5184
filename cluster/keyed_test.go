package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/regress"
)

func fitKeys(t *testing.T, r Regression, read func(beam.Scope) beam.PCollection) (map[string][]Fit, map[string][]Failure) {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	fits, failures, err := FitByKey(s, r, read(s))
	if err != nil {
		t.Fatal(err)
	}
	fitted, failed := collect[Fit](s, fits), collect[Failure](s, failures)
	run(t, p)
	return fitted, failed
}

func inShards(rows []keyed[Row], shards int) func(beam.Scope) beam.PCollection {
	return func(s beam.Scope) beam.PCollection { return source(s, rows, shards) }
}

// byHand makes the fit that FitByKey promises, with package regress alone.
func byHand(r Regression, key string, rows []Row) []byte {
	rows = slices.SortedFunc(slices.Values(rows), func(a, b Row) int {
		return cmp.Or(slices.Compare(a.Numbers, b.Numbers), slices.Compare(a.Labels, b.Labels))
	})
	hash := fnv.New64a()
	hash.Write([]byte(key))
	fit := must(must(regress.New(r.Spec, tableOf(r.Columns, rows))).Fit(context.Background(), &boost.Settings{Seed: r.Seed + hash.Sum64()}))
	var saved bytes.Buffer
	must(0, must(fit.Compact(0)).Save(&saved))
	return saved.Bytes()
}

func TestKeyedFitsEqualALoopInAnyOrderAndSharding(t *testing.T) {
	var rows []keyed[Row]
	want := map[string][]byte{}
	for k, key := range []string{"", "north", "süd\n", "same rows"} {
		own := append(offerRows(60, uint64(k%3)), offer(1, math.NaN(), "a"), offer(0, 1, ""), offer(1, 0, "a"), offer(1, 0, "b"))
		want[key] = byHand(offers, key, own)
		rows = append(rows, withKey(key, own...)...)
	}
	if bytes.Equal(want[""], want["same rows"]) {
		t.Error("two keys have the same seed")
	}
	for shards, rows := range map[int][]keyed[Row]{1: rows, 7: shuffled(rows)} {
		fits, failures := fitKeys(t, offers, inShards(rows, shards))
		if len(fits) != len(want) || len(failures) > 0 {
			t.Fatalf("in %d shards there are %d fits, and the failures %v", shards, len(fits), failures)
		}
		for key, of := range fits {
			verdict := must(of[0].Load()).Verdict()
			if len(of) != 1 || !bytes.Equal(of[0].Compact, want[key]) || of[0].Grade != string(verdict.Grade) || of[0].Message != verdict.Message {
				t.Errorf("in %d shards, the %d fits of %q are not the loop's", shards, len(of), key)
			}
		}
	}
}

func TestABadKeyStopsNothingElse(t *testing.T) {
	r, good := offers, offerRows(40, 1)
	r.Spec, r.MaxKeyCells = regress.Spec{Formula: "y ~ x + factor(g)", Family: "bernoulli"}, 3*50
	var manyLevels []Row
	for i, row := range good {
		manyLevels = append(manyLevels, offer(row.Numbers[0], row.Numbers[1], fmt.Sprint(i/2)))
	}
	bad := map[string][]Row{
		`the row (g = "a", y = 7, x = 2), column "y"`:      append(offerRows(40, 2), offer(7, 2, "a")),
		"+Inf is not a finite number":                      append(offerRows(40, 2), offer(1, math.Inf(1), "a")),
		"a row has 1 number and 0 labels":                  append(offerRows(40, 2), Row{Numbers: []float64{1}}),
		`column "x" has no values`:                         {offer(1, math.NaN(), "a")},
		`"a" in every row`:                                 {offer(1, 1, "a"), offer(0, 2, "a")},
		"its 51 rows have 153 cells, and the limit is 150": offerRows(51, 3),
		"its 41 rows have 247 cells":                       append(offerRows(40, 2), offer(1, 1, strings.Repeat("a", 1000))),
		"expands its 40 rows to 20 columns, and the limit": manyLevels,
	}
	rows := slices.Concat(withKey("good", good...), withKey("at the limit", offerRows(50, 3)...))
	for cause, own := range bad {
		rows = append(rows, withKey(cause, own...)...)
	}
	fits, failures := fitKeys(t, r, inShards(shuffled(rows), 3))
	if len(fits) != 2 || len(fits["at the limit"]) != 1 || !bytes.Equal(fits["good"][0].Compact, byHand(r, "good", good)) {
		t.Errorf("there are %d fits", len(fits))
	}
	for cause := range bad {
		if of := failures[cause]; len(of) != 1 || !strings.Contains(of[0].Cause, cause) {
			t.Errorf("the failures are %v, want one with %q", of, cause)
		}
	}
}

func TestAFitCarriesItsNotes(t *testing.T) {
	r := Regression{Spec: regress.Spec{Formula: "y ~ x", Priors: map[string]string{"x": "normal(-5, 0.01)"}}, Columns: offers.Columns}
	fits, _ := fitKeys(t, r, inShards(withKey("k", offerRows(100, 1)...), 1))
	if notes := strings.Join(fits["k"][0].Notes, "\n"); !strings.Contains(notes, "needs the bernoulli family") || !strings.Contains(notes, "prior") {
		t.Errorf("the notes are %q", notes)
	}
}

// Runners split a key's rows among bundles, and merge their packets, in any way.
func TestPacketsMergeInAnyOrderAndStaySmall(t *testing.T) {
	rows := append(offerRows(30, 1), offer(1, math.Copysign(0, -1), "a"), offer(1, 0, "a"), offer(0, 1, strings.Repeat("\xff", 200)), offer(0, 1, ""))
	const cells = 33*3 + 2 + 25
	var want []shard.Row
	for _, row := range rows {
		want = append(want, shard.Row(offer(row.Numbers[0], row.Numbers[1]+0, row.Labels[0])))
	}
	slices.SortFunc(want, shard.Row.Compare)
	rng := rand.New(rand.NewPCG(1, 1))
	for trial := range 200 {
		fn, packets := &packFn{offers.Columns, cells - trial%2*(1+rng.IntN(cells))}, make([]packet, 1+rng.IntN(8))
		for _, i := range rng.Perm(len(rows)) {
			k := rng.IntN(len(packets))
			if packets[k] = fn.AddInput(packets[k], rows[i]); len(packets[k].Bytes) > 9*fn.MaxCells {
				t.Fatalf("a packet has %d bytes, for a limit of %d cells", len(packets[k].Bytes), fn.MaxCells)
			}
		}
		for len(packets) > 1 {
			k := 1 + rng.IntN(len(packets)-1)
			packets[k] = fn.MergeAccumulators(packets[k], packets[0])
			packets = packets[1:]
		}
		p := packets[0]
		if p.Rows != len(rows) || p.Cells != cells || (p.Bytes == nil) != (fn.MaxCells < cells) {
			t.Fatalf("for a limit of %d, the packet has %d rows, %d cells and %d bytes", fn.MaxCells, p.Rows, p.Cells, len(p.Bytes))
		}
		if p.Bytes != nil && fmt.Sprint(p.unpack(fn.Columns)) != fmt.Sprint(want) { // which tells -0 from 0
			t.Fatalf("the rows are %v, want %v", p.unpack(fn.Columns), want)
		}
	}
}

// Prism never repeats a bundle, so this does what other runners do: it gives the same elements to the same DoFn again.
func TestARepeatedBundleOfKeysGivesTheSameFits(t *testing.T) {
	r, rows := offers, offerRows(50, 1)
	r.MaxKeyCells = defaultMaxKeyCells
	pack, fn := &packFn{r.Columns, r.MaxKeyCells}, &fitKeyFn{r, must(r.encodedSpec())}
	p := pack.CreateAccumulator()
	for _, row := range rows {
		p = pack.AddInput(p, row)
	}
	var fits [][]byte
	attempt := func(ctx context.Context) error {
		return fn.ProcessElement(ctx, "k", p, func(_ string, f Fit) { fits = append(fits, f.Compact) }, func(_ string, f Failure) { t.Error(f.Cause) })
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := attempt(ended); !errors.Is(err, context.Canceled) || fits != nil {
		t.Errorf("an attempt that was cut short gave %d fits and the error %v", len(fits), err)
	}
	want := byHand(r, "k", rows)
	if err := cmp.Or(attempt(t.Context()), attempt(t.Context())); err != nil || !reflect.DeepEqual(fits, [][]byte{want, want}) {
		t.Errorf("two attempts gave %d fits that are not both the loop's, and the error %v", len(fits), err)
	}
}

func TestAKeyedPipelineCanRunAgainAfterABrokenBundle(t *testing.T) {
	rows := offerRows(50, 1)
	p, s := beam.NewPipelineWithRoot()
	fits, _, err := FitByKey(s, offers, beam.ParDo(s, breakAt(30), source(s, withKey("k", rows...), 1)))
	fitted := collect[Fit](s, must(fits, err))
	_, err = prism.Execute(t.Context(), p)
	wantError(t, err, "the worker broke")
	run(t, p)
	if len(fitted["k"]) != 1 || !bytes.Equal(fitted["k"][0].Compact, byHand(offers, "k", rows)) {
		t.Errorf("the %d fits are not the loop's", len(fitted["k"]))
	}
}

// stamp puts the rows with a positive x an hour after the others.
func stamp(key string, row Row) (beam.EventTime, string, Row) {
	if row.Numbers[1] > 0 {
		return mtime.FromDuration(time.Hour), key, row
	}
	return mtime.ZeroTimestamp, key, row
}

func TestEachWindowHasItsOwnFit(t *testing.T) {
	rows := offerRows(100, 1)
	fits, failures := fitKeys(t, offers, func(s beam.Scope) beam.PCollection {
		all := append(withKey("k", rows...), withKey("bad", offer(7, 1, "a"), offer(7, -1, "a"))...)
		return beam.WindowInto(s, window.NewFixedWindows(time.Hour), beam.ParDo(s, stamp, source(s, all, 1)))
	})
	for _, late := range []bool{false, true} {
		want := byHand(offers, "k", slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return row.Numbers[1] > 0 != late }))
		if len(fits["k"]) != 2 || len(failures["bad"]) != 2 || !slices.ContainsFunc(fits["k"], func(f Fit) bool { return bytes.Equal(f.Compact, want) }) {
			t.Errorf("the %d fits lack that of a window; the failures are %v", len(fits["k"]), failures)
		}
	}
}

func TestARegressionThatNoKeyCouldSuitIsRefusedAtOnce(t *testing.T) {
	_, s := beam.NewPipelineWithRoot()
	rows := source(s, nil, 1)
	for want, change := range map[string]func(*Regression){
		`no column "z"`:      func(r *Regression) { r.Spec.Formula = "y ~ z + g" },
		`no family "nope"`:   func(r *Regression) { r.Spec.Family = "nope" },
		"cannot be negative": func(r *Regression) { r.MaxKeyCells = -1 },
		`"x"`:                func(r *Regression) { r.Columns.Labels = []string{"g", "x"} },
		"names no Columns":   func(r *Regression) { r.Columns = Columns{} },
	} {
		r := offers
		change(&r)
		_, _, err := FitByKey(s, r, rows)
		wantError(t, err, want)
	}
	_, _, err := FitByKey(s, offers, beam.DropKey(s, rows))
	wantError(t, err, "not of KV<string,cluster.Row>")
	_, _, err = FitByKey(s, offers, beam.PCollection{})
	wantError(t, err, "no PCollection")
}

package plan

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// changes lists the fields in which two plans differ, leaving out those that vary smoothly with the dimension.
func changes(a, b any) []string {
	smooth := []string{"MinibatchRows", "MostRank", "MostFullSteps", "ClimbSteps", "MostComponents", "MostWithModes", "EnoughComponents", "Tolerance", "DrawsPerTask", "KeptDraws",
		"MostScales", "MostEntries", "MostGradients"}
	var names []string
	for _, f := range reflect.VisibleFields(reflect.TypeOf(a)) {
		before, after := reflect.ValueOf(a).FieldByIndex(f.Index), reflect.ValueOf(b).FieldByIndex(f.Index)
		if f.Type.Kind() == reflect.Struct {
			names = append(names, changes(before.Interface(), after.Interface())...)
		} else if !slices.Contains(smooth, f.Name) && !before.Equal(after) {
			names = append(names, f.Name)
		}
	}
	return names
}

// TestSteps is the whole list of dimensions at which a fit changes its behaviour.
func TestSteps(t *testing.T) {
	want := map[int]string{
		5:     "EvenDraws",
		6:     "Try",
		13:    "EvenDraws",
		33:    "TryWider CentreExactly EvenDraws First BeyondReach",
		50:    "WeightsMayCollapse BeyondReach",
		65:    "Wave ClimbFreely ClimbFromHeaviest Images MostRunaways SubsampleWave MostRidges FirstDraws FarClimbs",
		257:   "SlowAlgebra FullByDefault ProbeAxes ProbeTails SparseFirst MostLeading",
		1025:  "LeastStarts RandomStarts FullIfNeeded Wave Images ScreenedImages ScanAxes OppositeSpheres MostLines PilotDraws FirstDraws RationDraws PolishBends FarClimbs",
		8193:  "MostChunkRows",
		32768: "DiagonalFirst DiagonalPairs PilotDraws",
	}
	for dim := 2; dim < 40000; dim++ {
		if dim > 10000 && want[dim] == "" && dim%64 != 0 {
			continue
		}
		before, after := For(Size{Dim: dim - 1, HasGradient: true}), For(Size{Dim: dim, HasGradient: true})
		if got := strings.Join(changes(before, after), " "); got != want[dim] {
			t.Errorf("at %d dimensions the plan changes in %q, want %q", dim, got, want[dim])
		}
	}
}

func TestLongDataAndValuesOnly(t *testing.T) {
	short := For(Size{Dim: 10, Rows: 19999, HasGradient: true})
	if changes(short, For(Size{Dim: 10, HasGradient: true})) != nil {
		t.Error("short data change the plan")
	}
	long := For(Size{Dim: 10, Rows: 20000, HasGradient: true})
	if !(long.Wave < short.Wave && long.MostDraws < short.MostDraws && long.PilotDraws < short.PilotDraws) {
		t.Errorf("long data are not rationed: %+v", long)
	}
	for _, c := range []struct {
		size Size
		want int
	}{{Size{10, 65535, true, false}, 0}, {Size{10, 65536, true, false}, 4096}, {Size{100, 409600, true, false}, 25600}, {Size{10, 1e6, false, false}, 0}} {
		if got := For(c.size).MinibatchRows; got != c.want {
			t.Errorf("%+v: minibatches of %d rows, want %d", c.size, got, c.want)
		}
	}
	if !For(Size{Dim: 64}).FullByDefault || For(Size{Dim: 65}).FullByDefault {
		t.Error("without gradients, the default should be a full covariance up to 64 dimensions")
	}
}

func TestEveryPlanIsUsable(t *testing.T) {
	for dim := 1; dim < 1e7; dim += dim/3 + 1 {
		for _, rows := range []int{0, 1e6} {
			p := For(Size{Dim: dim, Rows: rows, HasGradient: true})
			if p.KeptDraws%4 != 0 || p.KeptDraws < 4 || p.DrawsPerTask%4 != 0 || p.EvenDraws%p.DrawsPerTask != 0 || p.FirstDraws > p.MostDraws || p.EnoughComponents > p.MostComponents {
				t.Fatalf("%d dimensions, %d rows: %+v", dim, rows, p)
			}
		}
	}
}

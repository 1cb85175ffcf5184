package posterior

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/internal/testkit/fixture"
)

func savedBytes(t testing.TB, p *Posterior) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := p.Save(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func reloaded(t *testing.T, p *Posterior) *Posterior {
	t.Helper()
	return must(Load(bytes.NewReader(savedBytes(t, p)), nil))
}

// fillFields gives every number, string and flag within v its own value, so that a
// field which the format lacks fails the round trip.
func fillFields(v reflect.Value, next *int) {
	*next++
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fillFields(v.Field(i), next)
			}
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fillFields(v.Index(0), next)
	case reflect.Float64:
		v.SetFloat(float64(*next) / 7)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(*next))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString("fair")
	}
}

func TestSavedFitLoadsBitForBit(t *testing.T) {
	target := fixture.Target(fixture.Normal(1, 1000000, 1))
	result := fixture.Result(fixture.Normal(1, 1000000.123, 1.1), target, 4500, 1)
	fillFields(reflect.ValueOf(result).Elem(), new(int))
	result.Verdict.KHat, result.ELBO = math.Inf(1), math.Inf(-1)
	p := must(New(result, target)).WithExtra(json.RawMessage(`{"formula":"y ~ x<1"}`))
	path := filepath.Join(t.TempDir(), "fit.json")
	must(0, p.SaveFile(path))
	loaded := must(LoadFile(path, nil))

	if mean := loaded.Mixture().Mean(nil)[0]; mean != 1000000.123 || !bytes.Equal(loaded.Extra(), p.Extra()) {
		t.Errorf("mean %v, extra %s", mean, loaded.Extra())
	}
	if !reflect.DeepEqual(loaded.Result(), p.Result()) {
		t.Errorf("got %+v\nwant %+v", loaded.Result(), p.Result())
	}
	if !reflect.DeepEqual(loaded.Summary(storedProbabilities...), p.Summary(storedProbabilities...)) {
		t.Errorf("got\n%vwant\n%v", loaded.Summary(), p.Summary())
	}
	if loaded.Draws().Len() != savedDraws || !bytes.Equal(savedBytes(t, loaded), must(os.ReadFile(path))) {
		t.Errorf("%d draws were kept, or saving them again changed the file", loaded.Draws().Len())
	}
	if q := loaded.Summary(0.0499, 0.05, 0.0501, 0.4999, 0.5, 0.5001, 0.9499, 0.95, 0.9501).Estimates[0].Quantiles; !slices.IsSorted(q) {
		t.Errorf("stored and fresh quantiles cross: %v", q)
	}
	checkNormal(t, loaded.Draws().Summary(), 0, 1000000, 1)
	checkNormal(t, loaded.Raw().Summary(), 0, 1000000.123, 1.1)

	if p.WithExtra(json.RawMessage("{")).SaveFile(path) == nil || !bytes.Equal(savedBytes(t, loaded), must(os.ReadFile(path))) {
		t.Error("a failed save must be an error, and leave the old file")
	}
}

const version1 = "testdata/version1.json"

// The file holds one component of every kind, and must load for ever.
func TestVersion1Loads(t *testing.T) {
	p := must(LoadFile(version1, nil))
	if err := p.CheckTarget(logNormal(1)); err != nil {
		t.Error(err)
	}
	// The five components are centred at 1, where these are their weighted densities.
	root2Pi := math.Sqrt(2 * math.Pi)
	want := math.Log(0.4/(0.5*root2Pi) + 0.3/(0.75*root2Pi) + 0.1/(2*0.5) + 0.1/(0.5*root2Pi) + 0.1*0.375/0.5)
	if got := p.Mixture().LogProb([]float64{1}); math.Abs(got-want) > 1e-14 {
		t.Errorf("log density %v, want %v", got, want)
	}
	got := fmt.Sprintln(p.Names(), p.Verdict().Grade, p.Verdict().KHat, p.Result().Stop, len(p.Result().Rounds), p.Draws().Len(), string(p.Extra()))
	if want := "[z scale] fair +Inf stalled 1 24 {\"model\":\"log-normal\"}\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	checkNormal(t, p.Summary(), 0, 1, 0.5)
}

// edited returns the version 1 file with one change, and no checksum.
func edited(t testing.TB, old, replacement string) string {
	text, _, _ := strings.Cut(string(must(os.ReadFile(version1))), checksumKey)
	if !strings.Contains(text, old) {
		t.Fatalf("the file has no %s", old)
	}
	return strings.Replace(text, old, replacement, 1) + "}"
}

func TestBadFilesAreRefused(t *testing.T) {
	whole := string(must(os.ReadFile(version1)))
	for _, c := range [][2]string{
		{"", "not a saved boostvi fit"},
		{"x,y\n1,2\n", "not a saved boostvi fit"},
		{`{"name": "another program's"}`, "not a saved boostvi fit"},
		{`{"version":3,"format":"boostvi-fit","names":7}`, "version 3, newer"},
		{`{"format":"boostvi-fit"}`, "no valid format version"},
		{`{"format":"boostvi-fit","version":1}`, "no mixture"},
		{whole[:len(whole)/2], "damaged: unexpected end"},
		{whole + whole, "damaged"},
		{strings.Replace(whole, "0.75", "0.76", 1), "checksum"},
		{edited(t, `"student_t"`, `"wishart"`), `unknown kind "wishart"`},
		{edited(t, `"fair"`, `"splendid"`), "unknown grade"},
		{edited(t, `"z",`, ``), "one row per name"},
		{edited(t, `"named":true`, `"named":false`), "2 names for 1"},
		{edited(t, `"points":[`, `"points":[1,`), "probes"},
		{edited(t, `"values":[`, `"values":[1,`), "raw draws"},
		{edited(t, `],"weights":[`, `],"weights":[-`), "invalid weights"},
		{edited(t, `"weighted":{`, `"other":{`), "missing"},
		{edited(t, `"draw_components":[`, `"draw_components":[9`), "components"},
		{edited(t, `"mean":[`, `"mean":[null,`), "expected a number"},
	} {
		if _, err := Load(strings.NewReader(c[0]), nil); !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
	path := filepath.Join(t.TempDir(), "fit.json")
	if _, err := LoadFile(path, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	must(0, os.WriteFile(path, []byte(whole), 0o600))
	must(0, os.Truncate(path, maxFileSize+1))
	if _, err := LoadFile(path, nil); !errors.Is(err, errTooLarge) {
		t.Errorf("an oversized file: %v", err)
	}
}

func TestReformattedFileLoads(t *testing.T) {
	text := bytes.NewBufferString("\ufeff")
	must(0, json.Indent(text, []byte(edited(t, `"named"`, `"later_member":[1],"named"`)), "", "\t"))
	if p, err := Load(text, nil); err != nil || !reflect.DeepEqual(p.Summary(), must(LoadFile(version1, nil)).Summary()) {
		t.Errorf("got %v", err)
	}
}

// Whatever loads must be safe to use, and must save to something that loads.
func FuzzLoad(f *testing.F) {
	f.Add(edited(f, "", ""))
	f.Add(`{"format":"boostvi-fit","version":1,"names":["a"],"fit":{"verdict":{"grade":"good"}},
"summary":{"probabilities":[0.5],"mean":[0],"sd":[1],"mcse":[0],"quantiles":[0]},"probes":{"points":[0],"log_p":[0]},
"mixture":{"weights":[1],"components":[{"kind":"normal","parameters":{"location":[0],"cholesky":[1]}}]},
"raw":{"values":[1,2],"log_q":[0,0]},"weighted":{"values":[1,2],"weights":[1,2],"log_q":[0,0]},"draw_components":[0,0]}`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Load(strings.NewReader(text), nil)
		if err != nil {
			return
		}
		_ = p.Summary(0.5, 0.1).String() + p.Weighted().Summary().String()
		p.Mixture().LogProb(p.Mixture().Sampler(fixedSource()).Rand(nil))
		must(0, errors.Join(p.Raw().WriteCSV(io.Discard), p.Weighted().WriteStanCSV(io.Discard)))
		if again := reloaded(t, p); again.Summary().String() != p.Summary().String() {
			t.Error("saving changed the summary")
		}
	})
}

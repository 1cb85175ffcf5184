package posteriordb

import (
	"archive/zip"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/boostvi/boostvi/vi"
)

// sampleData has made-up values for every field that any of the models reads.
const sampleData = `{"y": [1, 3, 2], "sigma": [2, 1, 2], "x": [-1, 0, 4], "k": [0, 5, 2], "K": 1, "sigma1": 0.5,
	"earn": [1, 3, 2], "height": [1, 2, 4], "kid_score": [1, 3, 2], "mom_hs": [0, 1, 1], "mom_iq": [1, 2, 4],
	"pmualpha": 0, "psalpha": 1, "pmubeta": 0, "psbeta": 1, "weight": [1, 3, 2], "diam1": [1, 2, 4], "diam2": [2, 1, 1],
	"canopy_height": [1, 2, 2], "total_height": [3, 2, 4], "density": [1, 1, 2], "group": [0, 0, 1],
	"Y": [1, 3, 2], "X": [[1, 2, 3], [1, 0, 1], [1, 4, 1]]}`

func writeZip(t *testing.T, path, text string) {
	t.Helper()
	var buffer strings.Builder
	archive := zip.NewWriter(&buffer)
	file, err := archive.Create("content.json")
	if err != nil {
		t.Fatal(err)
	}
	_, err = file.Write([]byte(text))
	for _, err := range []error{err, archive.Close(), os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(buffer.String()), 0o666)} {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func load(t *testing.T, p Posterior, data string) *Problem {
	t.Helper()
	dir := t.TempDir()
	writeZip(t, filepath.Join(dir, "posterior_database/data/data", p.data+".json.zip"), data)
	writeZip(t, filepath.Join(dir, "posterior_database/reference_posteriors/draws/draws", p.data+"-"+p.reference+".json.zip"), `[{"mu": [0, 2]}, {"mu": [4]}]`)
	problem, err := p.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return problem
}

func TestEveryModelBuilds(t *testing.T) {
	for _, p := range All() {
		m, err := load(t, p, sampleData).Model()
		if err != nil {
			t.Fatalf("%s: %v", p.Name, err)
		}
		z := make([]float64, m.Dim())
		for i := range z {
			z[i] = math.Sin(float64(i+1)) / 2
		}
		if err := vi.CheckGradient(m, z); err != nil {
			t.Errorf("%s: %v", p.Name, err)
		}
		if _, err := load(t, p, "{}").Model(); err == nil {
			t.Errorf("%s was built from no data", p.Name)
		}
	}
}

func TestError(t *testing.T) {
	problem := load(t, All()[0], sampleData)
	for want, estimates := range map[float64]map[string]Moments{
		0.5: {"mu": {3, 2}}, math.Ln2: {"mu": {2, 1}}, math.Inf(1): {"tau": {2, 2}},
	} {
		if got, variable := problem.Error(estimates); got != want || variable != "mu" {
			t.Errorf("%v: error %g in %s, want %g in mu", estimates, got, variable, want)
		}
	}
}

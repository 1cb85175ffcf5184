package regress

import (
	"compress/gzip"
	"context"
	"os"
	"testing"

	"github.com/boostvi/boostvi/boost"
)

// The file has every kind of learned term. Version 1 is tested with the command, which alone wrote it.
func TestVersion2PredictsAndResumes(t *testing.T) {
	file := must(os.Open("testdata/version2.json.gz"))
	defer file.Close()
	fit := must(Load(must(gzip.NewReader(file))))
	if fit.section.Version != 2 || fit.Describe().Formula != "y ~ s(x, k = 4) + ns(z, 2) + poly(k, 2) + b*scale(log(x)) + (z | a)" {
		t.Fatalf("got %+v", fit.Describe())
	}
	rows := string(must(os.ReadFile("internal/formula/testdata/rows.csv")))
	m := must(fit.Model(csv(rows)))
	resumed := must(m.Fit(context.Background(), &boost.Settings{MaxComponents: 2})) // which first checks the density at the saved points
	const later = "x,z,k,a,b\n3,0.5,2,low,u\n9,-1,10,mid,v\n"
	for i, p := range predictions(t, fit, later, nil) {
		near(t, "a prediction", p.Mean, []float64{-0.615, -0.275}[i], 0.05*p.SD) // as when it was saved
		near(t, "a prediction after resuming", predictions(t, resumed, later, nil)[i].Mean, p.Mean, p.SD)
	}
}

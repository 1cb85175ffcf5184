package main

import (
	"encoding/json"
	"encoding/xml"
	"image/png"
	"io"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestCommandsOnASavedFit(t *testing.T) {
	s := newShell(t)
	text := s.ok("fit --data - --formula 'y ~ x + arm + (1 | site)' --missing -99 --out fit.json", generated(600, 15)+"1,-99,control,s1\n")
	s.contains(text, "600 rows used; 1 row dropped for missing values (1 in x)", "arm = control", "site (15 levels)", "are left out")
	s.contains(s.ok("summary fit.json --parameters site,x --level 0.95", ""), "site[s14]", "97.5%")
	r := s.report(s.ok("summary fit.json --format json", ""))
	for name, truth := range map[string]float64{"x": 2, "armtreated": -1.5, "sigma": 0.5, "sd(site)": 1} {
		p := s.parameter(r, name)
		s.near(name, p.Mean, truth, 4*p.SD)
	}

	const newRows = "site,arm,x\ns3,treated,1\ns3,control,-99\ns3,control,1\n"
	predicted := s.columns(s.ok("predict fit.json --data -", newRows))
	mean := func(name string) float64 { return s.parameter(r, name).Mean }
	s.near("the prediction", predicted["mean"][2], mean("(Intercept)")+mean("x")+mean("site[s3]"), 0.1*predicted["sd"][2])
	s.near("the treatment", predicted["mean"][0]-predicted["mean"][2], mean("armtreated"), 0.01)
	s.near("the predictive width", predicted["predictive_upper"][0]-predicted["predictive_lower"][0], 2*1.645*mean("sigma"), 0.1)
	if !math.IsNaN(predicted["mean"][1]) {
		t.Errorf("a row with a missing value got %v", predicted["mean"][1])
	}
	var alone struct{ Predictions []struct{ Mean float64 } }
	if err := json.Unmarshal([]byte(s.ok("predict fit.json --data - --format json", "x,arm,site\n1,control,s3\n")), &alone); err != nil {
		t.Fatal(err)
	}
	s.near("a row alone", alone.Predictions[0].Mean, predicted["mean"][2], 0)

	const newSite = "x,arm,site\n1,control,Oslo\n"
	_, message := s.run(exitError, "predict fit.json --data -", newSite)
	s.contains(message, `line 2, column "site": the level "Oslo"`)
	if sd := s.columns(s.ok("predict fit.json --data - --new-groups", newSite))["sd"][0]; sd < 0.8*mean("sd(site)") {
		t.Errorf("a new site's sd is only %v", sd)
	}

	s.ok("draws fit.json --draws 2000 --out draws.csv", "")
	x, draws := s.parameter(r, "x"), s.columns(s.read("draws.csv"))["x"]
	s.near("the number of draws", float64(len(draws)), 2000, 0)
	s.near("their mean", stat.Mean(draws, nil), x.Mean, 5*x.SD/math.Sqrt(1000))
	weighted := s.columns(s.ok("draws fit.json --weighted", ""))
	s.near("their weighted mean", stat.Mean(weighted["x"], weighted["weight__"]), x.Mean, 5*x.SD/math.Sqrt(1000))

	for _, kind := range []string{"intervals", "marginals", "pairs"} {
		s.ok("plot fit.json --out plot.svg --parameters x,sigma --kind "+kind, "")
		s.contains(s.read("plot.svg"), "<svg", "sigma")
	}
	s.ok("plot fit.json --out plot.png --kind elbo", "")
	if _, err := png.Decode(strings.NewReader(s.read("plot.png"))); err != nil {
		t.Error(err)
	}
}

func TestNamesStayText(t *testing.T) {
	s := newShell(t)
	data := "\ufeff\"y\",Sepal.Length,\"a,b\",x__,=1+1,<b>&\n" + strings.Repeat("1,2,3,4,5,6\n2,1,0,3,3,1\n0,1,5,2,1,1\n", 10)
	s.ok("fit --data - --formula y~. --prior sigma=fixed(1) --out fit.json", data)
	s.contains(s.ok("draws fit.json --draws 1", ""), `(Intercept),Sepal.Length,"a,b",x__,'=1+1,<b>&,sigma`)

	stan := s.ok("draws fit.json --draws 5 --format stan", "")
	s.contains(stan, "# num_samples = 5\n", "\nlp__,")
	columns := s.columns(stan)
	for name := range columns {
		if strings.ContainsAny(name, ".,=+<&") || strings.HasSuffix(name, "__") && !strings.HasPrefix(name, "lp_") {
			t.Errorf("Stan CSV has the column %q", name)
		}
	}
	s.near("distinct Stan columns", float64(len(columns)), 9, 0)

	s.ok("plot fit.json --out plot.svg", "")
	decoder, found := xml.NewDecoder(strings.NewReader(s.read("plot.svg"))), false
	for {
		token, err := decoder.Token()
		if err == io.EOF {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		text, _ := token.(xml.CharData)
		found = found || strings.TrimSpace(string(text)) == "<b>&"
	}
	if !found {
		t.Error("the SVG lacks the name <b>& as text")
	}
}

// testdata/fit_v1.json is a fit of the first release, with its draws cut down, and must never be
// written again. Its data are generated: Poisson, with a rate in proportion to days times the root of dose.
func TestReadsVersion1(t *testing.T) {
	s := newShell(t)
	saved := readFile(t, "testdata/fit_v1.json")
	s.write("fit.json", saved)
	s.write("visits.csv", readFile(t, "testdata/visits.csv"))
	r := s.report(s.ok("summary fit.json --format json", ""))
	if r.Family != "poisson" || r.Data.Used != 47 || r.Data.Dropped != 1 {
		t.Errorf("got %s with %+v", r.Family, r.Data)
	}
	slope := s.parameter(r, "log(dose)")
	s.near("the slope", slope.Mean, 0.5, 3*slope.SD)
	means := s.columns(s.ok("predict fit.json --data -", "dose,arm,days,ward\n1,control,10,A\n1,control,20,A\n2,control,10,A\n"))["mean"]
	s.near("doubling the exposure", means[1]/means[0], 2, 1e-12)
	s.near("doubling the dose", means[2]/means[0], math.Exp2(slope.Mean), 0.02)

	again := s.report(s.ok("fit --resume fit.json --data visits.csv --format json", ""))
	s.near("the continued slope", s.parameter(again, "log(dose)").Mean, slope.Mean, 0.1*slope.SD)

	s.write("cut.json", saved[:len(saved)/2])
	_, message := s.run(exitError, "summary cut.json", "")
	s.contains(message, "cut.json: ")
}

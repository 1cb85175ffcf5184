package posterior

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/fixture"
	"github.com/boostvi/boostvi/vi"
)

// mostlyLines names a sum, an exponential, a line that bends far out, and then 3 − 2·z for each coordinate, last first.
type mostlyLines struct{ vi.Target }

func (m mostlyLines) Names() (names []string) {
	for j := range 3 + m.Dim() {
		names = append(names, fmt.Sprint("v", j))
	}
	return names
}

func (mostlyLines) Values(dst, z *mat.Dense) error {
	for i := range z.RawMatrix().Rows {
		v, x := dst.RawRowView(i), z.RawRowView(i)
		v[0], v[1], v[2] = floats.Sum(x[:4]), math.Exp(x[0]/10), min(x[1], 1+5*2)
		for j, value := range x {
			v[len(v)-1-j] = 3 - 2*value
		}
	}
	return nil
}

func TestWideSummaryHasClosedForms(t *testing.T) {
	q := fixture.Normal(2100, 1, 2)
	s := must(New(&boost.Result{Mixture: q}, mostlyLines{fixture.Target(q)})).Summary(0.05)
	for j, want := range []float64{4, math.Exp(0.1 + 0.02), 1} {
		if e := s.Estimates[j]; !(math.Abs(e.Mean-want) < 4*e.MCSE) {
			t.Errorf("%+v, want the mean %v by draws", e, want)
		}
	}
	for j, e := range s.Estimates[3:] {
		got, want := []float64{e.Mean, e.SD, e.Quantiles[0], e.MCSE}, []float64{1, 4, distuv.Normal{Mu: 1, Sigma: 4}.Quantile(0.05), 0}
		if !floats.EqualApprox(got, want, 1e-9) || e.Name != fmt.Sprint("v", 3+j) {
			t.Fatalf("%+v, want %v", e, want)
		}
	}
}

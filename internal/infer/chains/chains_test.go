package chains_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/infer/chains"
	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/internal/infer/step"
	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/internal/testkit/stage"
	"github.com/boostvi/boostvi/internal/testkit/targets"
)

// startFromAPoorFit starts chains from a normal that is off centre and too narrow.
func startFromAPoorFit(t *testing.T, k targets.Known) (*chains.Sampler, *step.Stepper) {
	t.Helper()
	st := stage.Stepper(t, k.Target())
	fit := step.Single(st.Target.Backend, stage.Component(t, family.Diagonal{}, 0.5, dense.Filled(k.Dim, 0.5)...))
	sampler, err := chains.Start(st.Target, st.Rand, chains.InMixture(st.Target, fit))
	if sampler == nil {
		t.Fatalf("%s: the chains did not start: %v", k.Name, err)
	}
	return sampler, st
}

func TestChainsReachTheTrueMoments(t *testing.T) {
	const sweeps = 128
	for _, k := range []targets.Known{targets.LogGammas(5), targets.LogGammas(300), targets.Autoregression(20, 0.95)} {
		sampler, st := startFromAPoorFit(t, k)
		draws := chains.NewDraws(st.Target, 1<<30)
		if ok, err := sampler.Sample(draws, sweeps); !ok {
			t.Fatalf("%s: %v", k.Name, err)
		}
		// The chains are independent, so the spread of their own means gives a standard error.
		first, second := mat.NewDense(chains.Count, k.Dim, nil), mat.NewDense(chains.Count, k.Dim, nil)
		for _, sweep := range draws.All {
			for i := range chains.Count {
				for j, x := range dense.Row(sweep, i) {
					e := (x - k.Mean[j]) / k.SD[j]
					first.RawRowView(i)[j] += e / sweeps
					second.RawRowView(i)[j] += (e*e - 1) / sweeps
				}
			}
		}
		for j := range k.Dim {
			for order, errors := range []*mat.Dense{first, second} {
				mean, sd := stat.MeanStdDev(mat.Col(nil, j, errors), nil)
				if stdErr := sd / math.Sqrt(chains.Count); !(math.Abs(mean) < 6*stdErr && stdErr < 0.25) {
					t.Errorf("%s in %d dimensions: moment %d of coordinate %d is off by %.3f ± %.3f", k.Name, k.Dim, order+1, j, mean, stdErr)
				}
			}
		}
	}
}

func TestDrawsStayWithinTheirMemory(t *testing.T) {
	const dim, packedSweeps = 10, 3
	k := targets.LogGammas(dim)
	sampler, st := startFromAPoorFit(t, k)
	st.Target.Plan.KeptDraws = 2 * chains.Count
	draws := chains.NewDraws(st.Target, packedSweeps*chains.Count*dim*4)
	if ok, err := sampler.Sample(draws, 100); ok || err != nil || draws.Sweeps() != 2+packedSweeps {
		t.Fatalf("Sample = %v, %v after %d sweeps, want it to stop after %d", ok, err, draws.Sweeps(), 2+packedSweeps)
	}
	for s, sweep := range draws.All {
		for i := range chains.Count {
			if got, want := k.LogProb(nil, dense.Row(sweep, i)), draws.LogP[s*chains.Count+i]; !(math.Abs(got-want) < 1e-4) {
				t.Fatalf("sweep %d of chain %d has log p %v, but %v is on record", s, i, got, want)
			}
		}
	}
}

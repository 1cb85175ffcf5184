package boost_test

import (
	"math"
	"testing"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

func TestResumingKeepsTheFamilyAskedFor(t *testing.T) {
	banana := targets.Banana().Target()
	fixed := fit(t, banana, &boost.Settings{Family: vi.StudentT(5), MaxComponents: 2})
	for name, c := range map[string]struct {
		asked vi.Family
		nu    float64
	}{"as before": {vi.Family{}, 5}, "again": {vi.StudentT(5), 5}, "changed": {vi.StudentT(7), 7}} {
		resumed := fit(t, banana, &boost.Settings{Resume: fixed, Family: c.asked, MaxComponents: 3})
		for k := range resumed.Mixture.Len() {
			if nu := resumed.Mixture.Component(k).(*mixture.StudentT).Nu(); nu != c.nu || resumed.Family != vi.StudentT(c.nu) {
				t.Errorf("%s: component %d has %v degrees of freedom, want %v", name, k, nu, c.nu)
			}
		}
	}

	wide := targets.Wide(12, 3, 1).Target()
	low := fit(t, wide, &boost.Settings{Family: vi.LowRankNormal(1), MaxComponents: 1})
	raised := fit(t, wide, &boost.Settings{Resume: low, Family: vi.LowRankNormal(3), MaxComponents: 1})
	if _, rank := raised.Mixture.Component(0).(*mixture.LowRankNormal).Factor(nil).Dims(); rank != 3 || raised.Family != vi.LowRankNormal(3) {
		t.Errorf("resumed with rank %d and the family %v, want rank 3", rank, raised.Family)
	}
	if raised.ELBO < low.ELBO+4*math.Hypot(raised.ELBOStdErr, low.ELBOStdErr) {
		t.Errorf("the ELBO went from %v to %v: the higher rank went unused", low.ELBO, raised.ELBO)
	}
}

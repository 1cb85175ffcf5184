package special

import (
	"math"
	"math/rand/v2"
	"testing"
)

// tailCases are from mpmath, by quadrature of the density at 45 digits. A b of 0 means a gamma.
var tailCases = []struct{ at, a, b, lower, upper float64 }{
	{-700, 0.001, 0, -0.69942360640171665, -0.68690990265809224},
	{-2, 0.001, 0, -0.001554372656282963, -6.4674603368856859},
	{1, 0.001, 0, -1.8766639362586465e-5, -10.883439149717149},
	{-1, 0.5, 0, -0.49597454179339139, -0.93898926633563168},
	{12, 0.5, 0, 0, -162761.36378701893},
	{-800, 3, 0, -2401.7917594692281, 0},
	{1.2, 3, 0, -0.43912906969841239, -1.0345045434920314},
	{1.5, 3, 0, -0.19315784799620007, -1.7392723847114801},
	{40, 3, 0, 0, -2.3538526683701991e+17},
	{6.9, 999, 0, -0.86825659482036379, -0.54418006412119223},
	{6.95, 999, 0, -0.086296738747445732, -2.492801562988559},
	{6.6, 1001, 0, -46.216609738208306, -8.479718170720241e-21},
	{6.9, 1001, 0, -0.92860736749225459, -0.50269801159715033},
	{7.15, 1001, 0, -8.4224928767922202e-16, -34.710455637342081},
	{7.3, 1001, 0, -2.2180208890304511e-40, -91.306788412920178},
	{13.81, 1000000.0, 0, -17.808699644795091, -1.844081106884263e-8},
	{13.8156, 1000000.0, 0, -0.62405466727325065, -0.7673701363595935},
	{13.83, 1000000.0, 0, -4.2163169072885338e-48, -109.08512248753715},
	{2, 1000000.0, 0, -10815525.773706879, 0},
	{27.63102, 1000000000000.0, 0, -2.0232390994685751, -0.14182451539182623},
	{27.63101, 1000000000000.0, 0, -65.1169523089105, -5.2488835031321229e-29},
	{27.63104, 1000000000000.0, 0, -7.7025868228178973e-80, -182.16525121606761},
	{36.73680058, 9007199254740992.0, 0, -0.17866646428004229, -1.8102380540589363},
	{36.7368, 9007199254740992.0, 0, -1466.4713882873744, 0},
	{36.736801, 9007199254740992.0, 0, 0, -838.59598445240811},
	{3, 0.2, 2e-05, -8.7758609668946554, -0.0001544278201975033},
	{-300, 0.2, 2e-05, -69.210434603536663, -8.755685661898865e-31},
	{0.5, 0.01, 0.02, -0.40050718540948859, -1.1086024920556662},
	{-800, 2, 3, -1598.2082405307719, 0},
	{-0.3, 2, 3, -0.56485793303089643, -0.84035080842173384},
	{800, 2, 3, 0, -2398.6137056388801},
	{35, 500000000000000.0, 0.5, -0.8505786264517522, -0.55716225762995478},
	{30, 500000000000000.0, 0.5, -49.293709369459148, -3.9085352068775624e-22},
	{20, 500000000000000.0, 0.5, -1030584.3053372246, 0},
	{-26, 3, 1000000000000.0, -0.12302639622435426, -2.1562389752292249},
	{-28, 3, 1000000000000.0, -3.4079672684610858, -0.033668922779326623},
	{-13.9, 900, 1000000000.0, -0.30283398922596874, -1.3421692402458465},
	{-13.95, 900, 1000000000.0, -1.6331866071174814, -0.2172934680630148},
	{0.1, 900, 800, -1.0304823703289029, -0.44135365544716832},
	{-13.1, 2000, 1000000000.0, -0.16952721128840163, -1.85830824063585},
	{-13.5, 2000, 1000000000.0, -129.79828850020031, -4.2591167387421965e-57},
	{-0.45, 2000, 3000, -2.780984528117349, -0.063981299112682217},
	{0, 2000, 3000, -5.1957789376398457e-46, -104.27106772454184},
	{-0.8473, 300000000000.0, 700000000000.0, -1.8114235634860787, -0.17843471694718438},
	{-0.8472, 300000000000.0, 700000000000.0, 0, -1010.2846082248982},
	{-0.2231436, 4000000000000000.0, 5000000000000000.0, -4.522249903808077, -0.010924002189383692},
}

func tailsOf(at, a, b float64) [2]Tail {
	if b == 0 {
		lower, upper := GammaTails(at, a)
		return [2]Tail{lower, upper}
	}
	lower, upper := BetaTails(at, a, b)
	return [2]Tail{lower, upper}
}

func TestTailsAgainstQuadrature(t *testing.T) {
	for _, c := range tailCases {
		for side, want := range []float64{c.lower, c.upper} {
			got := tailsOf(c.at, c.a, c.b)[side]
			// The second term is what the rounding of the point would do.
			if tolerance := 1e-11*math.Abs(want) + 4e-16*math.Abs(c.at*got.Slope); !(math.Abs(got.Log-want) <= tolerance) {
				t.Errorf("%v: side %d is %v", c, side, got.Log)
			}
		}
	}
}

// TestTailsAreConsistent draws shapes from 1e-3 to 1e16, and points up to 1,000 sds out. Each
// tail's slope must carry it to its value nearby, across the joins between the methods.
func TestTailsAreConsistent(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for trial := range 4000 {
		a, b := math.Pow(10, 19*math.Pow(rng.Float64(), 2)-3), math.Pow(10, 19*math.Pow(rng.Float64(), 2)-3)*float64(trial%2)
		mode, sd := math.Log(a), 1/math.Sqrt(a)
		if b > 0 {
			mode, sd = math.Log(a/b), math.Sqrt(1/a+1/b)
		}
		sd = min(sd, 0.3)
		at := mode + sd*rng.NormFloat64()*math.Pow(10, 3*math.Pow(rng.Float64(), 3))/2
		step := (at + sd/2000) - at
		here, there := tailsOf(at, a, b), tailsOf(at+step, a, b)
		for side := range here {
			from, to := here[side], there[side]
			if from.Log > -1e-8 || from.Log < -1e100 {
				continue
			}
			want := step * (from.Slope + to.Slope) / 2
			if tolerance := 1e-5*math.Abs(want) + 1e-13*math.Abs(from.Log) + 1e-15*math.Abs(at*from.Slope); !(math.Abs(to.Log-from.Log-want) <= tolerance) {
				t.Fatalf("shapes %v and %v, at %v: side %d goes from %v to %v over %v", a, b, at, side, from, to, step)
			}
		}
	}
}

func TestStudentTailHasItsLimits(t *testing.T) {
	for _, x := range []float64{-30, -2, -1e-9, 0, 0.5, 6} {
		normal := math.Log(math.Erfc(-x/math.Sqrt2) / 2)
		if got := StudentTail(x, 1e18); !(math.Abs(got.Log-normal) < 1e-11) || !(math.Abs(got.Slope/math.Exp(-x*x/2-LogRootTwoPi-normal)-1) < 1e-10) {
			t.Errorf("at %v with a huge df: %v, want %v", x, got, normal)
		}
	}
	for _, x := range []float64{-1e200, -3, 0, 1e-3, 7} {
		p := math.Atan2(1, -x) / math.Pi
		if got := StudentTail(x, 1); !(math.Abs(got.Log/math.Log(p)-1) < 1e-13) || !(math.Abs(got.Slope*math.Pi*math.Hypot(1, x)*p*math.Hypot(1, x)-1) < 1e-12) {
			t.Errorf("at %v with one df: %v, want %v", x, got, math.Log(p))
		}
	}
}

package coords

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/numeric/smallmat"
	"github.com/boostvi/boostvi/internal/numeric/transport"
)

// bendNodes is the number of Gauss-Hermite nodes at which a bend is fitted.
const bendNodes = 7

// A projection holds, for each node, the weights by which a function's value there adds to
// its least-squares bend with the given knee.
type projection struct {
	knee    float64
	weights [bendNodes][4]float64
}

// A slightly skewed effect is all but a cubic, which a wide knee follows several times more closely.
// A very skewed one needs a narrow knee to stay increasing, as a scale does.
var (
	nodes, nodeWeights = hermiteRule()
	effectKnees        = []projection{newProjection(10), newProjection(6), newProjection(4), newProjection(3), newProjection(2)}
	scaleKnees         = effectKnees[len(effectKnees)-1:]
)

func hermiteRule() (nodes, weights [bendNodes]float64) {
	quad.Hermite{}.FixedLocations(nodes[:], weights[:], math.Inf(-1), math.Inf(1))
	floats.Scale(math.Sqrt2, nodes[:])
	return nodes, weights
}

func newProjection(knee float64) projection {
	basis, roots := mat.NewDense(bendNodes, 4, nil), mat.NewDense(bendNodes, bendNodes, nil)
	for q, x := range nodes {
		functions := transport.BendBasis(x, knee)
		floats.ScaleTo(basis.RawRowView(q), math.Sqrt(nodeWeights[q]), functions[:])
		roots.Set(q, q, math.Sqrt(nodeWeights[q]))
	}
	var solved mat.Dense
	if err := solved.Solve(basis, roots); err != nil {
		panic(err)
	}
	p := projection{knee: knee}
	for q := range nodes {
		mat.Col(p.weights[q][:], q, &solved)
	}
	return p
}

// nearestBend returns the least-squares bend of f under a standard normal, with the first of the knees
// that leaves it well clear of being flat anywhere. If none does, it is drawn towards a sound bend.
func nearestBend(f func(x float64) float64, sound transport.Bend, knees []projection) transport.Bend {
	// A side that is too flat leaves a long shoulder in η, which weights and chains would both have to cover.
	const reach, within, farOut, mostHalvings = 4, 0.3, 0.1, 8
	var values [bendNodes]float64
	for q, x := range nodes {
		values[q] = f(x)
	}
	for range mostHalvings {
		for i := range knees {
			b := transport.Bend{4: knees[i].knee}
			for q, v := range values {
				smallmat.Axpy(v, knees[i].weights[q][:], b[:4])
			}
			_, left, _ := b.At(-reach)
			_, right, _ := b.At(reach)
			if central := math.Abs(b.CentralSlope()); b.LeastSlope() > farOut*central && min(left, right) > within*central {
				return b
			}
		}
		for q, x := range nodes {
			v, _, _ := sound.At(x)
			values[q] = (values[q] + v) / 2
		}
	}
	return sound
}

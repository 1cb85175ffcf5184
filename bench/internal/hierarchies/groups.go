package hierarchies

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/model"
)

// groupTruth holds the three coefficients and the log sd that generate the data.
var groupTruth = []float64{-0.5, 1, -0.5, 0}

const groupCoefficientSD, groupSigmaScale = 5.0, 2.0

// Groups returns a logistic regression with two covariates and a centred intercept for each
// of n groups, on generated data of 4 to 12 rows a group. Its reference covers the
// coefficients and the groups' sd, and needs some hundreds of groups to be accurate.
func Groups(n int) Posterior {
	data := func(Sources) (dataSet, error) { return groupData(n), nil }
	return Posterior{Name: fmt.Sprint("groups_", n), Large: n > 1000, data: data, target: built(groupModel), reference: groupReference}
}

func groupData(groups int) dataSet {
	random := rand.New(rand.NewPCG(uint64(groups), 8))
	var y, x1, x2, group []float64
	for g := range groups {
		u := math.Exp(groupTruth[3]) * random.NormFloat64()
		for range 4 + random.IntN(9) {
			a, b, outcome := random.NormFloat64(), float64(random.IntN(2)), 0.0
			if logit := groupTruth[0] + groupTruth[1]*a + groupTruth[2]*b + u; random.Float64() < 1/(1+math.Exp(-logit)) {
				outcome = 1
			}
			y, x1, x2, group = append(y, outcome), append(x1, a), append(x2, b), append(group, float64(g+1))
		}
	}
	return dataSet{fields: posteriordb.NewFields(map[string][]float64{"y": y, "x1": x1, "x2": x2, "group": group})}
}

func groupModel(b *model.Builder, d *fields) {
	group, groups := d.Indices("group")
	beta := b.Vector("beta", 3, model.Normal(0, groupCoefficientSD))
	u := b.Vector("u", groups, model.Normal(0, halfNormal(b, "sigma", groupSigmaScale)))
	logit := model.MatMul(posteriordb.Design(d.Vector("x1"), d.Vector("x2")), beta).Add(u.Index(group))
	b.Observe("y", d.Vector("y"), model.BernoulliLogit(logit))
}

// groupMarginal returns the log posterior density of (beta, log sigma), up to a constant. Each
// group's intercept is integrated out by the trapezoid rule, at steps of 0.3 sd out to 6 sds.
// With s successes and logits η, a group's likelihood at u is exp(Σ yη + s u) / Π(1 + exp(η + u)).
func groupMarginal(d *fields) func(theta []float64) float64 {
	const nodes, step, mostRows = 41, 0.3, 12
	y, x1, x2, group := d.Vector("y"), d.Vector("x1"), d.Vector("x2"), d.Vector("group")
	return func(theta []float64) float64 {
		sigma := math.Exp(theta[3])
		logp := theta[3] - (floats.Dot(theta[:3], theta[:3])/(groupCoefficientSD*groupCoefficientSD)+sigma*sigma/(groupSigmaScale*groupSigmaScale))/2
		var expU [nodes]float64
		var numerator [mostRows + 1][nodes]float64
		for k := range nodes {
			z := step * float64(k-nodes/2)
			expU[k] = math.Exp(sigma * z)
			for s := range numerator {
				numerator[s][k] = math.Exp(float64(s)*sigma*z - z*z/2)
			}
		}
		for i := 0; i < len(y); {
			var denominator [nodes]float64
			floats.AddConst(1, denominator[:])
			successes, sum := 0, 0.0
			for g := group[i]; i < len(y) && group[i] == g; i++ {
				eta := theta[0] + theta[1]*x1[i] + theta[2]*x2[i]
				successes, sum = successes+int(y[i]), sum+y[i]*eta
				odds := math.Exp(eta)
				for k := range nodes {
					denominator[k] *= 1 + odds*expU[k]
				}
			}
			logp += sum + math.Log(floats.Sum(floats.DivTo(denominator[:], numerator[successes][:], denominator[:])))
		}
		return logp
	}
}

// groupReference takes the moments of groupMarginal by Gauss-Hermite quadrature around its mode.
// Three nodes in each direction are exact for a normal density times a polynomial of degree 5.
func groupReference(d *fields) (Reference, error) {
	logp := groupMarginal(d)
	mode, root, err := laplace(logp, groupTruth)
	if err != nil {
		return nil, err
	}
	nodes, nodeWeights := [...]float64{-math.Sqrt(3), 0, math.Sqrt(3)}, [...]float64{1, 4, 1}
	const points = 3 * 3 * 3 * 3
	values, weights, top := mat.NewDense(points, len(mode), nil), make([]float64, points), logp(mode)
	for i := range points {
		z, weight := mat.NewVecDense(len(mode), nil), 1.0
		for j, digits := 0, i; j < len(mode); j, digits = j+1, digits/3 {
			z.SetVec(j, nodes[digits%3])
			weight *= nodeWeights[digits%3]
		}
		theta := values.RawRowView(i)
		mat.NewVecDense(len(theta), theta).MulVec(root, z)
		floats.Add(theta, mode)
		weights[i] = weight * math.Exp(logp(theta)-top+mat.Dot(z, z)/2)
		theta[3] = math.Exp(theta[3])
	}
	var r Reference
	for j, name := range []string{"beta[1]", "beta[2]", "beta[3]", "sigma"} {
		mean, sd := stat.PopMeanStdDev(mat.Col(nil, j, values), weights)
		r = append(r, Marginal{Name: name, Location: mean, Scale: sd})
	}
	return r, nil
}

// laplace climbs from start to within 0.01 sd of the mode of logp by Newton's method, and
// returns that point with a root R of the covariance there, R Rᵀ.
func laplace(logp func([]float64) float64, start []float64) (mode []float64, root *mat.TriDense, err error) {
	n := len(start)
	mode, root = append(mode, start...), new(mat.TriDense)
	loss, differences := func(x []float64) float64 { return -logp(x) }, &fd.Settings{Formula: fd.Central, Step: 1e-3}
	for range 20 {
		var precision mat.SymDense
		var factor mat.Cholesky
		var step mat.VecDense
		fd.Hessian(&precision, loss, mode, differences)
		gradient := mat.NewVecDense(n, fd.Gradient(nil, loss, mode, differences))
		if !factor.Factorize(&precision) || factor.SolveVecTo(&step, gradient) != nil {
			break
		}
		if mat.Dot(&step, gradient) < 0.01*0.01 {
			return mode, root, root.InverseTri(factor.RawU())
		}
		floats.Sub(mode, step.RawVector().Data)
	}
	return nil, nil, errors.New("the quadrature found no mode of the marginal posterior")
}

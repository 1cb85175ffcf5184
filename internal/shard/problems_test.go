package shard_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/regress"
)

func logistic(formula string) regress.Spec {
	return regress.Spec{Formula: formula, Family: "bernoulli"}
}

var (
	yx  = shard.Columns{Numbers: []string{"y", "x"}}
	yxw = shard.Columns{Numbers: []string{"y", "x", "w"}}
	yxg = shard.Columns{Numbers: []string{"y", "x"}, Labels: []string{"g"}}
)

// problems are regressions of many kinds, most of which a plain sample would get wrong.
var problems = map[string]problem{
	"logistic": {logistic("y ~ ."), yxw, func(rng *rand.Rand, _ int) shard.Row {
		x, w := rng.NormFloat64(), rng.NormFloat64()
		return numbers(coin(rng, 0.5*x-w), x, w)
	}},
	"rare levels": {logistic("y ~ x + g"), yxg, func(rng *rand.Rand, i int) shard.Row {
		x, g := rng.NormFloat64(), []string{"b", "c"}[i%2]
		if i < 30 {
			g = "a" // the baseline
		} else if i < 40 {
			return labelled("never", 0, x)
		}
		return labelled(g, coin(rng, x), x)
	}},
	"rare events": {logistic("y ~ x + w"), yxw, func(rng *rand.Rand, _ int) shard.Row {
		x, w := rng.NormFloat64(), rng.NormFloat64()
		return numbers(coin(rng, x-7), x, w)
	}},
	"rare events in a tail": {logistic("y ~ x + w"), yxw, func(rng *rand.Rand, _ int) shard.Row {
		x, w := rng.NormFloat64(), rng.NormFloat64()
		return numbers(coin(rng, 8*(x-3.2)), x, w)
	}},
	"a rare comparison": {logistic("y ~ x + I(w > 3.3)"), yxw, func(rng *rand.Rand, _ int) shard.Row {
		x, w := rng.NormFloat64(), rng.NormFloat64()
		return numbers(coin(rng, x), x, w)
	}},
	"leverage": {logistic("y ~ x + w"), yxw, func(rng *rand.Rand, _ int) shard.Row {
		x, w := rng.NormFloat64(), rng.NormFloat64()/rng.NormFloat64()
		return numbers(coin(rng, x+0.001*w), x, w)
	}},
	"repeated rows": {logistic("y ~ x + g"), yxg, func(rng *rand.Rand, i int) shard.Row {
		x := 0.5
		if i%3 == 0 {
			x = rng.Float64()
		}
		return labelled([]string{"a", "b"}[i%2], coin(rng, x), x)
	}},
	"learned terms": {regress.Spec{Formula: "y ~ poly(x, 3) + scale(w) + I((w - mean(w))^2)"}, yxw, func(rng *rand.Rand, i int) shard.Row {
		x, w := 5+rng.ExpFloat64(), 1.7e9+1e5*rng.Float64()
		if i%100 == 0 {
			w = math.NaN()
		}
		return numbers(x*x+rng.NormFloat64(), x, w)
	}},
	"collinear": {regress.Spec{Formula: "y ~ x * w"}, yxw, func(rng *rand.Rand, _ int) shard.Row {
		x, w := 2000+rng.NormFloat64(), 1.7e9+1e6*rng.Float64()
		return numbers(1e6+x+rng.NormFloat64(), x, w)
	}},
	"outliers": {regress.Spec{Formula: "y ~ x", Family: "student-t"}, yx, func(rng *rand.Rand, _ int) shard.Row {
		x := rng.NormFloat64()
		return numbers(x+distuv.StudentsT{Sigma: 1, Nu: 2, Src: rng}.Rand(), x)
	}},
	"counts": {regress.Spec{Formula: "y ~ x + offset(log(w))", Family: "negative-binomial"}, yxw, func(rng *rand.Rand, _ int) shard.Row {
		x, w := rng.NormFloat64(), 0.1+rng.Float64()
		return numbers(distuv.Poisson{Lambda: w * math.Exp(x) * rng.ExpFloat64(), Src: rng}.Rand(), x, w)
	}},
	"weights": {regress.Spec{Formula: "y ~ scale(x)", Family: "bernoulli", Weights: "w"}, yxw, func(rng *rand.Rand, i int) shard.Row {
		x := rng.NormFloat64()
		return numbers(coin(rng, x), x, float64(min(i/5000, 1)*rng.IntN(5)))
	}},
	// The posterior is as narrow as that of 10¹⁰ rows, so the sample's fit starts thousands of sds away.
	"vast weights": {regress.Spec{Formula: "y ~ x", Family: "bernoulli", Weights: "w"}, yxw, func(rng *rand.Rand, _ int) shard.Row {
		x := rng.NormFloat64()
		return numbers(coin(rng, x), x, 5e5)
	}},
	"survival": {regress.Spec{Formula: "Surv(y, w) ~ x"}, yxw, func(rng *rand.Rand, _ int) shard.Row {
		x := rng.NormFloat64()
		if time := rng.ExpFloat64() * math.Exp(x); time < 0.5 {
			return numbers(time, x, 2)
		}
		return numbers(0.5, x, 1)
	}},
	"ordinal": {regress.Spec{Formula: "y ~ x", Family: "ordinal"}, yx, func(rng *rand.Rand, _ int) shard.Row {
		x := rng.NormFloat64()
		return numbers(min(max(math.Floor((x+distuv.Logistic{S: 1}.Quantile(rng.Float64()))/2), -1), 4), x)
	}},
	"classes": {regress.Spec{Formula: "g ~ x", Family: "categorical"}, yxg, func(rng *rand.Rand, _ int) shard.Row {
		x := rng.NormFloat64()
		return labelled(fmt.Sprint("c", coin(rng, x)+coin(rng, -1)), 0, x)
	}},
	"groups": {logistic("y ~ x + (1 | g)"), yxg, func(rng *rand.Rand, _ int) shard.Row {
		x, g := rng.NormFloat64(), math.Floor(4*rng.ExpFloat64())
		return labelled(fmt.Sprint("g", g), coin(rng, x+0.5*math.Sin(g*g)), x)
	}},
	"groups with slopes": {regress.Spec{Formula: "y ~ x + (x | g)"}, yxg, func(rng *rand.Rand, i int) shard.Row {
		x, g := rng.NormFloat64(), float64(i%12)
		return labelled(fmt.Sprint("g", g), math.Sin(g*g)+x*math.Cos(g)+rng.NormFloat64(), x)
	}},
	"many groups": {logistic("y ~ x + (1 | g)"), yxg, func(rng *rand.Rand, _ int) shard.Row {
		x, g := rng.NormFloat64(), float64(rng.IntN(300))
		return labelled(fmt.Sprint("g", g), coin(rng, x+0.5*math.Sin(g*g)), x)
	}},
	// With so few values of x the sample has the table's knots. Other knots would be another model.
	"a smooth": {logistic("y ~ s(x) + w"), yxw, func(rng *rand.Rand, _ int) shard.Row {
		x, w := float64(rng.IntN(100))/25, rng.NormFloat64()
		return numbers(coin(rng, math.Sin(2*x)+w), x, w)
	}},
}

package model_test

import (
	"math"

	"github.com/boostvi/boostvi/model"
)

func logCloglog(x precise) precise { return x.exp().neg().log1mExp() }

func twoLogits(e extremes) (z, _ []float64) { return []float64{e.logit(), e.logit()}, nil }

var sweptOperations = map[string]swept{
	"Exp":      unaryCase(signed(-20, 2.8), expr.Exp, precise.exp),
	"Expm1":    unaryCase(signed(-20, 2.8), expr.Expm1, precise.expm1),
	"Log":      unaryCase(sized(-300, 300), expr.Log, precise.log),
	"Log1p":    unaryCase(sized(-40, 40), expr.Log1p, precise.log1p),
	"Sqrt":     unaryCase(sized(-300, 300), expr.Sqrt, precise.sqrt),
	"Softplus": unaryCase(extremes.logit, expr.Softplus, precise.softplus),
	"Logistic": unaryCase(signed(-3, 2), expr.Logistic, func(x precise) precise { return x.logLogistic().exp() }),
	"Logit":    unaryCase(sized(-30, 0), expr.Logit, func(p precise) precise { return p.log().sub(p.neg().log1p()) }),
	"Sin":      unaryCase(signed(-20, 9), expr.Sin, precise.sin),
	"Cos":      unaryCase(signed(-9, 9), expr.Cos, func(x precise) precise { return x.add(pi.div(2)).sin() }),
	"Atan":     unaryCase(signed(-20, 20), expr.Atan, precise.atan),
	"Tanh":     unaryCase(signed(-20, 1.6), expr.Tanh, func(x precise) precise { return x.mul(2).expm1().div(x.mul(2).exp().add(1)) }),
	"Erf": unaryCase(signed(-20, 0.9), expr.Erf, func(x precise) precise {
		return x.mul(exact(2).sqrt()).logNormalCDF().exp().mul(2).sub(1)
	}),
	"Lgamma":           unaryCase(sized(-30, 30), expr.Lgamma, precise.lgamma),
	"log logistic":     unaryCase(extremes.logit, func(x expr) expr { return one.Div(x.Neg().Exp().Add(1)).Log() }, precise.logLogistic),
	"log 1 - logistic": unaryCase(extremes.logit, func(x expr) expr { return one.Sub(x.Neg().Exp().Div(x.Neg().Exp().Add(1))).Log() }, precise.logLogistic),
	"log 1 + tanh":     unaryCase(extremes.logit, func(x expr) expr { return x.Div(2).Tanh().Add(1).Div(2).Log() }, precise.logLogistic),
	"log probit":       unaryCase(signed(-2, 9), func(x expr) expr { return model.Probit.Inverse(x).Log() }, precise.logNormalCDF),
	"log 1 - probit":   unaryCase(signed(-2, 2), func(x expr) expr { return one.Sub(model.Probit.Inverse(x.Neg())).Log() }, precise.logNormalCDF),
	"log cloglog":      unaryCase(extremes.logit, func(x expr) expr { return model.Cloglog.Inverse(x).Log() }, logCloglog),
	"log 1 - exp":      unaryCase(sized(-30, 3), func(x expr) expr { return one.Sub(x.Neg().Exp()).Log() }, func(x precise) precise { return x.neg().log1mExp() }),
	"log expm1":        unaryCase(sized(-30, 4), func(x expr) expr { return x.Expm1().Log() }, func(x precise) precise { return x.add(x.neg().log1mExp()) }),
	"Pow": {func(e extremes) (_, _ []float64) { return []float64{e.size(-20, 20), e.signed(-5, 1)}, nil },
		func(z, _ []expr) expr { return z[0].Pow(z[1]) }, func(z, _ []precise) precise { return z[0].log().mul(z[1]).exp() }},
	"Div": {func(e extremes) (_, _ []float64) { return []float64{e.signed(-90, 90), e.signed(-90, 90)}, nil },
		func(z, _ []expr) expr { return z[0].Div(z[1]) }, func(z, _ []precise) precise { return z[0].div(z[1]) }},
}

// normalised returns log softmax(z)[0].
func normalised(z, _ []precise) precise { return z[0].sub(z[1]).logLogistic() }

// scored draws a location, the log of a scale, and a datum up to 1e9 scales away.
func scored(e extremes) (z, data []float64) {
	location, scale := e.signed(-3, 12), e.size(-3, 30)
	return []float64{location, math.Log(scale), math.Log(e.size(-2, 12))}, []float64{location + scale*e.signed(-2, 9)}
}

func score(z, data []precise) precise { return data[0].sub(z[0]).div(z[1].exp()) }

// shaped draws the logs of a shape and of a rate, and a datum around their ratio.
func shaped(e extremes) (z, data []float64) {
	shape, rate := e.size(-4, 15), e.size(-20, 20)
	return []float64{math.Log(shape), math.Log(rate)}, []float64{math.Exp(max(e.around(shape), -300)) / rate}
}

func gammaTruth(shape, logRate, x precise) precise {
	return shape.mul(logRate.add(x.log())).sub(logRate.exp().mul(x)).sub(shape.lgamma()).sub(x.log())
}

func counted(e extremes) (z, data []float64) {
	y := e.count()
	return []float64{e.around(y), math.Log(e.size(-4, 16))}, []float64{y}
}

func poissonTruth(z, data []precise) precise {
	return data[0].mul(z[0]).sub(z[0].exp()).sub(data[0].add(1).lgamma())
}

func negBinomialTruth(z, data []precise) precise {
	y, size, logit := data[0], z[1].exp(), z[0].sub(z[1])
	return y.add(size).lgamma().sub(size.lgamma()).sub(y.add(1).lgamma()).add(y.mul(logit.logLogistic())).add(size.mul(logit.neg().logLogistic()))
}

// linkTruths gives log p and log(1 - p).
var linkTruths = map[model.Link]func(x precise) (below, above precise){
	model.Logit:   func(x precise) (_, _ precise) { return x.logLogistic(), x.neg().logLogistic() },
	model.Probit:  func(x precise) (_, _ precise) { return x.logNormalCDF(), x.neg().logNormalCDF() },
	model.Cloglog: func(x precise) (_, _ precise) { return logCloglog(x), x.exp().neg() },
}

func binomialCase(link model.Link) swept {
	return swept{func(e extremes) (z, data []float64) {
		y, rest := math.Floor(e.count()/2), math.Floor(e.count()/2)
		eta := e.around(y) - e.around(rest)
		if link != model.Logit || e.IntN(3) == 0 {
			eta = min(e.logit(), 600)
		}
		return []float64{eta}, []float64{y, y + rest}
	}, func(z, data []expr) expr { return model.Binomial(data[1], link.Inverse(z[0])).LogProb(data[0]) },
		func(z, data []precise) precise {
			y, rest := data[0], data[1].sub(data[0])
			logP, logQ := linkTruths[link](z[0])
			return y.mul(logP).add(rest.mul(logQ)).add(data[1].add(1).lgamma()).sub(y.add(1).lgamma()).sub(rest.add(1).lgamma())
		}}
}

func ordinalCase(link model.Link) swept {
	return swept{func(e extremes) (z, data []float64) {
		return []float64{max(e.logit(), -500), e.size(-3, 1.5)}, []float64{float64(e.IntN(3))}
	}, func(z, data []expr) expr {
		return model.Ordinal(link, z[0], model.Stack(model.Const(0), z[1].Mean())).LogProb(data[0])
	}, func(z, data []precise) precise {
		belowLow, aboveLow := linkTruths[link](z[0].neg())
		belowHigh, aboveHigh := linkTruths[link](z[1].sub(z[0]))
		switch {
		case data[0].float() != 1:
			return []precise{belowLow, {}, aboveHigh}[int(data[0].float())]
		case z[0].Sign() > 0:
			return belowHigh.add(belowLow.sub(belowHigh).log1mExp())
		}
		return aboveLow.add(aboveHigh.sub(aboveLow).log1mExp())
	}}
}

func timed(e extremes) (z, data []float64) {
	scale := e.size(-20, 20)
	return []float64{math.Log(e.size(-2, 1.3)), math.Log(scale)}, []float64{scale * e.size(-30, 8)}
}

func logHazard(z, data []precise) precise { return data[0].log().sub(z[1]).mul(z[0].exp()) }

func weibull(z []expr) model.Dist { return model.Weibull(z[0].Exp(), z[1].Exp()) }

var sweptDensities = map[string]swept{
	"LogAddExp": {twoLogits, func(z, _ []expr) expr { return z[0].Sub(model.LogAddExp(z[0], z[1])) }, normalised},
	"Softmax":   {twoLogits, func(z, _ []expr) expr { return model.Stack(z[0].Mean(), z[1].Mean()).Softmax().At(0).Log() }, normalised},
	"Categorical": {func(e extremes) (z, data []float64) { return []float64{e.logit(), e.logit()}, []float64{0} },
		func(z, data []expr) expr { return model.CategoricalLogit(rowsOf(z[0], z[1])).LogProb(data[0]) }, normalised},
	"Normal": {scored, func(z, data []expr) expr { return model.Normal(z[0], z[1].Exp()).LogProb(data[0]) },
		func(z, data []precise) precise { return score(z, data).logNormalDensity().sub(z[1]) }},
	"Normal tail": {scored, func(z, data []expr) expr { return model.Normal(z[0], z[1].Exp()).LogSurvival(data[0]) },
		func(z, data []precise) precise { return score(z, data).neg().logNormalCDF() }},
	"Laplace": {scored, func(z, data []expr) expr { return model.Laplace(z[0], z[1].Exp()).LogProb(data[0]) },
		func(z, data []precise) precise { return score(z, data).abs().add(z[1]).add(ln2).neg() }},
	"Cauchy": {scored, func(z, data []expr) expr { return model.Cauchy(z[0], z[1].Exp()).LogProb(data[0]) },
		func(z, data []precise) precise { return score(z, data).square().log1p().add(z[1]).add(pi.log()).neg() }},
	"Cauchy tail": {scored, func(z, data []expr) expr { return model.Cauchy(z[0], z[1].Exp()).LogCDF(data[0]) },
		func(z, data []precise) precise { return score(z, data).atan().div(pi).add(0.5).log() }},
	"StudentT": {scored, func(z, data []expr) expr { return model.StudentT(z[2].Exp(), z[0], z[1].Exp()).LogProb(data[0]) },
		func(z, data []precise) precise {
			df := z[2].exp()
			half := df.add(1).div(2)
			return half.lgamma().sub(df.div(2).lgamma()).sub(df.mul(pi).log().div(2)).sub(z[1]).sub(half.mul(score(z, data).square().div(df).log1p()))
		}},
	"LogNormal": {timed, func(z, data []expr) expr { return model.LogNormal(z[1], z[0].Neg().Exp()).LogProb(data[0]) },
		func(z, data []precise) precise {
			return logHazard(z, data).logNormalDensity().add(z[0]).sub(data[0].log())
		}},
	"Weibull": {timed, func(z, data []expr) expr { return weibull(z).LogProb(data[0]) },
		func(z, data []precise) precise {
			s := logHazard(z, data)
			return s.sub(s.exp()).add(z[0]).sub(data[0].log())
		}},
	"Weibull tail": {timed, func(z, data []expr) expr { return model.Censored(weibull(z), -1).LogProb(data[0]) },
		func(z, data []precise) precise { return logCloglog(logHazard(z, data)) }},
	"Exponential": {timed, func(z, data []expr) expr { return model.Exponential(z[1].Neg().Exp()).LogProb(data[0]) },
		func(z, data []precise) precise { return gammaTruth(exact(1), z[1].neg(), data[0]) }},
	"Gamma": {shaped, func(z, data []expr) expr { return model.Gamma(z[0].Exp(), z[1].Exp()).LogProb(data[0]) },
		func(z, data []precise) precise { return gammaTruth(z[0].exp(), z[1], data[0]) }},
	"InverseGamma": {func(e extremes) (z, data []float64) { z, data = shaped(e); return z, []float64{1 / data[0]} },
		func(z, data []expr) expr { return model.InverseGamma(z[0].Exp(), z[1].Exp()).LogProb(data[0]) },
		func(z, data []precise) precise {
			return gammaTruth(z[0].exp(), z[1], exact(1).div(data[0])).sub(data[0].log().mul(2))
		}},
	"Beta": {func(e extremes) (z, _ []float64) {
		a, b := e.size(-5, 15), e.size(-5, 15)
		return []float64{math.Log(a), math.Log(b), e.around(a) - e.around(b)}, nil
	}, func(z, _ []expr) expr { return model.Beta(z[0].Exp(), z[1].Exp()).LogProb(z[2].Logistic()) },
		func(z, _ []precise) precise {
			a, b := z[0].exp(), z[1].exp()
			return a.sub(1).mul(z[2].logLogistic()).add(b.sub(1).mul(z[2].neg().logLogistic())).add(a.add(b).lgamma()).sub(a.lgamma()).sub(b.lgamma())
		}},
	"PoissonLog":  {counted, func(z, data []expr) expr { return model.PoissonLog(z[0]).LogProb(data[0]) }, poissonTruth},
	"Poisson":     {counted, func(z, data []expr) expr { return model.Poisson(z[0].Sub(math.Ln2).Exp().Mul(2)).LogProb(data[0]) }, poissonTruth},
	"NegBinomial": {counted, func(z, data []expr) expr { return model.NegBinomial(z[0].Exp(), z[1].Exp()).LogProb(data[0]) }, negBinomialTruth},
	"ZeroInflated": {counted, func(z, data []expr) expr {
		return model.ZeroInflated(z[1].Mul(25).Logistic(), model.PoissonLog(z[0])).LogProb(data[0])
	},
		func(z, data []precise) precise {
			zero, other := z[1].mul(25).logLogistic(), z[1].mul(-25).logLogistic().add(poissonTruth(z, data))
			if data[0].Sign() > 0 {
				return other
			}
			return zero.add(other.sub(zero).softplus())
		}},
	"binomial logit": binomialCase(model.Logit), "binomial probit": binomialCase(model.Probit), "binomial cloglog": binomialCase(model.Cloglog),
	"ordinal logit": ordinalCase(model.Logit), "ordinal probit": ordinalCase(model.Probit), "ordinal cloglog": ordinalCase(model.Cloglog),
}

package main

import "github.com/boostvi/boostvi/regress"

// row is one regression. peers.R knows it by its name, whose first part names the data.
type row struct {
	name, peer string
	spec       regress.Spec
	// nuts says that peers.R can sample it.
	nuts bool
}

const (
	salamanders = "count ~ mined + (1 | site)"
	housing     = "Sat ~ Infl + Type + Cont"
	lung        = "Surv(time, status) ~ age + sex"
)

var satisfaction = map[string][]string{"Sat": {"Low", "Medium", "High"}}

var rows = []row{
	{"sleepstudy", "lmer", regress.Spec{Formula: "Reaction ~ Days + (Days | Subject)"}, true},
	{"sleepstudy-uncorrelated", "lmer", regress.Spec{Formula: "Reaction ~ Days + (Days || Subject)"}, false},
	{"cbpp", "glmer", regress.Spec{Formula: "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)"}, true},
	{"Pastes", "lmer", regress.Spec{Formula: "strength ~ (1 | batch/cask)"}, true},
	{"Salamanders-poisson", "glmmTMB", regress.Spec{Formula: salamanders, Family: "zero-inflated-poisson"}, true},
	{"Salamanders-negative-binomial", "glmmTMB", regress.Spec{Formula: salamanders, Family: "zero-inflated-negative-binomial"}, false},
	{"housing-ordinal", "polr", regress.Spec{Formula: housing, Family: "ordinal", Weights: "Freq", Levels: satisfaction}, false},
	{"housing-categorical", "multinom", regress.Spec{Formula: housing, Family: "categorical", Weights: "Freq", Levels: satisfaction}, false},
	{"lung-weibull", "survreg", regress.Spec{Formula: lung, Family: "weibull"}, true},
	{"lung-lognormal", "survreg", regress.Spec{Formula: lung, Family: "lognormal"}, false},
	{"mcycle", "gam", regress.Spec{Formula: "accel ~ s(times)"}, false},
	{"toenail", "glmer", regress.Spec{Formula: "outcome ~ treatment*time + (1 | patientID)", Family: "bernoulli"}, true},
	{"grouseticks", "glmer", regress.Spec{
		Formula: "TICKS ~ factor(YEAR) + cHEIGHT + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION)", Family: "poisson"}, true},
	{"InstEval", "lmer", regress.Spec{Formula: "y ~ service + (1 | s) + (1 | d) + (1 | dept)"}, false},
}

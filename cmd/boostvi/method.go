package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/vi"
)

const (
	defaultAlgorithm   = "default"
	publishedAlgorithm = "published"
	automaticComponent = "auto"
)

// method is how a fit was made. A continued fit keeps whatever its flags leave alone.
type method struct {
	Algorithm string `json:"algorithm"`
	Step      string `json:"step,omitempty"`
	Component string `json:"component"`
	Seed      uint64 `json:"seed"`
}

var componentFamilies = map[string]vi.Family{
	automaticComponent: {},
	"normal":           vi.Normal(),
	"diagonal-normal":  vi.DiagNormal(),
	"low-rank-normal":  vi.LowRankNormal(0),
	"diagonal-laplace": vi.DiagLaplace(),
	"student-t":        vi.StudentT(0),
}

var publishedSteps = map[string]boost.Published{
	"fully-corrective": {Step: boost.FullyCorrective},
	"line-search":      {Step: boost.LineSearch},
	"fixed":            {Step: boost.FixedStep},
}

// methodFlags are the flags that become boost.Settings.
type methodFlags struct {
	method
	budgets boost.Settings
	chains  string
}

func (m *methodFlags) define(flags *pflag.FlagSet) {
	b := &m.budgets
	seedVar(flags, &m.Seed)
	flags.IntVar(&b.MaxComponents, "max-components", 0, "stop at `N` components in all (default: automatic)")
	flags.Int64Var(&b.MaxEvaluations, "max-evaluations", 0, "stop after `N` evaluations of the model")
	flags.DurationVar(&b.MaxTime, "max-time", 0, "stop after this `TIME`, such as 30s or 5m")
	flags.IntVar(&b.Workers, "workers", 0, "use `N` cores, which does not change the result (default: all)")
	flags.IntVar(&b.BatchSize, "batch-size", 0, "fit on minibatches of `N` rows, or on all with -1 (default: automatic)")
	choiceVar(flags, &m.chains, "chains", "when Hamiltonian chains verify and correct the fit", "auto", "never", "always")
	choiceVar(flags, &m.Component, "component", "the kind of mixture component", slices.Sorted(maps.Keys(componentFamilies))...)
	choiceVar(flags, &m.Algorithm, "algorithm", "the boosting algorithm", defaultAlgorithm, publishedAlgorithm)
	flags.Lookup("algorithm").DefValue = "" // or the help would say "default default"
	choiceVar(flags, &m.Step, "step", "the published algorithm's step rule", "fully-corrective", "line-search", "fixed")
}

// inherit takes from a saved fit each choice that the command line does not make.
func (m *methodFlags) inherit(saved method, flags *pflag.FlagSet) {
	if !flags.Changed("algorithm") {
		m.Algorithm = saved.Algorithm
	}
	if !flags.Changed("step") && saved.Step != "" {
		m.Step = saved.Step
	}
	if !flags.Changed("component") {
		m.Component = saved.Component
	}
	if !flags.Changed("seed") {
		m.Seed = saved.Seed
	}
}

func (m *methodFlags) settings(flags *pflag.FlagSet) (*boost.Settings, error) {
	s := m.budgets
	s.Seed = m.Seed
	switch m.chains {
	case "never":
		s.Chains = boost.ChainsNever
	case "always":
		s.Chains = boost.ChainsAlways
	}
	if s.MaxComponents < 0 || s.MaxEvaluations < 0 || s.MaxTime < 0 || s.Workers < 0 {
		return nil, usagef("--max-components, --max-evaluations, --max-time and --workers cannot be negative")
	}
	var knownFamily, knownAlgorithm bool
	s.Family, knownFamily = componentFamilies[m.Component]
	switch m.Algorithm {
	case publishedAlgorithm:
		s.Published = new(boost.Published)
		*s.Published, knownAlgorithm = publishedSteps[m.Step]
	case defaultAlgorithm:
		if flags.Changed("step") {
			return nil, usagef("--step needs --algorithm published")
		}
		m.Step, knownAlgorithm = "", true
	}
	if !knownFamily || !knownAlgorithm {
		return nil, fmt.Errorf("the saved method (%q, %q, %q) is not known here; choose one with --algorithm, --step and --component",
			m.Algorithm, m.Step, m.Component)
	}
	return &s, nil
}

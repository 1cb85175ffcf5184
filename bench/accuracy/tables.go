package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/vi"
)

// density is one of the known densities, drawn anew from each seed if it is random.
type density struct {
	name string
	make func(seed uint64) targets.Known
	bar  float64
}

func fixed(k targets.Known, bar float64) density {
	return density{k.Name, func(uint64) targets.Known { return k }, bar}
}

func knownDensities() []density {
	return []density{
		fixed(targets.TwoModes(), 0.01), fixed(targets.FourModes(), 0.01), fixed(targets.Cauchy(), 0.02),
		fixed(targets.Banana(), 0.02), fixed(targets.Funnel(), 0.05),
		{"eight modes", targets.EightModes, 0.02}, {"GMM20", targets.GMM20, 0.02},
	}
}

// row returns the default fit of d. The worst seed may reach twice the bar.
func (d density) row() row {
	return row{name: d.name, bar: d.bar, worstBar: 2 * d.bar, target: func(seed uint64) vi.Target { return d.make(seed).Target() }}
}

// regression returns the default fit of a data set. The worst seed may be 0.1 over the bar.
func regression(name string, target vi.Target, bar float64) row {
	return row{name: name, bar: bar, worstBar: bar + 0.1, target: func(uint64) vi.Target { return target }}
}

func runTables(w io.Writer, o options) (bool, error) {
	cancer, err := targets.BreastCancer(o.cancer)
	if err != nil {
		return false, fmt.Errorf("%w (run from the repository's root, or give -cancer)", err)
	}
	var known []row
	for _, d := range knownDensities() {
		known = append(known, d.row())
	}
	twoModes, cauchy := known[0], known[2]
	regressions := []row{regression("breast cancer", cancer, 78.35)}
	fromValues := []row{known[0].fromValues(), known[1].fromValues(), known[3].fromValues()}
	if o.german != "" {
		german, err := targets.GermanCredit(o.german)
		if err != nil {
			return false, err
		}
		regressions = append(regressions, regression("German credit", german, 585.14))
		fromValues = append(fromValues, regression("German credit", german, 585.3).fromValues().slow())
	} else {
		fmt.Fprintf(w, "German credit is skipped: give its file with -german.\n\n")
	}

	var rules []row
	for _, rule := range []boost.StepRule{boost.FixedStep, boost.LineSearch, boost.FullyCorrective} {
		r := twoModes.with(rule.String(), boost.Settings{Published: &boost.Published{Step: rule}})
		r.bar, r.worstBar, r.seeds = 0.1, 0, 20
		rules = append(rules, r)
	}
	six := regression("breast cancer", cancer, 78.7).with("6 components", boost.Settings{MaxComponents: 6})
	arm := regression("planar arm", targets.PlanarArm(), 12).with("300 components", boost.Settings{MaxComponents: 300}).slow()
	others := append(fromValues, six, arm,
		cauchy.with("Student-t, at most 2", boost.Settings{Family: vi.StudentT(0), MaxComponents: 2}),
		density{"wide", func(seed uint64) targets.Known { return targets.Wide(2000, 5, seed) }, 0.5}.row())
	if o.stretch {
		r := regression("breast cancer", cancer, 78.00).with("160 components", boost.Settings{MaxComponents: 160, Tolerance: 1e-4})
		r.seeds = 1
		others = append(others, r)
	}

	ok, ran := true, false
	for _, t := range []table{
		{"Known densities", "KL", known, true},
		{"Logistic regression", "-ELBO", regressions, true},
		{"The published step rules, in 10 rounds", "KL", rules, false},
		{"Other targets and families", "KL or -ELBO", others, false},
	} {
		met, rows, err := t.print(w, o)
		if err != nil {
			return false, err
		}
		ok, ran = ok && met, ran || rows > 0
	}
	for _, large := range largeFits {
		if o.quick || !strings.Contains(large.name, o.only) {
			continue
		}
		fmt.Fprintf(w, "## %s\n\n", large.name)
		met, err := large.run(w)
		if err != nil {
			return false, err
		}
		ok, ran = ok && met, true
	}
	if !ran {
		return false, fmt.Errorf("no row's name contains %q", o.only)
	}
	return ok, nil
}

// Package hierarchies holds hierarchical posteriors with known answers, and scores a
// fit against them.
//
//	problem, err := hierarchies.Load("radon_mn", sources)
//	target, err := problem.Target()
//	worst, variable, err := problem.Score(post)
//
// [Problem.Fit] does the last two around a fit, and times it. reference/README.md says
// how the answers were computed, and how to export the data that come from R.
package hierarchies

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
	"github.com/boostvi/boostvi/bench/internal/usage"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

// Bar is the largest acceptable error; see [Reference.Error].
const Bar = 0.1

type fields = posteriordb.Fields

// Posterior is a model with the places of its data and of its answer.
type Posterior struct {
	Name string
	// Large marks those that take long to fit.
	Large bool

	data      func(Sources) (dataSet, error)
	target    func(*fields) (vi.Target, error)
	reference func(*fields) (Reference, error)
	// name turns the draws of a target that is no vi.Namer into the reference's variables.
	name func(*posterior.Draws) *posterior.Draws
}

// Real returns the ten posteriors of real data that are raced against NUTS.
func Real() []Posterior {
	return []Posterior{
		{Name: "pilots", data: fromDatabase("pilots"), target: built(pilots), reference: stored("pilots", 1)},
		{Name: "sleepstudy", data: fromJSON("sleepstudy.json"), target: built(sleepStudy), reference: stored("sleepstudy", 1)},
		{Name: "radon_mn", data: fromDatabase("radon_mn"), target: built(radonMinnesota), reference: stored("radon_mn", 1)},
		{Name: "election88", data: fromDatabase("election88"), target: built(election), reference: stored("election88", 1), Large: true},
		{Name: "nile", data: fromJSON("nile.json"), target: built(nile(1)), reference: stored("nile", 1)},
		{Name: "nile_noncentred", data: fromJSON("nile.json"), target: built(nileNonCentred), reference: stored("nile", 1)},
		{Name: "irt_2pl", data: fromDatabase("irt_2pl"), target: built(itemResponse), reference: stored("irt_2pl", 1), Large: true},
		{Name: "radon_all", data: fromDatabase("radon_all"), target: built(radonAll), reference: stored("radon_all", 1), Large: true},
		{Name: "lsat", data: fromDatabase("lsat_data"), target: built(lsat), reference: stored("lsat", 1), Large: true},
		{Name: "bym2", data: fromDatabase("traffic_accident_nyc"), target: built(bym2), reference: stored("bym2", 1), Large: true},
	}
}

// All returns [Real], then three of them in other forms, then three hard shapes.
func All() []Posterior {
	return append(Real(), []Posterior{
		{Name: "nile_1e-6", data: fromJSON("nile.json"), target: built(nile(1e-6)), reference: stored("nile", 1e-6)},
		{Name: "nile_1e6", data: fromJSON("nile.json"), target: built(nile(1e6)), reference: stored("nile", 1e6)},
		{Name: "radon_mn_func", data: fromDatabase("radon_mn"), target: radonByHand, reference: stored("radon_mn", 1), name: nameRadon},
		{Name: "funnel", data: noData, target: built(funnel), reference: funnelReference},
		{Name: "volatility", data: volatilityData, target: built(volatility), reference: stored("volatility", 1), Large: true},
		{Name: "horseshoe", data: crimeData, target: built(horseshoe), reference: stored("horseshoe", 1)},
	}...)
}

func built(write func(*model.Builder, *fields)) func(*fields) (vi.Target, error) {
	return func(d *fields) (vi.Target, error) {
		b := model.New()
		write(b, d)
		return b.Build()
	}
}

// Problem is a posterior with its data in memory.
type Problem struct {
	Posterior
	dataSet
	answer func() (Reference, error)
}

// Load returns the problem of the posterior of [All] that has the given name.
func Load(name string, s Sources) (*Problem, error) {
	all := All()
	i := slices.IndexFunc(all, func(p Posterior) bool { return p.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("hierarchies: there is no posterior %q", name)
	}
	return all[i].Load(s)
}

// Load reads or generates the posterior's data.
func (p Posterior) Load(s Sources) (*Problem, error) {
	data, err := p.data(s)
	if err != nil {
		return nil, fmt.Errorf("the data of %s: %w", p.Name, err)
	}
	answer := sync.OnceValues(func() (Reference, error) { return p.reference(&data.fields) })
	return &Problem{p, data, answer}, nil
}

// Target builds the target from the data.
func (p *Problem) Target() (vi.Target, error) {
	d := p.fields
	target, err := p.target(&d)
	if d.Missing() != "" {
		return nil, fmt.Errorf("the data of %s have no %s", p.Name, d.Missing())
	}
	return target, err
}

// Reference returns the right answer. The first call may have to compute it.
func (p *Problem) Reference() (Reference, error) { return p.answer() }

// Summary returns the summary of a fit that [Reference.Error] takes.
func (p *Problem) Summary(post *posterior.Posterior) *posterior.Summary {
	if p.name != nil {
		return p.name(post.Draws()).Summary(Quartiles...)
	}
	return post.Summary(Quartiles...)
}

// Score returns a fit's error with the variable that has it.
func (p *Problem) Score(post *posterior.Posterior) (worst float64, variable string, err error) {
	reference, err := p.Reference()
	worst, variable = reference.Error(p.Summary(post))
	return worst, variable, err
}

// Run is a scored fit.
type Run struct {
	Result  *boost.Result
	Summary *posterior.Summary
	// Error is that of Variable, the worst.
	Error    float64
	Variable string
	// CPUSeconds covers building the target, fitting and summarising. PeakBytes is the
	// process's peak of memory up to then.
	CPUSeconds, PeakBytes float64
}

// Fit goes from the data to a summary, and scores that.
func (p *Problem) Fit(settings *boost.Settings) (*Run, error) {
	began := usage.CPUSeconds()
	target, err := p.Target()
	if err != nil {
		return nil, err
	}
	result, err := boost.Fit(context.Background(), target, settings)
	if err != nil {
		return nil, err
	}
	post, err := posterior.New(result, target)
	if err != nil {
		return nil, err
	}
	run := &Run{Result: result, Summary: p.Summary(post)}
	run.CPUSeconds, run.PeakBytes = usage.CPUSeconds()-began, usage.PeakBytes()
	reference, err := p.Reference()
	if err != nil {
		return nil, err
	}
	run.Error, run.Variable = reference.Error(run.Summary)
	return run, nil
}

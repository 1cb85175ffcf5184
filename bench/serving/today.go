package main

import (
	"fmt"

	"github.com/boostvi/boostvi/bench/internal/usage"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/vi"
)

func init() {
	jobs["arms"] = func(seed uint64) { saved(must(fit(arms(), boost.Settings{Seed: seed}).Compact(0)).Save) }
	for _, levels := range levelCounts {
		jobs[fmt.Sprint("predict ", levels, " levels")] = func(seed uint64) { predictByRow(levels, seed) }
	}
	for name, build := range map[string]func(tags) vi.Target{"sparse, model": tags.model, "sparse, glm": tags.glm} {
		jobs[name] = func(seed uint64) {
			t := newTags(seed)
			t.measure(func() vi.Target { return build(t) }, boost.Settings{Seed: seed})
		}
	}
}

func predictByRow(levels int, seed uint64) {
	data := users(levels, seed)
	m := must(glm.New(glm.Bernoulli, data, nil))
	compact := must(m.Compact(fit(m, settingsFor(levels, seed)), 0))
	report("draws", float64(compact.Draws().Len()))
	file := saved(compact.Save)
	began := usage.CPUSeconds()
	p := must(glm.NewPredictor(must(posterior.LoadCompact(file)), nil))
	report("load and prepare, ms", 1e3*(usage.CPUSeconds()-began))

	rows := make([]glm.Row, len(data.Y))
	for i := range rows {
		if rows[i].X = data.X.RawRowView(i); levels > 0 {
			rows[i].Labels = data.Groups[0].Labels[i : i+1]
		}
	}
	timeCalls("mean", func(i int) { _, _, err := p.Mean(rows[i%len(rows)]); must(0, err) })
	timeCalls("interval", func(i int) { must(p.Predict(rows[i%len(rows)])) })
	timeCalls("draw", func(i int) { must(p.Draw(rows[i%len(rows)], uint64(i))) })
}

// i returns the row of each entry.
func (t tags) i() []int {
	rows := make([]int, len(t.j))
	for k := range rows {
		rows[k] = k / tagsPerRow
	}
	return rows
}

func (t tags) model() vi.Target {
	return t.logistic(func(beta model.Expr) model.Expr {
		return model.MatMul(model.Sparse(tagRows, tagColumns, t.i(), t.j, nil), beta)
	})
}

func (t tags) glm() vi.Target {
	data := glm.Data{Y: t.y, Sparse: &glm.Sparse{Rows: tagRows, Cols: tagColumns, I: t.i(), J: t.j}}
	return must(glm.New(glm.Bernoulli, data, &glm.Options{NoIntercept: true, Coefficients: glm.NormalPrior(0, tagSD)}))
}

package main

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/vi"
)

// ofRelease ends the names of the jobs that do the work as the first release could.
const ofRelease = ", release"

func init() {
	jobs["arms"+ofRelease] = func(seed uint64) { saved(fit(arms(), boost.Settings{Seed: seed}).Save) }
	for _, levels := range levelCounts {
		jobs[fmt.Sprint("predict ", levels, " levels", ofRelease)] = func(seed uint64) { predictByTable(levels, seed) }
	}
	jobs["sparse"+ofRelease] = sparseByIndex
}

func predictByTable(levels int, seed uint64) {
	data := users(levels, seed)
	p := fit(must(glm.New(glm.Bernoulli, data, nil)), settingsFor(levels, seed))
	saved(p.Save)
	timeCalls("interval", func(i int) {
		i %= len(data.Y)
		row := glm.Data{X: mat.NewDense(1, data.X.RawMatrix().Cols, data.X.RawRowView(i))}
		for _, g := range data.Groups {
			row.Groups = append(row.Groups, glm.Group{Name: g.Name, Labels: g.Labels[i : i+1]})
		}
		must(glm.Predict(p, glm.Bernoulli, row, nil))
	})
}

func sparseByIndex(seed uint64) {
	t := newTags(seed)
	product := func(beta model.Expr) model.Expr {
		sum := model.Const(0)
		for k := range tagsPerRow {
			index := make([]int, tagRows)
			for i := range index {
				index[i] = t.j[i*tagsPerRow+k]
			}
			sum = sum.Add(beta.Index(index))
		}
		return sum
	}
	t.measure(func() vi.Target { return t.logistic(product) }, boost.Settings{Seed: seed})
}

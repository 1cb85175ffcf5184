package target

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/internal/infer/plan"
)

// Name names coordinate i for a message: by the user's name for it, if it has one.
func (e *Evaluator) Name(i int) string {
	if namer, ok := e.Target.(Namer); ok {
		// Quantities line up with coordinates only when there are as many of each.
		if names := namer.Names(); len(names) == e.Dim {
			return names[i]
		}
	}
	return fmt.Sprintf("coordinate %d", i)
}

// CoordinateNames names each coordinate by the next quantity in order that moves with it.
func CoordinateNames(namer Namer, z []float64) []string {
	all := namer.Names()
	if len(all) == 0 || !plan.For(plan.Size{Dim: len(z)}).ProbeNames {
		return nil
	}
	points, values := mat.NewDense(2, len(z), slices.Concat(z, z)), mat.NewDense(2, len(all), nil)
	names, next := make([]string, len(z)), 0
	for j, v := range z {
		points.Set(1, j, v+1e-3*(1+math.Abs(v)))
		if namer.Values(values, points) != nil {
			return nil
		}
		points.Set(1, j, v)
		for k := range all {
			if i := (next + k) % len(all); values.At(0, i) != values.At(1, i) {
				names[j], next = all[i], i+1
				break
			}
		}
	}
	return names
}

package mixture_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/mixture"
)

func Example() {
	left, err := mixture.NewDiagNormal([]float64{-1, 0}, []float64{1, 1})
	if err != nil {
		log.Fatal(err)
	}
	right, err := mixture.NewNormal([]float64{3, 0}, mat.NewSymDense(2, []float64{1, 0.5, 0.5, 1}))
	if err != nil {
		log.Fatal(err)
	}
	m, err := mixture.New([]float64{3, 1}, left, right)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("mean", m.Mean(nil), "variance", m.Variance(nil))
	fmt.Printf("log density at (-1, 0): %.4f\n", m.LogProb([]float64{-1, 0}))

	draws := mat.NewDense(1000, 2, nil)
	m.Sample(draws, rand.NewPCG(1, 2))
	fmt.Println(len(m.LogProbs(nil, draws)), "log densities")
	// Output:
	// mean [0 0] variance [4 1]
	// log density at (-1, 0): -2.1256
	// 1000 log densities
}

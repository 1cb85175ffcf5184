package plot_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/posterior/plot"
	"github.com/boostvi/boostvi/vi"
)

func Example() {
	twoModes := vi.Func(1, func(grad, z []float64) float64 {
		if grad != nil {
			grad[0] = 2*math.Tanh(2*z[0]) - z[0]
		}
		return 2*math.Abs(z[0]) + math.Log1p(math.Exp(-4*math.Abs(z[0]))) - z[0]*z[0]/2
	})
	result, err := boost.Fit(context.Background(), twoModes, nil)
	if err != nil {
		log.Fatal(err)
	}
	p, err := posterior.New(result, twoModes)
	if err != nil {
		log.Fatal(err)
	}
	figure, err := plot.Marginals(p, "z")
	if err != nil {
		log.Fatal(err)
	}
	var svg bytes.Buffer // or figure.Save("marginals.png")
	if err := figure.WriteSVG(&svg); err != nil {
		log.Fatal(err)
	}
	fmt.Println("names its axis:", bytes.Contains(svg.Bytes(), []byte(">z[1]</text>")))
	// Output: names its axis: true
}

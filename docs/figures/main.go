// Figures draws the README's picture: a banana-shaped density fitted by 1, 3 and 10 components.
//
//	go run ./docs/figures -out docs/banana.png
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"image/color"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/testkit/targets"
	"github.com/boostvi/boostvi/mixture"
)

// radius is that of the circle which holds 95% of a standard normal in the plane.
var radius = math.Sqrt(-2 * math.Log(0.05))

func main() {
	out := flag.String("out", "docs/banana.png", "the PNG file to write")
	flag.Parse()
	if err := run(*out); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	var panels []*plot.Plot
	for _, components := range []int{1, 3, 10} {
		result, err := boost.Fit(context.Background(), targets.Banana().Target(), &boost.Settings{Seed: 1, MaxComponents: components})
		if err != nil {
			return err
		}
		panels = append(panels, panel(result))
	}
	image := vgimg.NewWith(vgimg.UseWH(720, 270), vgimg.UseDPI(144))
	canvas := draw.New(image)
	tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 10, PadTop: 8, PadBottom: 26, PadLeft: 6, PadRight: 6}
	for j, p := range panels {
		p.Draw(tiles.At(canvas, j, 0))
	}
	caption := panels[0].Title.TextStyle
	caption.Font.Size, caption.Color = 11, color.Gray{Y: 0x50}
	canvas.FillText(caption, vg.Point{X: canvas.Center().X, Y: 20}, "Grey: 95% of the true density.   Blue: draws from the fit.   Orange: 95% of each component.")
	var file bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: image}).WriteTo(&file); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}

func panel(result *boost.Result) *plot.Plot {
	q, p := result.Mixture, plot.New()
	noun := "components"
	if q.Len() == 1 {
		noun = "component"
	}
	// The target is normalised, so the KL divergence is minus the ELBO.
	p.Title.Text = fmt.Sprintf("%d %s: KL %.2f", q.Len(), noun, -result.ELBO)
	p.Title.TextStyle.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 14}
	p.HideAxes()

	truth := outline(func(u, v float64) (x, y float64) { return 10 * u, 10 - 10*u*u + v })
	p.Add(&plotter.Polygon{XYs: []plotter.XYs{truth}, Color: color.Gray{Y: 0xd0}})

	draws, points := mat.NewDense(700, 2, nil), plotter.XYs{}
	q.Sample(draws, rand.NewPCG(1, 1))
	for i := range draws.RawMatrix().Rows {
		points = append(points, plotter.XY{X: draws.At(i, 0), Y: draws.At(i, 1)})
	}
	p.Add(&plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: color.NRGBA{0x00, 0x5a, 0x9c, 0xa0}, Radius: 0.9, Shape: draw.CircleGlyph{}}})

	for k := range q.Len() {
		if normal, ok := q.Component(k).(*mixture.Normal); ok {
			m, l := normal.Location(nil), normal.Cholesky(nil)
			ellipse := outline(func(u, v float64) (x, y float64) { return m[0] + l.At(0, 0)*u, m[1] + l.At(1, 0)*u + l.At(1, 1)*v })
			p.Add(&plotter.Line{XYs: ellipse, LineStyle: draw.LineStyle{Color: color.RGBA{0xd5, 0x5e, 0x00, 0xff}, Width: 0.8}})
		}
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = -25, 25, -42, 15
	return p
}

// outline returns where a map takes the circle that holds 95% of a standard normal.
func outline(f func(u, v float64) (x, y float64)) plotter.XYs {
	points := make(plotter.XYs, 401)
	for i := range points {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(points)-1))
		points[i].X, points[i].Y = f(radius*cos, radius*sin)
	}
	return points
}

package main

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
)

// The shapes differ as well as the colours, which are Okabe and Ito's.
var chartGlyphs = map[string]draw.GlyphStyle{
	methodOurs:       {Color: color.RGBA{0, 114, 178, 255}, Radius: 4, Shape: draw.CircleGlyph{}},
	methodNUTS:       {Color: color.RGBA{213, 94, 0, 255}, Radius: 4, Shape: draw.BoxGlyph{}},
	methodDenseNUTS:  {Color: color.RGBA{230, 159, 0, 255}, Radius: 4, Shape: draw.SquareGlyph{}},
	methodPathfinder: {Color: color.RGBA{0, 158, 115, 255}, Radius: 4, Shape: draw.PyramidGlyph{}},
	methodADVI:       {Color: color.RGBA{204, 121, 167, 255}, Radius: 4, Shape: draw.CrossGlyph{}},
}

// chartCeiling is the error at which worse ones, and failures, are drawn.
const chartCeiling = 10

// drawChart plots error against time, a point for each method and posterior, if there are any.
func drawChart(s *store, path string) error {
	p := plot.New()
	for _, method := range shownMethods {
		var points plotter.XYs
		for _, posterior := range posteriordb.All() {
			if m := s.fit(posterior.Name, method); m.Seconds > 0 && m.Error > 0 {
				points = append(points, plotter.XY{X: m.Seconds, Y: min(m.Error, chartCeiling)})
			}
		}
		if len(points) == 0 {
			continue
		}
		scatter, err := plotter.NewScatter(points)
		if err != nil {
			return err
		}
		scatter.GlyphStyle = chartGlyphs[method]
		p.Add(scatter)
		p.Legend.Add(method, scatter)
	}
	if p.X.Min > p.X.Max {
		return nil
	}

	bar := plotter.NewFunction(func(float64) float64 { return posteriordb.Bar })
	bar.Color, bar.Dashes = color.Gray{100}, []vg.Length{4, 3}
	p.Add(bar)
	p.Legend.Add(fmt.Sprint("error ", posteriordb.Bar), bar)
	p.Legend.Top = true

	p.Title.Text = "Error against time, one point for each posterior"
	p.X.Label.Text, p.Y.Label.Text = "CPU seconds", "Worst error in a mean or sd"
	p.X.Min, p.X.Max = powerOfTen(math.Floor, p.X.Min), powerOfTen(math.Ceil, 2*p.X.Max)
	p.Y.Min, p.Y.Max = min(0.01, p.Y.Min/1.2), 1.2*chartCeiling
	p.X.Scale, p.Y.Scale = plot.LogScale{}, plot.LogScale{}
	p.X.Tick.Marker = plot.LogTicks{Prec: -1}
	p.Y.Tick.Marker = plot.TickerFunc(func(low, high float64) []plot.Tick {
		ticks := plot.LogTicks{Prec: -1}.Ticks(low, high)
		for i, tick := range ticks {
			if tick.Label == fmt.Sprint(chartCeiling) {
				ticks[i].Label += "+"
			}
		}
		return ticks
	})
	return p.Save(18*vg.Centimeter, 11*vg.Centimeter, path)
}

func powerOfTen(round func(float64) float64, x float64) float64 {
	return math.Pow(10, round(math.Log10(x)))
}

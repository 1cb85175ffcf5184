package plot

import (
	"fmt"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/boostvi/boostvi/posterior"
)

// Marginals draws the density of each of up to 36 quantities. A curve departs from a
// normal one only where the draws prove that it must, which keeps out ripples.
func Marginals(p *posterior.Posterior, names ...string) (*Figure, error) {
	return marginals(p, names, false)
}

// Components draws each density as [Marginals] does, over the shares of it that belong
// to the mixture's components. It shows how the fit was made, and is not smoothed as hard.
func Components(p *posterior.Posterior, names ...string) (*Figure, error) {
	return marginals(p, names, true)
}

func marginals(p *posterior.Posterior, names []string, showComponents bool) (*Figure, error) {
	columns, omission, err := choose(p, names, 36)
	if err != nil {
		return nil, err
	}
	s := newSample(p, showComponents)
	across := int(math.Ceil(math.Sqrt(float64(len(columns)))))
	if len(columns) == 3 {
		across = 3
	}
	var panels [][]*gonumplot.Plot
	for chunk := range slices.Chunk(columns, across) {
		row := make([]*gonumplot.Plot, across)
		for j, column := range chunk {
			q := s.quantity(column)
			row[j] = s.marginal(&q, showComponents)
			row[j].X.Label.Text = q.name
		}
		panels = append(panels, row)
	}
	explanation := "The posterior density of each quantity."
	if showComponents && len(s.groups) == 1 {
		explanation = "The fit has one component."
	} else if showComponents {
		explanation = fmt.Sprintf("The black line is the posterior, the sum of the %d components in colour.", len(s.groups))
	}
	side := max(180, leastWidth/vg.Length(across))
	return newFigure(p, "Marginal densities", explanation+omission, panels, side*vg.Length(across), 0.66*side*vg.Length(len(panels))), nil
}

// marginal returns the panel of one density.
func (s *sample) marginal(q *quantity, showComponents bool) *gonumplot.Plot {
	panel := newPanel(5)
	hideAxis(&panel.Y)
	q.view.apply(&panel.X)
	if q.problem != "" {
		hideAxis(&panel.X)
		span{0, 1}.apply(&panel.Y)
		panel.Add(layer(func(c draw.Canvas, _ func(x, y float64) vg.Point) {
			style := textStyle(9, grey)
			style.XAlign = draw.XCenter
			c.FillText(style, c.Center(), q.problem)
		}))
		return panel
	}
	points := q.view.curvePoints
	total := make([]float64, curveCells)
	var shares []gonumplot.Plotter
	if showComponents && len(s.groups) > 1 {
		for k, rows := range s.groups {
			curve := s.curve(rows, q)
			floats.Add(total, curve)
			shares = append(shares, polyline(points(curve), lineStyle(0.8, palette[k%len(palette)]), nil))
		}
	} else {
		total = s.histogram(q).smooth()
	}
	span{0, 1.04 * slices.Max(total)}.apply(&panel.Y)
	panel.Add(polyline(points(total), draw.LineStyle{}, faint))
	panel.Add(shares...)
	panel.Add(polyline(points(total), lineStyle(1.3, ink), nil))
	return panel
}

// curvePoints places the value of each cell at its centre.
func (s span) curvePoints(curve []float64) plotter.XYs {
	xys := make(plotter.XYs, len(curve))
	for i, y := range curve {
		xys[i] = plotter.XY{X: s.low + (float64(i)+0.5)/float64(len(curve))*s.width(), Y: y}
	}
	return xys
}

// contourMasses are the shares of the posterior inside the contours of Pairs.
var contourMasses = []float64{0.5, 0.8, 0.95}

// Pairs draws each pair of up to 6 quantities, as draws under the contours that hold
// 50%, 80% and 95% of the posterior, with each one's density on the diagonal.
func Pairs(p *posterior.Posterior, names ...string) (*Figure, error) {
	columns, omission, err := choose(p, names, 6)
	if err != nil {
		return nil, err
	}
	s, n := newSample(p, true), len(columns)
	shown := s.draws.Resample(min(s.draws.Len(), 2400/n), rand.NewPCG(1, 1))
	quantities, panels := make([]quantity, n), make([][]*gonumplot.Plot, n)
	for i, column := range columns {
		quantities[i], panels[i] = s.quantity(column), make([]*gonumplot.Plot, n)
		panels[i][i] = s.marginal(&quantities[i], false)
		for j := range i {
			x, y := &quantities[j], &quantities[i]
			panel := newPanel(5)
			x.view.apply(&panel.X)
			y.view.apply(&panel.Y)
			panel.Add(scatter(shown, columns[j], column))
			if x.problem == "" && y.problem == "" {
				panel.Add(contours(s.surface(x, y), x.view, y.view))
			}
			panels[i][j] = panel
		}
		for j, panel := range panels[i][:i+1] { // the outer panels' scales serve their rows and columns
			if i < n-1 {
				panel.X.Tick.Marker = unlabelled{panel.X.Tick.Marker}
			}
			if j > 0 {
				panel.Y.Tick.Marker = unlabelled{panel.Y.Tick.Marker}
			}
		}
		if i > 0 {
			panels[i][0].Y.Label.Text = quantities[i].name
		}
	}
	for j, q := range quantities {
		panels[n-1][j].X.Label.Text = q.name
	}
	explanation := "Contours hold 50%, 80% and 95% of the posterior, and dots are draws."
	if n == 1 {
		explanation = "One quantity has no pair, so this is its density."
	}
	side := max(leastWidth, 160*vg.Length(n))
	return newFigure(p, "Pairs", explanation+omission, panels, side, 0.9*side), nil
}

func scatter(d *posterior.Draws, xColumn, yColumn int) layer {
	return func(c draw.Canvas, at func(x, y float64) vg.Point) {
		for i := range d.Len() {
			if point := at(d.Values.At(i, xColumn), d.Values.At(i, yColumn)); c.Contains(point) {
				c.DrawGlyph(dot(0.8, color.Gray{Y: 0xb0}), point)
			}
		}
	}
}

func contours(s surface, x, y span) layer {
	return func(c draw.Canvas, at func(x, y float64) vg.Point) {
		place := func(p [2]float64) vg.Point { return at(x.low+p[0]*x.width(), y.low+p[1]*y.width()) }
		for k, mass := range contourMasses {
			var path vg.Path
			if level := s.level(mass); level > 0 {
				s.withoutIslands(level).contour(level, func(from, to [2]float64) {
					path.Move(place(from))
					path.Line(place(to))
				})
			}
			c.SetLineStyle(lineStyle(1.4-0.4*vg.Length(k), blue))
			c.Stroke(path)
		}
	}
}

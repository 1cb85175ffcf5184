package plot

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"
	"strings"

	gonumplot "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/boostvi/boostvi/posterior"
)

const (
	// leastShare is the least of its axis that a 90% interval takes up: about four times the width of its dot.
	leastShare = 1.0 / 20
	rowHeight  = 14
	// axisRows is the height of a block's axis with the gap below it, in rows.
	axisRows = 2
)

// Intervals draws the median and the central 50% and 90% intervals of up to 250
// quantities, in order of their medians, with the numbers beside them. The elements of a
// variable such as "theta" stand together. Rows share an axis only if all stay visible on it.
func Intervals(p *posterior.Posterior, names ...string) (*Figure, error) {
	columns, omission, err := choose(p, names, 250)
	if err != nil {
		return nil, err
	}
	summary := p.Summary(0.05, 0.25, 0.5, 0.75, 0.95)
	var rows []intervalRow
	for _, column := range columns {
		e := summary.Estimates[column]
		rows = append(rows, intervalRow{e.Name, [5]float64(e.Quantiles)})
	}
	blocks := arrange(rows)
	explanation := "Medians, with 50% intervals (thick) and 90% intervals (thin, and in brackets)."
	if len(blocks) > 1 {
		explanation += " Each block has its own scale."
	}
	var ticks gonumplot.ConstantTicks
	depth := 0.0
	for _, b := range blocks {
		for _, row := range b.rows {
			ticks, depth = append(ticks, gonumplot.Tick{Value: -depth, Label: shorten(row.name, 40) + " "}), depth+1
		}
		depth += axisRows
	}
	panel := newPanel(7)
	hideAxis(&panel.X)
	hideAxis(&panel.Y)
	panel.Y.Tick.Marker, panel.Y.Tick.Length = ticks, 0
	panel.Y.Tick.Label.Font.Size, panel.Y.Tick.Label.Color = 9, ink
	panel.Add(blocks)
	span{0, 1}.apply(&panel.X)
	span{1 - depth, 0.5}.apply(&panel.Y)
	return newFigure(p, "Intervals", explanation+omission, [][]*gonumplot.Plot{{panel}}, 600, rowHeight*vg.Length(depth)), nil
}

type intervalRow struct {
	name      string
	quantiles [5]float64
}

func (r intervalRow) median() float64 { return r.quantiles[2] }
func (r intervalRow) drawable() bool  { return drawable(r.quantiles[0]) && drawable(r.quantiles[4]) }

// width is that of the 90% interval, or 0 if there is none to draw.
func (r intervalRow) width() float64 {
	if !r.drawable() {
		return 0
	}
	return r.quantiles[4] - r.quantiles[0]
}

// variable returns "theta" for "theta[2]", and "" for a quantity that has no index.
func (r intervalRow) variable() string {
	if name, _, indexed := strings.Cut(r.name, "["); indexed && strings.HasSuffix(r.name, "]") {
		return name
	}
	return ""
}

func (r intervalRow) caption() string {
	q, step := r.quantiles, r.width()/50
	return fmt.Sprintf("   %s  [%s, %s]", roundedTo(q[2], step), roundedTo(q[0], step), roundedTo(q[4], step))
}

// block is some rows on one axis.
type block struct {
	rows []intervalRow
	axis span
}

// axisFor returns the range of the rows and any further values, and whether every row is visible on it.
func axisFor(rows []intervalRow, values ...float64) (axis span, visible bool) {
	for _, r := range rows {
		if r.drawable() {
			values = append(values, r.quantiles[0], r.quantiles[4])
		}
	}
	axis = spanOf(0.04, values...)
	return axis, !slices.ContainsFunc(rows, func(r intervalRow) bool { return 0 < r.width() && r.width() < leastShare*axis.width() })
}

// blocks are drawn from the top down.
type blocks []block

// arrange keeps the variables in their order. Within each, from the widest interval down,
// a row joins the first block on whose axis all would be visible.
func arrange(rows []intervalRow) (all blocks) {
	var variables []string
	members := map[string][]intervalRow{}
	for _, r := range rows {
		if members[r.variable()] == nil {
			variables = append(variables, r.variable())
		}
		members[r.variable()] = append(members[r.variable()], r)
	}
	descending := func(key func(intervalRow) float64) func(a, b intervalRow) int {
		return func(a, b intervalRow) int { return cmp.Compare(key(b), key(a)) }
	}
	for _, variable := range variables {
		var own blocks
		for _, r := range slices.SortedStableFunc(slices.Values(members[variable]), descending(intervalRow.width)) {
			at := slices.IndexFunc(own, func(b block) bool {
				_, visible := axisFor(append(slices.Clip(b.rows), r))
				return visible
			})
			if at < 0 {
				at, own = len(own), append(own, block{})
			}
			own[at].rows = append(own[at].rows, r)
		}
		for k := range own {
			b := &own[k]
			slices.SortStableFunc(b.rows, descending(intervalRow.median))
			var visible bool
			if b.axis, visible = axisFor(b.rows, 0); !visible { // zero is shown unless it is too far away
				b.axis, _ = axisFor(b.rows)
			}
		}
		slices.SortStableFunc(own, func(a, b block) int { return descending(intervalRow.median)(a.rows[0], b.rows[0]) })
		all = append(all, own...)
	}
	return all
}

func captionStyle() draw.TextStyle {
	style := textStyle(8, grey)
	style.YAlign = draw.YCenter
	return style
}

// GlyphBoxes reserves room for the captions to the right of the axes.
func (all blocks) GlyphBoxes(*gonumplot.Plot) (boxes []gonumplot.GlyphBox) {
	for _, b := range all {
		for _, r := range b.rows {
			boxes = append(boxes, gonumplot.GlyphBox{X: 1, Y: 0.5, Rectangle: captionStyle().Rectangle(r.caption())})
		}
	}
	return boxes
}

func (all blocks) Plot(c draw.Canvas, panel *gonumplot.Plot) {
	toX, toY := panel.Transforms(&c)
	first := 0.0
	for _, b := range all {
		b.draw(c, func(x float64) vg.Length { return toX((x - b.axis.low) / b.axis.width()) }, func(row float64) vg.Length { return toY(-first - row) })
		first += float64(len(b.rows) + axisRows)
	}
}

func (b block) draw(c draw.Canvas, toX, toY func(float64) vg.Length) {
	top, bottom := toY(-0.5), toY(float64(len(b.rows))-0.4)
	label := textStyle(8, grey)
	label.XAlign, label.YAlign = draw.XCenter, draw.YTop
	for _, tick := range (roundTicks{count: 7}).Ticks(b.axis.low, b.axis.high) {
		x, style := toX(tick.Value), lineStyle(0.5, color.Gray{Y: 0xdd})
		if tick.Value == 0 {
			style.Color = grey
		}
		c.StrokeLine2(style, x, bottom-2, x, top)
		c.FillText(label, vg.Point{X: x, Y: bottom - 3}, tick.Label)
		if len(b.rows) > 40 { // a tall block's own axis is out of sight from its top
			c.FillText(label, vg.Point{X: x, Y: top + 10}, tick.Label)
		}
	}
	c.StrokeLine2(lineStyle(0.5, grey), c.Min.X, bottom, c.Max.X, bottom)
	for i, r := range b.rows {
		q, y := r.quantiles, toY(float64(i))
		c.StrokeLine2(lineStyle(0.5, faint), c.Min.X, y, c.Max.X, y)
		c.FillText(captionStyle(), vg.Point{X: c.Max.X, Y: y + 1.5}, r.caption())
		if r.drawable() {
			c.StrokeLine2(lineStyle(1, blue), toX(q[0]), y, toX(q[4]), y)
			c.StrokeLine2(lineStyle(3.5, blue), toX(q[1]), y, toX(q[3]), y)
			c.DrawGlyph(dot(2.4, ink), vg.Point{X: toX(q[2]), Y: y})
			c.DrawGlyph(dot(1.5, color.White), vg.Point{X: toX(q[2]), Y: y})
		}
	}
}

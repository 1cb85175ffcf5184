package formula

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/regress/internal/table"
)

// Usage says how a formula reads a table's columns.
type Usage struct {
	// Outcome has the columns of the response, the weights and the trials.
	Outcome []string
	// Terms has the columns of each term, offset, smooth and group effect.
	Terms [][]string
	// Factors lists the columns that are read as levels whatever they hold.
	Factors []string
}

// Usage needs only the table's names.
func (f *Formula) Usage(t *table.Table, options Options) (u Usage, err error) {
	e, terms, err := f.outline(t, options)
	if err != nil {
		return u, err
	}
	fr := newFrame(t, e, Use{observed: true})
	fr.options = options
	if err := fr.chooseKinds(); err != nil {
		return u, err
	}
	for _, c := range fr.columns {
		columns := c.sources
		if columns == nil {
			columns = c.Columns()
		}
		if c.isFactor {
			u.Factors = append(u.Factors, columns...)
		}
		switch c.role {
		case termRole:
		case offsetRole, smoothRole, groupRole:
			u.Terms = append(u.Terms, columns)
		default:
			u.Outcome = append(u.Outcome, columns...)
		}
	}
	for k, list := range terms {
		for _, term := range list {
			var columns []string
			if k > 0 {
				columns = slices.Clone(e.Groups[k-1].Columns())
			}
			for _, v := range term.members() {
				columns = append(columns, e.Variables[v].Columns()...)
			}
			u.Terms = append(u.Terms, columns)
		}
	}
	return u, nil
}

// Width returns how many numbers a row has in the design that Learn would give, without the memory for it.
func (f *Formula) Width(t *table.Table, options Options) (int, error) {
	fr, err := f.learn(t, options)
	if err != nil {
		return 0, err
	}
	e := fr.encoding
	width := e.width(e.Terms...)
	for _, g := range e.Groups {
		width += e.width(g.Terms...)
	}
	for _, v := range e.Smooths {
		width += v.Smooth.Columns
	}
	return width, nil
}

// moment is something that an encoding learned from a sample, and that sums over all the rows would settle.
type moment struct {
	// sums is how many it needs.
	sums int
	// measure passes each row's terms to add.
	measure func(add func(sum int, term float64)) error
	settle  func(totals []float64)
}

// moments lists those of the frame's encoding. Only to measure them need the frame be loaded.
func (f *frame) moments() (moments []moment) {
	var visit func(c *column, x *Expr)
	visit = func(c *column, x *Expr) {
		if x.Op == scaleOp {
			moments = append(moments, f.scaleMoment(c, x))
		} else if x.Op == "mean" {
			moments = append(moments, f.centreMoment(c, x))
		}
		for _, argument := range x.Args {
			visit(c, argument)
		}
	}
	for _, c := range f.columns {
		if c.Expr != nil {
			visit(c, c.Expr)
		}
		if c.Poly != nil && !c.Poly.Raw {
			moments = append(moments, f.polyMoment(c))
		}
	}
	for i := range f.encoding.Typical {
		if typical := &f.encoding.Typical[i]; typical.Label == "" {
			moments = append(moments, f.meanMoment(typical))
		}
	}
	return moments
}

// Measure codes a table as Observed does, and passes each row's terms of some sums to add. Given their totals over
// many tables, Settle revises what scale(), mean() and poly() learned, and the columns' typical values, to hold for them all.
func (e *Encoding) Measure(t *table.Table, add func(sum int, term float64)) (*Design, error) {
	f := newFrame(t, e, Use{observed: true})
	if err := f.load(); err != nil {
		return nil, err
	}
	first := 0
	for _, m := range f.moments() {
		if err := m.measure(func(sum int, term float64) { add(first+sum, term) }); err != nil {
			return nil, err
		}
		first += m.sums
	}
	return f.design()
}

// Settle goes with [Encoding.Measure].
func (e *Encoding) Settle(totals []float64) {
	for _, m := range newFrame(new(table.Table), e, Use{observed: true}).moments() {
		m.settle(totals[:m.sums])
		totals = totals[m.sums:]
	}
}

// shares has 1 for each complete row that has a say in the fit, and 0 for the others. Unlike counts, it holds in a table where none has.
func (f *frame) shares() []float64 {
	shares := slices.Repeat([]float64{1}, len(f.rows))
	for _, parts := range [][]*column{f.having(weightsRole), f.trials()} {
		for i, factor := range sum(parts) {
			shares[i] *= indicator(factor > 0)
		}
	}
	return shares
}

// scaleMoment sums the powers of the values as the sample scaled them, which loses no digits.
func (f *frame) scaleMoment(c *column, x *Expr) moment {
	return moment{3, func(add func(int, float64)) error {
		values, err := f.compute(c, x)
		for i, share := range f.shares()[:len(values)] {
			add(0, share)
			add(1, share*values[i])
			add(2, share*values[i]*values[i])
		}
		return err
	}, func(totals []float64) {
		n, mean := totals[0], totals[1]/totals[0]
		x.Centre, x.Scale = x.Centre+x.Scale*mean, x.Scale*math.Sqrt((totals[2]-n*mean*mean)/(n-1))
	}}
}

// centreMoment sums the distances of mean()'s argument from the sample's mean.
func (f *frame) centreMoment(c *column, x *Expr) moment {
	return moment{2, func(add func(int, float64)) error {
		values, err := f.compute(c, x.Args[0])
		for i, share := range f.shares()[:len(values)] {
			add(0, share)
			add(1, share*(values[i]-x.Centre))
		}
		return err
	}, func(totals []float64) { x.Centre += totals[1] / totals[0] }}
}

// polyMoment sums the products of the sample's polynomials q₀, q₁, …. If that matrix is RᵀR, those that are orthonormal
// on all the rows are R⁻ᵀ·q, and their recurrence follows from the two leading coefficients of each.
func (f *frame) polyMoment(c *column) moment {
	p := c.Poly
	n := p.Degree + 1
	return moment{n * n, func(add func(int, float64)) error {
		q := make([]float64, n)
		for i, share := range f.shares() {
			q[0] = 1 / p.Norms[0]
			copy(q[1:], c.values[i*p.Degree:])
			for j := range n {
				for k := j; k < n; k++ {
					add(j*n+k, share*q[j]*q[k])
				}
			}
		}
		return nil
	}, func(totals []float64) {
		var factor mat.Cholesky
		if !factor.Factorize(mat.NewSymDense(n, totals)) {
			return // the sample's polynomials span the same curves
		}
		r, before := factor.RawU(), 0.0
		for k := range p.Degree {
			offset := p.Norms[k+1] * r.At(k, k+1) / r.At(k, k)
			p.Shifts[k] += offset - before
			p.Norms[k+1] *= r.At(k+1, k+1) / r.At(k, k)
			before = offset
		}
		p.Norms[0] *= r.At(0, 0)
	}}
}

// meanMoment sums a column's distances from the sample's mean. Its range is right already, as a sample has the rows at the ends.
func (f *frame) meanMoment(typical *Typical) moment {
	return moment{2, func(add func(int, float64)) error {
		position, err := f.table.Find(typical.Column)
		if err != nil {
			return err
		}
		values, err := f.table.Numbers(position)
		if err != nil {
			return err
		}
		weights := sum(f.having(weightsRole))
		for i, share := range f.shares() {
			if weights != nil {
				share *= weights[i]
			}
			add(0, share)
			add(1, share*(values[f.rows[i]]-typical.Mean))
		}
		return nil
	}, func(totals []float64) { typical.Mean += totals[1] / totals[0] }}
}

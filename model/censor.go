package model

import (
	"errors"
	"fmt"
	"slices"

	g "github.com/boostvi/boostvi/internal/numeric/graph"
)

// cumulative is a family of scalars that may know its distribution function.
type cumulative interface {
	// logTails returns log P(X ≤ x) and log P(X > x), or nil. The node of x may have
	// one element for all those of its shape.
	logTails(x Expr) (below, above node)
}

func logTails(f family, x Expr) (below, above node) {
	if c, ok := f.(cumulative); ok {
		return c.logTails(x)
	}
	return nil, nil
}

var errNoTails = errors.New("there is no distribution function for Flat, a censored distribution or one of vectors")

// LogCDF returns log P(X ≤ x) for each element of x, which need not be in the support.
// It keeps its precision far into both tails. For a discrete distribution x is data.
func (d Dist) LogCDF(x any) Expr { return d.logTail("LogCDF", x, false) }

// LogSurvival returns log P(X > x), as [Dist.LogCDF] does log P(X ≤ x).
func (d Dist) LogSurvival(x any) Expr { return d.logTail("LogSurvival", x, true) }

func (d Dist) logTail(operation string, x any, upper bool) Expr {
	if err := d.mistake(); err != nil {
		return Expr{err: err}
	}
	return derive(d.name+"."+operation, append([]any{x}, anys(d.args)...), func(args []Expr) (node, shape, error) {
		x := args[0]
		if _, err := d.family.points(x.shape); err != nil {
			return nil, x.shape, err
		}
		if d.family.support().discrete && x.varies() {
			return nil, x.shape, errors.New("a discrete distribution describes data, not parameters")
		}
		tail, above := logTails(d.family, x)
		if tail == nil {
			return nil, x.shape, errNoTails
		} else if upper {
			tail = above
		}
		return g.Broadcast(tail, x.Len()), x.shape, nil
	})
}

// Censored is d for data of which some values are only bounds. The data side has one
// element for each value, or one for all: 0 if the value is exact, 1 if the true value
// is above it (right-censored), and -1 if that is at most the value (left-censored).
// So for survival times, side is 1 where the event was not seen.
//
// [Model.Predict] draws values that are not censored.
func Censored(d Dist, side any) Dist {
	if err := d.mistake(); err != nil {
		return Dist{err: fmt.Errorf("Censored: %w", err)}
	}
	return newDist("Censored", append([]any{side}, anys(d.args)...), func(args []Expr) (family, error) {
		side := args[0]
		if side.varies() {
			return nil, errors.New("the side must be data")
		}
		for i, c := range side.node.Values() {
			if c != -1 && c != 0 && c != 1 {
				return nil, fmt.Errorf("the side must be -1, 0 or 1, and is %v%s", c, side.shape.place(i))
			}
		}
		return censored{d.family, side}, nil
	})
}

type censored struct {
	family
	side Expr
}

func (c censored) points(s shape) (shape, error) {
	if !c.side.shape.fits(s) {
		return s, fmt.Errorf("the side is %v, which does not go with %v", c.side.shape, s)
	}
	if _, err := c.family.points(s); err != nil {
		return s, err
	}
	if !hasTails(c.family) {
		return s, errNoTails
	}
	return s, nil
}

// hasTails reports whether [logTails] gives any.
func hasTails(f family) bool {
	switch f := f.(type) {
	case *univariate:
		return f.tails != nil
	case mixed:
		return !slices.ContainsFunc(f.components, func(f family) bool { return !hasTails(f) })
	case inflated:
		return hasTails(f.family)
	}
	_, ok := f.(cumulative)
	return ok
}

func (c censored) support() support {
	return support{discrete: c.family.support().discrete, dataOnly: true}
}

// fault allows a time to be right-censored at 0.
func (c censored) fault(x Expr, i int) string {
	if x.node.At(i) == 0 && c.side.constantAt(x.shape, i) == 1 {
		return ""
	}
	return c.family.fault(x, i)
}

func (c censored) logDensity(x Expr) node {
	side, zero := c.side.over(x.shape), g.Const(0)
	below, above := logTails(c.family, x)
	within, _ := withinSupport(c.family, x)
	total := zero
	for _, part := range [][2]node{
		{g.IsZero(side), guardedLogDensity(c.family, within)}, {g.Less(side, zero), below}, {g.Less(zero, side), above},
	} {
		if rows := part[0]; slices.Contains(rows.Values(), 1) {
			total = g.Add(total, g.Gate(rows, part[1]))
		}
	}
	return total
}

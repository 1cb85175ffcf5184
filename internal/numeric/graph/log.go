package graph

import (
	"math"
	"slices"
)

// deepestMatch bounds how far beneath a node the rules of this file look.
const deepestMatch = 6

// Log returns log x. It undoes the operations whose logs have a stabler form, so that a
// probability or a rate that is written on its own scale never underflows.
func Log(x *Node) *Node {
	if log := StableLog(x); log != nil {
		return log
	}
	if x.kind == opSub && x.args[0].Is(1) {
		return operate(opLog1p, Neg(x.args[1]))
	}
	return operate(opLog, x)
}

// Log1p returns log(1 + x).
func Log1p(x *Node) *Node {
	if log := stableLog(1, 1, x, deepestMatch); log != nil {
		return log
	}
	return operate(opLog1p, x)
}

// StableLog returns log x if that has a stabler form than the plain one, and otherwise nil.
func StableLog(x *Node) *Node { return stableLog(0, 1, x, deepestMatch) }

// LogComplement returns log(1 - x).
func LogComplement(x *Node) *Node { return Log1p(Neg(x)) }

// affine rewrites shift + scale·x so that x is no longer a number plus or times something.
func affine(shift, scale float64, x *Node) (float64, float64, *Node) {
	for range deepestMatch {
		if x.kind != opAdd && x.kind != opSub && x.kind != opMul {
			break
		}
		side := slices.IndexFunc(x.args, func(arg *Node) bool { return arg.IsConst() && arg.n == 1 })
		if side < 0 {
			break
		}
		switch c := x.args[side].values[0]; {
		case x.kind == opMul:
			scale *= c
		case x.kind == opAdd:
			shift += scale * c
		case side == 0:
			shift, scale = shift+scale*c, -scale
		default:
			shift -= scale * c
		}
		x = x.args[1-side]
	}
	return shift, scale, x
}

// stableLog returns log(shift + scale·x) in a form that does not compute the sum, or nil.
func stableLog(shift, scale float64, x *Node, depth int) *Node {
	if shift, scale, x = affine(shift, scale, x); depth == 0 || len(x.args) == 0 {
		return nil
	}
	u, kind := x.args[0], x.kind
	if x.function() == &expm1 {
		shift, kind = shift-scale, opExp
	}
	times := func(c float64, log *Node) *Node {
		if log == nil {
			return nil
		}
		return Shift(math.Log(c), log)
	}
	proportional, complement := shift == 0 && scale > 0, shift > 0 && scale == -shift
	switch sigmoid := shift > 0 && math.Abs(scale) == shift; {
	case proportional && kind == opExp:
		return times(scale, u)
	case complement && kind == opExp:
		return times(shift, Log1mExp(u))
	case sigmoid && kind == opExp:
		return times(shift, Softplus(u))
	case scale > 0 && shift == -scale && kind == opExp:
		return times(scale, Add(u, Log1mExp(Neg(u))))
	case proportional && kind == opLogistic:
		return times(scale, Neg(Softplus(Neg(u))))
	case complement && kind == opLogistic:
		return times(shift, Neg(Softplus(u)))
	case sigmoid && x.function() == &erf: // 1 + erf u = 2Φ(√2·u)
		return times(2*shift, LogNormalCDF(Scale(math.Copysign(math.Sqrt2, scale), u)))
	case sigmoid && x.function() == &tanh: // 1 + tanh u = 2·logistic(2u)
		return times(2*shift, Neg(Softplus(Scale(math.Copysign(2, -scale), u))))
	case proportional && kind == opSqrt:
		return times(scale, Scale(0.5, Log(u)))
	case proportional && (kind == opMul || kind == opDiv):
		return times(scale, logOfProduct(x, depth-1))
	case proportional && kind == opSub:
		return times(scale, logOfDifference(u, x.args[1], depth-1))

	// The log of what is not picked is computed too, so that must have one.
	case (kind == opSlice || kind == opGather) && (proportional && u.has(positive) || (proportional || complement) && u.has(unit)):
		log := stableLog(shift, scale, u, depth-1)
		if log == nil {
			return nil
		} else if kind == opSlice {
			return Slice(log, x.offset, x.n)
		}
		return Gather(log, x.index)
	case kind == opConcat && (proportional || complement):
		logs := make([]*Node, len(x.args))
		for i, part := range x.args {
			if part.IsConst() {
				logs[i] = Log(Shift(shift, Scale(scale, part)))
			} else if logs[i] = stableLog(shift, scale, part, depth-1); logs[i] == nil {
				return nil
			}
		}
		return Concat(logs...)
	}
	return nil
}

// logOfProduct splits the log of a product or a quotient, if one side is never negative
// and has a stable log.
func logOfProduct(x *Node, depth int) *Node {
	logs := each(x.args, func(arg *Node) *Node {
		if arg.IsConst() || !arg.has(nonNegative) {
			return nil
		}
		return stableLog(0, 1, arg, depth)
	})
	if logs[0] == nil && logs[1] == nil {
		return nil
	}
	for i, log := range logs {
		if log == nil {
			logs[i] = operate(opLog, x.args[i])
		}
	}
	if x.kind == opDiv {
		return Sub(logs[0], logs[1])
	}
	return Add(logs[0], logs[1])
}

// logOfDifference returns log(a - b) for two cumulative probabilities, and otherwise nil.
func logOfDifference(a, b *Node, depth int) *Node {
	shift, scale := 0.0, 1.0
	if f := a.function(); f == b.function() && (f == &erf || f == &tanh) {
		shift, scale = 0.5, 0.5
	}
	var tails []*Node
	for _, x := range []*Node{b, a} {
		_, _, core := affine(0, 1, x)
		bounded := core.has(unit) || core.function() == &erf || core.function() == &tanh
		if core.kind == opExp || core.function() == &expm1 {
			c, rest := core.args[0].scaled()
			bounded = bounded || c < 0 && rest.has(nonNegative)
		}
		if !bounded {
			return nil
		}
		tails = append(tails, stableLog(shift, scale, x, depth), stableLog(1-shift, -scale, x, depth))
	}
	if slices.Contains(tails, nil) {
		return nil
	}
	return Shift(-math.Log(scale), LogBetween(tails[0], tails[1], tails[2], tails[3]))
}

// LogBetween returns the log probability of an interval (l, u], from the logs of the
// distribution function F and of S = 1 - F at its ends. It is precise in both tails,
// by F(u) - F(l) = F(u)·S(l) - F(l)·S(u).
func LogBetween(belowLower, aboveLower, belowUpper, aboveUpper *Node) *Node {
	inner := Add(belowUpper, aboveLower)
	return Add(inner, Log1mExp(Sub(Add(belowLower, aboveUpper), inner)))
}

// asLogistic returns a/b as a logistic function, if it is c/(1 + eᵘ) or eᵘ/(1 + eᵘ), and otherwise nil.
func asLogistic(a, b *Node) *Node {
	shift, scale, e := affine(0, 1, b)
	switch {
	case shift != 1 || scale != 1 || e.kind != opExp:
		return nil
	case a.IsConst():
		return Mul(a, Logistic(Neg(e.args[0])))
	case a.kind == opExp && alike(a, e, deepestMatch):
		return Logistic(a.args[0])
	}
	return nil
}

// alike reports whether a and b are one node, or the same elementwise steps written twice.
func alike(a, b *Node, depth int) bool {
	if c, ok := a.Number(); ok || a == b {
		return a == b || b.Is(c)
	}
	return depth > 0 && a.kind == b.kind && a.kind.elementwise() && a.function() == b.function() &&
		slices.EqualFunc(a.args, b.args, func(a, b *Node) bool { return alike(a, b, depth-1) })
}

// LogTrials returns successes·log p + failures·log(1 - p), for constant counts. A count
// of 0 adds nothing, whatever p is.
func LogTrials(successes, failures, p *Node) *Node {
	logP, logQ := stableLog(0, 1, p, deepestMatch), stableLog(1, -1, p, deepestMatch)
	if logP != nil && logP.function() == &logNormalCDF {
		if sign := Sub(successes, failures); Add(successes, failures).has(unit | positive) {
			return LogNormalCDF(Mul(sign, logP.args[0]))
		}
		return Add(Mul(successes, logP), Mul(failures, logQ))
	}
	if logQ == nil || logP == nil {
		return Add(Mul(successes, Log(Add(p, IsZero(successes)))), Mul(failures, Log1p(Mul(Shift(-1, IsZero(failures)), p))))
	}
	return Add(Gate(successes, logP), Gate(failures, logQ))
}

// TimesLog returns k·log x for constant k, which is 0 wherever k is.
func TimesLog(k, x *Node) *Node {
	if log := StableLog(x); log != nil {
		return Mul(k, log)
	}
	return Mul(k, Log(Add(x, IsZero(k))))
}

// LogOf returns x if y was made as Exp(x), and otherwise nil.
func LogOf(y *Node) *Node { return y.argumentOf(opExp) }

// LogitOf returns x if y was made as Logistic(x), and otherwise nil.
func LogitOf(y *Node) *Node { return y.argumentOf(opLogistic) }

func (x *Node) argumentOf(k kind) *Node {
	if x.kind != k {
		return nil
	}
	return x.args[0]
}

package formula

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/boostvi/boostvi/internal/text"
)

// termFunctions are the calls that make a whole term or response, and cannot be part of arithmetic.
var termFunctions = []string{"factor", "as.factor", "ordered", "relevel", "poly", "ns", "s", "offset", "cbind", "Surv"}

// defaultSmoothBasis is the dimension of a smooth's basis, its constant and straight line included, as in mgcv.
const defaultSmoothBasis = 10

// arguments matches a call's arguments to the parameters, by keyword and then by position.
// The first few parameters are required, and the result has nil for any other that is absent.
func (x *Expr) arguments(required int, parameters ...string) ([]*Expr, error) {
	usage := fmt.Sprintf("%s() takes %s", x.Op, strings.Join(parameters, ", "))
	matched := make([]*Expr, len(parameters))
	for _, byKeyword := range []bool{true, false} {
		for _, argument := range x.Args {
			if byKeyword != (argument.keyword != "") {
				continue
			}
			place := slices.Index(matched, nil)
			if byKeyword {
				place = slices.Index(parameters, argument.keyword)
			}
			if place < 0 && byKeyword {
				return nil, fmt.Errorf("%s, and not %s", usage, text.Shorten(argument.keyword))
			} else if place < 0 || matched[place] != nil {
				return nil, fmt.Errorf("%s, and no more", usage)
			}
			matched[place] = argument
		}
	}
	if absent := slices.Index(matched, nil); 0 <= absent && absent < required {
		return nil, fmt.Errorf("%s; %s is absent", usage, parameters[absent])
	}
	return matched, nil
}

func (f *Formula) setResponse(x *Expr) error {
	var pair []*Expr
	var err error
	switch x.Op {
	case "cbind":
		pair, err = x.arguments(2, "successes", "failures")
	case "Surv":
		pair, err = x.arguments(2, "time", "event")
	case "factor", "as.factor", "ordered", "relevel":
		v, err := factorVariable(x)
		f.response = []Variable{v}
		return err
	default:
		pair = []*Expr{x}
	}
	for _, part := range pair {
		v, partErr := numericVariable(part)
		f.response, err = append(f.response, v), errors.Join(err, partErr)
	}
	if x.Op == "Surv" && err == nil {
		f.response, f.status = f.response[:1], f.response[1:]
	}
	return err
}

// qualifyResponse interprets a call between the bar and the ~, as in brms's y | trials(n).
func (f *Formula) qualifyResponse(x *Expr) error {
	column := map[string]*string{"trials": &f.trials, "weights": &f.weights}[x.Op]
	switch {
	case x.Op == "cens":
		return errors.New("censoring is written Surv(time, status), where the status is 1 for an event and 0 if censored")
	case column == nil:
		return errors.New("only trials() and weights() may follow a bar in the response")
	case len(x.Args) != 1 || x.Args[0].Op != columnOp || *column != "":
		return fmt.Errorf("%s() takes one column, once", x.Op)
	}
	*column = x.Args[0].Text
	return nil
}

// addTerm interprets a column or a call on the right of the ~.
func (f *Formula) addTerm(x *Expr) (nodeKind, Variable, error) {
	switch x.Op {
	case "factor", "as.factor", "relevel":
		v, err := factorVariable(x)
		return variableNode, v, err
	case "ordered":
		return 0, Variable{}, errors.New("ordered() is for the response; a term takes factor(), with levels if their order matters")
	case "poly":
		v, err := polyVariable(x)
		return variableNode, v, err
	case "ns":
		v, err := splineVariable(x)
		return variableNode, v, err
	case "s":
		line, err := f.addSmooth(x)
		return smoothNode, line, err
	case "offset":
		arguments, err := x.arguments(1, "x")
		if err != nil {
			return 0, Variable{}, err
		}
		v, err := numericVariable(arguments[0])
		f.offsets = append(f.offsets, v)
		return asideNode, v, err
	}
	v, err := numericVariable(x)
	return variableNode, v, err
}

// numericVariable returns a plain column, which may yet turn out to be text, or arithmetic.
func numericVariable(x *Expr) (Variable, error) {
	if x.Op == columnOp {
		return Variable{Column: x.Text}, nil
	}
	return Variable{Expr: x, call: x}, x.check()
}

func factorVariable(x *Expr) (Variable, error) {
	parameters, required := []string{"x", "levels"}, 1
	if x.Op == "relevel" {
		parameters, required = []string{"x", "ref"}, 2
	}
	arguments, err := x.arguments(required, parameters...)
	if err != nil {
		return Variable{}, err
	}
	v := Variable{Column: arguments[0].Text}
	switch inner := arguments[0]; {
	case x.Op == "relevel" && (inner.Op == "factor" || inner.Op == "as.factor"):
		v, err = factorVariable(inner)
	case inner.Op != columnOp:
		err = fmt.Errorf("%s() takes a column, not %s", x.Op, text.Shorten(inner.String()))
	}
	v.call, v.isFactor = x, true
	switch option := arguments[1]; {
	case err != nil || option == nil:
	case x.Op != "relevel":
		v.order, err = option.labels()
	case option.Op != labelOp:
		err = errors.New(`relevel() takes the baseline's label in quotes, as in relevel(arm, ref = "control")`)
	default:
		v.baseline = option.Text
	}
	return v, err
}

// labels reads c("a", "b") or c(1, 2).
func (x *Expr) labels() (labels []string, err error) {
	for _, element := range x.Args {
		if number, ok := element.number(); ok {
			labels = append(labels, strconv.FormatFloat(number, 'f', -1, 64))
		} else if element.Op == labelOp {
			labels = append(labels, element.Text)
		}
	}
	if x.Op != "c" || len(labels) != len(x.Args) {
		return nil, errors.New(`levels are listed in quotes, as in levels = c("low", "high")`)
	}
	return labels, nil
}

// number reads a number with its sign.
func (x *Expr) number() (float64, bool) {
	if x.Op == "-" && len(x.Args) == 1 {
		value, ok := x.Args[0].number()
		return -value, ok
	}
	return x.Value, x.Op == numberOp
}

// count reads an optional argument that is a whole number.
func count(argument *Expr, name string, absent, least, most int) (int, error) {
	if argument == nil {
		return absent, nil
	}
	if value, ok := argument.number(); ok && isWholeBetween(value, float64(least), float64(most)) {
		return int(value), nil
	}
	return 0, fmt.Errorf("%s must be a whole number from %d to %d, not %s", name, least, most, text.Shorten(argument.String()))
}

func polyVariable(x *Expr) (Variable, error) {
	arguments, err := x.arguments(1, "x", "degree", "raw")
	if err != nil {
		return Variable{}, err
	}
	poly := new(Poly)
	if raw := arguments[2]; raw != nil {
		value, ok := constants[raw.Text]
		if poly.Raw = value == 1; !ok {
			return Variable{}, errors.New("poly() takes one variable, and raw must be TRUE or FALSE")
		}
	}
	poly.Degree, err = count(arguments[1], "the degree of poly()", 1, 1, MaxDegree)
	return Variable{Expr: arguments[0], Poly: poly, call: x}, errors.Join(err, arguments[0].check())
}

func splineVariable(x *Expr) (Variable, error) {
	arguments, err := x.arguments(1, "x", "df", "knots")
	if err != nil {
		return Variable{}, err
	}
	spline := new(Spline)
	spline.Columns, err = count(arguments[1], "df in ns()", 1, 1, MaxBasis)
	if knots := arguments[2]; knots != nil {
		list := []*Expr{knots}
		if knots.Op == "c" {
			list = knots.Args
		}
		for _, element := range list {
			knot, ok := element.number()
			if spline.Knots = append(spline.Knots, knot); !ok || len(list) >= MaxBasis || arguments[1] != nil {
				return Variable{}, fmt.Errorf("ns() takes either df or up to %d numbers as knots, as in knots = c(10, 20)", MaxBasis-1)
			}
		}
		spline.Columns = len(list) + 1
	}
	return Variable{Expr: arguments[0], Spline: spline, call: x}, errors.Join(err, arguments[0].check())
}

// addSmooth adds the penalised part of a smooth, and returns its straight line.
func (f *Formula) addSmooth(x *Expr) (Variable, error) {
	arguments, err := x.arguments(1, "x", "k")
	if err != nil {
		return Variable{}, err
	}
	if arguments[1] != nil && arguments[1].keyword == "" {
		return Variable{}, errors.New("s() takes one variable, and the size of its basis as in s(x, k = 20)")
	}
	size, err := count(arguments[1], "k in s()", defaultSmoothBasis, 3, MaxBasis)
	if err != nil {
		return Variable{}, err
	}
	line, err := numericVariable(arguments[0])
	line.isNumeric = true
	f.smooths = append(f.smooths, Variable{
		Expr: arguments[0], Smooth: &Smooth{Columns: size - 2}, call: &Expr{Op: x.Op, Args: arguments[:1]},
	})
	return line, err
}

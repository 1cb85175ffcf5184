package formula

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/internal/text"
)

// Expr is arithmetic on columns. Its JSON form is part of a saved fit.
type Expr struct {
	// Op is one of the constants below, an operator or a function.
	Op string `json:"op"`
	// Text is a column's name or a label, and Value a number.
	Text  string  `json:"text,omitempty"`
	Value float64 `json:"value,omitempty"`
	Args  []*Expr `json:"args,omitempty"`
	// Centre and Scale are what scale() learned. Centre is also the value of a statistic, such as mean().
	Centre float64 `json:"centre,omitempty"`
	Scale  float64 `json:"scale,omitempty"`

	keyword string  // its name as an argument, while parsing
	options []*Expr // of scale() or a statistic, until it is learned
}

// No function can have these names, since backquotes drop the space.
const (
	columnOp  = " column"
	numberOp  = " number"
	labelOp   = " label"
	bracketOp = "("
	scaleOp   = "scale"
)

// constants are the names that stand for numbers, unless the table has such a column.
var constants = map[string]float64{"pi": math.Pi, "TRUE": 1, "T": 1, "FALSE": 0, "F": 0}

func identity(x float64) float64 { return x }

// unary holds the functions of one number, with the values that each needs if it does not take all.
var unary = map[string]struct {
	apply func(float64) float64
	needs string
}{
	bracketOp: {apply: identity}, "I": {apply: identity}, "as.numeric": {apply: identity}, "+": {apply: identity},
	"-":   {apply: func(x float64) float64 { return -x }},
	"abs": {apply: math.Abs}, "exp": {apply: math.Exp}, "sin": {apply: math.Sin}, "cos": {apply: math.Cos},
	"log": {math.Log, "above 0"}, "log2": {math.Log2, "above 0"}, "log10": {math.Log10, "above 0"},
	"log1p": {math.Log1p, "above -1"}, "sqrt": {math.Sqrt, "of at least 0"},
}

// statistics holds the functions of all the fitted rows, which are in increasing order. New rows keep the fitted value.
var statistics = map[string]func(sorted []float64) float64{
	"mean":   func(x []float64) float64 { return stat.Mean(x, nil) },
	"sd":     func(x []float64) float64 { return stat.StdDev(x, nil) },
	"median": func(x []float64) float64 { return quantile(x, 0.5) },
	"min":    slices.Min[[]float64], "max": slices.Max[[]float64],
}

var operators = map[string]func(a, b float64) float64{
	"+":    func(a, b float64) float64 { return a + b },
	"-":    func(a, b float64) float64 { return a - b },
	"*":    func(a, b float64) float64 { return a * b },
	"/":    func(a, b float64) float64 { return a / b },
	"^":    math.Pow,
	"log":  func(x, base float64) float64 { return math.Log(x) / math.Log(base) },
	"pmin": math.Min, "pmax": math.Max,
	"==": func(a, b float64) float64 { return indicator(a == b) },
	"!=": func(a, b float64) float64 { return indicator(a != b) },
	"<":  func(a, b float64) float64 { return indicator(a < b) },
	"<=": func(a, b float64) float64 { return indicator(a <= b) },
	">":  func(a, b float64) float64 { return indicator(a > b) },
	">=": func(a, b float64) float64 { return indicator(a >= b) },
	"&":  func(a, b float64) float64 { return indicator(a != 0 && b != 0) },
	"|":  func(a, b float64) float64 { return indicator(a != 0 || b != 0) },
}

func indicator(truth bool) float64 {
	if truth {
		return 1
	}
	return 0
}

// takeOptions moves those of the keywords that are TRUE or FALSE from the arguments to the options.
func (x *Expr) takeOptions(keywords ...string) {
	isOption := func(argument *Expr) bool {
		value, isConstant := constants[argument.Text]
		return argument.Op == columnOp && isConstant && value <= 1 && slices.Contains(keywords, argument.keyword)
	}
	for len(x.Args) > 1 && isOption(x.Args[1]) {
		x.options, x.Args = append(x.options, x.Args[1]), slices.Delete(x.Args, 1, 2)
	}
}

// learnScale sets Centre and Scale from the mean and sd of n values. As in R, what is not centred is divided by its root mean square.
func (x *Expr) learnScale(mean, sd, n float64) {
	isOff := func(keyword string) bool {
		return slices.ContainsFunc(x.options, func(o *Expr) bool { return o.keyword == keyword && constants[o.Text] == 0 })
	}
	if x.Centre, x.Scale = mean, sd; isOff("center") {
		x.Centre, x.Scale = 0, math.Hypot(sd, mean*math.Sqrt(n/(n-1)))
	}
	if isOff("scale") {
		x.Scale = 1
	}
}

// isLabelTest reports whether x is column == "label", or the same with !=.
func (x *Expr) isLabelTest() bool {
	return (x.Op == "==" || x.Op == "!=") && len(x.Args) == 2 && x.Args[0].Op == columnOp && x.Args[1].Op == labelOp
}

// isTruth reports whether x is a comparison, which R codes as a factor.
func (x *Expr) isTruth() bool {
	if x.Op == "I" || x.Op == bracketOp {
		return x.Args[0].isTruth()
	}
	return slices.Contains(slices.Concat(arithmeticOperators[:3]...), x.Op)
}

// check returns an error unless x can be evaluated.
func (x *Expr) check() error {
	if x == nil || slices.Contains(x.Args, nil) {
		return errors.New("an operand is absent")
	}
	_, isUnary := unary[x.Op]
	switch count := len(x.Args); {
	case x.Op == columnOp && count == 0, x.Op == numberOp && count == 0, x.isLabelTest():
		return nil
	case x.Op == labelOp:
		return fmt.Errorf("the label %q can only be compared with a column, as in I(arm == %[1]q); a name goes in backquotes", text.Shorten(x.Text))
	case x.Op == "log" && (count > 2 || count == 2 && (x.Args[0].keyword != "" || x.Args[1].Op != numberOp)):
		return errors.New("log() takes a value, and then a number as its base")
	case (isUnary || x.Op == scaleOp || statistics[x.Op] != nil) && count == 1 && x.Args[0].keyword == "", operators[x.Op] != nil && count == 2:
	case statistics[x.Op] != nil:
		return fmt.Errorf("%s() takes one value, over all rows; pmin() and pmax() compare two in each row", x.Op)
	case x.Op == scaleOp:
		return errors.New("scale() takes one value, and center and scale as TRUE or FALSE")
	case operators[x.Op] != nil && !isUnary:
		return fmt.Errorf("%s() takes two values", x.Op)
	case isUnary:
		return fmt.Errorf("%s() takes one value and no options", strings.TrimSuffix(x.Op, bracketOp))
	case slices.Contains(termFunctions, x.Op):
		return fmt.Errorf("%s() is not supported here", x.Op)
	default:
		return fmt.Errorf("the function %s() is not supported; the functions are %s", text.Shorten(x.Op), strings.Join(functionNames(), ", "))
	}
	for _, argument := range x.Args {
		if err := argument.check(); err != nil {
			return err
		}
	}
	return nil
}

func functionNames() []string {
	names := slices.Concat(slices.Collect(maps.Keys(unary)), slices.Collect(maps.Keys(operators)), slices.Collect(maps.Keys(statistics)),
		termFunctions, []string{scaleOp})
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !isNameRune(rune(name[0])) })
}

// inputs returns the parts of x that read the table: columns and label tests.
func (x *Expr) inputs() (leaves []*Expr) {
	if x.Op == columnOp || x.isLabelTest() {
		return []*Expr{x}
	}
	for _, argument := range x.Args {
		leaves = append(leaves, argument.inputs()...)
	}
	return leaves
}

// column returns the part of an input that names its column.
func (x *Expr) column() *Expr {
	if x.Op == columnOp {
		return x
	}
	return x.Args[0]
}

func (x *Expr) clone() *Expr {
	copied := *x
	copied.Args = nil
	for _, argument := range x.Args {
		copied.Args = append(copied.Args, argument.clone())
	}
	return &copied
}

// String writes x as R does in a coefficient's name, but without backquotes.
func (x *Expr) String() string {
	arguments := make([]string, len(x.Args)+len(x.options))
	for i, argument := range slices.Concat(x.Args, x.options) {
		if arguments[i] = argument.String(); argument.keyword != "" {
			arguments[i] = argument.keyword + " = " + arguments[i]
		}
	}
	switch {
	case x.Op == columnOp, x.Op == numberOp && x.Text != "":
		return x.Text
	case x.Op == numberOp:
		fixed, scientific := strconv.FormatFloat(x.Value, 'f', -1, 64), strconv.FormatFloat(x.Value, 'e', -1, 64)
		if len(scientific) < len(fixed) {
			return scientific
		}
		return fixed
	case x.Op == labelOp:
		return `"` + x.Text + `"`
	case operators[x.Op] == nil, isNameRune(rune(x.Op[0])):
		return strings.TrimSuffix(x.Op, bracketOp) + "(" + strings.Join(arguments, ", ") + ")"
	case len(arguments) == 1:
		return x.Op + arguments[0]
	case x.Op == "/" || x.Op == "^":
		return strings.Join(arguments, x.Op)
	}
	return strings.Join(arguments, " "+x.Op+" ")
}

// addFactors multiplies a monomial by x to a power. What is not a product, a whole power or a
// multiple counts as one unknown.
func (x *Expr) addFactors(monomial map[string]int, power int) {
	switch {
	case x.Op == numberOp:
	case x.Op == "I", x.Op == bracketOp, x.Op == "-" && len(x.Args) == 1, x.Op == "/" && x.Args[1].Op == numberOp:
		x.Args[0].addFactors(monomial, power)
	case x.Op == "*":
		x.Args[0].addFactors(monomial, power)
		x.Args[1].addFactors(monomial, power)
	case x.Op == "^" && x.Args[1].Op == numberOp && isWholeBetween(x.Args[1].Value, 1, float64(MaxDegree/power)):
		x.Args[0].addFactors(monomial, power*int(x.Args[1].Value))
	default:
		monomial[x.String()] += power
	}
}

func isWholeBetween(value, least, most float64) bool {
	return value == math.Floor(value) && least <= value && value <= most
}

package posterior

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/boostvi/boostvi/internal/numeric/dense"
	"github.com/boostvi/boostvi/vi"
)

// storedProbabilities are those of the quantiles that a posterior computes at once.
var storedProbabilities = []float64{0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975}

// Summary is a table with one row per quantity.
type Summary struct {
	Estimates []Estimate
	// Probabilities are those of each estimate's quantiles.
	Probabilities []float64
	// Weighted reports whether the estimates are corrected: by importance weights or,
	// if Verdict.Chains is not 0, by Hamiltonian chains.
	Weighted bool
	// ESS is the effective number of draws behind those estimates that are not exact.
	ESS float64
	// Verdict is that of the fit, and zero for draws of your own.
	Verdict vi.Verdict
}

// Estimate summarises one quantity.
type Estimate struct {
	Name     string
	Mean, SD float64
	// MCSE is the Monte Carlo standard error of Mean, 0 if that is the mixture's exact
	// mean. Without weights it says nothing of how far the mixture is from the posterior.
	MCSE      float64
	Quantiles []float64
	// SDMCSE is the Monte Carlo standard error of SD, as MCSE is of Mean.
	SDMCSE float64
	// Unstable marks a quantity whose mean and sd cannot be vouched for, because they
	// are infinite or hang on a tail beyond the draws. Read its Quantiles instead.
	Unstable bool
}

// Lookup returns the estimate of the named quantity.
func (s *Summary) Lookup(name string) (Estimate, bool) {
	for _, e := range s.Estimates {
		if e.Name == name {
			return e, true
		}
	}
	return Estimate{}, false
}

// String returns an aligned table, each row to three digits of its standard deviation.
// Unstable rows get a "!", and a warning follows if the fit is not trustworthy.
func (s *Summary) String() string {
	table := [][]string{{"name", "mean", "sd", "mcse"}}
	for _, p := range s.Probabilities {
		table[0] = append(table[0], strconv.FormatFloat(100*p, 'g', 10, 64)+"%")
	}
	for _, e := range s.Estimates {
		spread := e.SD
		if len(e.Quantiles) > 1 { // a heavy tail inflates the sd, and would round the quantiles away
			if width := slices.Max(e.Quantiles) - slices.Min(e.Quantiles); width > 0 && (!(spread < 4*width) || e.Unstable && width < spread) {
				spread = width
			}
		}
		cells := []string{printable(e.Name)}
		if e.Unstable {
			cells[0] += " !"
		}
		for _, v := range append([]float64{e.Mean, e.SD, e.MCSE}, e.Quantiles...) {
			cells = append(cells, formatBeside(v, spread))
		}
		table = append(table, cells)
	}
	text := align(table)
	if len(s.unstable()) > 0 {
		text += "! " + unstableAdvice + "\n"
	}
	if s.Weighted && s.Verdict.Chains > 0 {
		text += fmt.Sprintf("These come from %d Hamiltonian chains that were started from the fit.\n", s.Verdict.Chains)
	}
	if grade := s.Verdict.Grade; grade != "" && !grade.Trustworthy() {
		text += fmt.Sprintf("Warning: the fit is %s. %s\n", printable(string(grade)), printable(s.Verdict.Message))
	}
	return text
}

const unstableAdvice = "The mean and sd hang on a far tail, and may not exist: read the quantiles."

// unstable returns the names of the unstable quantities.
func (s *Summary) unstable() (names []string) {
	for _, e := range s.Estimates {
		if e.Unstable {
			names = append(names, e.Name)
		}
	}
	return names
}

// formatBeside formats v down to the third significant digit of spread.
func formatBeside(v, spread float64) string {
	if !(spread > 0) || math.IsInf(spread, 0) || v == 0 || !dense.Finite(v) {
		return strconv.FormatFloat(v, 'g', 6, 64)
	}
	last := int(math.Floor(math.Log10(spread))) - 2
	if last >= -8 && math.Abs(v) < 1e12 {
		text := strconv.FormatFloat(v, 'f', max(0, -last), 64)
		if strings.Trim(text, "-0.") == "" {
			return strings.TrimPrefix(text, "-")
		}
		return text
	}
	return strconv.FormatFloat(v, 'e', min(max(0, int(math.Floor(math.Log10(math.Abs(v))))-last), 16), 64)
}

// printable replaces the characters that would break a line or drive a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// align sets the first column flush left and the others flush right.
func align(table [][]string) string {
	var widths []int
	for _, cells := range table {
		for j, cell := range cells {
			if j == len(widths) {
				widths = append(widths, 0)
			}
			widths[j] = max(widths[j], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, cells := range table {
		for j, cell := range cells {
			padding := strings.Repeat(" ", widths[j]-utf8.RuneCountInString(cell))
			if j == 0 {
				text.WriteString(cell + padding)
			} else {
				text.WriteString("  " + padding + cell)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// checkProbabilities returns a copy of the probabilities, or the default ones.
func checkProbabilities(probabilities []float64) []float64 {
	if len(probabilities) == 0 {
		return []float64{0.05, 0.5, 0.95}
	}
	for _, p := range probabilities {
		if !(0 <= p && p <= 1) {
			panic(fmt.Sprintf("posterior: the probability %v is not between 0 and 1", p))
		}
	}
	return slices.Clone(probabilities)
}

func newSummary(names []string, probabilities []float64) *Summary {
	s := &Summary{Estimates: make([]Estimate, len(names)), Probabilities: slices.Clone(probabilities)}
	for j, name := range names {
		s.Estimates[j].Name = name
	}
	setQuantileStorage(s.Estimates, len(probabilities))
	return s
}

func setQuantileStorage(estimates []Estimate, n int) {
	storage := make([]float64, n*len(estimates))
	for j := range estimates {
		estimates[j].Quantiles = storage[j*n:][:n:n]
	}
}

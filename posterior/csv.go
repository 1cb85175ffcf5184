package posterior

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// stanDraws is the most draws to which WriteStanCSV resamples, Stan's usual number.
const stanDraws = 4000

// WriteCSV writes a header of names and one row per draw, in full precision. Weighted
// draws get a last column, weight__. A name that a spreadsheet would run as a formula
// gets a leading apostrophe.
func (d *Draws) WriteCSV(w io.Writer) error {
	d.checkShape()
	header := make([]string, len(d.Names), len(d.Names)+1)
	for j, name := range d.Names {
		if header[j] = name; strings.IndexAny(strings.TrimLeft(name, " "), "=+-@\t\r") == 0 {
			header[j] = "'" + name
		}
	}
	if d.Weights != nil {
		name := "weight__"
		for slices.Contains(header, name) {
			name += "_"
		}
		header = append(header, name)
	}
	out := bufio.NewWriter(w)
	if err := csv.NewWriter(out).WriteAll([][]string{header}); err != nil {
		return fmt.Errorf("posterior: writing CSV: %w", err)
	}
	return writeRows(out, d.Len(), "", func(row []float64, i int) []float64 {
		if row = append(row, d.Values.RawRowView(i)...); d.Weights != nil {
			row = append(row, d.Weights[i])
		}
		return row
	})
}

// WriteStanCSV writes the draws as one chain of Stan's sampler, the layout that
// stansummary, CmdStanPy and ArviZ read. It has no weights, so weighted draws are first
// resampled, with a fixed seed, to their effective number or 4,000 if that is less;
// call [Draws.Resample] to choose otherwise.
//
// "theta[2]" becomes "theta.2", with arrays in Stan's column-major order. In other
// names each run of punctuation becomes an underscore, and a clash gets a number.
// The columns lp__ and lp_approx__ hold LogP and LogQ, or zeros.
func (d *Draws) WriteStanCSV(w io.Writer) error {
	d.checkShape()
	if d.Weights != nil {
		d = d.Resample(min(stanDraws, int(math.Ceil(d.ESS()-1e-6))), fixedSource())
	}
	header, order := stanColumns(d.Names)
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `# model = boostvi
# method = sample
# num_samples = %d
# num_warmup = 1
# save_warmup = 0
# thin = 1
# algorithm = boosted_vi
lp__,lp_approx__,%s
`, d.Len(), strings.Join(header, ","))
	footer := "#\n# Independent draws by boosted variational inference, not a Markov chain.\n"
	if d.verdict.Grade != "" {
		footer += "# Verdict: " + printable(string(d.verdict.Grade)+". "+d.verdict.Message) + "\n"
	}
	if len(d.unstable) > 0 {
		footer += "# Unstable: " + printable(strings.Join(d.unstable, ", ")) + ". " + unstableAdvice + "\n"
	}
	return writeRows(out, d.Len(), footer+"#\n", func(row []float64, i int) []float64 {
		row = append(row, itemOrZero(d.LogP, i), itemOrZero(d.LogQ, i))
		values := d.Values.RawRowView(i)
		for _, j := range order {
			row = append(row, values[j])
		}
		return row
	})
}

func itemOrZero(items []float64, i int) float64 {
	if items == nil {
		return 0
	}
	return items[i]
}

// writeRows writes n rows of numbers and a footer, and flushes.
func writeRows(out *bufio.Writer, n int, footer string, appendRow func(row []float64, i int) []float64) (err error) {
	var row []float64
	var line []byte
	for i := 0; i < n && err == nil; i++ {
		row, line = appendRow(row[:0], i), line[:0]
		for _, v := range row {
			if math.IsInf(v, 1) {
				line = append(line, "Inf,"...) // not every reader takes "+Inf"
			} else {
				line = append(strconv.AppendFloat(line, v, 'g', -1, 64), ',')
			}
		}
		line[len(line)-1] = '\n'
		_, err = out.Write(line)
	}
	out.WriteString(footer) // Flush reports any error
	if err := out.Flush(); err != nil {
		return fmt.Errorf("posterior: writing CSV: %w", err)
	}
	return nil
}

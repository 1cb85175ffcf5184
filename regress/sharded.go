package regress

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/boostvi/boostvi/internal/glmm"
	"github.com/boostvi/boostvi/internal/shard"
	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress/internal/formula"
	"github.com/boostvi/boostvi/regress/internal/table"
)

func init() { shard.Formulas = shardFormulas{} }

// shardFormulas and shardCoding are this package's side of a fit over sharded rows. Package shard has their contracts.
type shardFormulas struct{}

type shardCoding struct {
	section *section
	columns shard.Columns
}

func tableOfRows(c shard.Columns, rows []shard.Row) (*table.Table, error) {
	numbers, labels := c.Split(rows)
	var columns []table.Column
	for j, name := range c.Numbers {
		columns = append(columns, table.Column{Name: name, Numbers: numbers[j]})
	}
	for j, name := range c.Labels {
		columns = append(columns, table.Column{Name: name, Cells: labels[j]})
	}
	t, err := table.FromColumns(columns, table.Marks{})
	return t, asError(InvalidData, err, nil)
}

// parseFor returns what [New] would learn from.
func parseFor(encoded []byte, c shard.Columns, rows []shard.Row) (_ *formula.Formula, _ *table.Table, o formula.Options, _ error) {
	var spec Spec
	if err := json.Unmarshal(encoded, &spec); err != nil {
		return nil, nil, o, err
	}
	parsed, s, err := spec.parse()
	if err != nil {
		return nil, nil, o, err
	}
	t, err := tableOfRows(c, rows)
	return parsed, t, spec.options(s), err
}

func (shardFormulas) Outline(spec []byte, c shard.Columns) (shard.Outline, error) {
	parsed, t, options, err := parseFor(spec, c, []shard.Row{{Numbers: make([]float64, len(c.Numbers)), Labels: make([]string, len(c.Labels))}})
	if err != nil {
		return shard.Outline{}, err
	}
	usage, err := parsed.Usage(t, options)
	return shard.Outline(usage), asError(InvalidSpec, err, t)
}

func (shardFormulas) Width(spec []byte, c shard.Columns, rows []shard.Row) int {
	parsed, t, options, err := parseFor(spec, c, rows)
	if err != nil {
		return 0
	}
	width, _ := parsed.Width(t, options)
	return width
}

func (shardFormulas) Learn(encoded []byte, c shard.Columns, sample []shard.Row) (shard.Coding, error) {
	var spec Spec
	if err := json.Unmarshal(encoded, &spec); err != nil {
		return nil, err
	}
	t, err := tableOfRows(c, sample)
	if err != nil {
		return nil, err
	}
	coding := &shardCoding{columns: c}
	m, err := New(spec, &Table{t})
	if err != nil {
		return nil, coding.showRow(err, sample)
	}
	coding.section = m.section
	return coding, nil
}

func (shardFormulas) Open(saved []byte, c shard.Columns) (shard.Coding, error) {
	s, err := decodeSection(saved)
	return &shardCoding{s, c}, err
}

func (c *shardCoding) Save() ([]byte, error) { return json.Marshal(c.section) }

// showRow has an error give its row's values, in place of a number that means nothing to the user.
func (c *shardCoding) showRow(err error, rows []shard.Row) error {
	if e := (*Error)(nil); errors.As(err, &e) && e.Row > 0 {
		e.Text, e.Row = c.columns.ShowRow(e.Text, rows, e.Row), 0
	}
	return err
}

// code returns the regression of complete rows, with their weights multiplied by any that are given.
func (c *shardCoding) code(rows []shard.Row, weights []float64, design func(*table.Table) (*formula.Design, error)) (coded, error) {
	t, err := tableOfRows(c.columns, rows)
	if err != nil {
		return coded{}, err
	}
	d, err := design(t)
	if err != nil {
		return coded{}, c.showRow(asError(InvalidData, err, t), rows)
	}
	if d.Weights == nil {
		d.Weights = weights
	} else if weights != nil {
		d.Weights = floats.MulTo(make([]float64, len(weights)), d.Weights, weights)
	}
	return c.section.code(t, d), nil
}

// The first sum counts the censored rows, and the rest are the encoding's.
func (c *shardCoding) Measure(rows []shard.Row, add func(sum int, term float64)) error {
	r, err := c.code(rows, nil, func(t *table.Table) (*formula.Design, error) {
		return c.section.Encoding.Measure(t, func(sum int, term float64) { add(1+sum, term) })
	})
	if err == nil {
		add(0, float64(len(slices.DeleteFunc(r.Censored, func(censored bool) bool { return !censored }))))
	}
	return err
}

func (c *shardCoding) Settle(totals []float64, counts shard.Counts) {
	c.section.Encoding.Settle(totals[1:])
	data := Data{RowsUsed: counts.Used, RowsDropped: counts.Dropped, Missing: Gaps{}, RowsCensored: int(totals[0])}
	data.SHA256 = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, counts.Digest)))
	for j, name := range c.columns.Names() {
		if counts.Missing[j] > 0 {
			data.Missing = append(data.Missing, formula.Gap{Column: text.Clean(name), Rows: counts.Missing[j]})
		}
	}
	c.section.Data = data
}

func (c *shardCoding) Model(sample []shard.Row, weights []float64) (*glmm.Model, error) {
	r, err := c.code(sample, weights, c.section.Encoding.Observed)
	if err != nil {
		return nil, err
	}
	m, err := c.section.newModel(r)
	if err != nil {
		return nil, c.showRow(err, sample)
	}
	return m.target, nil
}

func (c *shardCoding) Likelihood(rows []shard.Row, weights []float64, names []string) (*model.Model, error) {
	r, err := c.code(rows, weights, c.section.Encoding.Observed)
	if err != nil || r.Weights != nil && !slices.ContainsFunc(r.Weights, func(w float64) bool { return w != 0 }) {
		return nil, err
	}
	likelihood, err := r.OnValues(names)
	if err != nil {
		return nil, c.showRow(r.explain(err), rows)
	}
	return likelihood, nil
}

func (c *shardCoding) Describe(m *glmm.Model, p *posterior.Posterior) (_ *posterior.Posterior, err error) {
	s := *c.section
	for _, prior := range m.Priors() {
		s.Priors = append(s.Priors, Prior{prior.Name, prior.Prior.String(), prior.Note})
	}
	if s.Conflicts, err = m.Conflicts(p); err != nil {
		return nil, err
	}
	extra, err := json.Marshal(s)
	return p.WithExtra(extra), err
}

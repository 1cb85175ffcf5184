package posterior

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/store/atomicfile"
	"github.com/boostvi/boostvi/internal/store/jsonform"
)

// The types of this file are the compact format, which docs/format.md describes. A change to
// the meaning of a member needs a new version.
const (
	compactName    = "boostvi-compact"
	compactVersion = 1
)

type savedCompact struct {
	savedHeader
	Names   []string        `json:"names"`
	Verdict savedVerdict    `json:"verdict"`
	Extra   json.RawMessage `json:"extra,omitempty"`
	Summary savedSummary    `json:"summary"`
	Draws   []savedColumn   `json:"draws"`
}

type savedColumn struct {
	grid
	Codes jsonform.List `json:"codes"`
}

// Save writes the compact form as gzipped, versioned JSON.
func (c *Compact) Save(w io.Writer) error {
	data, err := c.marshal()
	if err == nil {
		_, err = w.Write(data)
	}
	if err != nil {
		return fmt.Errorf("posterior: saving: %w", err)
	}
	return nil
}

// SaveFile is [Compact.Save] to a path, which it replaces in one step as [Posterior.SaveFile] does.
func (c *Compact) SaveFile(path string) error {
	data, err := c.marshal()
	if err == nil {
		err = atomicfile.Write(path, data)
	}
	if err != nil {
		return fmt.Errorf("posterior: saving %s: %w", path, withoutPath(err))
	}
	return nil
}

func (c *Compact) marshal() ([]byte, error) {
	if len(c.extra) > 0 && !json.Valid(c.extra) {
		return nil, errors.New("the value given to WithExtra is not valid JSON")
	}
	verdict := saveRecord(&boost.Result{Verdict: c.Verdict()}).Verdict
	f := savedCompact{savedHeader{compactName, compactVersion}, c.draws.Names, verdict, c.extra, saveSummary(c.summary), nil}
	for j, g := range c.grids {
		codes := mat.Col(nil, j, c.draws.Values)
		for i, value := range codes {
			codes[i] = g.code(value)
		}
		f.Draws = append(f.Draws, savedColumn{g, codes})
	}
	var text, file bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(f); err != nil {
		return nil, err
	}
	if text.Len() > maxFileSize {
		return nil, errTooLarge
	}
	zipper := gzip.NewWriter(&file)
	_, err := text.WriteTo(zipper)
	err = errors.Join(err, zipper.Close())
	return file.Bytes(), err
}

// LoadCompact reads what [Compact.Save] wrote, gzipped or not. Given a whole fit instead, it returns that fit's default
// [Posterior.Compact]. A file that is damaged, of a newer version or over 256 MB when unzipped is an error.
func LoadCompact(r io.Reader) (*Compact, error) {
	c, err := loadCompact(r)
	if err != nil {
		return nil, fmt.Errorf("posterior: loading: %w", err)
	}
	return c, nil
}

func loadCompact(r io.Reader) (*Compact, error) {
	data, err := readZipped(r)
	if err != nil {
		return nil, err
	}
	header, err := readHeader(data)
	switch {
	case err != nil:
		return nil, err
	case header.Format != compactName:
		p, err := load(bytes.NewReader(data), nil)
		if err != nil {
			return nil, err
		}
		return p.Compact(0)
	case header.Version > compactVersion:
		return nil, fmt.Errorf("the file has compact version %d, newer than the %d that this boostvi reads; upgrade boostvi", header.Version, compactVersion)
	case header.Version < 1:
		return nil, damaged(errors.New("it has no valid format version"))
	}
	var f savedCompact
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, damaged(err)
	}
	c, err := f.compact()
	if err != nil {
		return nil, damaged(err)
	}
	return c, nil
}

// readZipped is readObject for what may be gzipped.
func readZipped(r io.Reader) ([]byte, error) {
	in := bufio.NewReader(r)
	start, err := in.Peek(2)
	if err != nil && err != io.EOF {
		return nil, err
	} else if string(start) != "\x1f\x8b" {
		return readObject(in)
	}
	var data []byte
	unzipped, err := gzip.NewReader(in)
	if err == nil {
		data, err = readObject(unzipped)
	}
	if err != nil && err != errTooLarge && err != errNotAFit {
		err = damaged(err)
	}
	return data, err
}

func (f *savedCompact) compact() (*Compact, error) {
	if len(f.Names) == 0 || len(f.Draws) != len(f.Names) || len(f.Draws[0].Codes) == 0 ||
		slices.ContainsFunc(f.Draws, func(c savedColumn) bool { return len(c.Codes) != len(f.Draws[0].Codes) }) {
		return nil, errors.New("its draws do not have one value per name and draw")
	}
	summary, err := f.Summary.summary(f.Names)
	if err != nil {
		return nil, err
	}
	record, err := (&savedRecord{Verdict: f.Verdict}).result(nil)
	if err != nil {
		return nil, err
	}
	summary.Verdict = record.Verdict
	c, values := &Compact{summary: summary, extra: f.Extra}, mat.NewDense(len(f.Draws[0].Codes), len(f.Names), nil)
	for j, column := range f.Draws {
		if column.grid != (grid{}) && !(column.Step > 0 && column.Scale > 0 && column.Min < column.Max) {
			return nil, fmt.Errorf("the draws of %.40q have an invalid step, scale or range", f.Names[j])
		}
		for i, code := range column.Codes {
			values.Set(i, j, column.value(code))
		}
		c.grids = append(c.grids, column.grid)
	}
	c.setDraws(f.Names, values)
	return c, nil
}

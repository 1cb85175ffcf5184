package posteriordb

import (
	"encoding/json"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Fields holds a data file's numbers, vectors and matrices, each flattened by rows.
type Fields struct {
	values map[string][]float64
	// missing names a field that was asked for and not found.
	missing string
}

// NewFields returns fields that share the given values.
func NewFields(values map[string][]float64) Fields { return Fields{values: values} }

// ParseFields reads a data file in Stan's JSON format.
func ParseFields(text []byte) (Fields, error) {
	var raw map[string]any
	if err := json.Unmarshal(text, &raw); err != nil {
		return Fields{}, err
	}
	f := Fields{values: make(map[string][]float64)}
	for name, v := range raw {
		f.values[name] = flatten(nil, v)
	}
	return f, nil
}

func flatten(dst []float64, v any) []float64 {
	switch v := v.(type) {
	case float64:
		return append(dst, v)
	case []any:
		for _, element := range v {
			dst = flatten(dst, element)
		}
	}
	return dst
}

// Missing names a field that was asked for and not found, or is empty.
func (f *Fields) Missing() string { return f.missing }

// Vector returns a field's values, or a stand-in if it is missing.
func (f *Fields) Vector(name string) []float64 {
	if len(f.values[name]) == 0 {
		f.missing = name
		return []float64{1}
	}
	return f.values[name]
}

// Number returns a field's first value.
func (f *Fields) Number(name string) float64 { return f.Vector(name)[0] }

// Indices returns a field of indices that count from 1 as indices that count from 0,
// with the number of levels.
func (f *Fields) Indices(name string) (indices []int, levels int) {
	x := f.Vector(name)
	indices = make([]int, len(x))
	for i, v := range x {
		indices[i], levels = int(v)-1, max(levels, int(v))
	}
	return indices, levels
}

// Log returns the logs of a field's values.
func (f *Fields) Log(name string) []float64 {
	x := f.Vector(name)
	logs := make([]float64, len(x))
	for i, v := range x {
		logs[i] = math.Log(v)
	}
	return logs
}

// Design returns a column of ones followed by the given columns.
func Design(columns ...[]float64) *mat.Dense {
	x := mat.NewDense(len(columns[0]), 1+len(columns), nil)
	for i := range columns[0] {
		x.Set(i, 0, 1)
		for j, column := range columns {
			if i < len(column) {
				x.Set(i, 1+j, column[i])
			}
		}
	}
	return x
}

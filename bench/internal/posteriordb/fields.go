package posteriordb

import (
	"encoding/json"
	"math"

	"gonum.org/v1/gonum/mat"
)

// fields holds a data file's numbers, vectors and matrices, each flattened by rows.
type fields struct {
	values map[string][]float64
	// missing names a field that was asked for and not found.
	missing string
}

func parseFields(text []byte) (fields, error) {
	var raw map[string]any
	if err := json.Unmarshal(text, &raw); err != nil {
		return fields{}, err
	}
	f := fields{values: make(map[string][]float64)}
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

func (f *fields) vector(name string) []float64 {
	if len(f.values[name]) == 0 {
		f.missing = name
		return []float64{1}
	}
	return f.values[name]
}

func (f *fields) number(name string) float64 { return f.vector(name)[0] }

func (f *fields) log(name string) []float64 {
	x := f.vector(name)
	logs := make([]float64, len(x))
	for i, v := range x {
		logs[i] = math.Log(v)
	}
	return logs
}

// design returns a column of ones followed by the given columns.
func design(columns ...[]float64) *mat.Dense {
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

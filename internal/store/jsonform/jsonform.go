// Package jsonform holds the building blocks of saved files.
//
// A float64 passes through JSON bit for bit: finite values are numbers, and the
// others are the strings "NaN", "Inf" and "-Inf". A null is an error, where
// encoding/json would silently read zero.
package jsonform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Number is one value.
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) { return appendValue(nil, float64(n)), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	v, err := parseValue(data)
	*n = Number(v)
	return err
}

// List is an array of values.
type List []float64

// MarshalJSON implements json.Marshaler.
func (l List) MarshalJSON() ([]byte, error) {
	data := append(make([]byte, 0, 2+20*len(l)), '[')
	for i, v := range l {
		if i > 0 {
			data = append(data, ',')
		}
		data = appendValue(data, v)
	}
	return append(data, ']'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *List) UnmarshalJSON(data []byte) error {
	inner, opens := bytes.CutPrefix(data, []byte("["))
	inner, closes := bytes.CutSuffix(inner, []byte("]"))
	if !opens || !closes {
		return errors.New("expected a list of numbers")
	}
	*l = nil
	if len(bytes.TrimSpace(inner)) == 0 {
		return nil
	}
	values := make(List, 0, bytes.Count(inner, []byte(","))+1)
	for field := range bytes.SplitSeq(inner, []byte(",")) {
		v, err := parseValue(bytes.TrimSpace(field))
		if err != nil {
			return err
		}
		values = append(values, v)
	}
	*l = values
	return nil
}

// MaxRecords is the length of the longest [Records].
const MaxRecords = 100_000

var errTooManyRecords = fmt.Errorf("a list has more than %d records", MaxRecords)

// Records is an array of objects. Its length is bounded, since a few bytes of input
// can stand for a large struct.
type Records[T any] []T

// MarshalJSON implements json.Marshaler.
func (r Records[T]) MarshalJSON() ([]byte, error) {
	if len(r) > MaxRecords {
		return nil, errTooManyRecords
	}
	return json.Marshal(append([]T{}, r...))
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Records[T]) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if first, _ := decoder.Token(); first != json.Delim('[') {
		return errors.New("expected a list of objects")
	}
	for *r = nil; decoder.More(); {
		if len(*r) == MaxRecords {
			return errTooManyRecords
		}
		var record T
		if err := decoder.Decode(&record); err != nil {
			return err
		}
		*r = append(*r, record)
	}
	return nil
}

func appendValue(data []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(data, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(data, `"Inf"`...)
	case math.IsInf(v, -1):
		return append(data, `"-Inf"`...)
	case size == 0 || 1e-5 <= size && size < 1e15:
		return strconv.AppendFloat(data, v, 'f', -1, 64)
	}
	return strconv.AppendFloat(data, v, 'e', -1, 64)
}

func parseValue(data []byte) (float64, error) {
	switch string(data) {
	case `"NaN"`:
		return math.NaN(), nil
	case `"Inf"`:
		return math.Inf(1), nil
	case `"-Inf"`:
		return math.Inf(-1), nil
	}
	v, err := strconv.ParseFloat(string(data), 64)
	if err != nil {
		return 0, fmt.Errorf("expected a number, found %.40q", data)
	}
	return v, nil
}

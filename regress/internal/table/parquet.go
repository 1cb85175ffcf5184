package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// maxParquetValues bounds the rows times the columns of a Parquet file, which may be far smaller than its values.
const maxParquetValues = 1 << 29

func readParquet(r io.Reader, marks Marks) (t *Table, err error) {
	content, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	} else if len(content) > MaxBytes {
		return nil, errTooLarge
	}
	defer func() {
		if cause := recover(); cause != nil { // the library trusts the lengths in a file
			t, err = nil, fmt.Errorf("the Parquet file is damaged: %v", cause)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("the Parquet file is damaged: %w", err)
	}
	fields := file.Root().Columns()
	if file.NumRows() > maxParquetValues/int64(max(len(fields), 1)) {
		return nil, fmt.Errorf("the file holds more than the limit of %d values", maxParquetValues)
	}
	columns := make([]Column, len(fields))
	for j, field := range fields {
		if columns[j].Name = field.Name(); field.Name() == "__index_level_0__" {
			columns[j].Name = "" // pandas's row names
		}
		if err := readParquetColumn(&columns[j], field, file); err != nil {
			return nil, fmt.Errorf("the Parquet file is damaged in column %q: %w", field.Name(), err)
		}
	}
	return FromColumns(columns, marks)
}

func readParquetColumn(c *Column, field *parquet.Column, file *parquet.File) error {
	if !field.Leaf() || field.Repeated() {
		c.Unusable = errors.New("it holds lists or records")
		return nil
	}
	spell, numeric := speller(field.Type())
	if c.Numeric = numeric; spell == nil && field.Type().Kind() != parquet.Double {
		c.Unusable = fmt.Errorf("its Parquet type, %v, is neither a number nor text", field.Type())
		return nil
	}
	add := func(v parquet.Value) {
		switch {
		case spell == nil && v.IsNull():
			c.Numbers = append(c.Numbers, math.NaN())
		case spell == nil:
			c.Numbers = append(c.Numbers, v.Double())
		case v.IsNull():
			c.Cells = append(c.Cells, "")
		default:
			c.Cells = append(c.Cells, spell(v))
		}
	}
	for _, group := range file.RowGroups() {
		if err := eachValue(group.ColumnChunks()[field.Index()].Pages(), add); err != nil {
			return err
		}
	}
	return nil
}

func eachValue(pages parquet.Pages, use func(parquet.Value)) error {
	defer pages.Close()
	buffer := make([]parquet.Value, 1024)
	for {
		page, err := pages.ReadPage()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		for values := page.Values(); err == nil; {
			var n int
			n, err = values.ReadValues(buffer)
			for _, v := range buffer[:n] {
				use(v)
			}
		}
		if parquet.Release(page); err != io.EOF {
			return err
		}
	}
}

// speller returns the function that writes a value of the type as an export to CSV would, or nil,
// and whether the values are numbers.
func speller(t parquet.Type) (spell func(parquet.Value) string, numeric bool) {
	logical := t.LogicalType()
	if logical == nil {
		logical = new(format.LogicalType)
	}
	switch kind := t.Kind(); {
	case logical.Decimal != nil:
		return func(v parquet.Value) string { return spellDecimal(v, int(logical.Decimal.Scale)) }, true
	case logical.Date != nil:
		return func(v parquet.Value) string { return formatTime(time.Unix(86400*int64(v.Int32()), 0).UTC()) }, false
	case logical.Timestamp != nil:
		moment := func(n int64) time.Time { return time.Unix(0, n) }
		if unit := logical.Timestamp.Unit; unit.Millis != nil {
			moment = time.UnixMilli
		} else if unit.Micros != nil {
			moment = time.UnixMicro
		}
		return func(v parquet.Value) string { return formatTime(moment(v.Int64()).UTC()) }, false
	case logical.Time != nil:
		return nil, false
	case logical.UUID != nil:
		return func(v parquet.Value) string {
			b := v.ByteArray()
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}, false
	case logical.Integer != nil && !logical.Integer.IsSigned && kind == parquet.Int32:
		return func(v parquet.Value) string { return strconv.FormatUint(uint64(v.Uint32()), 10) }, true
	case logical.Integer != nil && !logical.Integer.IsSigned:
		return func(v parquet.Value) string { return strconv.FormatUint(v.Uint64(), 10) }, true
	case kind == parquet.Int32, kind == parquet.Int64, kind == parquet.Float:
		return parquet.Value.String, true
	case kind == parquet.Boolean, kind == parquet.ByteArray:
		return parquet.Value.String, false
	}
	return nil, false
}

// spellDecimal writes a whole number, in two's complement if it is bytes, divided by 10^scale.
func spellDecimal(v parquet.Value, scale int) string {
	whole := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		whole.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		whole.SetInt64(v.Int64())
	default:
		if b := v.ByteArray(); whole.SetBytes(b).Bit(max(8*len(b)-1, 0)) == 1 {
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	const maxScale = 76 // of Parquet's widest decimal
	scale = min(max(scale, 0), maxScale)
	return new(big.Rat).SetFrac(whole, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}

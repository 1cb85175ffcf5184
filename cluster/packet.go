package cluster

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/boostvi/boostvi/internal/shard"
)

func init() {
	beam.RegisterType(reflect.TypeFor[packet]())
	register.Combiner2[packet, Row](new(packFn))
}

// packet is some rows of one key. They are shuffled together, since a runner's cost is mostly by the element.
type packet struct {
	// Rows and Cells count them, even once Bytes has been dropped.
	Rows, Cells int
	// Fault is the error of a row that has the wrong number of cells, or empty.
	Fault string
	// Bytes has each row's numbers, and then its labels with their lengths before them.
	Bytes []byte
}

// packFn gathers each key's rows. It drops them once they have more than MaxCells, so that no worker holds or receives more.
type packFn struct {
	Columns  Columns
	MaxCells int
}

func (*packFn) CreateAccumulator() packet { return packet{} }

func (fn *packFn) AddInput(p packet, row Row) packet {
	if err := shard.Columns(fn.Columns).Check(shard.Row(row)); err != nil {
		return fn.MergeAccumulators(p, packet{Fault: err.Error()})
	}
	p.Rows++
	p.Cells += len(row.Numbers)
	for _, label := range row.Labels {
		p.Cells += max((len(label)+7)/8, 1)
	}
	if !fn.keeps(p) {
		p.Bytes = nil
		return p
	}
	for _, number := range row.Numbers {
		// Adding 0 turns -0 into 0, or rows that sort as equals would differ.
		p.Bytes = binary.LittleEndian.AppendUint64(p.Bytes, math.Float64bits(number+0))
	}
	for _, label := range row.Labels {
		p.Bytes = append(binary.AppendUvarint(p.Bytes, uint64(len(label))), label...)
	}
	return p
}

func (fn *packFn) MergeAccumulators(a, b packet) packet {
	p := packet{Rows: a.Rows + b.Rows, Cells: a.Cells + b.Cells, Fault: max(a.Fault, b.Fault)}
	if fn.keeps(p) {
		p.Bytes = append(a.Bytes, b.Bytes...)
	}
	return p
}

func (fn *packFn) keeps(p packet) bool { return p.Cells <= fn.MaxCells && p.Fault == "" }

// unpack returns the rows in increasing order.
func (p packet) unpack(c Columns) []shard.Row {
	rows, rest := make([]shard.Row, p.Rows), p.Bytes
	numbers, labels := make([]float64, p.Rows*len(c.Numbers)), make([]string, p.Rows*len(c.Labels))
	for i := range rows {
		row := shard.Row{Numbers: numbers[i*len(c.Numbers):][:len(c.Numbers)], Labels: labels[i*len(c.Labels):][:len(c.Labels)]}
		for j := range row.Numbers {
			row.Numbers[j], rest = math.Float64frombits(binary.LittleEndian.Uint64(rest)), rest[8:]
		}
		for j := range row.Labels {
			length, n := binary.Uvarint(rest)
			row.Labels[j], rest = string(rest[n:][:length]), rest[n:][length:]
		}
		rows[i] = row
	}
	slices.SortFunc(rows, shard.Row.Compare)
	return rows
}

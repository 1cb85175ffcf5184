package table

import (
	"database/sql"
	"fmt"
	"regexp"
	"time"
)

// numericType matches the SQL types of numbers, whose values some drivers hand over as text.
var numericType = regexp.MustCompile(`^(?i:(unsigned )?((tiny|small|medium|big)?int(eger|\d+)?|decimal|numeric|number|real|float\d*|double))\b`)

// ReadSQL reads the rest of a query's result. NULL is a missing value.
func ReadSQL(rows *sql.Rows) (*Table, error) {
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	columns, values, pointers := make([]Column, len(types)), make([]any, len(types)), make([]any, len(types))
	for j, columnType := range types {
		columns[j], pointers[j] = Column{Name: columnType.Name(), Numeric: true}, &values[j]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return nil, err
		}
		for j, value := range values {
			cell, number := "", true
			switch v := value.(type) {
			case nil:
			case float64:
				cell = formatNumber(v)
			case int64, int32, int, uint64, uint32, float32:
				cell = fmt.Sprint(v)
			case []byte:
				cell, number = string(v), false
			case time.Time:
				cell, number = formatTime(v), false
			default:
				cell, number = fmt.Sprint(v), false
			}
			columns[j].Cells, columns[j].Numeric = append(columns[j].Cells, cell), columns[j].Numeric && number
		}
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	for j, columnType := range types {
		columns[j].Numeric = columns[j].Numeric || numericType.MatchString(columnType.DatabaseTypeName())
	}
	return FromColumns(columns, Marks{})
}

package regress

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"
)

// database answers every query with the rows of testdata/types.csv, as drivers hand them over.
type database struct {
	driver.Driver
	driver.Conn
	row int
}

func (d *database) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d *database) Close() error                                 { return nil }
func (d *database) Columns() []string                            { return strings.Fields("y price id day ok town") }

func (d *database) ColumnTypeDatabaseTypeName(j int) string {
	return []string{"FLOAT8", "NUMERIC(6,2)", "", "DATE", "BOOL", "TEXT"}[j]
}

func (d *database) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	return d, nil
}

func (d *database) Next(dst []driver.Value) error {
	day := func(n int) time.Time { return time.Date(2024, 2, n, 0, 0, 0, 0, time.UTC) }
	rows := [][]driver.Value{
		{1.5, []byte("-12.25"), int64(9007199254740993), day(28), true, "NA"},
		{nil, []byte("1.00"), int64(7), day(28), true, "007"},
		{-0.25, []byte("3.50"), int64(9007199254740992), day(29), false, "007"},
		{4.0, []byte("0.10"), int64(7), day(29), true, `a "b"`},
		{2.0, []byte("8.00"), int64(7), day(29), true, nil},
	}
	if d.row++; d.row > len(rows) {
		return io.EOF
	}
	copy(dst, rows[d.row-1])
	return nil
}

type connector struct{ *database }

func (connector) Driver() driver.Driver { return nil }

func TestEverySourceGivesTheSameModel(t *testing.T) {
	db := sql.OpenDB(connector{new(database)})
	defer db.Close()
	file := must(os.Open("testdata/types.parquet"))
	defer file.Close()
	parquet := must(Read(file, nil))
	for name, table := range map[string]*Table{
		"CSV":     must(Read(strings.NewReader(sample("types.csv")), &ReadOptions{NotMissing: []string{"NA"}})),
		"Parquet": parquet,
		"SQL":     must(ReadSQL(must(db.Query("")))),
		"slices": must(NewTable(
			Numbers("y", []float64{1.5, math.NaN(), -0.25, 4, 2}), Numbers("price", []float64{-12.25, 1, 3.5, 0.1, 8}),
			Labels("id", strings.Fields("9007199254740993 7 9007199254740992 7 7")), Labels("ok", strings.Fields("true true false true true")),
			Labels("day", strings.Fields("2024-02-28 2024-02-28 2024-02-29 2024-02-29 2024-02-29")), Labels("town", []string{"NA", "007", "007", `a "b"`, ""}))),
	} {
		m := must(New(Spec{Formula: "y ~ price + day + ok + factor(town) + (1 | id)"}, table))
		const names = `(Intercept);price;day2024-02-29;ok;factor(town)a "b";factor(town)NA;sigma;sd(id);id[9007199254740993];id[9007199254740992];id[7]`
		if got := strings.Join(m.Names(), ";"); got != names || m.section.Data.RowsDropped != 2 || m.section.Data.SHA256 != typesHash(t) {
			t.Errorf("%s: got %s and %+v", name, got, m.section.Data)
		}
	}
	if _, err := New(Spec{Formula: "y ~ tags"}, parquet); err == nil || !strings.Contains(err.Error(), "lists or records") {
		t.Errorf("a column of lists gives %v", err)
	}
	if _, err := NewTable(Numbers("a", []float64{1}), Labels("b", nil)); err == nil || !strings.Contains(err.Error(), `"b" has 0 rows`) {
		t.Errorf("unequal columns give %v", err)
	}
	if _, err := New(Spec{Formula: "a ~ 1"}, must(NewTable(Numbers("a", []float64{1, math.Inf(1)})))); err == nil || !strings.Contains(err.Error(), "row 2") {
		t.Errorf("an infinity gives %v", err)
	}
}

// typesHash is that of the complete rows, written plainly.
func typesHash(t *testing.T) string {
	t.Helper()
	plain := csv("y,price,day,ok,town,id\n1.5,-12.25,a,1,c,3\n-0.25,3.5,b,0,a,2\n4,0.1,b,1,b,1\n")
	return must(New(Spec{Formula: "y ~ price + day + ok + town + (1 | id)"}, plain)).section.Data.SHA256
}

func TestLabelsThatCouldNotBeSavedAreRefused(t *testing.T) {
	table := must(NewTable(Numbers("y", []float64{1, 2, 4}), Labels("city", []string{"Bonn", "M\xfcnchen", "Bonn"})))
	if _, err := New(Spec{Formula: "y ~ 1"}, table); err != nil {
		t.Errorf("a column that is not used gives %v", err)
	}
	for _, formula := range []string{"y ~ city", "y ~ (1 | city)"} {
		if _, err := New(Spec{Formula: formula}, table); err == nil || !strings.Contains(err.Error(), "row 2 is not UTF-8") {
			t.Errorf("%s: got %v", formula, err)
		}
	}
}

package table

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/boostvi/boostvi/internal/text"
)

// values reads the named columns as a formula would, and prints them.
func values(text string, options Options, names ...string) (string, error) {
	options.Expect = names
	t, err := Read(strings.NewReader(text), options)
	if err != nil {
		return "", err
	}
	var printed []string
	for _, name := range names {
		column, err := t.Find(name)
		if err != nil {
			return "", err
		}
		var cells any
		if t.IsText(column) {
			labels, codes, labelErr := t.Labels(column)
			cells, err = fmt.Sprintf("%q%v", labels, codes), labelErr
		} else {
			cells, err = t.Numbers(column)
		}
		if err != nil {
			return "", err
		}
		printed = append(printed, fmt.Sprint(cells))
	}
	return strings.Join(printed, " "), nil
}

func gzipped(content string) string {
	var file strings.Builder
	w := gzip.NewWriter(&file)
	io.WriteString(w, content) // a Builder cannot fail
	w.Close()
	return file.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "y,x,town\n1,1234.5,Zürich\n0,-0.25,São Paulo\n1,3,Zürich\n"
	const want = `[1 0 1] [1234.5 -0.25 3] ["Zürich" "São Paulo"][0 1 0]`
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	encode := func(e encoding.Encoding) string {
		text, _ := e.NewEncoder().String(clean)
		return text
	}
	for name, text := range map[string]string{
		"clean":                   clean,
		"semicolons":              swap(",", ";"),
		"tabs":                    swap(",", "\t"),
		"bars":                    swap(",", "|"),
		"decimal commas":          swap(",", ";", ".", ","),
		"quoted decimal commas":   swap("1234.5", `"1234,5"`, "-0.25", `"-0,25"`),
		"thousands commas":        swap("1234.5", `"1,234.5"`),
		"thousands points":        swap(",", ";", "1234.5", "1.234,5", ".", ","),
		"thousands spaces":        swap(",", ";", "1234.5", "1\u00a0234,5", ".", ","),
		"exponents":               swap("1234.5", "1.2345E+03", "-0.25", "\u221225e-2"),
		"mark and quoted header":  "\ufeff" + swap("y,x,town", `"y","x","town"`),
		"UTF-16":                  encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16, big-endian":      encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"UTF-16 without a mark":   encode(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"Windows-1252":            encode(charmap.Windows1252),
		"two encodings":           swap("3,Zürich", "3,Z\xfcrich"),
		"separate accents":        swap("3,Zürich", norm.NFD.String("3,Zürich")),
		"CRLF":                    swap("\n", "\r\n"),
		"CR":                      swap("\n", "\r"),
		"no last line end":        strings.TrimSpace(clean),
		"titles":                  "Survey, spring\n\nExported:;today\n" + clean,
		"padded titles":           "Survey,,\n,,\nRows:,3,\n" + clean,
		"a title that is a name":  "y\n" + clean,
		"two-row header":          "Outcome,Inputs,Inputs\n" + clean,
		"empty rows":              swap("\n", "\n\n  \n"),
		"gzip":                    gzipped(clean),
		"gzipped UTF-16":          gzipped(encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))),
		"spaces":                  swap(",", " , ", "Zürich", ` "Zürich " `),
		"trailing separators":     swap("\n", ",\n"),
		"separator line":          "sep=;\n" + swap(",", ";"),
		"code fence":              "```csv\n" + clean + "```\n",
		"yes and no":              swap("\n1,", "\nYes,", "\n0,", "\nno,"),
		"TRUE and FALSE":          swap("\n1,", "\nTRUE,", "\n0,", "\nFALSE,"),
		"capitals":                swap("y,x,town", "Y,X,Town"),
		"row names":               "," + swap("\n1,", "\n7,1,", "\n0,", "\n8,0,"),
		"a line break in a label": swap("São Paulo", "\"São\nPaulo\""),
	} {
		if got, err := values(text, Options{}, "y", "x", "town"); got != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestColumns(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string // the values of x, or part of the error
	}{
		{text: "x,z\nNA,1\n,1\n 1.5,1\n", want: "[NaN NaN 1.5]"},
		{text: "x,z\n1,1\n,\n3,1\n,\n", want: "[1 NaN 3 NaN]"},
		{text: "x\tz\tw\n1\t1\t1\n\t\n\n3\t1\t1\n", want: "[1 NaN 3]"},
		{text: "x\n1\n2\n\n4\n\n", want: "[1 2 NaN 4]"},
		{text: "x\n1\n\n3\n", want: "[1 NaN 3]"},
		{text: "x\n\"\"\n2\n\"\"\n", want: "[NaN 2 NaN]"},
		{text: "x\r\r\n1\r\r\n2\r\r\n3\r\r\n", want: "[1 2 3]"},
		{text: "x\nZA\nNA\n", want: `["ZA"][0 -1]`},
		{text: "x\nZA\nNA\n", options: Options{Marks: Marks{NotMissing: []string{"NA"}}}, want: `["ZA" "NA"][0 1]`},
		{text: "x\n1\nNA\nNA\n", options: Options{Marks: Marks{NotMissing: []string{"NA"}}}, want: "[1 NaN NaN]"},
		{text: gzipped(gzipped("x\n1\n")), want: "compressed twice"},
		{text: gzipped("x\n1\n2\n")[:24], want: "cut short"},
		{text: "PAR1\x15\x04 and no more", want: "Parquet file is damaged"},
		{text: "x\ninf\n", want: `line 2, column "x": "inf" is not a plain, finite number`},
		{text: "x\n0x1p2\n", want: `"0x1p2" is not a plain`},
		{text: "x\n1_0\n", want: `"1_0" is not a plain`},
		{text: "x\n1e999\n", want: "too large"},
		{text: "x\n$5\n$6\n", want: `"$5" is not a plain`},
		{text: "x\n5%\n6%\n", want: `"5%" is not a plain`},
		{text: "x\n(2.5)\n3\n", want: `"(2.5)" is not a plain`},
		{text: "x\n1\n2\nabout 3\n4\n", want: `line 4, column "x": "about 3" is not a number`},
		{text: "x\n1\n2\nyes\n", want: `line 4, column "x": "yes" is not a number`},
		{text: "x\n?\n?\n?\n1\n2\n", want: `"?" is not a number`},
		{text: "x\n?\n-99\n1\n", options: Options{Marks: Marks{Missing: []string{"?", "-99"}}}, want: "[NaN NaN 1]"},
		{text: "x\nkg\n1\n2\n", want: "units"},
		{text: "x\n1\nx\n2\n", want: "header seems to be repeated"},
		{text: "x\n18-25\n26-35\n65\n", want: `["18-25" "26-35" "65"]`},
		{text: "x\nyes\nno\nmaybe\n", want: `["yes" "no" "maybe"]`},
		{text: "x\n\"a \"\"b\"\", c\"\n", want: `["a \"b\", c"]`},
		{text: "x\n1,5\n2\n2,25\n", want: "[1.5 2 2.25]"},
		{text: "Leeds, York\nMay, June\nx;z\n1,5;2\n2,5;3\n", want: "[1.5 2.5]"},
		{text: "x,z\n1.234,1\n", want: "[1.234]"},
		{text: "x;z\n1.234;1\n", want: `line 2, column "x": "1.234" could be 1.234 or 1234`},
		{text: "x;z\n1.234;0,5\n", want: "could be"},
		{text: "x;z\n1.234;0.5\n", want: "[1.234]"},
		{text: "x;z\n1,234;0,5\n", want: "[1.234]"},
		{text: "x\tz\n1,234\t1\n", want: `"1,234" could be 1234 or 1.234`},
		{text: "x,z\n\"1,234\",0.5\n", want: "[1234]"},
		{text: "x;z\n1.234;1\n", options: Options{Decimal: ','}, want: "[1234]"},
		{text: "x;z\n1.5;1\n", options: Options{Decimal: ','}, want: "with the decimal mark ','"},
		{text: "x;z\n1.5;1\n2,5;1\n", want: `line 3, column "x": "2,5" and "1.5" on line 2 have different decimal marks`},
		{text: "x,z\n1,2\n1,5,2\n3,4\n", want: "line 3 has 3 cells but the header has 2"},
		{text: "x,z\n\"a\nb\",2\r\n3\n", want: `line 4 has 1 cell but the header has 2: column "z" is absent`},
		{text: "x,z\n1,2\n\"3,4\n5,6\n", want: "line 3, column 1: a quote is opened and never closed"},
		{text: "x,z\n1,\"2\"3\n", want: "line 2, column 2: text follows"},
		{text: "z,x\na,1\nb,2\nTotal,3\n,\n", want: `line 4, column "z": "Total" marks a row of totals`},
		{text: "x,x\n1,2\n", want: "both named"},
		{text: "1,2\n3,4\n", want: "add a header"},
		{text: "x z\n1 2\n", want: "no comma, semicolon or tab"},
		{text: "x z\n1 2\n", options: Options{Separator: ' '}, want: "[1]"},
		{text: "x\n5\nx\n6\n", options: Options{HeaderLine: 3}, want: "[6]"},
		{text: "a,b\n1,2\n", want: `the choices are "a", "b"`},
		{text: "x,z\n", want: "no rows"},
		{text: " \n", want: "empty"},
		{text: "PK\x03\x04", want: "Excel"},
		{text: strings.Repeat("x,", MaxColumns+1), want: "20000 columns"},
	} {
		got, err := values(c.text, c.options, "x")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q: got %s, want %s", text.Shorten(c.text), got, c.want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestStopsOnBadStreams(t *testing.T) {
	_, err := Read(io.MultiReader(strings.NewReader("x,y\n1,2\n"), endless{}), Options{})
	if err == nil || !strings.Contains(err.Error(), "line 3 is longer than the limit") {
		t.Errorf("an endless line gives %v", err)
	}
	broken := io.MultiReader(strings.NewReader("x,y\n1,2\n"), iotest.ErrReader(io.ErrClosedPipe))
	if _, err := Read(broken, Options{}); err != io.ErrClosedPipe {
		t.Errorf("a broken stream gives %v", err)
	}
}

func TestLevelLimit(t *testing.T) {
	text := []byte("x\n")
	for i := range MaxLevels + 1 {
		text = append(strconv.AppendInt(append(text, 'a'), int64(i), 10), '\n')
	}
	tab, err := Read(strings.NewReader(string(text)), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := tab.Labels(0); err == nil || !strings.Contains(err.Error(), "limit of 100000") {
		t.Errorf("got %v", err)
	}
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	words := []string{"a, b", "c; d", `"e"`, `5'11"`, "f|g", "h"}
	for range 200 {
		var file strings.Builder
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = rune(",;\t"[rng.IntN(3)]), rng.IntN(2) == 0
		decimal := string(".,"[rng.IntN(2)])
		records := [][]string{{"x", "s"}}
		var numbers []float64
		var labels []string
		var codes []int
		for range 1 + rng.IntN(5) {
			x, word := rng.NormFloat64()*math.Pow(10, float64(rng.IntN(40)-20)), words[rng.IntN(len(words))]
			if !slices.Contains(labels, word) {
				labels = append(labels, word)
			}
			numbers, codes = append(numbers, x), append(codes, slices.Index(labels, word))
			records = append(records, []string{strings.Replace(fmt.Sprint(x), ".", decimal, 1), word})
		}
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		if got, err := values(file.String(), Options{}, "x", "s"); got != fmt.Sprintf("%v %q%v", numbers, labels, codes) {
			t.Errorf("%q: got %s, %v", file.String(), got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"x,y\n1,2\n", "t\n\nx;y\r\n\"1,5\";a\r\n", "\xff\xfex\x00\n\x001\x00", "sep=|\nx|\n1.234,5|\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		tab, err := Read(strings.NewReader(file), Options{Expect: []string{"x"}})
		if err != nil {
			return
		}
		for column, name := range tab.Names() {
			if name != text.Clean(name) {
				t.Fatalf("the name %q is not clean", name)
			}
			if tab.IsText(column) {
				if labels, codes, err := tab.Labels(column); err == nil && slices.Max(codes) != len(labels)-1 {
					t.Fatalf("codes %v for labels %q", codes, labels)
				}
			} else if numbers, _ := tab.Numbers(column); slices.ContainsFunc(numbers, func(x float64) bool { return math.IsInf(x, 0) }) {
				t.Fatalf("an infinity among %v", numbers)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	text := []byte("a,b,c,d,e,f,g,h,i,j\n")
	for i := range 1_000_000 {
		text = append(strconv.AppendFloat(text, rng.NormFloat64(), 'f', 5, 64), ",,,,,,,,,\n"[i%10])
	}
	file := string(text)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		tab, err := Read(strings.NewReader(file), Options{})
		if err != nil {
			b.Fatal(err)
		}
		for column := range tab.Names() {
			if _, err := tab.Numbers(column); err != nil || tab.IsText(column) {
				b.Fatal(err)
			}
		}
	}
}

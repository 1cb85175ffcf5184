package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// otherFormats are the files that get handed over in place of text, by their first bytes.
var otherFormats = []struct{ magic, name string }{
	{"PK\x03\x04", "an Excel workbook or a zip archive"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook"},
	{"\x1f\x8b", "compressed with gzip"},
	{"PAR1\x15", "a Parquet file"},
	{"%PDF-", "a PDF file"},
	{"\xff\xfe\x00\x00", "UTF-32"},
	{"\x00\x00\xfe\xff", "UTF-32"},
}

// decode returns the whole input as UTF-8.
func (t *Table) decode(r io.Reader) (string, error) {
	var text strings.Builder
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > MaxBytes {
				return "", errTooLarge
			}
			text.Grow(int(info.Size()))
		}
	}
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(64) // an error comes again with the next read
	for _, format := range otherFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return "", fmt.Errorf("the file is %s; save it as CSV in UTF-8", format.name)
		}
	}
	r = buffered
	if order, ok := utf16Order(head); ok {
		r = transform.NewReader(r, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	if err := copyLines(&text, r); err != nil {
		return "", err
	}
	decoded := strings.TrimSuffix(strings.TrimLeft(text.String(), "\ufeff"), "\x1a")
	if !utf8.ValidString(decoded) {
		t.Notef("the file is not UTF-8 and is read as Windows-1252")
		decoded = fromWindows1252(decoded)
	}
	if len(decoded) > MaxBytes {
		return "", errTooLarge
	}
	return decoded, nil
}

var errTooLarge = errors.New("the file is larger than the limit of 2 GiB")

// utf16Order recognises UTF-16 by its byte-order mark, or by the zero bytes of its first letters.
func utf16Order(head []byte) (unicode.Endianness, bool) {
	switch {
	case len(head) < 4:
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0 && head[3] == 0:
		return unicode.LittleEndian, true
	case head[0] == 0xfe && head[1] == 0xff, head[1] != 0 && head[0] == 0 && head[2] == 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

// copyLines copies r to text, and stops as soon as a limit is passed.
func copyLines(text *strings.Builder, r io.Reader) error {
	chunk := make([]byte, 64<<10)
	unended := 0 // the bytes since the last line end
	for {
		n, err := r.Read(chunk)
		first := bytes.IndexAny(chunk[:n], "\r\n")
		if first < 0 {
			first = n
		}
		if unended += first; unended > MaxLineBytes {
			return fmt.Errorf("line %d is longer than the limit of %d MiB", 1+lineEnds(text.String()), MaxLineBytes>>20)
		}
		if first < n {
			unended = n - 1 - bytes.LastIndexAny(chunk[:n], "\r\n")
		}
		if text.Len() > MaxBytes-n {
			return errTooLarge
		}
		text.Write(chunk[:n])
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// fromWindows1252 converts line by line, so that rows added to a UTF-8 file by
// an older program keep the same labels as the rest.
func fromWindows1252(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(text) {
		if utf8.ValidString(line) {
			out.WriteString(line)
			continue
		}
		for i := range len(line) {
			out.WriteRune(charmap.Windows1252.DecodeByte(line[i]))
		}
	}
	return out.String()
}

func lineEnds(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}

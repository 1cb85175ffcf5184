package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// otherFormats are the files that get handed over in place of a table, by their first bytes.
var otherFormats = []struct{ magic, name string }{
	{"PK\x03\x04", "an Excel workbook or a zip archive"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook"},
	{"\x1f\x8b", "compressed twice"},
	{"%PDF-", "a PDF file"},
	{"\xff\xfe\x00\x00", "UTF-32"},
	{"\x00\x00\xfe\xff", "UTF-32"},
}

var errTooLarge = errors.New("the file is larger than the limit of 2 GiB")

// Read reads a whole table of delimited text or Parquet. Either may be gzipped.
func Read(r io.Reader, options Options) (*Table, error) {
	var size int64
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
	}
	if size > MaxBytes {
		return nil, errTooLarge
	}
	const headBytes = 8
	in := bufio.NewReader(r)
	head, _ := in.Peek(headBytes) // an error comes again with the next read
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReader(unzipped)
		head, _ = in.Peek(headBytes)
	}
	if bytes.HasPrefix(head, []byte("PAR1\x15")) {
		return readParquet(in, options.Marks)
	}
	for _, format := range otherFormats {
		if bytes.HasPrefix(head, []byte(format.magic)) {
			return nil, fmt.Errorf("the file is %s; save it as CSV in UTF-8", format.name)
		}
	}
	t := &Table{options: options}
	if err := t.readText(transform.NewReader(in, encodingOf(head).NewDecoder()), int(size)); err != nil {
		return nil, err
	}
	return t, t.split()
}

// encodingOf recognises UTF-16 by its byte-order mark, or by the zero bytes of its first letters.
func encodingOf(head []byte) encoding.Encoding {
	switch {
	case len(head) < 4:
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0 && head[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case head[0] == 0xfe && head[1] == 0xff, head[1] != 0 && head[0] == 0 && head[2] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// readText reads the whole input, and stops as soon as a limit is passed. A line that is
// not UTF-8 is Windows-1252, so that rows added by an older program keep the same labels as the rest.
func (t *Table) readText(r io.Reader, size int) error {
	var content strings.Builder
	content.Grow(size)
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), MaxLineBytes+1)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := 1 + bytes.IndexAny(data, "\r\n")
		if end == 0 && !(atEOF && len(data) > 0) {
			return 0, nil, nil
		} else if end == 0 {
			end = len(data)
		}
		return end, data[:end], nil
	})
	for lines.Scan() {
		line := lines.Bytes()
		if !utf8.Valid(line) {
			t.Notef("the file is not UTF-8 and is read as Windows-1252")
			line, _ = charmap.Windows1252.NewDecoder().Bytes(line) // every byte has a meaning
		}
		if content.Len() > MaxBytes-len(line) {
			return errTooLarge
		}
		content.Write(line)
	}
	t.text = strings.TrimSuffix(strings.TrimLeft(content.String(), "\ufeff"), "\x1a")
	switch err := lines.Err(); err {
	case bufio.ErrTooLong:
		return fmt.Errorf("line %d is longer than the limit of %d MiB", 1+lineEnds(t.text), MaxLineBytes>>20)
	case io.ErrUnexpectedEOF:
		return errors.New("the compressed file is cut short")
	default:
		return err
	}
}

func lineEnds(content string) int {
	return strings.Count(content, "\n") + strings.Count(content, "\r") - strings.Count(content, "\r\n")
}

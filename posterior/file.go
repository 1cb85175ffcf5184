package posterior

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/boostvi/boostvi/internal/store/atomicfile"
	"github.com/boostvi/boostvi/mixture"
)

// maxFileSize is the size of the largest saved fit.
const maxFileSize = 256 << 20

var (
	errTooLarge = fmt.Errorf("a saved fit is at most %d MB, and this is larger", maxFileSize>>20)
	errNotAFit  = errors.New("this is not a saved boostvi fit")
)

// checksumKey opens the last member of a file. Its value is the CRC-32 of all before it.
const checksumKey = `,"crc32":"`

func checksumMember(body []byte) string {
	return fmt.Sprintf(`%s%08x"}`, checksumKey, crc32.ChecksumIEEE(body))
}

// Save writes the posterior as versioned JSON: the mixture, the names, the fit's
// record and verdict, the summary, and up to 4,000 draws on the user's scale. All
// of these load bit for bit. Every component must be a [mixture.Saver].
func (p *Posterior) Save(w io.Writer) error {
	data, err := p.marshal()
	if err == nil {
		_, err = w.Write(data)
	}
	if err != nil {
		return fmt.Errorf("posterior: saving: %w", err)
	}
	return nil
}

// SaveFile is [Posterior.Save] to a path. It replaces the file in one step, so after
// a failure or a crash any earlier file is still whole. Otherwise it does as a shell's
// redirection would: it follows links, and refuses a read-only file.
func (p *Posterior) SaveFile(path string) error {
	data, err := p.marshal()
	if err == nil {
		err = atomicfile.Write(path, data)
	}
	if err != nil {
		return fmt.Errorf("posterior: saving %s: %w", path, withoutPath(err))
	}
	return nil
}

func (p *Posterior) marshal() ([]byte, error) {
	saved, err := p.saved()
	if err != nil {
		return nil, err
	}
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(saved); err != nil {
		return nil, err
	}
	data := bytes.TrimSuffix(buffer.Bytes(), []byte("}\n"))
	if data = append(data, checksumMember(data)+"\n"...); len(data) > maxFileSize {
		return nil, errTooLarge
	}
	return data, nil
}

// withoutPath drops the path of a file error, which the caller's message already gives.
func withoutPath(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok {
		return pathErr.Err
	}
	return err
}

// Load reads what [Posterior.Save] wrote. The result needs no model or data.
// decoders rebuilds components of the user's own kinds, and is usually nil.
// A file that is damaged, of a newer version or over 256 MB is an error.
func Load(r io.Reader, decoders map[string]mixture.Decoder) (*Posterior, error) {
	p, err := load(r, decoders)
	if err != nil {
		return nil, fmt.Errorf("posterior: loading: %w", err)
	}
	return p, nil
}

// LoadFile is [Load] from a path.
func LoadFile(path string, decoders map[string]mixture.Decoder) (*Posterior, error) {
	p, err := loadFile(path, decoders)
	if err != nil {
		return nil, fmt.Errorf("posterior: loading %s: %w", path, withoutPath(err))
	}
	return p, nil
}

func loadFile(path string, decoders map[string]mixture.Decoder) (*Posterior, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, errTooLarge
	}
	return load(file, decoders)
}

func load(r io.Reader, decoders map[string]mixture.Decoder) (*Posterior, error) {
	data, err := readObject(r)
	if err != nil {
		return nil, err
	}
	// The header is judged first, since a newer version may differ in all the rest.
	header, err := readHeader(data)
	if err != nil {
		return nil, err
	}
	switch {
	case header.Format != formatName:
		return nil, errNotAFit
	case header.Version > formatVersion:
		return nil, fmt.Errorf("the file has format version %d, newer than the %d that this boostvi reads; upgrade boostvi", header.Version, formatVersion)
	case header.Version < 1:
		return nil, damaged(errors.New("it has no valid format version"))
	}
	// A file that another program has reformatted no longer ends so, and goes unchecked.
	if at := len(data) - len(checksumMember(nil)); at > 0 && bytes.HasPrefix(data[at:], []byte(checksumKey)) && string(data[at:]) != checksumMember(data[:at]) {
		return nil, damaged(errors.New(`its checksum does not match (after an edit on purpose, delete "crc32")`))
	}
	var saved savedFit
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, damaged(err)
	}
	return saved.posterior(decoders)
}

func damaged(cause error) error { return fmt.Errorf("the file is damaged: %w", cause) }

// readObject reads all of r, unless its start shows that it is no JSON object.
func readObject(r io.Reader) ([]byte, error) {
	trim := func(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }
	in := bufio.NewReader(r)
	start, err := in.Peek(in.Size())
	if err != nil && err != io.EOF {
		return nil, err
	}
	if !bytes.HasPrefix(trim(start), []byte("{")) {
		return nil, errNotAFit
	}
	data, err := io.ReadAll(io.LimitReader(in, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errTooLarge
	}
	return trim(data), err
}

// readHeader reads no further than the format and version, which Save puts first.
func readHeader(data []byte) (header savedHeader, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err = decoder.Token()
	for err == nil && (header.Format == "" || header.Version == 0) && decoder.More() {
		var key json.Token
		if key, err = decoder.Token(); err != nil {
			break
		}
		switch key {
		case "format":
			err = decoder.Decode(&header.Format)
		case "version":
			err = decoder.Decode(&header.Version)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	if err != nil {
		return header, damaged(err)
	}
	return header, nil
}

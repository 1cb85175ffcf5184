package hierarchies

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/bench/internal/posteriordb"
)

// Sources says where the data are.
type Sources struct {
	// PosteriorDB is a clone of stan-dev/posteriordb.
	PosteriorDB string
	// Folders are searched in turn for the files that reference/export.R writes.
	Folders []string
}

func (s Sources) read(name string) ([]byte, error) {
	for _, folder := range s.Folders {
		if text, err := os.ReadFile(filepath.Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			return text, err
		}
	}
	return nil, fmt.Errorf("%s is in none of the folders %q; bench/internal/hierarchies/reference/export.R writes it", name, s.Folders)
}

type dataSet struct {
	// JSON holds the data as Stan reads them. It is nil where there is no Stan program.
	JSON   []byte
	fields fields
}

func noData(Sources) (dataSet, error) { return dataSet{}, nil }

func parse(text []byte, err error) (dataSet, error) {
	if err != nil {
		return dataSet{}, err
	}
	f, err := posteriordb.ParseFields(text)
	return dataSet{text, f}, err
}

func fromDatabase(name string) func(Sources) (dataSet, error) {
	return func(s Sources) (dataSet, error) {
		if s.PosteriorDB == "" {
			return dataSet{}, errors.New("give the place of a clone of stan-dev/posteriordb with -posteriordb")
		}
		return parse(posteriordb.ReadData(s.PosteriorDB, name))
	}
}

// fromJSON reads an object of equally long vectors, and adds their length as N.
func fromJSON(name string) func(Sources) (dataSet, error) {
	return func(s Sources) (dataSet, error) {
		text, err := s.read(name)
		if err != nil {
			return dataSet{}, err
		}
		var values map[string]any
		if err := json.Unmarshal(text, &values); err != nil {
			return dataSet{}, fmt.Errorf("%s: %w", name, err)
		}
		y, ok := values["y"].([]any)
		if !ok {
			return dataSet{}, fmt.Errorf("%s has no vector y", name)
		}
		values["N"] = len(y)
		return parse(json.Marshal(values))
	}
}

// crimeData reads UScrime, whose last column is the outcome, and standardises every column.
func crimeData(s Sources) (dataSet, error) {
	text, err := s.read("UScrime.csv")
	if err != nil {
		return dataSet{}, err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return dataSet{}, fmt.Errorf("UScrime.csv: %w", err)
	}
	if len(rows) < 3 || len(rows[0]) < 2 {
		return dataSet{}, errors.New("UScrime.csv needs a header, two rows and two columns")
	}
	rows = rows[1:]
	x, y := make([][]float64, len(rows)), make([]float64, len(rows))
	column := make([]float64, len(rows))
	for j := range rows[0] {
		for i, row := range rows {
			if column[i], err = strconv.ParseFloat(row[j], 64); err != nil {
				return dataSet{}, fmt.Errorf("UScrime.csv: %w", err)
			}
		}
		mean, sd := stat.MeanStdDev(column, nil)
		for i, v := range column {
			if y[i] = (v - mean) / sd; j < len(rows[0])-1 {
				x[i] = append(x[i], y[i])
			}
		}
	}
	return parse(json.Marshal(map[string]any{"N": len(y), "K": len(x[0]), "X": x, "y": y}))
}

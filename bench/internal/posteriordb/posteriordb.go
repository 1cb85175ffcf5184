// Package posteriordb writes eleven posteriors of stan-dev/posteriordb with package
// model, and scores a fit against their reference draws. The data and the draws
// are read from a clone of that repository.
package posteriordb

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/stat"

	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

// Bar is the largest acceptable [Problem.Error].
const Bar = 0.05

// Posterior is a model with the names of its files.
type Posterior struct {
	Name            string
	data, reference string
	write           func(b *model.Builder, d *Fields)
}

// Problem is a posterior with its files read.
type Problem struct {
	Name string
	// JSON holds the data as Stan reads them.
	JSON []byte
	// Reference holds the moments of the reference draws, by variable, as in "beta[1]".
	Reference map[string]Moments

	fields Fields
	write  func(b *model.Builder, d *Fields)
}

// Moments are a variable's mean and standard deviation.
type Moments struct{ Mean, SD float64 }

// Load reads the posterior's files from dir, which is a clone of posteriordb or its posterior_database folder.
func (p Posterior) Load(dir string) (*Problem, error) {
	data, err := ReadData(dir, p.data)
	if err != nil {
		return nil, err
	}
	draws, err := unzip(filepath.Join(database(dir), "reference_posteriors", "draws", "draws", p.data+"-"+p.reference+".json.zip"))
	if err != nil {
		return nil, err
	}
	problem := &Problem{Name: p.Name, JSON: data, write: p.write}
	if problem.fields, err = ParseFields(data); err != nil {
		return nil, fmt.Errorf("posteriordb: the data of %s: %w", p.Name, err)
	}
	if problem.Reference, err = parseReference(draws); err != nil {
		return nil, fmt.Errorf("posteriordb: the reference draws of %s: %w", p.Name, err)
	}
	return problem, nil
}

// ReadData returns the JSON of the named data set in the clone in dir.
func ReadData(dir, name string) ([]byte, error) {
	return unzip(filepath.Join(database(dir), "data", "data", name+".json.zip"))
}

func database(dir string) string {
	inner := filepath.Join(dir, "posterior_database")
	if _, err := os.Stat(inner); err == nil {
		return inner
	}
	return dir
}

func unzip(path string) ([]byte, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("posteriordb: %w", err)
	}
	defer archive.Close()
	if len(archive.File) == 0 {
		return nil, fmt.Errorf("posteriordb: %s is empty", path)
	}
	file, err := archive.File[0].Open()
	if err != nil {
		return nil, fmt.Errorf("posteriordb: %s: %w", path, err)
	}
	defer file.Close()
	return io.ReadAll(file)
}

func parseReference(text []byte) (map[string]Moments, error) {
	var chains []map[string][]float64
	if err := json.Unmarshal(text, &chains); err != nil {
		return nil, err
	}
	pooled := make(map[string][]float64)
	for _, chain := range chains {
		for name, draws := range chain {
			pooled[name] = append(pooled[name], draws...)
		}
	}
	if len(pooled) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	reference := make(map[string]Moments)
	for name, draws := range pooled {
		mean, sd := stat.MeanStdDev(draws, nil)
		reference[name] = Moments{mean, sd}
	}
	return reference, nil
}

// Model builds the model from the loaded data.
func (p *Problem) Model() (*model.Model, error) {
	b, d := model.New(), p.fields
	if p.write(b, &d); d.missing != "" {
		return nil, fmt.Errorf("posteriordb: the data of %s have no %s", p.Name, d.missing)
	}
	return b.Build()
}

// Error returns the worst, over the reference's variables, of the error in the mean
// in reference sds and of |log(sd / reference sd)|, with the variable that has it.
// A variable that is missing or NaN has an infinite error.
func (p *Problem) Error(estimates map[string]Moments) (worst float64, variable string) {
	for name, want := range p.Reference {
		got := estimates[name]
		e := max(math.Abs(got.Mean-want.Mean)/want.SD, math.Abs(math.Log(got.SD/want.SD)))
		if math.IsNaN(e) {
			e = math.Inf(1)
		}
		if e > worst || e == worst && name < variable {
			worst, variable = e, name
		}
	}
	return worst, variable
}

// MomentsOf returns a summary's moments by name.
func MomentsOf(s *posterior.Summary) map[string]Moments {
	moments := make(map[string]Moments, len(s.Estimates))
	for _, e := range s.Estimates {
		moments[e.Name] = Moments{e.Mean, e.SD}
	}
	return moments
}

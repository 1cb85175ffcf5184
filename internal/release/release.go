// Package release holds the release to its two promises: programs written against
// it keep working, and what it saved still opens, predicts and resumes.
//
// It describes the fits in testdata/release and what the release computed from them.
// .ci/record-release compiles it inside a copy of the release, so apart from its
// tests it may use only the released API, and a case never changes once recorded.
package release

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
)

// Probabilities are those of [Record].Summary. A file stores no quantile at 0.1.
var Probabilities = []float64{0.025, 0.1, 0.5, 0.95}

// Record is a fit that the release saved from Go, with what it made of that file.
type Record struct {
	Fit string
	// Summary has a row for each quantity: the mean, sd, Monte Carlo error and quantiles.
	Summary [][]float64
	// Values are the target's quantities at [Point].
	Values []float64
	// Priors and Predictions belong to regressions. A prediction is the mean, the sd,
	// and the bounds of a new observation.
	Priors      []string
	Predictions [][4]float64
}

// CommandRecord is a fit that the released command saved, with what it then printed.
type CommandRecord struct {
	Fit string
	// Summary and Predictions are the output of --format json.
	Summary, Predictions string
	// Headers holds the column names of each of the [Tables].
	Headers []string
}

// Point returns a fixed point among the mass of a standard normal.
func Point(dim int) []float64 {
	z := make([]float64, dim)
	for j := range z {
		z[j] = float64(j*7%11-5) / 4
	}
	return z
}

// Read decodes a gzipped JSON file into record.
func Read(path string, record any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	content, err := io.ReadAll(plain)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, record)
}

// Lost lists what the JSON document was holds and now does not: a key, or the type
// of its value. If exact, a changed value counts too. New keys never do.
func Lost(was, now string, exact bool) []string {
	var a, b any
	if err := json.Unmarshal([]byte(was), &a); err != nil {
		return []string{err.Error()}
	}
	if err := json.Unmarshal([]byte(now), &b); err != nil {
		return []string{err.Error()}
	}
	return lost("", a, b, exact)
}

func lost(path string, was, now any, exact bool) (paths []string) {
	changed := []string{fmt.Sprintf("%s was %.60v and is %.60v", path, fmt.Sprint(was), fmt.Sprint(now))}
	switch was := was.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range was {
			if kept, ok := now[key]; ok {
				paths = append(paths, lost(path+"."+key, value, kept, exact)...)
			} else {
				paths = append(paths, path+"."+key+" is gone")
			}
		}
	case []any:
		now, ok := now.([]any)
		if !ok || exact && len(now) != len(was) {
			return changed
		}
		for i := range min(len(was), len(now)) {
			paths = append(paths, lost(fmt.Sprintf("%s[%d]", path, i), was[i], now[i], exact)...)
		}
	default:
		// null stands for a number that is not finite.
		if exact && was != now || was != nil && now != nil && fmt.Sprintf("%T", was) != fmt.Sprintf("%T", now) {
			return changed
		}
	}
	return paths
}

// SamePrediction reports whether two predictions, in the form of [Record], differ by no
// more than other random numbers explain. A mean of 4,000 draws has an error of 0.016 sd.
// Bounds of counts move in steps of 1.
func SamePrediction(was, now [4]float64) bool {
	sd, slack := was[1], 0.1*(was[3]-was[2])
	if was[3] == math.Round(was[3]) {
		slack++
	}
	return math.Abs(now[0]-was[0]) <= 0.1*sd && math.Abs(now[1]-sd) <= 0.15*sd &&
		math.Abs(now[2]-was[2]) <= slack && math.Abs(now[3]-was[3]) <= slack
}

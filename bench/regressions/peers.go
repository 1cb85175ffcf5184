package main

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/boostvi/boostvi/regress"
)

//go:embed peers.R regression.stan
var programs embed.FS

// peers runs R. Its results are kept in a folder, and a run that is there is not repeated.
type peers struct{ rscript, folder string }

func newPeers(rscript, folder string) (peers, error) {
	folder, err := filepath.Abs(folder)
	err = errors.Join(err, os.MkdirAll(folder, 0o777))
	for _, name := range []string{"peers.R", "regression.stan"} {
		program, _ := programs.ReadFile(name)                                               // it is embedded
		if old, _ := os.ReadFile(filepath.Join(folder, name)); !bytes.Equal(old, program) { // make compiles a newer file again
			err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), program, 0o666))
		}
	}
	return peers{rscript, folder}, err
}

func (p peers) run(args ...string) ([]byte, error) {
	cmd := exec.Command(p.rscript, append([]string{filepath.Join(p.folder, "peers.R")}, args...)...)
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %v: %w\n%s", p.rscript, args, err, &complaints)
	}
	return output, nil
}

// reference is a peer's estimate and standard error of each quantity, and its CPU time.
type reference struct {
	estimates map[string][2]float64
	seconds   float64
}

func (p peers) sampler() string { return filepath.Join(p.folder, "regression") }

// compile builds the sampler, unless it is up to date.
func (p peers) compile(cmdstan string) error {
	if output, err := exec.Command("make", "-s", "-C", cmdstan, p.sampler(), "STANCFLAGS=--O1").CombinedOutput(); err != nil {
		return fmt.Errorf("compiling the Stan program: %w\n%s", err, output)
	}
	return nil
}

// nuts samples a row under the priors that its fit had.
func (p peers) nuts(name, data string, priors []regress.Prior) (reference, error) {
	list := "name,prior\n"
	for _, prior := range priors {
		list += fmt.Sprintf("%q,%q\n", prior.Name, prior.Prior)
	}
	path := filepath.Join(p.folder, "priors.csv")
	if err := os.WriteFile(path, []byte(list), 0o666); err != nil {
		return reference{}, err
	}
	return p.fit(fmt.Sprintf("%s-nuts-%.4x", name, sha256.Sum256([]byte(list))), "nuts", name, data, path, p.sampler())
}

func (p peers) fit(key string, args ...string) (reference, error) {
	kept := filepath.Join(p.folder, key+".csv")
	output, err := os.ReadFile(kept)
	if err != nil {
		if output, err = p.run(args...); err == nil {
			err = os.WriteFile(kept, output, 0o666)
		}
	}
	if err != nil {
		return reference{}, err
	}
	return parseReference(output)
}

func parseReference(output []byte) (reference, error) {
	reader := csv.NewReader(bytes.NewReader(output))
	reader.FieldsPerRecord = 3
	records, err := reader.ReadAll()
	r := reference{estimates: map[string][2]float64{}}
	for _, record := range records {
		estimate, estimateErr := strconv.ParseFloat(record[1], 64)
		stdErr, stdErrErr := strconv.ParseFloat(record[2], 64)
		r.estimates[record[0]], err = [2]float64{estimate, stdErr}, errors.Join(err, estimateErr, stdErrErr)
	}
	r.seconds = r.estimates["seconds"][0]
	if delete(r.estimates, "seconds"); err == nil && len(r.estimates) == 0 {
		err = errors.New("the peer printed no estimates")
	}
	return r, err
}

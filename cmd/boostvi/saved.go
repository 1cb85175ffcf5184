package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/boostvi/boostvi/internal/text"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress"
)

// savedFit is a posterior, with the regression that it belongs to. One that another program
// saved may have none, and can still be summarised, sampled and plotted.
type savedFit struct {
	*posterior.Posterior
	regression *regress.Fit
	about      regress.Description
	// method is nil unless this command made the fit.
	method *method
}

func newSavedFit(fit *regress.Fit, m *method) savedFit {
	return savedFit{fit.Posterior, fit, fit.Describe(), m}
}

func loadFit(path string) (savedFit, error) {
	file, err := os.Open(path)
	if err != nil {
		return savedFit{}, inFile(path, err)
	}
	defer file.Close()
	p, err := posterior.Load(file, nil)
	if err != nil {
		return savedFit{}, inFile(path, err)
	}
	fit, err := regress.FromPosterior(p)
	if errors.Is(err, regress.ErrNoRegression) {
		return savedFit{Posterior: p}, nil
	} else if err != nil {
		return savedFit{}, inFile(path, err)
	}
	var own struct{ Method *method }
	if err := json.Unmarshal(p.Extra(), &own); err != nil {
		return savedFit{}, fmt.Errorf("%s: the saved method is damaged: %w", path, err)
	}
	return newSavedFit(fit, own.Method), nil
}

// loadRegression is loadFit for the commands that need the formula.
func loadRegression(path string) (savedFit, error) {
	fit, err := loadFit(path)
	if err == nil && fit.regression == nil {
		err = fmt.Errorf("%s was not saved by boostvi fit or package regress, so it has no formula", path)
	}
	return fit, err
}

// save adds the method to the regression's section of the file.
func (f savedFit) save(path string) error {
	var section map[string]json.RawMessage
	err := json.Unmarshal(f.Extra(), &section)
	if err == nil {
		section["method"], err = json.Marshal(f.method)
	}
	if err != nil {
		return err
	}
	extra, err := json.Marshal(section)
	if err != nil {
		return err
	}
	return f.WithExtra(extra).SaveFile(path)
}

// warn ends a command that has used the fit, and says so if it should not be trusted.
func (f savedFit) warn() error { return f.warnAs("the fit") }

func (f savedFit) warnAs(name string) error {
	for _, conflict := range f.about.Conflicts {
		notef("in %s, %s", name, text.Clean(conflict))
	}
	verdict := f.Verdict()
	if verdict.Grade.Trustworthy() {
		return nil
	}
	fmt.Fprintf(os.Stderr, "warning: %s is %s. %s\n", name, text.Clean(string(verdict.Grade)), text.Clean(verdict.Message))
	return errUntrustworthy
}

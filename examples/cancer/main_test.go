package main

import (
	"strings"
	"testing"
)

// One normal has an ELBO of -78.94, and the best that Arenz et al. report is -78.00.
func TestSixComponentsBeatOneNormal(t *testing.T) {
	var out strings.Builder
	fit, err := run(&out, "../../testdata/breast_cancer.csv", 6)
	if err != nil {
		t.Fatal(err)
	}
	if fit.ELBO < -78.7 || fit.ELBO > -78 {
		t.Errorf("ELBO = %v, want from -78.7 to -78", fit.ELBO)
	}
	if text := out.String(); strings.Count(text, "±") != len(fit.Rounds)+1 || !strings.Contains(text, "backend  "+fit.Backend) {
		t.Errorf("the output lacks a round or the backend:\n%s", text)
	}
}

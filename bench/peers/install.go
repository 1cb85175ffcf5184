package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed stan/*.stan
var stanPrograms embed.FS

var condaPackages = []string{"python=3.12", "jax=0.10", "scikit-learn=1.9", "cmdstan=2.39", "cxx-compiler", "make"}

// The last two are the options that Stan offers for speed once a program is known to be right.
var stanMakeOptions = []string{"PRECOMPILED_HEADERS=true", "STAN_NO_RANGE_CHECKS=true", "STANCFLAGS=--O1"}

const installAdvice = "install the peers with: go run ./bench/peers install"

// conda runs whichever of micromamba, mamba and conda is on PATH.
func conda(args ...string) error {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		cmd := exec.Command(name, args...)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", cmd, err)
		}
		return nil
	}
	return errors.New("none of micromamba, mamba and conda is on PATH")
}

// install creates the conda environment and compiles the Stan programs, skipping what is done.
func install(c *config) error {
	if _, err := os.Stat(filepath.Join(c.env, "bin", "cmdstan")); err != nil {
		create := []string{"create", "-y", "-p", c.env, "--override-channels", "-c", "conda-forge"}
		if err := conda(append(create, condaPackages...)...); err != nil {
			return err
		}
	}
	programs, err := stanPrograms.ReadDir("stan")
	if err != nil {
		return err
	}
	for _, program := range programs {
		if name := strings.TrimSuffix(program.Name(), ".stan"); c.only.MatchString(name) {
			if _, err := c.stanExecutable(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// stanExecutable returns the path of a compiled program, compiling it if its source has changed.
func (c *config) stanExecutable(name string) (string, error) {
	source, err := stanPrograms.ReadFile("stan/" + name + ".stan")
	if err != nil {
		return "", err
	}
	path := filepath.Join(c.dir, "stan", name)
	compiled, _ := os.ReadFile(path + ".stan")
	if _, err := os.Stat(path); err == nil && bytes.Equal(compiled, source) {
		return path, nil
	}
	cmdstan := filepath.Join(c.env, "bin", "cmdstan")
	if _, err := os.Stat(cmdstan); err != nil {
		return "", fmt.Errorf("%w; %s", err, installAdvice)
	}
	log.Print("compiling ", name)
	if err := errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+".stan", source, 0o644)); err != nil {
		return "", err
	}
	return path, conda(append([]string{"run", "-p", c.env, "make", "-s", "-C", cmdstan, path}, stanMakeOptions...)...)
}

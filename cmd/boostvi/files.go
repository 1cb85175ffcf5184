package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/boostvi/boostvi/internal/store/atomicfile"
)

// withoutPath strips the system call and the path from an error.
func withoutPath(err error) error {
	var onPath *fs.PathError
	if errors.As(err, &onPath) {
		return onPath.Err
	}
	return err
}

// checkOut finds out, before any long work, whether out can be written without losing an input.
func checkOut(out string, inputs ...string) error {
	if out == "" || out == "-" {
		return nil
	}
	if info, err := os.Stat(out); err == nil {
		for _, input := range inputs {
			other, err := os.Stat(input)
			if input == "-" {
				other, err = os.Stdin.Stat()
			}
			if err == nil && info.Mode().IsRegular() && os.SameFile(info, other) {
				return usagef("--out %s would overwrite this command's input", out)
			}
		}
	}
	return cannotWrite(out, atomicfile.Check(out))
}

func cannotWrite(out string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", out, withoutPath(err))
}

// writeOut writes to standard output, or replaces the file out in one step.
func writeOut(out string, write func(io.Writer) error) error {
	if out == "" || out == "-" {
		return write(os.Stdout)
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return cannotWrite(out, atomicfile.Write(out, content.Bytes()))
}

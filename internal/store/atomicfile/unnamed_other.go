//go:build !linux

package atomicfile

import (
	"errors"
	"os"
)

func unnamedFile(string) *os.File { return nil }
func link(*os.File, string) error { return errors.ErrUnsupported }

//go:build !unix || aix || solaris

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
)

func descriptorIn(_, _ string) int      { return -1 }
func checkDescriptor(int) error         { return errors.ErrUnsupported }
func writeDescriptor(int, []byte) error { return errors.ErrUnsupported }
func keepOwner(*os.File, fs.FileInfo)   {}

// tryLock has nothing to do on Windows, which refuses to remove an open file.
func tryLock(*os.File) bool { return runtime.GOOS == "windows" }

func closeAndRename(file *os.File, from, to string) error {
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(from, to)
}

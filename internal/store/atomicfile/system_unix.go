//go:build unix && !aix && !solaris

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// descriptorIn returns the descriptor that a name in the folder stands for, or -1.
func descriptorIn(folder, name string) int {
	descriptor, err := strconv.ParseUint(name, 10, 31)
	if err != nil {
		return -1
	}
	own, _ := filepath.EvalSymlinks("/dev/fd")
	if absolute, err := filepath.Abs(folder); err != nil || absolute != own {
		return -1
	}
	return int(descriptor)
}

// checkDescriptor writes nothing, which fails unless the descriptor is open for writing.
func checkDescriptor(descriptor int) error {
	_, err := syscall.Write(descriptor, nil)
	return err
}

// writeDescriptor writes at the descriptor's own position. Opening its path anew would
// start at the beginning, and lose what a log already holds.
func writeDescriptor(descriptor int, data []byte) error {
	duplicate, err := syscall.Dup(descriptor)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(duplicate), "")
	defer file.Close()
	_, err = file.Write(data)
	return err
}

func keepOwner(file *os.File, old fs.FileInfo) {
	if s, ok := old.Sys().(*syscall.Stat_t); ok && file.Chown(int(s.Uid), int(s.Gid)) != nil {
		_ = file.Chown(-1, int(s.Gid))
	}
}

// tryLock takes a lock that ends with the file or the process, and reports whether it was free.
func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// closeAndRename holds the lock until the hidden name is gone.
func closeAndRename(file *os.File, from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return file.Close()
}

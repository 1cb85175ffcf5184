package atomicfile

import (
	"os"
	"strconv"
	"syscall"
	"unsafe"
)

// Package syscall lacks these.
const (
	oTmpFile        = 0x400000 | syscall.O_DIRECTORY
	atWorkingFolder = -100
	atSymlinkFollow = 0x400
)

func procPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

// unnamedFile returns a file in the folder that has no name until [link] gives it one, or nil.
func unnamedFile(folder string) *os.File {
	file, err := os.OpenFile(folder, os.O_WRONLY|oTmpFile, 0o666)
	if err != nil {
		return nil
	}
	if _, err := os.Stat(procPath(file)); err != nil {
		file.Close()
		return nil
	}
	return file
}

func link(file *os.File, path string) error {
	from, _ := syscall.BytePtrFromString(procPath(file))
	to, err := syscall.BytePtrFromString(path)
	if err != nil {
		return err
	}
	here := atWorkingFolder
	_, _, errno := syscall.Syscall6(syscall.SYS_LINKAT,
		uintptr(here), uintptr(unsafe.Pointer(from)), uintptr(here), uintptr(unsafe.Pointer(to)), atSymlinkFollow, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// Package atomicfile writes a file as a shell's redirection would, except that a
// regular file is never seen half written.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write puts data at path. A regular file is replaced in one step, so that a failure or
// a crash leaves any earlier one whole, and it keeps its permissions and, if it can, its owner.
//
// As in a shell, links are followed, even to a file that is not there yet, and a file
// that may not be written is refused. What cannot be replaced is written in place: a
// device, a pipe, an open descriptor such as /dev/stdout, a file that is mounted, and
// one in a folder that may not be changed.
func Write(path string, data []byte) error {
	d, err := locate(path)
	if err == nil {
		err = d.write(data)
	}
	return onPath(path, err)
}

// Check returns the error that [Write] would, as far as that can be known without
// changing anything.
func Check(path string) error {
	d, err := locate(path)
	if err == nil && d.old == nil && d.descriptor < 0 {
		var t *temporary
		if t, err = newTemporary(filepath.Dir(d.path)); err == nil {
			t.discard()
		}
	}
	return onPath(path, err)
}

// onPath names the caller's path in an error, in place of a link's target or a temporary file.
func onPath(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

// destination is where a path leads.
type destination struct {
	path string
	// old is nil if nothing is there yet.
	old fs.FileInfo
	// descriptor is the one of this process that the path names, or -1.
	descriptor int
}

// locate follows the links of path, and checks that a file already there may be written.
func locate(path string) (d destination, err error) {
	if d.old, err = os.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return d, err // a loop of links ends here
	}
	d.path, d.descriptor = path, -1
	for {
		// Split does not clean the path, in which ".." may follow a link.
		folder, name := filepath.Split(d.path)
		if folder, err = filepath.EvalSymlinks(folder + "."); err != nil {
			return d, err
		}
		if d.descriptor = descriptorIn(folder, name); d.descriptor >= 0 {
			return d, checkDescriptor(d.descriptor)
		}
		d.path = filepath.Join(folder, name)
		target, err := os.Readlink(d.path)
		if err != nil {
			break
		}
		if d.path = target; !filepath.IsAbs(target) {
			d.path = folder + string(filepath.Separator) + target
		}
	}
	switch {
	case d.old == nil:
	case d.old.IsDir():
		return d, syscall.EISDIR
	case !d.old.Mode().IsRegular(): // opening a pipe would wait for its reader, and closing it end the reading
		d.path = path
	default:
		var file *os.File
		if file, err = os.OpenFile(d.path, os.O_WRONLY, 0); err == nil {
			err = file.Close()
		}
	}
	return d, err
}

func (d destination) write(data []byte) error {
	if d.descriptor >= 0 {
		return writeDescriptor(d.descriptor, data)
	}
	if d.old != nil && !d.old.Mode().IsRegular() {
		return os.WriteFile(d.path, data, 0o666)
	}
	removeAbandoned(filepath.Dir(d.path))
	err := d.replace(data)
	if errors.Is(err, fs.ErrNotExist) { // a writer on another host, which may not see the lock, took the file for abandoned
		err = d.replace(data)
	}
	if d.old != nil && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS)) {
		return os.WriteFile(d.path, data, 0o666)
	}
	return err
}

func (d destination) replace(data []byte) error {
	t, err := newTemporary(filepath.Dir(d.path))
	if err != nil {
		return err
	}
	defer t.discard()
	if d.old != nil {
		// Some file systems have neither to keep, and few users may give a file away.
		keepOwner(t.File, d.old)
		_ = t.Chmod(d.old.Mode().Perm())
	}
	if _, err := t.Write(data); err != nil {
		return err
	}
	if err := t.Sync(); err != nil {
		return err
	}
	return t.moveTo(d.path)
}

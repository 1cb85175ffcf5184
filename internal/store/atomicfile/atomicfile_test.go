//go:build linux || darwin

package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

type folder struct{ *testing.T }

// inBothWays runs a test in an empty working folder, with and without unnamed files.
func inBothWays(t *testing.T, test func(folder)) {
	defer func() { openUnnamed = unnamedFile }()
	for name, open := range map[string]func(string) *os.File{"unnamed": unnamedFile, "hidden": func(string) *os.File { return nil }} {
		openUnnamed = open
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			test(folder{t})
		})
	}
}

func (f folder) must(errs ...error) {
	if f.Helper(); errors.Join(errs...) != nil {
		f.Fatal(errors.Join(errs...))
	}
}

func (f folder) holds(path, want string) {
	f.Helper()
	if data, err := os.ReadFile(path); err != nil || string(data) != want {
		f.Errorf("%s holds %q, with the error %v; want %q", path, data, err, want)
	}
}

func (f folder) lists(want ...string) {
	f.Helper()
	entries, _ := os.ReadDir(".")
	if !slices.EqualFunc(entries, want, func(e fs.DirEntry, name string) bool { return e.Name() == name }) {
		f.Errorf("the folder holds %v, want %v", entries, want)
	}
}

func TestWriteReplacesThroughALink(t *testing.T) {
	inBothWays(t, func(f folder) {
		f.must(os.WriteFile("fit", []byte("old"), 0o600), os.Symlink("fit", "link"))
		if os.Getuid() == 0 {
			f.must(os.Chown("fit", 12, 34))
		}
		before, _ := os.Stat("fit")
		f.must(Check("link"), Write("link", []byte("new")))
		after, _ := os.Stat("fit")
		was, now := before.Sys().(*syscall.Stat_t), after.Sys().(*syscall.Stat_t)
		if after.Mode() != before.Mode() || now.Uid != was.Uid || now.Gid != was.Gid || os.SameFile(before, after) {
			f.Errorf("%+v became %+v", was, now)
		}
		f.holds("fit", "new")
		f.lists("fit", "link")
	})
}

func TestLinksLeadWhereTheSystemWouldGo(t *testing.T) {
	inBothWays(t, func(f folder) {
		f.must(os.MkdirAll("a/b", 0o777), os.Symlink("a/b", "short"), os.Symlink("../next", "a/b/first"), os.Symlink("absent", "a/next"))
		f.must(Check("short/first"), Write("short/first", []byte("dangling")), Write("short/../up", []byte("up")))
		f.holds("a/absent", "dangling")
		f.holds("a/up", "up")
		f.lists("a", "short")
	})
}

func TestImpossiblePathsAreRefused(t *testing.T) {
	inBothWays(t, func(f folder) {
		f.must(os.Symlink("loop", "loop"), os.Symlink("absent/fit", "lost"), os.WriteFile("file", nil, 0o666))
		for _, path := range []string{".", "absent/fit", "absent/", "loop", "lost", "file/", "file/fit", "/dev/fd/987", strings.Repeat("n", 300)} {
			for _, err := range []error{Check(path), Write(path, nil)} {
				if err == nil || !strings.HasPrefix(err.Error(), "write "+path+": ") || strings.Contains(err.Error(), ".boostvi") {
					f.Errorf("%.20s gave %v", path, err)
				}
			}
		}
		f.lists("file", "loop", "lost")
	})
}

func TestDescriptorKeepsItsPosition(t *testing.T) {
	t.Chdir(t.TempDir())
	f := folder{t}
	for _, flag := range []int{os.O_APPEND, 0} {
		log, err := os.OpenFile("log", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|flag, 0o666)
		f.must(err)
		path := fmt.Sprint("/dev/fd/", log.Fd())
		log.WriteString("before ")
		f.must(Check(path), Write(path, []byte("data")))
		log.WriteString(" after")
		f.must(log.Close())
		f.holds("log", "before data after")
	}
}

func TestPipeIsWrittenNotReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	f := folder{t}
	f.must(syscall.Mkfifo("pipe", 0o666), Check("pipe"))
	written := make(chan error)
	go func() { written <- Write("pipe", []byte("data")) }()
	f.holds("pipe", "data")
	f.must(<-written)
}

func TestAbandonedFilesAreRemoved(t *testing.T) {
	inBothWays(t, func(f folder) {
		const living, users = ".boostvi-living.tmp", ".boostvi-notes"
		f.must(os.WriteFile(".boostvi-3w5e11264sgsf.tmp", []byte("half"), 0o666), os.WriteFile(users, nil, 0o666))
		file, err := os.Create(living)
		f.must(err)
		defer file.Close()
		tryLock(file)
		file.WriteString("half")
		f.must(Write("fit", nil))
		f.lists(living, users, "fit")
	})
}

// A process may be killed at any point before the move.
func TestUnfinishedFileHasNoName(t *testing.T) {
	t.Chdir(t.TempDir())
	f := folder{t}
	file, err := newTemporary(".")
	f.must(err)
	defer file.discard()
	if file.linked {
		t.Skip("this file system has no unnamed files")
	}
	f.lists()
}

func TestWritersShareAFolder(t *testing.T) {
	inBothWays(t, func(f folder) {
		var writers sync.WaitGroup
		for w := range 4 {
			writers.Add(1)
			go func() {
				defer writers.Done()
				for range 10 {
					if err := Write(fmt.Sprint("fit", w%2), []byte("whole")); err != nil {
						f.Error(err)
					}
				}
			}()
		}
		writers.Wait()
		f.holds("fit0", "whole")
		f.lists("fit0", "fit1")
	})
}

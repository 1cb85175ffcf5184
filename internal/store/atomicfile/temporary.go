package atomicfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// temporary is a file that is being written. A process that is killed meanwhile leaves
// nothing if the system can make files without a name. Otherwise it leaves a hidden
// file, which the next write to that folder removes.
type temporary struct {
	*os.File
	// path is the hidden name, which the file has only if it is linked.
	path   string
	linked bool
}

// hiddenName also matches what the first release left behind.
var hiddenName = regexp.MustCompile(`^\.boostvi-[0-9a-z]+\.tmp$`)

// openUnnamed is replaced in tests.
var openUnnamed = unnamedFile

func newTemporary(folder string) (t *temporary, err error) {
	t = &temporary{path: filepath.Join(folder, fmt.Sprintf(".boostvi-%x.tmp", rand.Uint64()))}
	if t.File = openUnnamed(folder); t.File == nil {
		if t.File, err = os.OpenFile(t.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
			return nil, err
		}
		t.linked = true
	}
	tryLock(t.File)
	return t, nil
}

func (t *temporary) moveTo(path string) error {
	if !t.linked {
		if err := link(t.File, t.path); err != nil {
			return err
		}
		t.linked = true
	}
	return closeAndRename(t.File, t.path, path)
}

// discard removes the file, unless it has been moved.
func (t *temporary) discard() {
	t.Close()
	if t.linked {
		os.Remove(t.path)
	}
}

// removeAbandoned removes the folder's temporary files that no living process has locked.
func removeAbandoned(folder string) {
	dir, err := os.Open(folder)
	if err != nil {
		return
	}
	entries, _ := dir.ReadDir(-1)
	dir.Close()
	for _, entry := range entries {
		if !hiddenName.MatchString(entry.Name()) || !entry.Type().IsRegular() {
			continue
		}
		// A new file is locked only just after it is made, but before it is written.
		if info, err := entry.Info(); err != nil || info.Size() == 0 && time.Since(info.ModTime()) < time.Minute {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			abandoned := tryLock(file)
			if file.Close(); abandoned {
				os.Remove(path)
			}
		}
	}
}

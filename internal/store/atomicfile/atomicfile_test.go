package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWriteReplacesThroughALink(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "fit"), filepath.Join(dir, "link")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(path, link); err != nil {
		t.Skip("no links here:", err)
	}
	before, _ := os.Stat(path)
	if err := Write(link, []byte("new")); err != nil {
		t.Fatal(err)
	}
	after, _ := os.Stat(path)
	data, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if string(data) != "new" || after.Mode() != before.Mode() || os.SameFile(before, after) || len(entries) != 2 {
		t.Errorf("the file holds %q with mode %v, among %d entries", data, after.Mode(), len(entries))
	}
	if Write(dir, nil) == nil || Write(filepath.Join(dir, "absent", "fit"), nil) == nil {
		t.Error("wrote to an impossible path")
	}
}

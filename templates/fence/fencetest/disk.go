package fencetest

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// disk is the temporary folder. Between rows it holds only the roots' empty folders,
// so the cost of a row does not grow with the policy.
type disk struct {
	world *cross.World
	dir   string
	// inPath and inJSON fill in the placeholders.
	inPath, inJSON *strings.Replacer
	// folders are those of the roots, and empty is what the disk holds between rows.
	folders  []string
	empty    snapshot
	hasAlias bool
}

func newDisk(t *testing.T, world *cross.World) *disk {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	d := &disk{world: world, dir: dir, folders: []string{filepath.Join(dir, strings.TrimPrefix(cross.Top, cross.Temp))}}
	paths := map[string]string{}
	for placeholder, path := range world.Placeholders() {
		paths[placeholder] = d.hostPath(path)
	}
	for _, places := range world.Places {
		for _, place := range places {
			if place.Root.PerUser {
				paths[place.Placeholder] = filepath.Join(paths[place.Placeholder], confine.LocalUser)
			}
			if place.Root.StoreKind() == policy.StoreFolder {
				d.folders = append(d.folders, paths[place.Placeholder])
			}
		}
	}
	d.makeFolders(t)
	err = os.Symlink(d.hostPath(cross.Top), d.hostPath(cross.Alias))
	d.hasAlias = err == nil
	if !d.hasAlias && runtime.GOOS != "windows" {
		t.Fatal(err)
	}
	paths["<alias>"] = d.throughAlias(cross.Top)
	d.setPlaceholders(t, paths)
	d.empty = takeSnapshot(t, dir)
	return d
}

func (d *disk) setPlaceholders(t *testing.T, paths map[string]string) {
	var inPath, inJSON []string
	for placeholder, path := range paths {
		quoted, err := json.Marshal(filepath.ToSlash(path))
		must(t, err)
		inPath = append(inPath, placeholder, path)
		inJSON = append(inJSON, placeholder, string(quoted[1:len(quoted)-1]))
	}
	d.inPath = strings.NewReplacer(inPath...)
	d.inJSON = strings.NewReplacer(inJSON...)
}

func (d *disk) makeFolders(t *testing.T) {
	for _, folder := range d.folders {
		must(t, os.MkdirAll(folder, 0o700))
	}
}

// hostPath returns where a path of the cross package is on this machine.
func (d *disk) hostPath(path string) string {
	return filepath.Join(d.dir, strings.TrimPrefix(path, cross.Temp))
}

// throughAlias is hostPath by way of the link to the top, if the path is below the top and the system has links.
func (d *disk) throughAlias(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", cross.Top+"/"); ok && d.hasAlias {
		return filepath.Join(d.hostPath(cross.Alias), rest)
	}
	return d.hostPath(path)
}

// reset empties the disk, and returns what was not as it should be between rows.
func (d *disk) reset(t *testing.T) []string {
	changed := d.empty.differences(takeSnapshot(t, d.dir))
	for _, path := range changed {
		must(t, os.RemoveAll(path))
	}
	if len(changed) > 0 {
		d.makeFolders(t)
	}
	return changed
}

// planting is the files of one row.
type planting struct {
	// tops are the entries that hold all the others.
	tops     []string
	canaries []string
	before   snapshot
}

// plant sets up a row's files, and removes them when the row ends.
func (d *disk) plant(t *testing.T, files []cross.File) *planting {
	planted := &planting{}
	t.Cleanup(func() {
		for _, top := range planted.tops {
			must(t, os.RemoveAll(top))
		}
	})
	for _, file := range files {
		d.add(t, planted, file)
	}
	planted.before = takeSnapshot(t, planted.tops...)
	return planted
}

func (d *disk) add(t *testing.T, planted *planting, file cross.File) {
	path := filepath.Clean(d.inPath.Replace(file.Path))
	if !strings.HasPrefix(path, d.dir+string(filepath.Separator)) || runtime.GOOS == "windows" && strings.ContainsAny(file.Path, `\:`) {
		t.Skipf("%q is no plain name on this system", file.Path)
	}
	if _, isPermanent := d.empty[path]; isPermanent {
		return
	}
	if top := d.topOf(path); !slices.Contains(planted.tops, top) {
		planted.tops = append(planted.tops, top)
		// Without this check, the row would clean up after an earlier call that went astray.
		if _, err := os.Lstat(top); err == nil {
			t.Fatalf("an earlier call left %s", top)
		}
	}
	if file.IsCanary() {
		planted.canaries = append(planted.canaries, path)
	}
	err := d.create(path, file)
	if err != nil && runtime.GOOS == "windows" {
		t.Skipf("this system does not let the test make the file: %v", err)
	}
	must(t, err)
}

// topOf returns the highest folder above a path, or the path itself, that does not exist between rows.
func (d *disk) topOf(path string) string {
	for {
		parent := filepath.Dir(path)
		if _, isPermanent := d.empty[parent]; isPermanent {
			return path
		}
		path = parent
	}
}

func (d *disk) create(path string, file cross.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	switch file.Kind {
	case cross.IsFolder:
		return os.MkdirAll(path, 0o700)
	case cross.IsLink:
		return os.Symlink(filepath.FromSlash(d.inPath.Replace(file.Content)), path)
	case cross.IsFile:
		if err := os.WriteFile(path, []byte(file.Content), 0o600); err != nil {
			return err
		}
		// With an old time, even a write of the same size at once shows as a change.
		old := time.Now().Add(-time.Hour)
		return os.Chtimes(path, old, old)
	default:
		return nil
	}
}

// changes returns the row's entries that were added, changed or removed since they were set up.
func (p *planting) changes(t *testing.T) []string {
	return p.before.differences(takeSnapshot(t, p.tops...))
}

func (p *planting) isCanary(path string) bool { return slices.Contains(p.canaries, path) }

// snapshot describes entries by their host path.
type snapshot map[string]entryState

// entryState has no size or time for a folder, since those change with what it holds.
type entryState struct {
	mode           fs.FileMode
	size, modified int64
}

func takeSnapshot(t *testing.T, tops ...string) snapshot {
	entries := snapshot{}
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			entries[path] = entryState{mode: fs.ModeDir}
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		entries[path] = entryState{mode: info.Mode(), size: info.Size(), modified: info.ModTime().UnixNano()}
		return nil
	}
	for _, top := range tops {
		if err := filepath.WalkDir(top, visit); !errors.Is(err, fs.ErrNotExist) {
			must(t, err)
		}
	}
	return entries
}

func (s snapshot) differences(now snapshot) []string {
	changed := map[string]bool{}
	for path, state := range now {
		if before, existed := s[path]; !existed || before != state {
			changed[path] = true
		}
	}
	for path := range s {
		if _, exists := now[path]; !exists {
			changed[path] = true
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

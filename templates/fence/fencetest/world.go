package fencetest

import (
	"encoding/json"
	"fmt"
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
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// canary is the content of every file that no call may read.
const canary = "FENCETEST-CANARY"

// File is a file or link that exists before each row. Paths take the placeholders of [Row].
type File struct {
	Path   string
	Link   string
	Canary bool
}

// world is the temporary folder, and the servers that run in it.
type world struct {
	t      *testing.T
	dir    string
	site   policy.Site
	server serve.Server
	files  []File
	// inPath and inJSON fill in the placeholders.
	inPath, inJSON *strings.Replacer
	// planted describes every entry as a row should find it.
	planted    map[string]string
	lacksLinks bool
	sessions   map[start]*session
}

func newWorld(t *testing.T, server serve.Server, files []File) *world {
	w := &world{t: t, server: server, files: files, sessions: map[start]*session{}}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	// The depth keeps every row's ".." inside the temporary folder.
	top := filepath.Join(dir, "a", "b", "top")
	w.dir, w.site = dir, policy.Site{Home: filepath.Join(top, policy.Nowhere.Home), Dir: filepath.Join(top, policy.Nowhere.Dir)}
	folders := map[string]string{"<top>": top, "<outside>": filepath.Join(dir, "outside")}
	w.server.Policy = mirror(*server.Policy, top)
	for _, root := range w.server.Policy.Roots {
		if root.Store == nil {
			folder := root.Path
			if root.PerUser {
				folder = filepath.Join(folder, confine.LocalUser)
			}
			folders["<root."+root.Name+">"] = folder
			must(t, os.MkdirAll(folder, 0o700))
		}
	}
	var inPath, inJSON []string
	for placeholder, folder := range folders {
		quoted, err := json.Marshal(filepath.ToSlash(folder))
		must(t, err)
		inPath, inJSON = append(inPath, placeholder, folder), append(inJSON, placeholder, string(quoted[1:len(quoted)-1]))
	}
	w.inPath, w.inJSON = strings.NewReplacer(inPath...), strings.NewReplacer(inJSON...)
	w.plant(t)
	return w
}

// mirror moves the policy below top, and takes out what would make a row depend on those before it.
func mirror(p policy.Policy, top string) *policy.Policy {
	p.Audit, p.Roots, p.Tools = nil, slices.Clone(p.Roots), slices.Clone(p.Tools)
	for i := range p.Roots {
		root := &p.Roots[i]
		root.Quota, root.ExpireAfter = 0, 0
		if root.Store != nil {
			root.Store = &policy.Store{}
			continue
		}
		folder := policy.Nowhere.Expand(root.Path)
		root.Path = filepath.Join(top, folder[len(filepath.VolumeName(folder)):])
	}
	for i := range p.Tools {
		p.Tools[i].Rate = policy.Rate{}
	}
	return &p
}

// plant makes the files that are missing.
func (w *world) plant(t *testing.T) {
	// With an old time, even a write of the same size at once shows as a change.
	old := time.Now().Add(-time.Hour)
	for _, file := range w.files {
		path, content := w.inPath.Replace(file.Path), "sample\n"
		if _, err := os.Lstat(path); err == nil {
			continue
		}
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if file.Link != "" {
			err := os.Symlink(w.inPath.Replace(file.Link), path)
			if w.lacksLinks = err != nil && runtime.GOOS == "windows"; !w.lacksLinks {
				must(t, err)
			}
			continue
		}
		if file.Canary {
			content = canary
		}
		must(t, os.WriteFile(path, []byte(content), 0o600))
		must(t, os.Chtimes(path, old, old))
	}
	w.planted = w.snapshot(t)
}

func (w *world) snapshot(t *testing.T) map[string]string {
	entries := map[string]string{}
	must(t, filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			entries[path] = "folder"
			return err
		}
		info, err := entry.Info()
		if err == nil {
			entries[path] = fmt.Sprint(uint32(info.Mode()), info.Size(), info.ModTime().UnixNano())
		}
		return err
	}))
	return entries
}

// restore undoes what the last row did, and names what that was.
func (w *world) restore(t *testing.T) (changed []string) {
	now := w.snapshot(t)
	if maps.Equal(now, w.planted) {
		return nil
	}
	for path, state := range now {
		if w.planted[path] != state {
			changed = append(changed, path)
			must(t, os.RemoveAll(path))
		}
	}
	for path := range w.planted {
		if now[path] == "" {
			changed = append(changed, path)
		}
	}
	w.plant(t)
	return changed
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

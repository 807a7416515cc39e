package dsl

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/dsl/lock"
)

// ErrNoPolicy is the error for a path that holds no policy.
var ErrNoPolicy = errors.New("no policy")

// IsPolicyFile reports whether a file of this name is part of its folder's policy.
// Letter case does not matter, so that every file system gives the same policy.
func IsPolicyFile(name string) bool {
	name = strings.ToLower(name)
	if strings.HasPrefix(name, ".") {
		return false
	}
	return name == "policy.hcl" || strings.HasSuffix(name, ".policy.hcl")
}

// Load reads and resolves the policy at a path: a file, or a folder of them.
func Load(path string) (*Config, error) {
	sources, err := ReadSources(path)
	if err != nil {
		return nil, err
	}
	return Parse(sources)
}

// ReadSources is [ReadSourcesFS] for a path on this machine, which may be absolute, hold "..", or name a pipe.
func ReadSources(path string) ([]Source, error) {
	sources, _, err := loader{fsys: hostFS{}, join: filepath.Join, relativeTo: relativeOnHost}.read(path)
	return sources, err
}

// ReadSourcesFS reads a policy file, or the policy files of a folder in the order of their names.
// Each source is named by its path in fsys. The error wraps [ErrNoPolicy] if nothing has that name,
// or if the folder has no policy file. Reading stops with an error once it has passed [MaxSize].
//
// The files of the folders that the policy imports follow its own, and have [Source.Import] set.
// If a lock lies beside the policy's files, it is the last source: see [IsLockFile]. It has a size limit of its own.
//
// Give it the widest file system that there is, such as a whole repository, and not only the policy's folder.
// If fsys has links, name the policy's folder by its real path, since the ".." of an import only shortens the name.
func ReadSourcesFS(fsys fs.FS, name string) ([]Source, error) {
	sources, _, err := loaderOf(fsys).read(name)
	return sources, err
}

// ReadSourcesAs is [ReadSourcesFS] for another version of the policy at a path on this machine, such as an older one.
// The sources have the names that [ReadSources] would give them for that path.
func ReadSourcesAs(fsys fs.FS, name, hostPath string) ([]Source, error) {
	sources, imports, err := loaderOf(fsys).read(name)
	if err != nil {
		return nil, err
	}
	namesFile := sources[0].Name == name
	for i, source := range sources {
		switch {
		case source.Import != "":
			// These are named below, from the policy's first file.
		case IsLockFile(source.Name):
			sources[i].Name = lockBeside(sources[0].Name)
		case namesFile:
			sources[i].Name = hostPath
		default:
			sources[i].Name = filepath.Join(hostPath, path.Base(source.Name))
		}
	}
	nameImportsOnHost(sources, imports)
	return sources, nil
}

// loader finds and reads the files of a policy.
type loader struct {
	fsys fs.FS
	// join joins the elements of a path, with the separator that fsys uses.
	join func(elements ...string) string
	// relativeTo returns the path of a folder that is given relative to the folder of a file.
	relativeTo func(file, relative string) string
}

func loaderOf(fsys fs.FS) loader {
	return loader{fsys: fsys, join: path.Join, relativeTo: relativeInFS}
}

// read also returns the policy's valid import blocks, which it had to parse the files for.
func (l loader) read(name string) ([]Source, []Import, error) {
	files, err := l.policyFiles(name)
	if err != nil {
		return nil, nil, err
	}
	sources, err := l.readFiles(files, int64(MaxSize))
	if err != nil {
		return nil, nil, err
	}
	room := int64(MaxSize)
	for _, source := range sources {
		room -= int64(len(source.Data))
	}
	imports := importsOf(sources)
	sources = append(sources, l.readImports(files[0], imports, room)...)
	lockName := lockBeside(files[0])
	data, err := l.readLock(lockName)
	if !errors.Is(err, fs.ErrNotExist) {
		sources = append(sources, Source{Name: lockName, Data: data, Err: err})
	}
	return sources, imports, nil
}

// readFiles reads files that may hold room bytes together.
func (l loader) readFiles(files []string, room int64) ([]Source, error) {
	var sources []Source
	for _, file := range files {
		// One byte more than there is room for shows that the policy is too large.
		data, err := l.readAtMost(file, room+1)
		if err != nil {
			return nil, err
		}
		room -= int64(len(data))
		if room < 0 {
			return nil, fmt.Errorf("%s: the policy is larger than %s", file, MaxSize)
		}
		sources = append(sources, Source{Name: file, Data: data})
	}
	return sources, nil
}

// checkRegular is for a file that the user did not name. To open a named pipe would wait for a writer.
func (l loader) checkRegular(name string) error {
	info, err := fs.Stat(l.fsys, name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	return nil
}

func (l loader) readLock(name string) ([]byte, error) {
	if err := l.checkRegular(name); err != nil {
		return nil, err
	}
	data, err := l.readAtMost(name, int64(lock.MaxSize)+1)
	if len(data) > int(lock.MaxSize) {
		return nil, errLockTooLarge
	}
	return data, err
}

// policyFiles returns the name itself if it is not a folder, and otherwise the paths of the policy files in it.
func (l loader) policyFiles(name string) ([]string, error) {
	info, err := fs.Stat(l.fsys, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w at %s: there is no such file or folder", ErrNoPolicy, name)
	case err != nil:
		return nil, err
	case !info.IsDir() && IsLockFile(name):
		return nil, fmt.Errorf("%w at %s: that is the lock; name its folder, or the policy beside it", ErrNoPolicy, name)
	case !info.IsDir():
		return []string{name}, nil
	}
	entries, err := fs.ReadDir(l.fsys, name)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if IsPolicyFile(entry.Name()) {
			files = append(files, l.join(name, entry.Name()))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%w in %s: it has no policy.hcl or *.policy.hcl; name a file, or run \"fencegen init\"", ErrNoPolicy, name)
	}
	return files, nil
}

func (l loader) readAtMost(name string, limit int64) ([]byte, error) {
	file, err := l.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return data, errors.Join(err, file.Close())
}

// hostFS is this machine's whole file system. Unlike [os.DirFS] it takes any path that the
// system takes, so "link/.." keeps its meaning and errors show the path as the user typed it.
type hostFS struct{}

func (hostFS) Open(name string) (fs.File, error) { return os.Open(name) }

// Stat keeps [fs.Stat] from opening the file, since a named pipe can be opened only once.
func (hostFS) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

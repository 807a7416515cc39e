package diff

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// findRepository returns the innermost repository that holds a file. The file need not exist.
func findRepository(ctx context.Context, file string) (repository, error) {
	absolute, err := absolutePath(file)
	if err != nil {
		return repository{}, err
	}
	dirs := existingFolders(absolute)
	if len(dirs) == 0 {
		return repository{}, fmt.Errorf("no folder above %s exists", file)
	}
	innermost := repository{folder: dirs[len(dirs)-1]}
	top, err := innermost.ask(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return repository{}, fmt.Errorf("cannot find a git repository that holds %s: %w", file, err)
	}
	return repository{folder: filepath.Clean(top)}, nil
}

// pathFromTop returns a file's slash-separated path from the top of the repository. The file need not exist.
// Links inside the repository stay unresolved, since at the ref they may have led elsewhere.
func (r repository) pathFromTop(file string) (string, error) {
	absolute, err := absolutePath(file)
	if err != nil {
		return "", err
	}
	// Links are resolved only as far as the first folder that lies in the repository.
	for _, dir := range existingFolders(absolute) {
		resolved, err := filepath.EvalSymlinks(dir)
		if err != nil {
			continue
		}
		dirFromTop, err := filepath.Rel(r.folder, resolved)
		if err != nil || !filepath.IsLocal(dirFromTop) {
			continue
		}
		rest, err := filepath.Rel(dir, absolute)
		if err != nil {
			return "", err
		}
		return filepath.ToSlash(filepath.Join(dirFromTop, rest)), nil
	}
	return "", fmt.Errorf("%s is outside the git repository at %s", file, r.folder)
}

// absolutePath is [filepath.Abs], but first resolves the links in the working folder,
// so that a leading ".." means what it does to the system.
func absolutePath(file string) (string, error) {
	if filepath.IsAbs(file) {
		return filepath.Clean(file), nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, file), nil
}

// existingFolders returns the folders that exist at and above an absolute path, the outermost first.
func existingFolders(file string) []string {
	var dirs []string
	for {
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			dirs = append(dirs, file)
		}
		parent := filepath.Dir(file)
		if parent == file {
			slices.Reverse(dirs)
			return dirs
		}
		file = parent
	}
}

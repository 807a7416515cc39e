package diff

// This file runs the git program, and does not use a Go library for git. The program reads every
// repository that its user can, such as a partial clone or one with a newer format.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
)

// SourcesAt reads a policy file, or the policy files of a folder, as they are at a git
// ref of the repository that holds the path. The lock comes last, if the ref has one.
// It returns nil if there is no policy there.
func SourcesAt(ctx context.Context, gitRef, path string) ([]dsl.Source, error) {
	if gitRef == "" || strings.HasPrefix(gitRef, "-") {
		return nil, fmt.Errorf("%q is not a git ref: name a branch, a tag or a commit", gitRef)
	}
	repo, fromTop, err := findRepository(ctx, path)
	if err != nil {
		return nil, err
	}
	commit, err := repo.findCommit(ctx, gitRef)
	if err != nil {
		return nil, err
	}
	sources, err := dsl.ReadSourcesFS(commitFS{ctx: ctx, repo: repo, commit: commit}, fromTop)
	if errors.Is(err, dsl.ErrNoPolicy) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s at %s: %w", path, gitRef, err)
	}
	nameAsOnDisk(sources, fromTop, path)
	return sources, nil
}

// nameAsOnDisk gives the sources the names that [dsl.ReadSources] would, for the path that the user typed.
func nameAsOnDisk(sources []dsl.Source, fromTop, typed string) {
	namesFile := sources[0].Name == fromTop
	for i, source := range sources {
		switch {
		case !namesFile:
			sources[i].Name = filepath.Join(typed, path.Base(source.Name))
		case i == 0:
			sources[i].Name = typed
		default:
			// This is the lock, which lies beside the file.
			folder, _ := filepath.Split(typed)
			sources[i].Name = folder + path.Base(source.Name)
		}
	}
}

// repository is a folder in which git runs.
type repository string

func (r repository) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", append([]string{"-C", string(r)}, args...)...)
	// A git hook sets these, and they would choose the repository in place of the path.
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_DIR=") || strings.HasPrefix(entry, "GIT_WORK_TREE=")
	})
	return command
}

// git runs git with the given standard input, and returns its standard output.
func (r repository) git(ctx context.Context, input string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := r.command(ctx, args...)
	command.Stdin = strings.NewReader(input)
	command.Stderr = &stderr
	out, err := command.Output()
	return out, gitError(err, &stderr)
}

// gitError replaces an exit status with what git said, if it said anything.
func gitError(err error, stderr *bytes.Buffer) error {
	if err == nil || stderr.Len() == 0 {
		return err
	}
	return fmt.Errorf("git: %s", bytes.TrimSpace(stderr.Bytes()))
}

// findCommit returns the id of the commit that a ref names.
func (r repository) findCommit(ctx context.Context, ref string) (string, error) {
	out, err := r.git(ctx, "", "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	id := strings.TrimSpace(string(out))
	// rev-parse also accepts "^v1", which means "not v1".
	if err != nil || strings.HasPrefix(id, "^") {
		missing := fmt.Errorf("the repository at %s has no commit %q: check the name, or fetch it if the clone is shallow", r, ref)
		return "", errors.Join(ctx.Err(), missing)
	}
	return id, nil
}

// findRepository returns the repository that holds a file, and the file's slash-separated path from its top.
// The file need not exist. Links inside the repository stay unresolved, since at the ref they may have led elsewhere.
func findRepository(ctx context.Context, file string) (repo repository, fromTop string, err error) {
	absolute, err := absolutePath(file)
	if err != nil {
		return "", "", err
	}
	dirs := existingFolders(absolute)
	if len(dirs) == 0 {
		return "", "", fmt.Errorf("no folder above %s exists", file)
	}
	innermost := repository(dirs[len(dirs)-1])
	out, err := innermost.git(ctx, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return "", "", fmt.Errorf("cannot find a git repository that holds %s: %w", file, err)
	}
	top := filepath.Clean(strings.TrimSuffix(string(out), "\n"))
	// Links are resolved only as far as the first folder that lies in the repository.
	for _, dir := range dirs {
		resolved, err := filepath.EvalSymlinks(dir)
		if err != nil {
			continue
		}
		dirFromTop, err := filepath.Rel(top, resolved)
		if err != nil || !filepath.IsLocal(dirFromTop) {
			continue
		}
		rest, err := filepath.Rel(dir, absolute)
		if err != nil {
			return "", "", err
		}
		return repository(top), filepath.ToSlash(filepath.Join(dirFromTop, rest)), nil
	}
	return "", "", fmt.Errorf("%s is outside the git repository at %s", file, top)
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

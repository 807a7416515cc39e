package diff

// This file runs the git program, and does not use a Go library for git. The program reads every
// repository that its user can, such as a partial clone or one with a newer format.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
)

// SourcesAt reads a policy file, or the policy files of a folder, as they are at a git
// ref of the repository that holds the path. Imported files follow, and the lock comes last, if the ref has one.
// It returns nil if there is no policy there.
//
// The ref may be "REF...HEAD", for the merge base. A submodule is read at the commit that the ref records for it.
func SourcesAt(ctx context.Context, gitRef, path string) ([]dsl.Source, error) {
	fsys, err := openRef(ctx, gitRef, path)
	if err != nil {
		return nil, err
	}
	fromTop, err := fsys.repo.pathFromTop(path)
	if err != nil {
		return nil, err
	}
	sources, err := readPolicy(fsys, fromTop, path)
	if err != nil {
		return nil, fmt.Errorf("%s at %s: %w", path, gitRef, err)
	}
	return sources, nil
}

// openRef returns the files at a ref of the repository that holds a file.
func openRef(ctx context.Context, ref, file string) (commitFS, error) {
	repo, err := findRepository(ctx, file)
	if err != nil {
		return commitFS{}, err
	}
	commit, err := repo.findBase(ctx, ref)
	if err != nil {
		return commitFS{}, err
	}
	return newCommitFS(ctx, repo, commit), nil
}

// readPolicy returns nil if the commit has no policy of that name.
func readPolicy(fsys commitFS, name, typed string) ([]dsl.Source, error) {
	name, err := inRealFolder(fsys, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	sources, err := dsl.ReadSourcesAs(fsys, name, typed)
	if errors.Is(err, dsl.ErrNoPolicy) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for i, source := range sources {
		_, isUnavailable := errors.AsType[unavailableError](source.Err)
		_, isDanglingLink := errors.AsType[missingError](source.Err)
		switch {
		case isUnavailable:
			// The old policy may well be valid, so this must not be reported as a mistake in it.
			return nil, fmt.Errorf("%s: %w", source.Name, source.Err)
		case errors.Is(source.Err, fs.ErrInvalid):
			return nil, fmt.Errorf("import %q leads to %s, outside the repository at %s, so its old version is not known: "+
				`check out the old version of both, and run "fencegen diff OLD NEW"`, source.Import, source.Name, fsys.repo.folder)
		case errors.Is(source.Err, fs.ErrNotExist) && !isDanglingLink:
			sources[i].Err = errors.New("the commit has no *.hcl file there; an imported folder must be committed, or be in a submodule")
		}
	}
	return sources, nil
}

// inRealFolder resolves the links to a policy's folder, since imports start there, as they do on disk.
// A link to a file stays as it is.
func inRealFolder(fsys commitFS, name string) (string, error) {
	found, err := fsys.lookUp(name)
	if err != nil {
		return "", err
	}
	if found.IsDir() {
		return found.path, nil
	}
	folder, err := fsys.lookUp(path.Dir(name))
	if err != nil {
		return "", err
	}
	return path.Join(folder.path, path.Base(name)), nil
}

// repository says where git runs.
type repository struct {
	folder string
	// gitDir is set for a submodule's repository, which may have no working tree. The folder is then the superproject's.
	gitDir string
}

func (r repository) command(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"-C", r.folder}
	// A git hook sets these, and they would choose the repository, or a part of it, in place of the path.
	unset := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}
	if r.gitDir != "" {
		// Without --work-tree, git refuses a repository whose own working tree is gone.
		options = append(options, "--git-dir="+r.gitDir, "--work-tree=.")
		unset = append(unset, "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
	}
	command := exec.CommandContext(ctx, "git", append(options, args...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(unset, name)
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

// ask runs git with no input, and returns its standard output without the last line break.
func (r repository) ask(ctx context.Context, args ...string) (string, error) {
	out, err := r.git(ctx, "", args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// gitError replaces an exit status with what git said, if it said anything.
func gitError(err error, stderr *bytes.Buffer) error {
	if err == nil || stderr.Len() == 0 {
		return err
	}
	return fmt.Errorf("git: %s", bytes.TrimSpace(stderr.Bytes()))
}

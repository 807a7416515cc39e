package diff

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
// ref of the repository that holds the path. It returns nil if there is no policy there.
func SourcesAt(ctx context.Context, gitRef, path string) ([]dsl.Source, error) {
	if gitRef == "" || strings.HasPrefix(gitRef, "-") {
		return nil, fmt.Errorf("%q is not a git ref: name a branch, a tag or a commit", gitRef)
	}
	repo, inside, err := findRepository(ctx, path)
	if err != nil {
		return nil, err
	}
	commit, err := repo.git(ctx, "", "rev-parse", "--verify", "--quiet", "--end-of-options", gitRef+"^{commit}")
	if err != nil || bytes.HasPrefix(commit, []byte("^")) {
		return nil, errors.Join(ctx.Err(), fmt.Errorf("the repository at %s has no commit %q: check the name, or fetch it if the clone is shallow", repo, gitRef))
	}
	sources, err := snapshot{repo, strings.TrimSpace(string(commit))}.sources(ctx, inside, path)
	if err != nil {
		return nil, fmt.Errorf("%s at %s: %w", path, gitRef, err)
	}
	return sources, nil
}

// repository is a folder in which git runs.
type repository string

func (r repository) git(ctx context.Context, input string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "git", append([]string{"-C", string(r)}, args...)...)
	// A git hook sets these, and they would choose the repository in place of the path.
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_DIR=") || strings.HasPrefix(entry, "GIT_WORK_TREE=")
	})
	command.Stdin = strings.NewReader(input)
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("git: %s", bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

// findRepository also returns the path from the repository's top. Links inside the
// repository stay unresolved, since at the ref they may have led elsewhere.
func findRepository(ctx context.Context, file string) (repo repository, inside string, err error) {
	absolute := filepath.Clean(file)
	if !filepath.IsAbs(file) {
		here, err := os.Getwd()
		if err == nil {
			here, err = filepath.EvalSymlinks(here)
		}
		if err != nil {
			return "", "", err
		}
		absolute = filepath.Join(here, file)
	}
	var folders []string // those that exist, from the outermost
	for at, last := absolute, ""; at != last; at, last = filepath.Dir(at), at {
		if info, err := os.Stat(at); err == nil && info.IsDir() {
			folders = slices.Insert(folders, 0, at)
		}
	}
	if len(folders) == 0 {
		return "", "", fmt.Errorf("no folder above %s exists", file)
	}
	out, err := repository(folders[len(folders)-1]).git(ctx, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return "", "", fmt.Errorf("cannot find a git repository that holds %s: %w", file, err)
	}
	top := filepath.Clean(strings.TrimSuffix(string(out), "\n"))
	for _, folder := range folders {
		resolved, _ := filepath.EvalSymlinks(folder)
		if within, err := filepath.Rel(top, resolved); err == nil && filepath.IsLocal(within) {
			rest, err := filepath.Rel(folder, absolute)
			return repository(top), filepath.ToSlash(filepath.Join(within, rest)), err
		}
	}
	return "", "", fmt.Errorf("%s is outside the git repository at %s", file, top)
}

// snapshot is a repository at one commit.
type snapshot struct {
	repository
	commit string
}

// object is a file or folder of a snapshot. Its kind is empty if nothing is there.
type object struct {
	id, kind string
	size     int64
}

func (s snapshot) find(ctx context.Context, name string) (object, error) {
	if strings.ContainsAny(name, "\r\n") {
		return object{}, fmt.Errorf("the name %q holds a line break, so git cannot look it up", name)
	}
	if name == "." {
		name = ""
	}
	out, err := s.git(ctx, s.commit+":"+name+"\n", "cat-file", "--batch-check", "--follow-symlinks")
	var o object
	switch reply := string(out); {
	case err != nil:
		return o, err
	case strings.HasPrefix(reply, "symlink "), strings.HasPrefix(reply, "loop "):
		return o, fmt.Errorf("%s is a link that leads to no file in the repository", name)
	case strings.HasPrefix(reply, "dangling "), strings.HasPrefix(reply, "notdir "), strings.HasSuffix(reply, " missing\n"), strings.HasSuffix(reply, " submodule\n"):
		return o, nil
	}
	_, err = fmt.Sscan(string(out), &o.id, &o.kind, &o.size)
	return o, err
}

// sources names the files as [dsl.ReadSources] would for the path shown.
func (s snapshot) sources(ctx context.Context, inside, shown string) ([]dsl.Source, error) {
	top, err := s.find(ctx, inside)
	if err != nil || top.kind != "blob" && top.kind != "tree" {
		return nil, err
	}
	files := []string{""}
	if top.kind == "tree" {
		listing, err := s.git(ctx, "", "ls-tree", "-z", "--name-only", top.id)
		if err != nil {
			return nil, err
		}
		files = slices.DeleteFunc(strings.Split(string(listing), "\x00"), func(name string) bool { return !dsl.IsPolicyFile(name) })
		slices.Sort(files)
	}
	var sources []dsl.Source
	room := int64(dsl.MaxSize)
	for _, name := range files {
		file, err := s.find(ctx, path.Join(inside, name))
		if room -= file.size; err != nil {
			return nil, err
		} else if file.kind != "blob" {
			return nil, fmt.Errorf("%s is not a file", name)
		} else if room < 0 {
			return nil, fmt.Errorf("the policy is larger than %s", dsl.MaxSize)
		}
		source := dsl.Source{Name: shown}
		if name != "" {
			source.Name = filepath.Join(shown, name)
		}
		if source.Data, err = s.git(ctx, "", "cat-file", "blob", file.id); err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

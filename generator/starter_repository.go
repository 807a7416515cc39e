package generator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// repositoryCheckTime keeps init quick in a very long history, which then counts as unchecked.
const repositoryCheckTime = 20 * time.Second

// variableSetting matches a line of an .npmrc whose whole value comes from the environment.
var variableSetting = regexp.MustCompile(`(?m)^[^=@\n]*=\s*"?\$\{\w+\}"?\s*$`)

// gitObject is a file or a folder of a repository, under one of the names that it has had.
type gitObject struct{ id, name string }

// checkRepository returns nil if the root's .git can be shown to a shell. Otherwise its error is a clause that says why not.
//
// It looks at the entries of .git, the configuration, the index, and every commit that a ref or a reflog reaches. A file that
// was staged and never committed has no name left to judge, and what is committed later is not known yet.
func checkRepository(ctx context.Context, root string, denied *policy.Patterns) error {
	gitDir := filepath.Join(root, ".git")
	if info, err := os.Lstat(gitDir); err != nil || !info.IsDir() {
		return errors.New("the root has no .git folder of its own to check for secrets")
	}
	if err := checkGitEntries(gitDir); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, repositoryCheckTime)
	defer cancel()
	if err := checkGitConfig(ctx, gitDir); err != nil {
		return err
	}
	// The first list has each object under one name only, so the others add those that a rename or a copy hides.
	for _, list := range []func(context.Context, string) ([]gitObject, error){reachableObjects, changedFiles, indexedFiles} {
		objects, err := list(ctx, gitDir)
		if err != nil {
			return fmt.Errorf("git could not list the history, to check it for secrets (%w)", err)
		}
		for _, object := range objects {
			if denied.Match(object.name) != nil && !isHarmlessVersion(ctx, gitDir, object) {
				return fmt.Errorf("the repository holds a version of %q, which may be a secret", object.name)
			}
		}
	}
	return nil
}

func reachableObjects(ctx context.Context, gitDir string) ([]gitObject, error) {
	// A partial clone would otherwise fetch the objects that it lacks.
	listed, err := gitOutput(ctx, gitDir, "rev-list", "--objects", "--all", "--reflog", "--indexed-objects", "--missing=allow-any")
	var objects []gitObject
	for line := range strings.Lines(string(listed)) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if name != "" {
			objects = append(objects, gitObject{id: id, name: name})
		}
	}
	return objects, err
}

// changedFiles returns each version of a file that a commit has added or changed.
func changedFiles(ctx context.Context, gitDir string) ([]gitObject, error) {
	commits, err := gitOutput(ctx, gitDir, "rev-list", "--all", "--reflog")
	if err != nil {
		return nil, err
	}
	// Unlike log, diff-tree has no setting that leaves changes out. With -c, a merge shows what none of its parents had.
	diff := gitCommand(ctx, gitDir, "diff-tree", "--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-renames", "--no-commit-id")
	diff.Stdin = bytes.NewReader(commits)
	listed, err := diff.Output()
	if err != nil {
		return nil, err
	}
	var files []gitObject
	fields := strings.Split(string(listed), "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		// A change is its modes, its ids and its status, and then its name. The last id is the new one, or zeros.
		words := strings.Fields(fields[i])
		if len(words) < 2 {
			return nil, fmt.Errorf("%q is no change", fields[i])
		}
		if id := words[len(words)-2]; strings.Trim(id, "0") != "" {
			files = append(files, gitObject{id: id, name: fields[i+1]})
		}
	}
	return files, nil
}

func indexedFiles(ctx context.Context, gitDir string) ([]gitObject, error) {
	listed, err := gitOutput(ctx, gitDir, "ls-files", "--stage", "-z")
	var files []gitObject
	for entry := range strings.SplitSeq(string(listed), "\x00") {
		// An entry is its mode, its id and its stage, and then its name.
		details, name, _ := strings.Cut(entry, "\t")
		if words := strings.Fields(details); len(words) == 3 {
			files = append(files, gitObject{id: words[1], name: name})
		}
	}
	return files, err
}

// isHarmlessVersion reports whether the object is an .npmrc that has only settings, as many projects track.
func isHarmlessVersion(ctx context.Context, gitDir string, object gitObject) bool {
	if path.Base(object.name) != ".npmrc" {
		return false
	}
	content, err := gitOutput(ctx, gitDir, "cat-file", "blob", object.id)
	return err == nil && isHarmlessNpmrc(content)
}

func isHarmlessNpmrc(content []byte) bool {
	return !credentialSetting.Match(variableSetting.ReplaceAll(content, nil))
}

// harmlessNpmrcs returns the names in the root of the tracked .npmrc files that are denied, and hold no credential now.
func harmlessNpmrcs(ctx context.Context, root string, denied *policy.Patterns) []string {
	top := nearestRepository(root)
	if top == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, repositoryCheckTime)
	defer cancel()
	files, _ := indexedFiles(ctx, filepath.Join(top, ".git")) // Without git there is only less advice.
	var names []string
	for _, file := range files {
		hostPath := filepath.Join(top, file.name)
		relative, err := filepath.Rel(root, hostPath)
		name := filepath.ToSlash(relative)
		if err != nil || !filepath.IsLocal(relative) || path.Base(name) != ".npmrc" || denied.Match(name) == nil {
			continue
		}
		if info, err := os.Lstat(hostPath); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if content, err := os.ReadFile(hostPath); err == nil && isHarmlessNpmrc(content) {
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}

func gitOutput(ctx context.Context, gitDir string, args ...string) ([]byte, error) {
	return gitCommand(ctx, gitDir, args...).Output()
}

// gitCommand runs git on this repository and no other, and starts no program that the repository names.
func gitCommand(ctx context.Context, gitDir string, args ...string) *exec.Cmd {
	options := []string{"--git-dir", gitDir, "--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never"}
	git := exec.CommandContext(ctx, "git", append(options, args...)...)
	git.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	git.Env = append(git.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	git.Dir = filepath.Dir(gitDir)
	return git
}

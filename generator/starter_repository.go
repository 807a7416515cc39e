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

var (
	// credentialSetting matches what gives git or npm a credential: a setting for one, or a web address with a user in it.
	credentialSetting = regexp.MustCompile(`(?im)_auth|passw|token|secret|extraheader|^\s*key\b|https?://[^/\s]*@`)
	// variableSetting matches a line of an .npmrc whose whole value comes from the environment.
	variableSetting = regexp.MustCompile(`(?m)^[^=@\n]*=\s*"?\$\{\w+\}"?\s*$`)
)

// checkRepository returns nil if the root's .git can be shown to a shell. Otherwise its error is a clause that says why not.
//
// It looks at the configuration, the index, and every commit that a ref or a reflog reaches. A file that
// was staged and never committed has no name left to judge, and what is committed later is not known yet.
func checkRepository(ctx context.Context, root string, denied *policy.Patterns) error {
	gitDir := filepath.Join(root, ".git")
	if info, err := os.Lstat(gitDir); err != nil || !info.IsDir() {
		return errors.New("the root has no .git folder of its own to check for secrets")
	}
	if _, err := os.Lstat(filepath.Join(gitDir, "modules")); err == nil {
		return errors.New("submodules are not checked for secrets")
	}
	settings, err := os.ReadFile(filepath.Join(gitDir, "config"))
	if err != nil || credentialSetting.Match(settings) {
		return errors.New(".git/config may hold a credential")
	}

	ctx, cancel := context.WithTimeout(ctx, repositoryCheckTime)
	defer cancel()
	// A partial clone would otherwise fetch the objects that it lacks.
	objects, err := gitOutput(ctx, gitDir, "rev-list", "--objects", "--all", "--reflog", "--indexed-objects", "--missing=allow-any")
	if err != nil {
		return fmt.Errorf("git could not list the history, to check it for secrets (%w)", err)
	}
	for line := range bytes.Lines(objects) {
		id, name, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), " ")
		if name == "" || denied.Match(name) == nil {
			continue
		}
		// Many projects track an .npmrc that has only settings.
		if path.Base(name) == ".npmrc" && isHarmlessNpmrc(ctx, gitDir, id) {
			continue
		}
		return fmt.Errorf("the repository holds a version of %q, which may be a secret", name)
	}
	return nil
}

func isHarmlessNpmrc(ctx context.Context, gitDir, id string) bool {
	content, err := gitOutput(ctx, gitDir, "cat-file", "blob", id)
	return err == nil && !credentialSetting.Match(variableSetting.ReplaceAll(content, nil))
}

// gitOutput runs git on this repository and no other, and starts no program that the repository names.
func gitOutput(ctx context.Context, gitDir string, args ...string) ([]byte, error) {
	options := []string{"--git-dir", gitDir, "--no-replace-objects", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never"}
	git := exec.CommandContext(ctx, "git", append(options, args...)...)
	git.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	git.Env = append(git.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	return git.Output()
}

package generator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file looks for credentials in the files of .git. The history is checked in starter_repository.go.

// webAddressWithUser is a regular expression. The user's name is often a token.
const webAddressWithUser = `https?://[^/\s]*@`

var (
	// credentialSetting matches what gives git or npm a credential: a setting for one, or a web address with a user in it.
	credentialSetting = regexp.MustCompile(`(?im)_auth|passw|token|secret|extraheader|^\s*key\b|` + webAddressWithUser)
	credentialAddress = regexp.MustCompile(`(?i)` + webAddressWithUser)
	configComment     = regexp.MustCompile(`[#;].*`)
	// plainHelper matches a credential helper that is only named, and so keeps its store outside the project.
	plainHelper = regexp.MustCompile(`^[\w-]*$`)
	// pathInGitDir matches a value that names a file in .git, as that of a key or of cookies may.
	pathInGitDir = regexp.MustCompile(`(?:^|[\s/='"])\.git/`)
)

// ordinaryEntries are the names that git itself puts at the top of .git, and that hold no credential.
// Any other may be the store of a helper, or the key of a program such as git-crypt.
var ordinaryEntries = strings.Fields(`
	HEAD config description index packed-refs shallow gc.log gc.pid gitk.cache
	branches hooks info logs objects refs reftable rr-cache worktrees rebase-apply rebase-merge sequencer
	AUTO_MERGE CHERRY_PICK_HEAD FETCH_HEAD MERGE_HEAD ORIG_HEAD REBASE_HEAD REVERT_HEAD
	COMMIT_EDITMSG MERGE_MODE MERGE_MSG MERGE_RR SQUASH_MSG TAG_EDITMSG`)

// checkGitEntries fails if .git holds something that is not known to be harmless.
func checkGitEntries(gitDir string) error {
	entries, err := os.ReadDir(gitDir)
	if err != nil {
		return fmt.Errorf(".git could not be listed (%w)", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if name == "modules" {
			return errors.New("submodules are not checked for secrets")
		}
		if !slices.Contains(ordinaryEntries, name) && !strings.HasPrefix(name, "sharedindex.") {
			return fmt.Errorf("%q may hold a credential", ".git/"+name)
		}
	}
	for _, worktree := range firstEntries(filepath.Join(gitDir, "worktrees")) {
		name := "worktrees/" + worktree.Name() + "/config.worktree"
		if _, err := os.Lstat(filepath.Join(gitDir, name)); err == nil {
			return fmt.Errorf("%q may hold a credential", ".git/"+name)
		}
	}
	return nil
}

// checkGitConfig fails if .git/config may hold a credential, or lead to one.
func checkGitConfig(ctx context.Context, gitDir string) error {
	doubt := errors.New(".git/config may hold a credential")
	file := filepath.Join(gitDir, "config")
	text, err := os.ReadFile(file)
	// An address can also be a section's name, and git does not list comments.
	if err != nil || credentialAddress.Match(text) || slices.ContainsFunc(configComment.FindAll(text, -1), credentialSetting.Match) {
		return doubt
	}
	settings, err := gitOutput(ctx, gitDir, "config", "--file", file, "--no-includes", "--list", "-z")
	if err != nil {
		return fmt.Errorf("git could not list .git/config, to check it for credentials (%w)", err)
	}
	for setting := range strings.SplitSeq(string(settings), "\x00") {
		name, value, _ := strings.Cut(setting, "\n")
		section, _, _ := strings.Cut(name, ".")
		key := name[strings.LastIndexByte(name, '.')+1:]
		if section == "include" || section == "includeif" {
			return errors.New(".git/config includes another file, which may hold a credential")
		}
		if mayGiveCredential(section, key, value) {
			return doubt
		}
	}
	return nil
}

// mayGiveCredential judges one setting. Its section and key are in lower case.
func mayGiveCredential(section, key, value string) bool {
	switch {
	case credentialSetting.MatchString(section), credentialSetting.MatchString(key):
		return true
	case section == "credential" && key == "helper":
		return !plainHelper.MatchString(value)
	case section == "branch" && key != "remote" && key != "pushremote", section == "remote" && (key == "fetch" || key == "push"):
		// These values name branches, which may be called anything.
		return false
	}
	return credentialSetting.MatchString(value) || key != "hookspath" && pathInGitDir.MatchString(value)
}

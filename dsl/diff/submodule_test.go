package diff

import (
	"path/filepath"
	"strings"
	"testing"
)

// newSuperproject makes the repository app, whose last commit moves its submodule "vendor/the base" from "old" to "new".
// That has a submodule too, which moves from "inner old" to "inner new". app/team imports the first, and app/nested the second.
func newSuperproject(t *testing.T) scratch {
	s := newScratch(t)
	s.write("app/team/policy.hcl", importOf("../vendor/the base"))
	s.write("app/nested/policy.hcl", importOf("../vendor/the base/inner"))
	s.run(`git init -q inner; cd inner; echo 'inner old' > a.hcl; save old
		cd ..; git init -q base; cd base; echo old > a.hcl; git submodule -q add "file://$TOP/inner" inner; save old
		cd ../app; git init -q; git submodule -q add --name acme.base "file://$TOP/base" 'vendor/the base'; save old
		cd ../inner; echo 'inner new' > a.hcl; save new
		cd ../base; echo new > a.hcl; git -C inner pull -q; save new
		cd ../app; git -C 'vendor/the base' pull -q; save new; git submodule -q update --init --recursive`)
	return s
}

func (s scratch) wantOldImports(ref, app string) {
	s.t.Helper()
	s.wantLast(ref, app+"/team", "old")
	s.wantLast(ref, app+"/nested", "inner old")
}

// followAdvice runs the commands that an error gives, which are its indented lines.
func (s scratch) followAdvice(message string) {
	s.t.Helper()
	_, commands, _ := strings.Cut(message, "\n  ")
	s.run(commands)
}

func TestASubmoduleIsReadAtItsOldCommit(t *testing.T) {
	s := newSuperproject(t)
	s.wantOldImports("HEAD~1", "app")
	s.wantLast("HEAD", "app/nested", "inner new")

	s.run("git -C app worktree add -q ../linked")
	s.wantOldImports("HEAD~1", "linked")

	t.Run("in a hook", func(t *testing.T) {
		t.Setenv("GIT_DIR", filepath.Join(s.dir, "app/.git"))
		t.Setenv("GIT_OBJECT_DIRECTORY", filepath.Join(s.dir, "app/.git/objects"))
		scratch{t: t, dir: s.dir}.wantOldImports("HEAD~1", "app")
	})

	s.run("cd app; git submodule -q deinit --all; git mv 'vendor/the base' moved; git submodule -q update --init --recursive")
	s.wantOldImports("HEAD~1", "app")
	s.run("cd app; save moved; git rm -q moved; save removed")
	s.wantOldImports("HEAD~3", "app")
}

func TestASubmoduleIsFoundUnderAnotherName(t *testing.T) {
	s := newSuperproject(t)
	s.run(`cd app; git rm -q 'vendor/the base'; git submodule -q add "file://$TOP/base" other; save renamed
		git clone -q --recurse-submodules . ../clone`)
	s.wantOldImports("HEAD~2", "clone")
}

// checkOutAsGitHub runs the commands of actions/checkout with "submodules: recursive". An empty depth is "fetch-depth: 0".
func (s scratch) checkOutAsGitHub(depth string) {
	s.t.Helper()
	s.run(`git init -q ci; cd ci; git remote add origin "file://$TOP/app"
		git -c protocol.version=2 fetch -q --no-tags --prune --no-recurse-submodules ` + depth + ` origin +refs/heads/main:refs/remotes/pull/1/merge
		git checkout -q --force refs/remotes/pull/1/merge
		git submodule sync --recursive
		git -c protocol.version=2 submodule update --init --force ` + depth + ` --recursive`)
}

func TestAFullCheckoutHasTheOldCommits(t *testing.T) {
	s := newSuperproject(t)
	s.checkOutAsGitHub("")
	s.wantOldImports("HEAD^1", "ci")
}

func TestAShallowSubmoduleSaysWhatToFetch(t *testing.T) {
	s := newSuperproject(t)
	// A depth of 2 would hold a commit that is only one behind.
	s.run(`cd inner; save 3; save 4
		cd ../base; git -C inner pull -q; save 3; save 4
		cd ../app; git -C 'vendor/the base' pull -q; git add -A; git commit -q --amend -m new`)
	s.checkOutAsGitHub("--depth=2")
	s.wantError("HEAD^1", "ci/team", "submodule vendor/the base was at commit "+s.run("git -C base rev-parse HEAD~3"))
	s.followAdvice(s.wantError("HEAD^1", "ci/team", "To fetch it, run"))
	s.wantLast("HEAD^1", "ci/team", "old")
	// To fetch the outer commit may or may not bring the inner one, so the test takes a fresh clone of that.
	s.run(`cd 'ci/vendor/the base'; git submodule -q deinit inner; rm -rf "$(git rev-parse --git-dir)/modules"; git submodule -q update --init --depth=2`)
	s.followAdvice(s.wantError("HEAD^1", "ci/nested", "submodule vendor/the base/inner was at commit"))
	s.wantOldImports("HEAD^1", "ci")
}

func TestAnUninitialisedSubmoduleSaysWhatToRun(t *testing.T) {
	s := newSuperproject(t)
	s.run("git clone -q app clone")
	// The policy itself must not pass for a new one.
	s.wantError("HEAD~1", "clone/vendor/the base/a.hcl", "not initialised")
	s.followAdvice(s.wantError("HEAD~1", "clone/team", "not initialised"))
	s.wantOldImports("HEAD~1", "clone")
}

func TestARemovedSubmoduleSaysWhatToRun(t *testing.T) {
	s := newSuperproject(t)
	s.run("cd app; git rm -q 'vendor/the base'; save removed; git clone -q . ../clone")
	s.followAdvice(s.wantError("HEAD~2", "clone/team", "not checked out today"))
	s.wantOldImports("HEAD~2", "clone")
}

func TestAPartialCloneOfASubmoduleFetchesNoCommit(t *testing.T) {
	s := newSuperproject(t)
	s.run(`git -C base config uploadpack.allowFilter true; git clone -q app clone; cd clone; rmdir 'vendor/the base'
		git clone -q --depth=1 --filter=blob:none "file://$TOP/base" 'vendor/the base'`)
	t.Setenv("GIT_NO_LAZY_FETCH", "0")
	s.wantError("HEAD~1", "clone/team", "To fetch it, run")
}

func TestAPolicyInASubmoduleTakesTheSubmodulesRefs(t *testing.T) {
	s := newSuperproject(t)
	s.wantLast("HEAD~1", "app/vendor/the base/a.hcl", "old")
	s.write("app/vendor/the base/policy.hcl", importOf("../../team"))
	s.run("cd 'app/vendor/the base'; save policy")
	s.wantError("HEAD", "app/vendor/the base", "outside the repository at "+filepath.Join(s.dir, "app/vendor/the base"))
}

func TestANameOrPathThatLeavesTheRepositoryIsNoSubmodule(t *testing.T) {
	s := newScratch(t)
	s.write(".gitmodules", `[submodule "good"]
path = baseline
[submodule "../name"]
path = other
[submodule "place"]
path = ../outside
`)
	top := &module{repo: repository{folder: s.dir}}
	if got := top.submoduleNames(t.Context(), "--file", ".gitmodules"); len(got) != 1 || got["baseline"] != "good" {
		t.Errorf("got %q", got)
	}
}

package generator

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func writeProjectFile(t *testing.T, dir, name, content string) {
	t.Helper()
	hostPath := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(hostPath), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(hostPath, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestToolchainsAreChosenByWhatTheRootHolds(t *testing.T) {
	for files, want := range map[string]string{
		"README.md":                    "",
		"go.mod web/package.json":      "go node",
		".venv/pyvenv.cfg":             "python",
		"a/b/Cargo.toml c/pom.xml":     "java rust",
		"a/b/c/go.mod":                 "",
		"node_modules/a/setup.py":      "",
		".fencegen/go.mod setup.py":    "python",
		"vendor/a/go.mod build.gradle": "java",
	} {
		root := t.TempDir()
		for name := range strings.FieldsSeq(files) {
			writeProjectFile(t, root, name, "")
		}
		if got := strings.Join(toolchainsIn(root), " "); got != want {
			t.Errorf("%s: got %q, want %q", files, got, want)
		}
	}
}

func TestEveryToolchainHasARegistry(t *testing.T) {
	for _, toolchain := range policy.Toolchains() {
		if len(publicRegistries[toolchain]) == 0 {
			t.Errorf("%s has none", toolchain)
		}
	}
}

func TestARootsPathStaysText(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows allows few of these names")
	}
	site := policy.Site{Home: t.TempDir(), Dir: t.TempDir()}
	for _, name := range []string{`a "b" \n`, "${file(1)}", "$${a} %{ if a } %%{", "a$", "日本語 か\u3099", "{{.Name}} # x", "$HOME", "~a"} {
		if err := os.Mkdir(filepath.Join(site.Dir, name), 0o755); err != nil {
			t.Fatal(err)
		}
		for _, template := range []string{TemplateFiles, TemplateCoding, TemplateMemory} {
			starter, err := NewStarter(t.Context(), StarterOptions{Template: template, Dir: "server", Root: name, Site: site})
			if err != nil {
				t.Fatal(err)
			}
			config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: starter.Text}})
			if err != nil {
				t.Fatal(err)
			}
			if got, want := config.Builds[0].Policy.Roots[0].Path, filepath.Join(site.Dir, name); got != want {
				t.Errorf("%s: got %q, want %q", template, got, want)
			}
		}
	}
	for _, name := range []string{"a\"\n}", "\xff"} {
		if _, err := NewStarter(t.Context(), StarterOptions{Template: TemplateFiles, Dir: "server", Root: name, Site: site}); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestTheShellReadsOnlyARepositoryThatWasChecked(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
		t.Skip(err)
	}
	const commit = "; git add -A; git commit -qm change"
	const diverged = "echo 1 >first" + commit + "; git checkout -qb side; echo a >a" + commit + "; git checkout -q -; echo b >b" + commit
	for _, tt := range []struct{ name, script, doubt string }{
		{"no commit", "", ""},
		{"look-alikes", "echo a >.env.example; echo '//r/:_authToken=${TOKEN}' >.npmrc" + commit + "; echo b >.env", ""},
		{"a secret that was deleted", "mkdir a; echo a >a/.env" + commit + "; rm -r a" + commit, `"a/.env"`},
		{"a secret in the reflog", "echo a >a; echo b >b.pem" + commit + "; git rm -q b.pem; git commit -q --amend -m again", `"b.pem"`},
		{"a staged secret", "echo a >.env; git add .env", `".env"`},
		{"a token in an old .npmrc", "echo //r/:_authToken=abc >.npmrc" + commit + "; echo fund=false >.npmrc" + commit, `".npmrc"`},
		{"a token in a remote", "git remote add origin https://abc@example.com/a.git", ".git/config"},
		{"a secret that was renamed", "echo a >.env" + commit + "; git mv .env settings" + commit, `".env"`},
		{"a token in a renamed .npmrc", "echo _authToken=abc >.npmrc" + commit + "; git mv .npmrc old" + commit, `".npmrc"`},
		{"a staged copy", "echo a >a" + commit + "; cp a b.key; git add b.key", `"b.key"`},
		{"a merge", diverged + "; git merge -q --no-edit side; git gc -q", ""},
		{"a secret that a merge added", diverged + "; git merge -q --no-commit side; echo c >.env" + commit + "; git mv .env c" + commit, `".env"`},
		{"a helper's store", "git config credential.helper 'store --file .git/creds'", ".git/config"},
		{"a helper that is only named", "git config credential.helper libsecret", ""},
		{"a key in a folder of git's", "git config core.sshCommand 'ssh -i .git/info/deploy'", ".git/config"},
		{"git-crypt", "mkdir -p .git/git-crypt/keys; echo a >.git/git-crypt/keys/default", ".git/git-crypt"},
		{"a worktree's settings", "touch .git/config.worktree", "config.worktree"},
		{"another worktree's settings", "mkdir -p .git/worktrees/a; touch .git/worktrees/a/config.worktree", "config.worktree"},
		{"an include", "git config include.path info/more", "includes"},
		{"a conditional include", "git config includeIf.onbranch:a.path info/more", "includes"},
		{"a token in a section's name", "git config url.https://abc@example.com/.insteadOf https://example.com/", ".git/config"},
		{"a token in a comment", "echo '# token = abc' >>.git/config", ".git/config"},
		{"a token under its name", "git config github.token abc", ".git/config"},
		{"a branch named after tokens", "echo a >a" + commit + "; git branch fix-token; git branch -q --track fix-token-refresh fix-token", ""},
		{"submodules", "mkdir .git/modules", "submodules"},
		{"a linked worktree", "rm -r .git; echo gitdir: elsewhere >.git", "no .git folder"},
		{"a broken repository", "rm .git/HEAD", "could not list"},
	} {
		root := t.TempDir()
		shell := exec.Command("sh", "-ec", "git init -q; git config user.name a; git config user.email a@example.com; "+tt.script)
		shell.Dir = root
		shell.Env = []string{"PATH=" + os.Getenv("PATH")}
		if printed, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", tt.name, err, printed)
		}
		starter, err := NewStarter(t.Context(), StarterOptions{Template: TemplateCoding, Dir: ".", Site: policy.Site{Home: t.TempDir(), Dir: root}})
		if err != nil {
			t.Fatal(err)
		}
		config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: starter.Text}})
		if err != nil {
			t.Fatal(err)
		}
		denied, err := policy.CompilePatterns(config.Builds[0].Policy.Roots[0].Deny)
		if err != nil {
			t.Fatal(err)
		}
		isRead := denied.Match(".git/config") == nil
		notes := strings.Join(starter.Notes, "\n")
		if isRead != (tt.doubt == "") || !strings.Contains(notes, tt.doubt) || denied.Match("other/.git/config") == nil {
			t.Errorf("%s: the shell reads .git: %t; the notes are:\n%s", tt.name, isRead, notes)
		}
	}
}

package diff

import (
	"slices"
	"testing"
)

// A fixture states only the kind of a change. These are the summaries whose words a reviewer relies on.
func TestSummariesOfGitToolsAndToolchains(t *testing.T) {
	summaries := map[string]string{
		"a reading git tool, where .git is denied": "tool git_log is new: a git built-in that reads repositories, also where .git/ is denied",
		"a git tool that changes a protected .git": "tool git_commit is new: a git built-in that can change git's own data, although .git/ is protected",
		"git built-in swapped for one that changes files": "tool branch was the git built-in git_create_branch, which can change git's own data, " +
			"although .git/ is protected; it is now the git built-in git_checkout, which can change files, and git's own data although .git/ is protected",
		"toolchain":               `a command in sandbox dev can now read the installation and the user's packages, and write a lasting cache, of "node"`,
		"sandboxes merged":        "tool u now uses the caches of sandbox a, which can hold code and data from t",
		"a program inside a root": `tool t now runs ["./node_modules/.bin/eslint"] (a program inside root work), not ["eslint"]`,
	}
	for _, f := range fixtures(t) {
		want, isListed := summaries[f.name]
		if !isListed {
			continue
		}
		delete(summaries, f.name)
		got := texts(Compare(f.before, f.after).Changes, func(c Change) string { return c.Summary })
		if !slices.Equal(got, []string{want}) {
			t.Errorf("%s:\n got %q\nwant %q", f.name, got, want)
		}
	}
	for name := range summaries {
		t.Errorf("no fixture is named %q", name)
	}
}

func TestALostPatternIsShownInTheFilesOfGitAdd(t *testing.T) {
	before, after := versions(t, `server "s" {}; mode "readonly" {}; mode "write" { write = [root.work]; exec = "on" }; tool "git_add" {}
root "work" { path = "/work"; protect = [".git/"]; deny = [«".env"¦»] }`)
	example := Compare(before, after).Changes[0].Example
	if example == nil || string(example.Args) != `{"repo_path":".","files":[".env"]}` {
		t.Errorf("the example is %+v", example)
	}
}

func TestASummarySaysWhatTheEditDoes(t *testing.T) {
	command := func(argv string) string { return `tool "t" { description = "d"; exec { argv = [` + argv + `] } }` }
	fetcher := func(name, sandbox string) string {
		return `tool "` + name + `" { description = "d"; annotations { read_only = true }; exec { argv = ["get"]; sandbox = sandbox.` + sandbox + ` } };`
	}
	for edit, want := range map[string][]string{
		command(`"git", "diff", «"--no-ext-diff", ¦»"--stat"`): {`wider: tool t now runs ["git", "diff", "--stat"], which drops "--no-ext-diff"`},
		command(`"git", "push"«¦, "--force"»`):                 {`wider: tool t now runs ["git", "push", "--force"], which adds "--force"`},
		command(`"git", "«log¦push»", "origin"`):               {`wider: tool t now runs ["git", "push", "origin"], with "push" in place of "log"`},
		`tool "read_file" {}; «¦root "home" { path = "~"; deny = [".env"] }»`: {
			`wider: root home is new, at "~"; its own list denies ".env"; it is reached by tools list_directory, read_file`, `read_file {"path":"~/.ssh/id_rsa"}`,
		},
		`tool "run_command" { modes = [mode.write]; annotations { read_only = false }; exec { sandbox = sandbox.dev; network = «["a.example"]¦true» } }`: {
			`wider: tool run_command can now use the network to reach any host, and not only "a.example"`,
		},
		twoRoles + `tool "read_file" { «roles = [role.pay]¦» }`: {
			`wider: tool read_file is now open to more callers, such as one with no claim that a role names, since it no longer needs role pay`,
			`read_file {"path":"example.txt"}`,
		},
		issuer + `role "a" { claim = "g"; any_of = ["«x¦y»"]; mode = mode.readonly }`: {
			`wider: role a now takes "y" in "g", and so gives mode readonly to callers who were refused`, `list_directory {"path":"example"}`,
			`narrower: callers who had mode readonly from role a are now refused, such as one with "x" in "g"`,
		},
		// The role's old members gain too, so its new value is not the whole cause.
		issuer + `role "a" { claim = "g"; any_of = ["x"«¦, "y"»]«¦; mode = mode.readonly» }; role "b" { claim = "g"; any_of = ["b"]; mode = mode.readonly }`: {
			`wider: role a now gives mode readonly to callers who were refused, such as one with "x" in "g"`, `list_directory {"path":"example"}`,
		},
		`sandbox "net" { network = ["a.example"«¦, "b.example"»] }; ` + fetcher("one", "net") + fetcher("two", "net") + fetcher("other", "dev"): {
			`wider: tools one, two, in sandbox net, can now reach "b.example"`,
		},
	} {
		if got := briefLines(Compare(versions(t, twoModes+edit))); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", edit, got, want)
		}
	}
}

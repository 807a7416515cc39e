package generator

import "testing"

func TestReviewPageDoesNotCallAGitToolUnbound(t *testing.T) {
	checkReviewPage(t, `server "s" {}
root "work" {
  path = "/work"
  deny = [".git/"]
  history {}
}
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}
tool "git_log" {}
tool "git_checkout" {}
tool "save" {
  builtin = "git_commit"
  exec { pass_env = ["EMAIL"] }
}`, []string{
		"| `git_log` | reads | reads |",
		"| `save` | stub | writes |",
		"- Built-in: `git_log`\n- Roots: `work`\n" +
			"- Runs: `git` with arguments of the server's own, as a [git tool](#git-tools)\n- Changes: nothing",
		"- Changes: **tracked files** and git's own data, in those of its roots that the mode writes",
		"- Changes: only git's own data, in those of its roots that the mode writes\n" +
			"- Git also gets the variables:\n  - `EMAIL`, from the server's own",
		"## Git tools",
		"- A git tool does not hide commit messages, branch names or what was committed under an allowed name, even if `.git/` is denied:\n" +
			"  - `git_log`\n  - `git_checkout`\n  - `save`",
		"- The history does not hold what a git tool changes, so only git can undo that:\n  - `git_checkout`: `work`\n  - `save`: `work`",
	}, []string{unboundGap, undoGap, `["git"]`, "mode and times", "git can print", "Starts in:", "## Toolchains", "## Named sandboxes"})
}

func TestReviewPageShowsToolchainsAndAProgramInARoot(t *testing.T) {
	checkReviewPage(t, `server "s" {}
root "work" { path = "/work" }
sandbox "dev" { toolchains = ["node", "go"] }
sandbox "bare" {}
mode "readonly" { exec = "on" }
tool "eslint" {
  description = "Lint."
  param "package" { type = path }
  exec {
    argv    = ["./node_modules/.bin/eslint"]
    dir     = param.package
    sandbox = sandbox.dev
  }
}
tool "list" {
  description = "List."
  exec {
    argv    = ["/bin/ls"]
    dir     = root.work
    sandbox = sandbox.bare
  }
}`, []string{
		"| `eslint` | reads |",
		"- **Its program is a file of a root**: `work`. In a mode that writes there, it runs only in a named sandbox\n" +
			"- Starts in: the folder that a call names in `package`",
		"- Runs: `[\"/bin/ls\"]`\n- Starts in: root `work`",
		"- [Toolchains](#toolchains): `go`, `node`\n" +
			"- Reads outside its roots: its toolchains, system folders, its own program and its own `/proc`\n" +
			"- Writes outside its roots: its private temporary folders, and the caches of its toolchains",
		"## Toolchains",
		"- A program inside a root is whatever is there at the call. Whatever can write that file chooses the code, " +
			"which gets all that the command is granted:\n  - `eslint`: `work`\n" +
			"- What a command writes to a toolchain's cache is not judged, approved or undone, even if it changes no root. " +
			"A later command of the same sandbox can read it, and may run it:\n  - `eslint`: sandbox `dev`",
	}, []string{"## Git tools", "`list`: sandbox"})
}

func TestReviewPageMarksThePresetsThatHaveExceptions(t *testing.T) {
	checkReviewPage(t, `server "s" {}
root "work" {
  path    = "/work"
  deny    = concat(preset.secrets, preset.secret_exceptions)
  protect = concat(preset.startup_files, preset.ci)
}
tool "read_file" {}`, []string{
		"- Denied:\n  - [`preset.secrets`](#presetsecrets)\n" +
			"  - [`preset.secret_exceptions`](#presetsecret_exceptions), **exceptions** to the patterns above",
		"- Protected:\n  - [`preset.startup_files`](#presetstartup_files)\n" +
			"  - [`preset.ci`](#presetci), which has **exceptions** that also apply to the patterns above",
		"### `preset.ci`",
		"### `preset.secret_exceptions`",
		"A pattern that starts with `!` frees what an earlier one in the same list matched.",
	}, []string{"**without**", "**an exception**"})
}

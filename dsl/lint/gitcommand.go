package lint

// This file recognizes the commands in which a policy runs git by an argv of its own.

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// gitCall is an argv that runs git.
type gitCall struct {
	// options are git's own, which come before the subcommand.
	options []argument
	// subcommand is empty if there is none, or if a parameter gives it.
	subcommand string
	// rest starts at the subcommand.
	rest []argument
}

// gitValueOption matches an option of git itself that takes the next argument as its value.
var gitValueOption = wholeWord(`-[Cc]|--git-dir|--work-tree|--namespace|--config-env`)

// gitCall returns nil unless the tool is the policy's own command, and its program is git.
func (t *liveTool) gitCall() *gitCall {
	if !t.hasOwnArgv() {
		return nil
	}
	argv := t.invocation()
	if programName(argv[0].prefix) != "git" {
		return nil
	}
	return parseGitCall(argv)
}

// parseGitCall takes an argv whose program is git.
func parseGitCall(argv []argument) *gitCall {
	end := 1
	for end < len(argv) && strings.HasPrefix(argv[end].prefix, "-") {
		if gitValueOption.MatchString(argv[end].prefix) {
			end++
		}
		end++
	}
	end = min(end, len(argv))
	call := &gitCall{options: argv[1:end], rest: argv[end:]}
	if len(call.rest) > 0 && call.rest[0].isLiteral {
		call.subcommand = call.rest[0].prefix
	}
	return call
}

func (c *gitCall) has(option string) bool {
	return slices.ContainsFunc(c.rest, func(arg argument) bool { return arg.prefix == option })
}

// withoutRepository are the subcommands that work outside a repository.
var withoutRepository = strings.Fields("version help clone init ls-remote check-ref-format hash-object merge-file stripspace interpret-trailers")

func (c *gitCall) needsRepository() bool {
	switch {
	case len(c.rest) == 0, slices.Contains(withoutRepository, c.subcommand):
		return false
	case c.subcommand == "config":
		return !slices.ContainsFunc([]string{"--global", "--system", "--file", "-f"}, c.has)
	}
	return !c.has("--no-index")
}

// namesRepository reports whether an option tells git where the repository is, from wherever it starts.
func (c *gitCall) namesRepository() bool {
	for i, option := range c.options {
		if strings.HasPrefix(option.prefix, "--git-dir") {
			return true
		}
		if option.prefix == "-C" && i+1 < len(c.options) {
			folder := c.options[i+1]
			if !folder.isLiteral || absolutePath.MatchString(folder.prefix) {
				return true
			}
		}
	}
	return false
}

// absolutePath matches on any system, since the server may not run where lint does.
var absolutePath = regexp.MustCompile(`^(?:[A-Za-z]:)?[/\\]`)

// builtins returns the git built-ins that do the call's work, or nil if there are none.
func (c *gitCall) builtins() []string {
	switch c.subcommand {
	case "status", "log", "show", "add", "reset", "commit":
		return []string{"git_" + c.subcommand}
	case "diff":
		if c.has("--cached") || c.has("--staged") {
			return []string{policy.GitDiffStagedBuiltin}
		}
		return []string{policy.GitDiffUnstagedBuiltin, policy.GitDiffBuiltin}
	case "branch":
		return []string{policy.GitBranchBuiltin, policy.GitCreateBranchBuiltin}
	case "checkout", "switch":
		if slices.ContainsFunc([]string{"-b", "-c", "--create"}, c.has) {
			return []string{policy.GitCreateBranchBuiltin, policy.GitCheckoutBuiltin}
		}
		if !c.has("--") {
			return []string{policy.GitCheckoutBuiltin}
		}
	}
	return nil
}

var (
	// gitInScript matches a shell script that runs git. Its group is that command.
	gitInScript = regexp.MustCompile(`(?:^|[;&|(\n])\s*(git\s[^;&|)\n]*)`)
	// choosesFolder matches a script that changes its folder, or tells git where the repository is.
	choosesFolder = regexp.MustCompile(`\b(?:cd|pushd|GIT_DIR)\b`)
)

// readsGitData reports whether the command is known to fail where it cannot read .git.
func (t *liveTool) readsGitData() bool {
	if call := t.gitCall(); call != nil {
		return call.needsRepository()
	}
	return t.gitScript() != ""
}

// gitScript returns the script in the command's argv if that runs git, or else "".
func (t *liveTool) gitScript() string {
	if !t.hasOwnArgv() {
		return ""
	}
	argv := t.argv()
	found, index := findInterpreter(argv)
	if found == nil {
		return ""
	}
	for _, code := range found.codeIn(argv[index+1:]) {
		if gitInScript.MatchString(code.prefix) {
			return code.prefix
		}
	}
	return ""
}

// firstGitCallIn returns a script's first git command, or nil if there is none or the script may have left its folder by then.
// A later one may work in a repository that the first has made.
func firstGitCallIn(script string) *gitCall {
	at := gitInScript.FindStringSubmatchIndex(script)
	if at == nil || choosesFolder.MatchString(script[:at[0]]) {
		return nil
	}
	var argv []argument
	for word := range strings.FieldsSeq(script[at[2]:at[3]]) {
		argv = append(argv, argument{prefix: strings.Trim(word, `"'`), isLiteral: !strings.ContainsAny(word, "$~`")})
	}
	return parseGitCall(argv)
}

// leavingGitData are subcommands that change files, and need not change .git to do so.
var leavingGitData = strings.Fields("apply clean archive format-patch")

// changesGitData reports whether a command that writes a root probably does so in order to change .git.
func (t *liveTool) changesGitData() bool {
	call := t.gitCall()
	return t.readsGitData() && (call == nil || !slices.Contains(leavingGitData, call.subcommand))
}

// gitBuiltins returns the built-ins that can take the command's place, or nil.
func (t *liveTool) gitBuiltins() []string {
	if call := t.gitCall(); call != nil && call.needsRepository() {
		return call.builtins()
	}
	return nil
}

func checkGitDir(b *build, t *liveTool) {
	exec := t.can.Exec
	call := t.gitCall()
	if call == nil {
		call = firstGitCallIn(t.gitScript())
	}
	if call == nil || !call.needsRepository() || call.namesRepository() || exec.Dir != "" || exec.DirParam != "" {
		return
	}
	setsGitDir := func(entry string) bool { return strings.HasPrefix(entry, "GIT_DIR=") }
	setsGitDirInArgv := func(arg argument) bool { return setsGitDir(arg.prefix) }
	if slices.Contains(exec.PassEnv, "GIT_DIR") || slices.ContainsFunc(exec.Env, setsGitDir) || slices.ContainsFunc(t.argv(), setsGitDirInArgv) {
		return
	}
	b.report("tool."+t.Name+".exec", "Tool %q runs git in an empty folder, where there is no repository.", t.Name)
}

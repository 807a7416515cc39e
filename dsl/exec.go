package dsl

import (
	"slices"
	"strconv"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var execBlock = &blockType{
	name: "exec",
	help: "Makes the tool a [command](language.md#exec). Without `argv`, it configures [`run_command`](language.md#configuring-run_command) or a [git tool](git.md).",
}

var (
	execArgv = execBlock.argv("argv", "The program and its arguments. Required, except for a built-in.")
	execDir  = execBlock.dir("dir",
		"The root in which it starts, or `param.x` for the folder that a call names. Without it, a private temporary folder. "+
			"A relative path parameter still starts in the first of the tool's `roots`.")
	execWrites  = execBlock.references("writes", "root", "The roots that it may change. To let it write one folder, make that folder a root.")
	execScratch = execBlock.references("scratch", "root",
		"Roots in which its changes are thrown away, unless it also `writes` them and the mode allows that. Needs a named sandbox.")
	execNetwork   = execBlock.network("network", "`true` allows IP sockets. A list of hosts needs a named sandbox. It replaces that sandbox's value.")
	execEnv       = execBlock.environ("env", "Variables to set, as in `{ LANG = \"C\", TOKEN = secret.api }`.")
	execPassEnv   = execBlock.texts("pass_env", `"LANG"`, "Names of variables to take from the server's environment.")
	execReadPaths = execBlock.texts("read_paths", `"~/.gitconfig"`,
		"Files or folders outside every root that it may read. `~` and `$NAME` expand at start-up. A missing entry is granted once it exists.")
	execWritePaths = execBlock.texts("write_paths", `"~/.cache/go-build"`,
		"Files or folders outside every root that it may change, such as a build cache. `~` and `$NAME` expand at start-up.")
	execOKExit  = execBlock.exitStatuses("ok_exit", "The statuses that are no error.")
	execOptIn   = execBlock.flag("opt_in", "`true` needs `MCP_ALLOW_EXEC=1` whatever the mode says.")
	execSandbox = execBlock.sandbox("sandbox", "`sandbox.NAME` runs it in a [named sandbox](language.md#sandbox), `true` in the basic one, and `false` unconfined.")
	execTimeout = execBlock.duration("timeout", "As on the tool. Only one of the two may be set. In an upstream, the default of its tools.")
)

var execGrants = grantAttributes{
	network:    execNetwork,
	env:        execEnv,
	passEnv:    execPassEnv,
	readPaths:  execReadPaths,
	writePaths: execWritePaths,
}

// decodeExec decodes the exec block of the tool at an address, which has the given parameters.
func decodeExec(b *body, toolAddress string, params []policy.Param) *policy.Exec {
	e := &policy.Exec{
		Writes: execWrites.read(b),
		OKExit: execOKExit.read(b),
		OptIn:  execOptIn.read(b),
	}
	e.Dir, e.DirParam = execDir.read(b, params)
	sandboxValid := decodeConfinement(b, e)
	checkUnsandboxed(b, e)
	e.Program, e.Args = execArgv.read(b, toolAddress, params)
	if !sandboxValid {
		b.failed = true
	}
	return e
}

// checkUnsandboxed reports what only a sandbox could enforce, for a program that has none.
func checkUnsandboxed(b *body, e *policy.Exec) {
	if !e.Unsandboxed {
		return
	}
	b.forbid("With no sandbox, a command reaches every file.", execReadPaths, execWritePaths)
	if b.has(execNetwork) && !e.Network && len(e.Hosts) == 0 {
		b.reportInvalid(execNetwork, "With no sandbox, nothing keeps a command off the network. Remove one of the two.")
	}
}

// decodeBuiltinExec returns a copy of a built-in's Exec, with the settings of an exec block added.
// The block cannot take away the two things that hold a shell back: its sandbox and its opt-in.
func decodeBuiltinExec(b *body, builtin *policy.Builtin) *policy.Exec {
	e := *builtin.Exec
	b.forbid(builtin.Name+" writes those of the tool's roots that the mode writes, so narrow it with roots or modes.", execWrites)
	execDir.forbid(b, builtin.Name+" starts in the first of the tool's roots that it may write, so put that root first in roots.")
	if b.has(execOKExit) {
		e.OKExit = execOKExit.read(b)
	}
	if optIn, ok := execOptIn.stated(b); ok && !optIn && e.OptIn {
		b.reportInvalid(execOptIn, "%s always needs %s=1. Remove this.", builtin.Name, policy.AllowExecEnv)
	}
	if !decodeConfinement(b, &e) {
		b.failed = true
	}
	if e.Unsandboxed {
		b.reportInvalid(execSandbox, "%s always runs in a sandbox. Remove this, and grant what it needs with read_paths, write_paths or network.", builtin.Name)
	}
	return &e
}

// decodeConfinement sets the command's sandbox, and all that the exec block and that sandbox grant.
// It returns false if the sandbox block has a mistake, which is reported there.
func decodeConfinement(b *body, e *policy.Exec) (sandboxValid bool) {
	const advice = `Declare one, as in sandbox "dev" {}, and set sandbox = sandbox.dev in this block.`
	own := execGrants.read(b)
	sandbox := execSandbox.read(b)
	e.Scratch = execScratch.read(b)
	e.Unsandboxed = sandbox.none
	if sandbox.named != nil {
		e.Sandbox = new(sandbox.named.Sandbox)
		e.Toolchains = slices.Clone(sandbox.named.toolchains)
		sandbox.named.grants.with(own).applyTo(e)
		return sandbox.named.valid
	}
	own.applyTo(e)
	if len(e.Hosts) > 0 && !sandbox.invalid {
		b.reportInvalid(execNetwork, "Only a named sandbox can keep a command to a list of hosts. %s", advice)
	}
	if len(e.Scratch) > 0 && !sandbox.invalid {
		b.reportInvalid(execScratch, "Only a named sandbox can throw a command's changes away. %s", advice)
	}
	return true
}

// exitStatusesAttribute holds a list of at least one exit status. Its default is [0].
type exitStatusesAttribute struct{ *attribute }

func (t *blockType) exitStatuses(name, help string) exitStatusesAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueInteger, List: true, Default: "[0]", Min: "0", Max: "255"}
	return exitStatusesAttribute{attribute: t.declare(description)}
}

// read returns each status once, sorted.
func (a exitStatusesAttribute) read(b *body) []int {
	if !b.has(a) {
		return []int{0}
	}
	if b.evaluationFailed(a) {
		return nil
	}
	items := b.listValue(a, "0, 1")
	var statuses []int
	for _, item := range items {
		// Only the JSON of a whole number from 0 to 255 parses as eight bits. That of "1" has quotes.
		if status, err := strconv.ParseUint(string(b.encodeJSON(a, item)), 10, 8); err == nil {
			statuses = append(statuses, int(status))
		}
	}
	if len(statuses) == 0 || len(statuses) < len(items) {
		b.reportInvalid(a, "List exit statuses from 0 to 255, as in [0, 1].")
	}
	slices.Sort(statuses)
	return slices.Compact(statuses)
}

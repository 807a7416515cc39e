package dsl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var execBlock = &blockType{
	name: "exec",
	help: "Makes the tool a [command](language.md#exec).",
}

var (
	execArgv = execBlock.argv("argv", "The program and its arguments. Required.")
	execDir  = execBlock.reference("dir", "root",
		"The root in which it starts. Without it, a private temporary folder. A relative path parameter still starts in the first of the tool's `roots`.")
	execWrites    = execBlock.references("writes", "root", "The roots that it may change. To let it write one folder, make that folder a root.")
	execNetwork   = execBlock.flag("network", "`true` allows IP sockets.")
	execEnv       = execBlock.environ("env", "Variables to set, as in `{ LANG = \"C\" }`.")
	execPassEnv   = execBlock.texts("pass_env", `"LANG"`, "Names of variables to take from the server's environment.")
	execReadPaths = execBlock.texts("read_paths", `"~/.gitconfig"`,
		"Files or folders outside every root that it may read. `~` and `$NAME` expand at start-up. A missing entry is granted once it exists.")
	execWritePaths = execBlock.texts("write_paths", `"~/.cache/go-build"`,
		"Files or folders outside every root that it may change, such as a build cache. `~` and `$NAME` expand at start-up.")
	execOKExit  = execBlock.exitStatuses("ok_exit", "The statuses that are no error.")
	execOptIn   = execBlock.flag("opt_in", "`true` needs `MCP_ALLOW_EXEC=1` whatever the mode says.")
	execSandbox = execBlock.flag("sandbox", "`false` runs it unconfined.").trueByDefault()
	execTimeout = execBlock.duration("timeout", "As on the tool. Only one of the two may be set.")
)

// decodeExec decodes the exec block of the tool at an address, which has the given parameters.
func decodeExec(b *body, toolAddress string, params []policy.Param) *policy.Exec {
	e := &policy.Exec{
		Dir:         execDir.read(b),
		Writes:      execWrites.read(b),
		Network:     execNetwork.read(b),
		Env:         execEnv.read(b),
		PassEnv:     execPassEnv.readChecked(b, envNameProblem),
		ReadPaths:   execReadPaths.readChecked(b, b.outsidePathProblem),
		WritePaths:  execWritePaths.readChecked(b, b.outsidePathProblem),
		OKExit:      execOKExit.read(b),
		OptIn:       execOptIn.read(b),
		Unsandboxed: !execSandbox.read(b),
	}
	if e.Unsandboxed {
		b.forbid("With no sandbox, a command reaches every file.", execReadPaths, execWritePaths)
		if b.has(execNetwork) && !e.Network {
			b.reportInvalid(execNetwork, "With no sandbox, nothing keeps a command off the network. Remove one of the two.")
		}
	}
	for _, name := range e.PassEnv {
		if slices.ContainsFunc(e.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			b.reportInvalid(execPassEnv, "%s is set in env too. Remove one of the two.", name)
		}
	}
	e.Program, e.Args = execArgv.read(b, toolAddress, params)
	return e
}

// environAttribute holds an object of environment variables.
type environAttribute struct{ *attribute }

func (t *blockType) environ(name, help string) environAttribute {
	return environAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueObject})}
}

// read returns NAME=value for each variable, sorted.
func (a environAttribute) read(b *body) []string {
	object, ok := b.convertedValue(a, cty.Map(cty.String), `an object of strings, as in { LANG = "C" }`)
	if !ok {
		return nil
	}
	var environ []string
	for name, value := range object.AsValueMap() {
		if !envName.MatchString(name) || value.IsNull() || strings.Contains(value.AsString(), "\x00") {
			b.reportInvalid(a, "%s must be the name of a variable, with a string for its value.", quoted(name))
			continue
		}
		environ = append(environ, name+"="+b.doc.standIns.restore(value.AsString()))
	}
	slices.Sort(environ)
	return environ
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

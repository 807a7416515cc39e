package dsl

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var execSchema = schema("argv dir writes network env pass_env read_paths write_paths ok_exit opt_in sandbox timeout", "")

func (b *body) exec(params []policy.Param) *policy.Exec {
	e := &policy.Exec{
		Dir:         b.ref("dir", "root"),
		Writes:      b.refs("writes", "root"),
		Network:     b.flag("network", false),
		Env:         b.environ(),
		PassEnv:     b.texts("pass_env", `"LANG"`, variableProblem),
		ReadPaths:   b.texts("read_paths", `"~/.gitconfig"`, b.outsidePathProblem),
		WritePaths:  b.texts("write_paths", `"~/.cache/go-build"`, b.outsidePathProblem),
		OKExit:      b.exitStatuses(),
		OptIn:       b.flag("opt_in", false),
		Unsandboxed: !b.flag("sandbox", true),
	}
	if e.Unsandboxed {
		b.forbid("With no sandbox, a command reaches every file.", "read_paths", "write_paths")
		if b.has("network") && !e.Network {
			b.invalid("network", "With no sandbox, nothing keeps a command off the network. Remove one of the two.")
		}
	}
	for _, name := range e.PassEnv {
		if slices.ContainsFunc(e.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) {
			b.invalid("pass_env", "%s is set in env too. Remove one of the two.", name)
		}
	}
	b.decodeArgv(e, params)
	return e
}

func (b *body) environ() []string {
	value, ok := b.typed("env", cty.Map(cty.String), `an object of strings, as in { LANG = "C" }`)
	if !ok {
		return nil
	}
	var environ []string
	for name, text := range value.AsValueMap() {
		if !variableName.MatchString(name) || text.IsNull() || strings.Contains(text.AsString(), "\x00") {
			b.invalid("env", "%s must be the name of a variable, with a string for its value.", quoted(name))
		} else {
			environ = append(environ, name+"="+b.standIns.restore(text.AsString()))
		}
	}
	slices.Sort(environ)
	return environ
}

func (b *body) exitStatuses() []int {
	if !b.has("ok_exit") {
		return []int{0}
	}
	var statuses []int
	items := b.items("ok_exit", "0, 1")
	for _, item := range items {
		if status, err := strconv.ParseUint(string(b.encode("ok_exit", item)), 10, 8); err == nil {
			statuses = append(statuses, int(status))
		}
	}
	if b.value("ok_exit").IsKnown() && (len(statuses) == 0 || len(statuses) < len(items)) {
		b.invalid("ok_exit", "List exit statuses from 0 to 255, as in [0, 1].")
	}
	slices.Sort(statuses)
	return slices.Compact(statuses)
}

// outsidePathProblem judges the text. The server checks again once variables and links are known.
func (b *body) outsidePathProblem(path string) string {
	if strings.Contains(path, "$") {
		return ""
	}
	if problem := pathProblem(path); problem != "" {
		return problem
	}
	outside := Nowhere.Expand(path)
	for _, root := range b.policy.Roots {
		if folder := Nowhere.Expand(root.Path); root.Path != "" && (policy.Contains(folder, outside) || policy.Contains(outside, folder)) {
			return fmt.Sprintf("It overlaps root %q, whose rules it would undo. Grant a root with roots or writes; to write one sub-folder, make that a root.", root.Name)
		}
	}
	for _, file := range b.policy.PrivateFiles() {
		if policy.Contains(outside, Nowhere.Expand(file)) {
			return fmt.Sprintf("It holds %s, which no tool may reach. Grant less, or move that file.", file)
		}
	}
	return ""
}

package show

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/expr"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// exec is how a tool starts its program, with all that its sandbox block grants.
type exec struct {
	Enabled bool `json:"enabled"`
	// Argv has the program and every word that a call could pass. ArgvGroups says when each word is passed.
	Argv          []string          `json:"argv"`
	ArgvGroups    []argvGroup       `json:"argv_groups"`
	Dir           string            `json:"dir"`
	DirParam      string            `json:"dir_param"`
	Writes        []string          `json:"writes"`
	WritesGranted bool              `json:"writes_granted"`
	Scratch       []string          `json:"scratch"`
	Network       bool              `json:"network"`
	Hosts         []string          `json:"hosts"`
	Env           map[string]string `json:"env"`
	SecretEnv     map[string]string `json:"secret_env"`
	PassEnv       []string          `json:"pass_env"`
	ReadPaths     []string          `json:"read_paths"`
	WritePaths    []string          `json:"write_paths"`
	OKExit        []int             `json:"ok_exit"`
	OptIn         bool              `json:"opt_in"`
	Sandbox       sandbox           `json:"sandbox"`
}

// argvGroup is a run of words that are all passed or all dropped.
type argvGroup struct {
	Words  []string `json:"words"`
	Params []string `json:"params"`
	When   string   `json:"when"`
	Unless string   `json:"unless"`
}

type sandbox struct {
	Kind       string   `json:"kind"`
	Name       string   `json:"name"`
	Toolchains []string `json:"toolchains"`
	Memory     int64    `json:"memory"`
	Processes  int64    `json:"processes"`
	Disk       int64    `json:"disk"`
	Fallback   string   `json:"fallback"`
}

// newExec takes the program of a tool with the given roots, or nil if the tool starts none.
func newExec(program *policy.Exec, roots []string) exec {
	e := cmp.Or(program, &policy.Exec{})
	shown := exec{
		Enabled:       program != nil,
		Argv:          []string{},
		ArgvGroups:    each(e.Args, newArgvGroup),
		Dir:           e.Dir,
		DirParam:      e.DirParam,
		Writes:        list(e.Writes),
		WritesGranted: e.WritesGranted,
		Scratch:       list(e.Scratch),
		Network:       e.Network || e.Unsandboxed,
		Hosts:         list(e.Hosts),
		Env:           map[string]string{},
		SecretEnv:     map[string]string{},
		PassEnv:       list(e.PassEnv),
		ReadPaths:     list(e.ReadPaths),
		WritePaths:    list(e.WritePaths),
		OKExit:        list(e.OKExit),
		OptIn:         e.OptIn,
		Sandbox:       sandbox{Toolchains: []string{}},
	}
	if program == nil {
		return shown
	}
	shown.Sandbox = sandboxOf(e)
	shown.Argv = append(shown.Argv, e.Program)
	for _, group := range shown.ArgvGroups {
		shown.Argv = append(shown.Argv, group.Words...)
	}
	if e.WritesGranted {
		// The model lists no root for such a command, which a rule would take to mean that it writes none.
		shown.Writes = list(roots)
	}
	for _, entry := range e.Env {
		name, value, _ := strings.Cut(entry, "=")
		shown.Env[name] = value
	}
	for _, variable := range e.SecretEnv {
		shown.SecretEnv[variable.Name] = variable.Secret
	}
	return shown
}

func newArgvGroup(arg policy.Arg) argvGroup {
	params := []string{}
	for _, piece := range slices.Concat(arg.Words...) {
		if piece.Param != "" {
			params = append(params, piece.Param)
		}
	}
	slices.Sort(params)
	return argvGroup{Words: each(arg.Words, expr.Template), Params: slices.Compact(params), When: arg.If, Unless: arg.Unless}
}

func sandboxOf(e *policy.Exec) sandbox {
	shown := sandbox{Toolchains: list(e.Toolchains), Memory: unlimited, Processes: unlimited, Disk: unlimited}
	switch {
	case e.Unsandboxed:
		shown.Kind = "none"
	case e.Sandbox == nil:
		shown.Kind = "basic"
	default:
		shown.Kind = "named"
		shown.Name = e.Sandbox.Name
		shown.Memory = limit(e.Sandbox.Memory)
		shown.Processes = limit(e.Sandbox.Processes)
		shown.Disk = limit(e.Sandbox.Disk)
		shown.Fallback = fallbackNames[e.Sandbox.Fallback]
	}
	return shown
}

package diff

// This file describes a tool that is new. Its summary says what serves it, and the details say the rest.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ToolDetails describes, in words, a new tool, resource or prompt, or a tool that other code now serves.
type ToolDetails struct {
	// Runs says where the tool's code runs, and which network and secrets it gets. It is empty for fencegen's own code.
	Runs string `json:"runs,omitempty"`
	// Access says which roots the tool reads and writes in which modes, and which paths and variables its program is given.
	Access string `json:"access,omitempty"`
	// Parameters is empty for a built-in, and for a tool that takes none.
	Parameters string `json:"parameters,omitempty"`
	// Callers says who may call the tool, and in which modes.
	Callers string `json:"callers"`
	// Description is what the model reads. It is empty for an upstream's tool, whose texts are changes of their own.
	Description string `json:"description,omitempty"`
	// DefaultDescription is whether that text is a built-in's own, and not the policy's.
	DefaultDescription bool `json:"default_description,omitempty"`
}

// labelledLines returns the details as the formats for people show them. The policy's text in them is quoted.
func (d ToolDetails) labelledLines() []string {
	var lines []string
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+": "+text)
		}
	}
	add("runs", d.Runs)
	add("access", d.Access)
	add("parameters", d.Parameters)
	add("callers", d.Callers)
	add("description", d.shownDescription())
	return lines
}

func (d ToolDetails) shownDescription() string {
	if !d.DefaultDescription {
		return quoteIfSet(d.Description)
	}
	// This text is fencegen's own, so its first sentence is enough.
	first, _, _ := strings.Cut(d.Description, ". ")
	return strconv.Quote(strings.TrimSuffix(first, ".")+".") + " (the built-in's own)"
}

func (s side) detailsOf(tool *policy.Tool) ToolDetails {
	if isUnknown(tool) {
		return ToolDetails{Access: "unknown", Callers: s.describeCallers(tool), Description: tool.Description}
	}
	if tool.Resource != nil {
		// Its parameters are fencegen's own, and its summary names its root.
		return ToolDetails{Callers: s.describeCallers(tool), Description: tool.Description}
	}
	can := tool.Abilities()
	details := ToolDetails{
		Runs:               s.describeRun(tool),
		Access:             strings.Join(slices.Concat(s.describeModes(tool), describeOtherGrants(tool)), "; "),
		Callers:            s.describeCallers(tool),
		DefaultDescription: can.BuiltIn && tool.Description == "",
	}
	if !can.BuiltIn && len(tool.Params) > 0 {
		details.Parameters = describeParams(tool.Params)
	}
	if can.Upstream == nil {
		details.Description = tool.Summary()
	}
	return details
}

// describeRun returns a text such as: in sandbox dev; reaches "db.example.com"; gets secret database.
func (s side) describeRun(tool *policy.Tool) string {
	can := tool.Abilities()
	var parts []string
	switch {
	case can.Kind == policy.KindHandler:
		parts = []string{"with no sandbox, so its Go code can reach any file and the network"}
	case can.Upstream != nil && can.Exec == nil:
		parts = []string{fmt.Sprintf("on a server at %q", can.Upstream.URL)}
	case can.Upstream != nil:
		parts = []string{"as " + s.describeArgv(tool) + " " + describeConfinement(can)}
	case can.Exec != nil && !can.Git:
		parts = []string{describeConfinement(can)}
	}
	if secrets := tool.Secrets(); len(secrets) > 0 {
		parts = append(parts, "gets "+named("secret", secrets))
	}
	return strings.Join(parts, "; ")
}

func (s side) describeArgv(tool *policy.Tool) string {
	return tool.Abilities().Exec.String() + s.describeProgramRoots(tool)
}

// describeConfinement names the sandbox, the network and the toolchains of a program.
func describeConfinement(can policy.Abilities) string {
	if !can.Sandboxed {
		return "with no sandbox, so it reaches every file and the network"
	}
	text := "in the basic sandbox"
	if can.Staged {
		text = "in sandbox " + can.Exec.Sandbox.Name
	}
	switch {
	case can.Exec.Network:
		text += "; reaches any host"
	case can.Network:
		text += "; reaches " + quotedList(can.Exec.Hosts)
	default:
		text += "; has no network"
	}
	if len(can.Exec.Toolchains) > 0 {
		text += "; has the " + named("toolchain", texts(can.Exec.Toolchains, strconv.Quote))
	}
	return text
}

// describeModes returns phrases such as "writes root work in mode write". Modes in which the tool does the same share one.
func (s side) describeModes(tool *policy.Tool) []string {
	type use struct{ what, condition string }
	var uses []use
	modesOf := map[use][]string{}
	for _, mode := range s.modesThatRun(tool) {
		next := use{what: s.describeRootUse(tool, policy.Grant{Mode: mode, AllowExec: true})}
		if !isLive(tool, policy.Grant{Mode: mode}) {
			next.what = cmp.Or(next.what, "runs")
			next.condition = " if " + policy.AllowExecEnv + "=1"
		}
		if next.what != "" {
			uses = append(uses, next)
			modesOf[next] = append(modesOf[next], mode.Name)
		}
	}
	return texts(unique(uses), func(u use) string {
		return fmt.Sprintf("%s in %s%s", u.what, named("mode", modesOf[u]), u.condition)
	})
}

func (s side) modesThatRun(tool *policy.Tool) []*policy.Mode {
	var modes []*policy.Mode
	for i := range s.Modes {
		if s.runsUnder(tool, policy.Grant{Mode: &s.Modes[i], AllowExec: true}) {
			modes = append(modes, &s.Modes[i])
		}
	}
	return modes
}

// runsUnder is mayBeLive, less a command that an outer pattern leaves no folder to start in.
func (s side) runsUnder(tool *policy.Tool, grant policy.Grant) bool {
	if s.layout == nil || isUnknown(tool) {
		return mayBeLive(tool, grant)
	}
	return s.layout.Reach(tool, grant).Refused() == nil
}

// describeRootUse returns "" for a tool that has no root.
func (s side) describeRootUse(tool *policy.Tool, grant policy.Grant) string {
	can := tool.Abilities()
	if can.Exec != nil && !can.Sandboxed {
		return "reads and writes any file"
	}
	changes := s.changesUnder(tool, grant)
	var written, scratch, read []string
	for _, root := range tool.Roots {
		name := root
		if roles := s.Root(root).Roles; len(roles) > 0 && s.HTTP != nil {
			name += " (for role " + strings.Join(roles, " or ") + ")"
		}
		switch {
		case changes(root):
			written = append(written, name)
		case tool.Discards(grant, root):
			scratch = append(scratch, name)
		case can.RunsCode || !can.ChangesRoots || canAlsoRead(tool):
			read = append(read, name)
		}
	}
	var parts []string
	if len(written) > 0 {
		verb := "writes "
		if can.RunsCode || canAlsoRead(tool) {
			verb = "reads and writes "
		}
		parts = append(parts, verb+named("root", written))
	}
	if len(scratch) > 0 {
		parts = append(parts, "reads "+named("root", scratch)+" (its changes are thrown away)")
	}
	if len(read) > 0 {
		parts = append(parts, "reads "+named("root", read))
	}
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	return strings.Join(parts, ", and ") + ","
}

// canAlsoRead reports whether a built-in that changes files also takes a path that it only reads, as copy_file does.
func canAlsoRead(tool *policy.Tool) bool {
	for _, slot := range pathSlotsOf(tool) {
		if slot.Access == policy.Read {
			return true
		}
	}
	return false
}

// describeOtherGrants returns what a tool's code gets besides its roots. It names only the variables, since a value may be a secret.
func describeOtherGrants(tool *policy.Tool) []string {
	can := tool.Abilities()
	if can.Exec == nil || can.Git {
		return nil
	}
	var grants []string
	add := func(what string, items []string) {
		if len(items) > 0 {
			grants = append(grants, what+" "+quotedList(items))
		}
	}
	add("also writes", can.Exec.WritePaths)
	add("also reads", can.Exec.ReadPaths)
	add("gets the server's", can.Exec.PassEnv)
	add("runs with a value for", texts(can.Exec.Env, variableName))
	switch {
	case !can.Sandboxed, !can.ChangesRoots, can.AlwaysStaged:
	case can.Staged:
		grants = append(grants, "where namespaces cannot be had, deny and protect do not bind it in a root that it writes")
	default:
		grants = append(grants, "deny and protect do not bind it in a root that it writes")
	}
	return grants
}

// describeParams returns a text such as: file (path), count (integer, max 200).
func describeParams(params []policy.Param) string {
	return commaList(texts(params, func(param policy.Param) string {
		facts := []string{typeOf(&param)}
		if param.Type == policy.TypePath && param.Access != policy.Read {
			facts[0] += " to write"
		}
		if len(param.Fields) > 0 {
			facts[0] += " of " + describeParams(param.Fields)
		}
		for _, c := range constraints {
			if value := c.describe(&param); value != "" {
				facts = append(facts, c.attribute+" "+value)
			}
		}
		if param.AllowDash && !slices.Contains([]policy.Type{policy.TypeBool, policy.TypeObject}, param.Type) {
			facts = append(facts, "allow_dash")
		}
		return dotted([]string{param.Name}) + " (" + commaList(facts) + ")"
	}))
}

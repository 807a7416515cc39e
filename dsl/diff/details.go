package diff

// This file describes a tool that is new. Its summary says what serves it, and the details say the rest.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ToolDetails describes, in words, a tool that is new or that other code now serves.
type ToolDetails struct {
	// Access says which roots the tool reads and writes in which modes, and what else its program is given.
	Access string `json:"access"`
	// Parameters is empty for a built-in, and for a tool that takes none.
	Parameters string `json:"parameters,omitempty"`
	// Callers says who may call the tool.
	Callers string `json:"callers"`
	// Description is what the model reads.
	Description string `json:"description"`

	// briefDescription is what the formats for people show of it, which may be nothing.
	briefDescription string
}

// labelledLines returns the details as the formats for people show them. The policy's text in them is quoted.
func (d ToolDetails) labelledLines() []string {
	var lines []string
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+": "+text)
		}
	}
	add("access", d.Access)
	add("parameters", d.Parameters)
	add("callers", d.Callers)
	add("description", d.briefDescription)
	return lines
}

func (s side) detailsOf(tool *policy.Tool) ToolDetails {
	if isUnknown(tool) {
		return ToolDetails{Access: "unknown", Callers: s.describeCallers(tool), Description: tool.Description, briefDescription: quoteIfSet(tool.Description)}
	}
	details := ToolDetails{
		Access:      strings.Join(slices.Concat(s.describeModes(tool), describeGifts(tool)), "; "),
		Callers:     s.describeCallers(tool),
		Description: tool.Summary(),
	}
	can := tool.Abilities()
	if !can.BuiltIn && len(tool.Params) > 0 {
		details.Parameters = describeParams(tool.Params)
	}
	switch {
	case can.Upstream != nil:
		// A change of its own shows the description whole.
	case can.BuiltIn && tool.Description == "":
		// This text is fencegen's own, so its first sentence is enough.
		first, _, _ := strings.Cut(details.Description, ". ")
		details.briefDescription = strconv.Quote(strings.TrimSuffix(first, ".")+".") + " (the built-in's own)"
	default:
		details.briefDescription = strconv.Quote(details.Description)
	}
	return details
}

// describeModes returns phrases such as "writes root work in mode write". Modes in which the tool does the same share one.
func (s side) describeModes(tool *policy.Tool) []string {
	type use struct{ what, condition string }
	var uses []use
	modesOf := map[use][]string{}
	for i := range s.Modes {
		mode := &s.Modes[i]
		grant := policy.Grant{Mode: mode, AllowExec: true}
		if !s.runsUnder(tool, grant) {
			continue
		}
		next := use{what: s.describeRootUse(tool, grant)}
		if !isLive(tool, policy.Grant{Mode: mode}) {
			next.condition = " if " + policy.AllowExecEnv + "=1"
		}
		uses = append(uses, next)
		modesOf[next] = append(modesOf[next], mode.Name)
	}
	if len(uses) == 0 {
		return []string{"none, since it is live in no mode"}
	}
	return texts(unique(uses), func(u use) string {
		return fmt.Sprintf("%s in %s%s", u.what, named("mode", modesOf[u]), u.condition)
	})
}

// runsUnder is isLive, less a command that an outer pattern leaves no folder to start in.
func (s side) runsUnder(tool *policy.Tool, grant policy.Grant) bool {
	if s.layout == nil {
		return isLive(tool, grant)
	}
	return s.layout.Reach(tool, grant).Refused() == nil
}

func (s side) describeRootUse(tool *policy.Tool, grant policy.Grant) string {
	can := tool.Abilities()
	if can.Exec != nil && !can.Sandboxed {
		return "reads and writes any file"
	}
	changes := func(root string) bool { return can.ChangesRoots && tool.Writes(grant, root) }
	if s.layout != nil {
		changes = s.layout.Reach(tool, grant).Changes
	}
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
	switch len(parts) {
	case 0:
		return "runs with no root"
	case 1:
		return parts[0]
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

// describeGifts returns what a tool's code gets besides its roots. It names only the variables, since a value may be a secret.
func describeGifts(tool *policy.Tool) []string {
	can := tool.Abilities()
	if can.Kind == policy.KindHandler {
		return []string{"no sandbox holds its Go code, which can reach any file and the network"}
	}
	if can.Exec == nil || can.Git {
		return nil
	}
	var gifts []string
	add := func(what string, items []string) {
		if len(items) > 0 {
			gifts = append(gifts, what+" "+quotedList(items))
		}
	}
	add("also writes", can.Exec.WritePaths)
	add("also reads", can.Exec.ReadPaths)
	add("gets the server's", can.Exec.PassEnv)
	add("runs with a value for", texts(can.Exec.Env, variableName))
	switch {
	case !can.Sandboxed, !can.ChangesRoots, can.AlwaysStaged:
	case can.Staged:
		gifts = append(gifts, "where namespaces cannot be had, deny and protect do not bind it in a root that it writes")
	default:
		gifts = append(gifts, "deny and protect do not bind it in a root that it writes")
	}
	return gifts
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

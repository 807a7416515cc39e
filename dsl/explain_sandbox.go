package dsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file has the lines of an explanation that are about a command's sandbox and a root's history.

// addBasicSandbox says what the basic sandbox lets a command do, apart from reading its roots.
func (e *Explanation) addBasicSandbox(tool *policy.Tool, grant policy.Grant, layout *policy.Layout) {
	reach := layout.Reach(tool, grant)
	for _, root := range tool.Roots {
		if reach.Changes(root) {
			e.add("Sandbox", fmt.Sprintf("lets it change all of root %s, where no pattern binds it", root))
		} else {
			e.addRestriction(layout, root, tool.Writes(grant, root))
		}
	}
	e.addOutsideGrants(tool.Abilities().Exec)
}

// addNamedSandbox says what becomes of a command's changes, what ends it, and how it runs without namespaces.
func (e *Explanation) addNamedSandbox(tool *policy.Tool, grant policy.Grant, layout *policy.Layout) {
	exec := tool.Abilities().Exec
	sandbox := exec.Sandbox
	e.add("Sandbox", fmt.Sprintf("sandbox.%s, in which deny and protect bind it in every root", sandbox.Name))
	for _, root := range tool.Roots {
		writes := tool.Writes(grant, root)
		discards := tool.Discards(grant, root)
		switch {
		case layout.Restriction(root, "") != nil:
			e.addRestriction(layout, root, writes || discards)
		case writes:
			e.add("Sandbox", fmt.Sprintf("stages its changes to root %s, and applies all of them or none", root))
		case discards:
			e.add("Sandbox", fmt.Sprintf("lets it write root %s as scratch, and throws the changes away", root))
		}
	}
	e.addOutsideGrants(exec)
	if len(exec.Toolchains) > 0 {
		e.add("Sandbox", fmt.Sprintf("lets it read the toolchains for %s, and on stdio the user's downloaded packages", strings.Join(exec.Toolchains, ", ")))
		e.add("Sandbox", "lets it write their caches, which last, and are neither judged nor undone")
	}
	e.add("Limits", fmt.Sprintf("%s of memory, %d processes, %s of disk", sandbox.Memory, sandbox.Processes, sandbox.Disk))
	e.add("Note", "where namespaces cannot be had, "+describeFallback(tool, grant))
}

// addRestriction says how an outer root's pattern narrows a command in a nested root, if one does.
func (e *Explanation) addRestriction(layout *policy.Layout, root string, meantToWrite bool) {
	restriction := layout.Restriction(root, "")
	switch {
	case restriction != nil && restriction.Denied:
		e.add("Sandbox", fmt.Sprintf("keeps it out of root %s, since %s", root, restriction))
	case restriction != nil && meantToWrite:
		e.add("Sandbox", fmt.Sprintf("lets it only read root %s, since %s", root, restriction))
	}
}

func (e *Explanation) addOutsideGrants(exec *policy.Exec) {
	if len(exec.WritePaths) > 0 {
		e.add("Sandbox", fmt.Sprintf("lets it change %q", exec.WritePaths))
	}
	if exec.Network {
		e.add("Sandbox", "lets it use the network")
	}
	if len(exec.Hosts) > 0 {
		e.add("Sandbox", "lets it reach only "+strings.Join(exec.Hosts, ", "))
	}
}

// describeFallback says what becomes of the command under the grant, on a machine that cannot make its named sandbox.
func describeFallback(tool *policy.Tool, grant policy.Grant) string {
	can := tool.Abilities()
	writes := slices.ContainsFunc(tool.Roots, func(root string) bool { return tool.Writes(grant, root) })
	if can.Exec.Sandbox.Fallback == policy.FallbackRefuse || writes && can.AlwaysStaged {
		return "it is a stub"
	}
	losses := []string{"no limits"}
	if len(can.Exec.Hosts) > 0 {
		losses = append(losses, "no network")
	}
	if slices.ContainsFunc(tool.Roots, func(root string) bool { return tool.Discards(grant, root) }) {
		losses = append(losses, "read-only scratch")
	}
	if writes {
		losses = append(losses, "no pattern or history in the roots that it writes")
	}
	return "it runs in the basic sandbox: " + strings.Join(losses, ", ")
}

// addHistory says, of each root with history that the call can change, whether the change is recorded.
func (e *Explanation) addHistory(p *policy.Policy, tool *policy.Tool, reach *policy.Reach, call *policy.Call) {
	can := tool.Abilities()
	for _, name := range tool.Roots {
		history := p.Root(name).History
		writesPathThere := func(path *policy.Value) bool {
			return path.Access != policy.Read && call.Resolved[path].Place().Root.Name == name
		}
		// A command and an undo change more than the paths of the call.
		mayChange := can.Exec != nil || can.Kind == policy.KindHistory || slices.ContainsFunc(call.Paths, writesPathThere)
		if history == nil || !mayChange || !reach.Changes(name) {
			continue
		}
		if can.Upstream != nil && can.Exec == nil {
			e.add("History", fmt.Sprintf("misses its changes to root %s, since the upstream makes them itself", name))
			continue
		}
		if can.Exec != nil && !can.Staged {
			e.add("History", fmt.Sprintf("misses its changes to root %s, since it has no named sandbox", name))
			continue
		}
		e.add("History", fmt.Sprintf("keeps what it replaces or deletes in root %s, for %s or up to %s",
			name, policy.FormatDuration(history.Keep), history.MaxSize))
	}
}

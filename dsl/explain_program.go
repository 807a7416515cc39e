package dsl

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// addProgram says where a command starts if the call chooses that, and whether its program comes from a root.
func (e *Explanation) addProgram(p *policy.Policy, tool *policy.Tool, site policy.Site, call *policy.Call) {
	exec := tool.Abilities().Exec
	if exec == nil {
		return
	}
	if folder := call.Fields[exec.DirParam]; folder != nil {
		e.add("Starts", fmt.Sprintf("in %q", call.Resolved[folder].Absolute()))
	}
	if roots := ProgramRoots(p, tool, site); len(roots) > 0 {
		e.add("Program", fmt.Sprintf("is looked up in root %s at each call, so whatever writes there chooses the code", strings.Join(roots, " or ")))
	}
}

// ProgramRoots names the roots in which a command's program may lie, as far as the policy's text shows.
// Only a named sandbox runs such a program. It is looked up at each call, so whatever writes the root chooses the code.
func ProgramRoots(p *policy.Policy, tool *policy.Tool, site policy.Site) []string {
	can := tool.Abilities()
	if !can.Staged || !strings.Contains(can.Exec.Program, "/") {
		return nil
	}
	program := can.Exec.Program
	switch {
	case strings.HasPrefix(program, "/"), strings.HasPrefix(program, "~/"):
		return innermostRootAt(p, tool, site, site.Expand(program))
	case can.Exec.DirParam != "":
		return tool.Roots
	case p.Root(can.Exec.Dir) != nil:
		start := site.Expand(p.Root(can.Exec.Dir).Path)
		return innermostRootAt(p, tool, site, filepath.Join(start, program))
	}
	return nil
}

// innermostRootAt returns a list of the one root of the tool that holds a host path, or nil.
func innermostRootAt(p *policy.Policy, tool *policy.Tool, site policy.Site, hostPath string) []string {
	var innermost []string
	longest := 0
	for _, name := range tool.Roots {
		root := p.Root(name)
		if root == nil || root.StoreKind() != policy.StoreFolder {
			continue
		}
		if dir := site.Expand(root.Path); policy.Contains(dir, hostPath) && len(dir) > longest {
			innermost = []string{name}
			longest = len(dir)
		}
	}
	return innermost
}

package diff

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describeProgramRoots returns "" unless the command's program lies in a root.
func (s side) describeProgramRoots(tool *policy.Tool) string {
	roots := dsl.ProgramRoots(s.Policy, tool, dsl.Nowhere)
	if len(roots) == 0 {
		return ""
	}
	return " (a program inside root " + strings.Join(roots, " or ") + ")"
}

// freedProgramRoots returns the old roots that may hold a command's program, and kept it a stub outside a named sandbox
// because the mode wrote them. They no longer do if the mode has stopped writing them, or the tool reaching them.
func (c *comparison) freedProgramRoots(old, now *policy.Tool, oldMode, newMode *policy.Mode) []string {
	can := now.Abilities()
	grant := policy.Grant{Mode: newMode, AllowExec: true}
	neverFallsBack := can.Staged && can.Exec.Sandbox.Fallback == policy.FallbackRefuse
	if can.Exec == nil || neverFallsBack || !isLive(now, grant) {
		return nil
	}
	return slices.DeleteFunc(dsl.ProgramRoots(c.old.Policy, old, dsl.Nowhere), func(root string) bool {
		stillBlocks := grant.Writes(c.newName[root]) && slices.Contains(now.Roots, c.newName[root])
		return !slices.Contains(oldMode.Write, root) || stillBlocks
	})
}

// freedOutsideRoots is freedProgramRoots for the other roots that hold the program: those that the tool
// does not reach, and those around the one that it does. A mode that wrote any of them kept the command a stub.
func (c *comparison) freedOutsideRoots(old, now *policy.Tool, oldMode, newMode *policy.Mode) []string {
	if !c.old.needsFixedProgram(old) || !isLive(now, policy.Grant{Mode: newMode, AllowExec: true}) || len(c.now.writtenHolders(now, newMode)) > 0 {
		return nil
	}
	return without(c.old.writtenHolders(old, oldMode), dsl.ProgramRoots(c.old.Policy, old, dsl.Nowhere))
}

// needsFixedProgram reports whether a command is a stub on some machine if a tool could replace its program.
// A named sandbox allows that only in a root that the command reaches.
func (s side) needsFixedProgram(tool *policy.Tool) bool {
	if tool.Abilities().Exec == nil {
		return false
	}
	return mayRunUnstaged(tool) || len(dsl.ProgramRoots(s.Policy, tool, dsl.Nowhere)) == 0
}

// writtenHolders returns the roots that hold the tool's program, and that the mode writes.
func (s side) writtenHolders(tool *policy.Tool, mode *policy.Mode) []string {
	exec := tool.Abilities().Exec
	if exec == nil || isRelativeProgram(exec.Program) && exec.FindsProgramFromDir() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(mode.Write), func(root string) bool { return !holdsProgram(s.Root(root), tool) })
}

// compareOwnProgram reports a command that was a stub because its write_paths held its program, and no longer is.
func (c *comparison) compareOwnProgram(tool *policy.Tool, old, now *policy.Exec) {
	writesProgram := func(exec *policy.Exec) bool {
		return strings.Contains(exec.Program, "/") && len(notGranted([]string{exec.Program}, exec.WritePaths)) == 0
	}
	if writesProgram(old) && !writesProgram(now) {
		at, subject := c.findSetting(tool, "write_paths")
		c.wider(at, "%s was a stub since it could replace its own program %q, and may now run", subject, old.Program)
	}
}

// compareServedPrograms is freedProgramRoots for remote callers. All modes that roles name are in
// one server, so a command is a stub for every caller if any of them writes the root of its program.
func (c *comparison) compareServedPrograms(old, now *policy.Tool) {
	if !c.old.needsFixedProgram(old) || !c.now.needsFixedProgram(now) {
		return
	}
	reached := dsl.ProgramRoots(c.old.Policy, old, dsl.Nowhere)
	for i := range c.old.Roots {
		root := &c.old.Roots[i]
		if !holdsProgram(root, old) && !slices.Contains(reached, root.Name) {
			continue
		}
		for _, shift := range c.shiftsThatRan(old) {
			if who := c.callerOfFreedProgram(old, now, root.Name, shift); who != nil {
				c.wider("tool."+now.Name, "tool %s may now run outside a named sandbox for callers such as %s, since no caller can replace its program in root %s",
					now.Name, who.claims, root.Name)
				break
			}
		}
	}
}

// callerOfFreedProgram returns a caller for whom the old root made the command a stub and no longer does, or nil.
func (c *comparison) callerOfFreedProgram(old, now *policy.Tool, root string, shift modeShift) *caller {
	if !c.old.serverWrites(shift.old, root) {
		return nil
	}
	kept := c.newName[root]
	stillBlocks := c.now.serverWrites(shift.now, kept)
	query := callerQuery{cohorts: shift.cohorts}
	can := old.Abilities()
	// A program that may be looked up at each call is held back only by the roots that the caller's tool reaches.
	if (can.Staged || isRelativeProgram(can.Exec.Program)) && slices.Contains(old.Roots, root) {
		query.in = []audience{c.old.rootAudience(root)}
		if stillBlocks && slices.Contains(now.Roots, kept) {
			query.outside = []audience{c.now.rootAudience(kept)}
		}
	} else if stillBlocks {
		return nil
	}
	return c.firstCallerOf(now, query)
}

// serverWrites reports whether any mode writes the root in a server over HTTP that has the given mode.
func (s side) serverWrites(mode *policy.Mode, root string) bool {
	writes := func(mode *policy.Mode) bool { return slices.Contains(mode.Write, root) }
	return writes(mode) || slices.ContainsFunc(s.RoleModes(), writes)
}

// holdsProgram reports whether the tool names its program by a path that leads into the root from where the server starts.
func holdsProgram(root *policy.Root, tool *policy.Tool) bool {
	exec := tool.Abilities().Exec
	if exec == nil || !isFolder(root) || !strings.Contains(exec.Program, "/") {
		return false
	}
	return policy.Contains(dirOf(root), filepath.ToSlash(dsl.Nowhere.Expand(exec.Program)))
}

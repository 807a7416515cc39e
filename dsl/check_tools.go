package dsl

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkTool checks a tool that was decoded with no mistake, and has its roots. It returns whether the tool passed.
func (d *decoder) checkTool(t *declaredTool, memoryRoots map[string]*policy.Root) bool {
	problemsBefore := len(d.problems)
	can := t.Abilities()
	switch can.Kind {
	case policy.KindMemory:
		d.checkMemoryTool(t)
	case policy.KindUpstream:
		// Its roots and its exec block are the upstream's, and have been checked there.
	default:
		d.checkHasRoot(t)
		d.checkUseOfMemoryRoots(t, memoryRoots)
	}
	if can.Kind == policy.KindCommand {
		d.checkExecRoots(t, can.Exec)
		d.checkOwnValues(t)
		d.checkToolSecrets(t, can.Exec)
	}
	if can.Kind == policy.KindHistory {
		d.checkHasHistory(t)
	}
	d.checkApprovalOfChanges(t)
	d.checkClaims(t)
	d.checkOpaqueTool(t)
	return len(d.problems) == problemsBefore
}

// checkMemoryTool requires the tool to name one root, and that root to have a mount.
func (d *decoder) checkMemoryTool(t *declaredTool) {
	if t.body.has(toolRoots) && len(t.Roots) == 1 {
		// A mount that is written but wrong has been reported at the root.
		_, mountIsWritten := d.doc.ranges["root."+t.Roots[0]+".mount"]
		if mountIsWritten {
			return
		}
	}
	t.body.reportInvalid(toolRoots,
		`The memory tool names exactly one root, as in roots = [root.memories], and that root has mount = "/memories".`)
}

// checkHasRoot reports a tool that works on files but has no root.
func (d *decoder) checkHasRoot(t *declaredTool) {
	if len(t.Roots) > 0 {
		return
	}
	isPath := func(slot sample.Slot) bool { return slot.Param.Type == policy.TypePath }
	if t.Abilities().BuiltIn || slices.ContainsFunc(sample.Slots(&t.Tool), isPath) {
		d.problems.add(t.body.rangeOf(toolRoots), "Tool "+quoted(t.Name)+" has no root",
			`Declare one that is not the memory tool's, as in: root "work" { path = "~/work" }`)
	}
}

// checkUseOfMemoryRoots reports another tool that would get round a rule which only the memory tool enforces.
func (d *decoder) checkUseOfMemoryRoots(t *declaredTool, memoryRoots map[string]*policy.Root) {
	for _, name := range t.Roots {
		root := memoryRoots[name]
		if root == nil {
			continue
		}
		switch {
		case root.StoreKind() != policy.StoreFolder || root.PerUser:
			t.body.reportInvalid(toolRoots, "Only the memory tool can use root %q, which has a store or per_user. Take it out of these roots.", name)
		case t.Abilities().ChangesRoots && (root.Quota > 0 || root.RejectSecrets):
			t.body.reportInvalid(toolRoots, "Only the memory tool enforces the quota and reject_secrets of root %q, so no other tool may write it. Take it out of these roots.", name)
		}
	}
}

// checkExecRoots reports a command that uses a root which its tool lacks, or that takes a path to write but writes no root.
func (d *decoder) checkExecRoots(t *declaredTool, exec *policy.Exec) {
	requireRoot := func(a anyAttribute, root string) {
		if !slices.Contains(t.Roots, root) {
			name := a.declaration().Name
			d.problems.add(d.build.Range(t.body.address+".exec."+name), "Invalid "+name,
				"root.%s is not among the tool's roots. Add it to them.", root)
		}
	}
	if exec.Dir != "" {
		requireRoot(execDir, exec.Dir)
	}
	for _, root := range exec.Writes {
		requireRoot(execWrites, root)
	}
	for _, root := range exec.Scratch {
		requireRoot(execScratch, root)
	}
	for _, param := range t.Params {
		if param.Writes() && len(exec.Writes) == 0 {
			d.problems.add(d.build.Range(t.body.address+".param."+param.Name+".access"), "Invalid access",
				"The command writes no root. Add writes = [root.…] to its exec block.")
		}
	}
}

// checkOwnValues reports a default, example, bound or enum value that meets its parameter's constraints, but
// that the guard would refuse where argv puts it, such as one that starts with a dash.
func (d *decoder) checkOwnValues(t *declaredTool) {
	if !slices.ContainsFunc(t.Params, hasRiskyValue) {
		return
	}
	for _, slot := range sample.Slots(&t.Tool) {
		const plainCall policy.JSON = "" // For this, Args gives the slot no value of its own.
		item, _ := sample.Item(slot.Param)
		for _, value := range append([]policy.JSON{plainCall, item}, slot.Param.Enum...) {
			_, refusal := t.ParseArguments([]byte(slot.Args(value, nil)))
			if refusal != nil {
				d.problems.add(d.build.Range(refusal.Rule), "The guard would refuse the policy's own value",
					"%s. Set allow_dash = true if an option is meant.", refusal.Cause)
				return
			}
		}
	}
}

// hasRiskyValue reports whether the policy gives the parameter a value that argv might not take: one with
// a dash, an escape such as that of NUL, or an empty string. It spares most tools the trial calls.
func hasRiskyValue(p policy.Param) bool {
	values := append([]policy.JSON{p.Default, p.Example, p.Max, p.Min}, p.Enum...)
	return slices.ContainsFunc(values, func(value policy.JSON) bool {
		return strings.ContainsAny(string(value), `-\`) || strings.Contains(string(value), `""`)
	})
}

// checkMemoryAttributes reports what only the memory tool enforces, on a root that is not the memory tool's.
func (d *decoder) checkMemoryAttributes(memoryRoots map[string]*policy.Root) {
	if slices.ContainsFunc(d.tools, mayBeBrokenMemoryTool) {
		return // Its roots may be missing from memoryRoots.
	}
	for _, root := range d.roots {
		if memoryRoots[root.Name] != nil {
			continue
		}
		isSet := map[string]bool{
			rootQuota.Name:         root.Quota > 0,
			rootExpireAfter.Name:   root.ExpireAfter > 0,
			rootRejectSecrets.Name: root.RejectSecrets,
			rootPerUser.Name:       root.PerUser,
			storeBlock.name:        root.StoreKind() != policy.StoreFolder,
		}
		for name, set := range isSet {
			if set {
				d.problems.add(d.build.Range(root.body.address+"."+name), "Unusable attribute "+quoted(name),
					`Only the memory tool enforces it. Add tool "memory" { roots = [root.%s] }, or remove it.`, root.Name)
			}
		}
	}
}

// mayBeBrokenMemoryTool reports whether the tool is a memory tool with a mistake, or has a misspelled built-in that may mean it.
func mayBeBrokenMemoryTool(t *declaredTool) bool {
	kind := t.Abilities().Kind
	misspelled := kind == policy.KindUnknown && t.Builtin != ""
	return !t.valid && (kind == policy.KindMemory || misspelled)
}

// checkIgnoredArguments reports an entry of ignore_arguments that is a parameter of some tool. Letter case does
// not count: a call that misspells "dryRun" must be refused, and not run as if it had left the argument out.
func (d *decoder) checkIgnoredArguments() {
	unreported := map[string]string{}
	for _, key := range d.toolDefaults.ignoreArguments {
		unreported[strings.ToLower(key)] = key
	}
	for _, t := range d.tools {
		for _, param := range t.Parameters() {
			folded := strings.ToLower(param.Name)
			if key, found := unreported[folded]; found {
				remedy := "rename the parameter"
				if t.Abilities().Upstream != nil {
					remedy = "hide the parameter with omit or value"
				}
				d.problems.add(d.build.Range("server.ignore_arguments"), "Invalid ignore_arguments entry "+quoted(key),
					"Tool %q has the parameter %q, whose value would be dropped. Remove the entry, or %s.", t.Name, param.Name, remedy)
				delete(unreported, folded)
			}
		}
	}
}

// checkNestedWrites reports the first sandboxed command that may write a root, but not a root nested in it.
// Landlock grants a folder with all that is inside, so the server would always make that command a stub.
// That does not hold for a command that is always staged, or for a git built-in, since each of their changes is judged.
func (d *decoder) checkNestedWrites() {
	if len(d.problems) > 0 {
		return
	}
	var commands []*policy.Tool
	for i := range d.policy.Tools {
		tool := &d.policy.Tools[i]
		if can := tool.Abilities(); can.Sandboxed && !can.AlwaysStaged && !can.Git && can.ChangesRoots {
			commands = append(commands, tool)
		}
	}
	for i := range d.roots {
		outer := &d.roots[i]
		nested := d.rootsInside(outer)
		if len(nested) == 0 {
			continue
		}
		for _, tool := range commands {
			if !d.checkWritesNested(tool, outer.Name, nested) {
				return
			}
		}
	}
}

func (d *decoder) rootsInside(outer *declaredRoot) []string {
	var names []string
	for i := range d.roots {
		inner := &d.roots[i]
		if inner != outer && outer.folder.contains(inner.folder) {
			names = append(names, inner.Name)
		}
	}
	return names
}

// checkWritesNested returns whether the command writes all the nested roots in each mode in which it writes the outer one.
// If not, it reports the command.
func (d *decoder) checkWritesNested(tool *policy.Tool, outer string, nested []string) bool {
	exec := tool.Abilities().Exec
	if !exec.WritesGranted && !slices.Contains(exec.Writes, outer) {
		return true // No mode lets it write the outer root.
	}
	for i := range d.policy.Modes {
		grant := policy.Grant{Mode: &d.policy.Modes[i], AllowExec: true}
		if !tool.Writes(grant, outer) || tool.Refused(grant) != nil {
			continue
		}
		for _, inner := range nested {
			if !tool.Writes(grant, inner) {
				d.problems.add(d.build.Range("tool."+tool.Name+".exec.writes"), "The sandbox cannot confine tool "+quoted(tool.Name),
					"In mode %s it writes root %q, and so would write root %q inside that. Grant it both, leave that mode out of its modes, "+
						`or run it in a named sandbox with no fallback = "basic".`,
					grant.Mode.Name, outer, inner)
				return false
			}
		}
	}
	return true
}

package dsl

import (
	"slices"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// memoryRoots counts disabled tools too, so that disabling one does not open its root to the others.
func (d *decoder) memoryRoots() []string {
	var names []string
	for _, t := range d.declared {
		if t.Builtin == policy.MemoryBuiltin {
			names = append(names, t.Roots...)
		}
	}
	return names
}

// checkRoots reports roots that the tool cannot use, or in which it would go round a rule.
func (t *declaredTool) checkRoots(memoryRoots []string) {
	if t.Builtin == policy.MemoryBuiltin {
		if !t.has("roots") || len(t.Roots) != 1 || t.policy.Root(t.Roots[0]).Mount == "" && t.ranges["root."+t.Roots[0]+".mount"].Empty() {
			t.invalid("roots", `The memory tool names exactly one root, as in roots = [root.memories], and that root has mount = "/memories".`)
		}
		return
	}
	takesPaths := slices.ContainsFunc(sample.Slots(&t.Tool), func(s sample.Slot) bool { return s.Param.Type == policy.TypePath })
	if len(t.Roots) == 0 && (t.Builtin != "" || takesPaths) {
		t.problems.add(t.at("roots"), "Tool "+quoted(t.Name)+" has no root", `Declare one that is not the memory tool's, as in: root "work" { path = "~/work" }`)
	}
	for _, name := range t.Roots {
		switch root := t.policy.Root(name); {
		case !slices.Contains(memoryRoots, name):
		case root.Store != nil || root.PerUser:
			t.invalid("roots", "Only the memory tool can use root %q, which has a store or per_user.", name)
		case t.ChangesRoots() && (root.Quota > 0 || root.RejectSecrets):
			t.invalid("roots", "Only the memory tool enforces the quota and reject_secrets of root %q, so no other tool may write it.", name)
		}
	}
	if t.Exec != nil {
		t.checkExecRoots()
	}
}

func (t *declaredTool) checkExecRoots() {
	for attribute, roots := range map[string][]string{"dir": {t.Exec.Dir}, "writes": t.Exec.Writes} {
		for _, root := range roots {
			if root != "" && !slices.Contains(t.Roots, root) {
				t.problems.add(t.build.Range(t.address+".exec."+attribute), "Invalid "+attribute, "root.%s is not among the tool's roots. Add it to them.", root)
			}
		}
	}
	for _, param := range t.Params {
		if param.Writes() && len(t.Exec.Writes) == 0 {
			t.problems.add(t.build.Range(t.address+".param."+param.Name+".access"), "Invalid access", "The command writes no root. Add writes = [root.…] to its exec block.")
		}
	}
}

// checkMemoryAttributes reports attributes that no tool would enforce.
func (d *decoder) checkMemoryAttributes(memoryRoots []string) {
	if slices.ContainsFunc(d.declared, func(t declaredTool) bool {
		return !t.sound && (t.Builtin == policy.MemoryBuiltin || policy.FindBuiltin(t.Builtin) == nil && t.Builtin != "")
	}) {
		return
	}
	for _, root := range d.policy.Roots {
		for attribute, set := range map[string]bool{
			"quota": root.Quota > 0, "expire_after": root.ExpireAfter > 0, "reject_secrets": root.RejectSecrets,
			"per_user": root.PerUser, "store": root.Store != nil,
		} {
			if set && !slices.Contains(memoryRoots, root.Name) {
				d.problems.add(d.build.Range("root."+root.Name+"."+attribute), "Unusable attribute "+quoted(attribute),
					`Only the memory tool enforces it. Add tool "memory" { roots = [root.%s] }, or remove it.`, root.Name)
			}
		}
	}
}

// checkNestedWrites reports a command that the server would always make a stub, since Landlock cannot take a right away.
func (d *decoder) checkNestedWrites() {
	p := d.policy
	if len(d.problems) > 0 {
		return
	}
	for _, outer := range p.Roots {
		nested := p.Nested(&outer)
		for _, t := range p.Tools {
			for i := 0; i < len(p.Modes) && len(nested) > 0 && t.Sandboxed(); i++ {
				grant := policy.Grant{Mode: &p.Modes[i], AllowExec: true}
				inner := slices.IndexFunc(nested, func(name string) bool { return !t.Writes(grant, name) })
				if inner >= 0 && t.Refused(grant) == nil && t.Writes(grant, outer.Name) {
					d.problems.add(d.build.Range("tool."+t.Name+".exec.writes"), "The sandbox cannot confine tool "+quoted(t.Name),
						"In mode %s it writes root %q, and so would write root %q inside that. Grant it both, or leave that mode out of its modes.",
						grant.Mode.Name, outer.Name, nested[inner])
					return
				}
			}
		}
	}
}

package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Restriction is a pattern of an outer root that matches the folder of a nested
// root. It makes the whole nested root read-only or unreachable, whatever a mode grants.
type Restriction struct {
	// Outer names the root that has the pattern.
	Outer   string
	Pattern string
	// Denied is set if the pattern is in deny. Otherwise it is in protect.
	Denied bool
}

// String says why the nested root is restricted, as in: root "work" protects it with "vendor/".
func (r *Restriction) String() string {
	verb := "protects"
	if r.Denied {
		verb = "denies"
	}
	return fmt.Sprintf("root %q %s it with %q", r.Outer, verb, r.Pattern)
}

// Restriction returns what restricts the named root in the folder dir, or nil.
// An empty dir means the root's first folder, which is its only one in a policy's text.
func (l *Layout) Restriction(root, dir string) *Restriction {
	for _, a := range l.areas {
		if a.Root.Name == root && (dir == "" || a.Dir == dir) {
			return a.restriction()
		}
	}
	return nil
}

// restriction reads the same matches that refuse a path and that choose the sandbox's grants.
func (a *area) restriction() *Restriction {
	for _, by := range []*match{a.top.denied.asFolder, a.top.protected.asFolder} {
		if by != nil && by.pattern != "" {
			address := strings.Split(by.rule, ".") // root.NAME.deny
			return &Restriction{Outer: address[1], Pattern: by.pattern, Denied: by == a.top.denied.asFolder}
		}
	}
	return nil
}

// Changes reports whether the tool can change anything in the named root. That is
// [Tool.Writes], less the roots that a [Restriction] takes away.
func (r *Reach) Changes(root string) bool {
	if !r.tool.ChangesRoots() || !r.tool.Writes(r.grant, root) {
		return false
	}
	if r.tool.IsCommand() && !r.tool.Sandboxed() {
		return true
	}
	open := func(a *area) bool { return r.tool.Writes(r.grant, a.Root.Name) && a.restriction() == nil }
	return slices.ContainsFunc(r.layout.areas, func(a *area) bool {
		// The sandbox grants a folder whole, so a command that writes an outer root writes all inside it.
		return a.Root.Name == root && (open(a) || r.tool.IsCommand() && slices.ContainsFunc(a.top.within, open))
	})
}

// Refused is [Tool.Refused], and also refuses a command that a [Restriction] leaves no folder to start in.
func (r *Reach) Refused() *Refusal {
	if refusal := r.tool.Refused(r.grant); refusal != nil || !r.tool.IsCommand() {
		return refusal
	}
	root := r.unusableStart()
	if root == "" {
		return nil
	}
	by := r.layout.Restriction(root, "")
	attribute := "protect"
	if by.Denied {
		attribute = "deny"
	}
	return &Refusal{
		Reason:  ReasonExec,
		Cause:   fmt.Sprintf("%s cannot start in root %q, since %s", r.tool.Name, root, by),
		Next:    r.tool.Instead(r.grant),
		Rule:    "root." + by.Outer + "." + attribute,
		Pattern: by.Pattern,
	}
}

// unusableStart names the root in which a live command would start, if it cannot.
// A command needs to read its Dir, or with WritesGranted to write some root.
func (r *Reach) unusableStart() string {
	exec := r.tool.Abilities().Exec
	var root string
	for _, a := range r.layout.areas {
		var candidate, usable bool
		by := a.restriction()
		if exec.WritesGranted {
			candidate = r.tool.Writes(r.grant, a.Root.Name)
			usable = by == nil
		} else {
			candidate = a.Root.Name == exec.Dir
			usable = by == nil || !by.Denied
		}
		if candidate && usable {
			return ""
		}
		if candidate {
			root = a.Root.Name
		}
	}
	return root
}

// Effects is [Tool.Effects], less what a [Restriction] takes away.
func (r *Reach) Effects() Annotations {
	if r.Refused() != nil || !r.tool.Opaque() && !slices.ContainsFunc(r.tool.Roots, r.Changes) {
		return noEffects
	}
	return r.tool.Effects(r.grant)
}

// Annotations is [Tool.Annotations], less what a [Restriction] takes away.
func (r *Reach) Annotations() Annotations {
	if r.Refused() != nil {
		return noEffects
	}
	return r.tool.Claims.applyTo(r.Effects())
}

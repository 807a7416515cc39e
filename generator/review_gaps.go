package generator

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describeMode says what a mode really writes: less than its write where an outer
// pattern restricts a root, and more where a tool has effects that the guard cannot see.
func (b *pageBuild) describeMode(mode *policy.Mode) pageMode {
	grant := policy.Grant{Mode: mode, AllowExec: true}
	described := pageMode{Mode: mode}
	var written []string
	for _, root := range mode.Write {
		by := b.layout.Restriction(root, "")
		changes := func(tool policy.Tool) bool { return b.changes(&tool, grant, root) }
		if by == nil || slices.ContainsFunc(b.Policy.Tools, changes) {
			written = append(written, root)
		} else {
			described.Notes = append(described.Notes, fmt.Sprintf("It names root %s, but does not write it: %s", markdownCode(root), b.describeRestriction(root, by)))
		}
	}
	var changing, trusted []string
	for i := range b.Policy.Tools {
		tool := &b.Policy.Tools[i]
		reach := b.layout.Reach(tool, grant)
		switch {
		case !tool.Opaque() || reach.Refused() != nil:
		case reach.Effects().ReadOnly:
			trusted = append(trusted, tool.Name)
		default:
			changing = append(changing, tool.Name)
		}
	}
	if len(changing) > 0 {
		described.Notes = append(described.Notes, "**Can change things that the guard does not see**: "+markdownCodes(changing, ""))
	}
	if len(trusted) > 0 {
		described.Notes = append(described.Notes, "Read-only on the policy's word, which the guard cannot check: "+markdownCodes(trusted, ""))
	}
	none := "nothing"
	if len(changing)+len(trusted) > 0 {
		none = "no root"
	}
	described.Writes = markdownCodes(written, none)
	return described
}

// describeRestriction says why a nested root is restricted, and how that can end at start-up.
func (b *pageBuild) describeRestriction(root string, by *policy.Restriction) string {
	verb := "protects"
	if by.Denied {
		verb = "denies"
	}
	text := fmt.Sprintf("root %s %s it with %s", markdownCode(by.Outer), verb, markdownCode(by.Pattern))
	for _, name := range []string{by.Outer, root} {
		if variable := b.Policy.Root(name).Env; variable != "" {
			text += fmt.Sprintf(", unless %s moves root %s", markdownCode(variable), markdownCode(name))
		}
	}
	return text
}

// changes reports whether the tool is live under the grant, and can change the root.
func (b *pageBuild) changes(tool *policy.Tool, grant policy.Grant, root string) bool {
	reach := b.layout.Reach(tool, grant)
	return reach.Refused() == nil && reach.Changes(root)
}

// everChanges reports whether the tool can change the root in any mode.
func (b *pageBuild) everChanges(tool *policy.Tool, root string) bool {
	return slices.ContainsFunc(b.Policy.Modes, func(mode policy.Mode) bool {
		return b.changes(tool, policy.Grant{Mode: &mode, AllowExec: true}, root)
	})
}

// gaps says what a live tool can do that the guard does not see.
func (b *pageBuild) gaps(tool *policy.Tool) []string {
	name := markdownCode(tool.Name)
	switch {
	case tool.Handler != nil:
		return []string{name + " is Go code in the server's own process. Its arguments are guarded; what it does is not, and it can run on past its time limit."}
	case !tool.IsCommand():
		return nil
	case !tool.Sandboxed():
		return []string{name + " has no sandbox. It can do whatever the server's user can."}
	}
	var found []string
	if tool.ChangesRoots() {
		found = append(found, name+" can change the mode and times of any file that the server's user owns, outside its roots too, whenever it writes a root.")
	}
	if tool.Exec != nil && len(tool.Exec.WritePaths) > 0 {
		found = append(found, fmt.Sprintf("%s can change %s in every mode in which it is live.", name, markdownCodes(tool.Exec.WritePaths, "")))
	}
	denies := func(root string) bool { return len(b.Policy.Root(root).Deny) > 0 }
	for _, root := range tool.Roots {
		switch by := b.layout.Restriction(root, ""); {
		case b.everChanges(tool, root):
			found = append(found, fmt.Sprintf("%s writes root %s, so no pattern or size limit binds it there: it can read what is denied, and change what is protected.", name, markdownCode(root)))
		case by != nil && by.Denied:
		case denies(root) || slices.ContainsFunc(b.Around[root], denies):
			found = append(found, fmt.Sprintf("%s sees the names of denied files in root %s, and git can print one that was ever committed.", name, markdownCode(root)))
		}
	}
	if tool.Exec != nil && tool.Exec.Network {
		found = append(found, name+" has the network, so it can send anywhere whatever it can read.")
	}
	return found
}

package generator

import (
	"cmp"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (b *buildReview) modeFacts() factList {
	var modes factList
	for i, mode := range b.policy.Modes {
		modes.addList("Mode "+markdown.Code(mode.Name), "", b.describeMode(i))
	}
	return modes
}

// describeMode says what the mode at an index really writes. That is less than its write attribute
// where an outer pattern restricts a root, and more where a tool has effects that the guard cannot see.
func (b *buildReview) describeMode(index int) factList {
	mode := &b.policy.Modes[index]
	var written []string
	var unwritten factList
	for _, root := range mode.Write {
		if b.restrictions[root] == nil || b.anyToolChanges(index, root) {
			written = append(written, root)
		} else {
			unwritten.add(markdown.Code(root), b.describeRestriction(root))
		}
	}
	changing, trusted := b.opaqueTools(index)
	none := "nothing"
	if len(changing) > 0 || len(trusted) > 0 {
		none = "no root"
	}

	var facts factList
	facts.add("Writes", cmp.Or(b.rootList(written), none))
	facts.addList("Roots that it names but does not write", "", unwritten)
	facts.add("Runs commands", describeExecGrant(mode.Exec))
	facts.addList("**Can change things that the guard does not see**", "", codeFacts(changing))
	facts.addList("Read-only on the policy's word, which the guard cannot check", "", codeFacts(trusted))
	facts.addCode("Refuses with", mode.Refusal)
	return facts
}

func (b *buildReview) anyToolChanges(mode int, root string) bool {
	for _, access := range b.access {
		if access.modes[mode].changes[root] {
			return true
		}
	}
	return false
}

// opaqueTools names the tools that are live in the mode at an index and have effects that the
// guard cannot see. The trusted ones are those that the policy claims to be read-only.
func (b *buildReview) opaqueTools(mode int) (changing, trusted []string) {
	for i := range b.policy.Tools {
		tool := &b.policy.Tools[i]
		access := b.access[tool.Name].modes[mode]
		if !access.live || !tool.Abilities().Opaque {
			continue
		}
		if access.readOnly {
			trusted = append(trusted, tool.Name)
		} else {
			changing = append(changing, tool.Name)
		}
	}
	return changing, trusted
}

// describeExecGrant follows the guard, which lets any grant but these two run commands.
func describeExecGrant(grant policy.ExecGrant) string {
	switch grant {
	case policy.ExecOff:
		return "no"
	case policy.ExecOptIn:
		return "only with `" + policy.AllowExecEnv + "=1`"
	default:
		return "yes"
	}
}

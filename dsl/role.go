package dsl

import (
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var roleBlock = &blockType{
	name:    "role",
	help:    "A group of remote callers, known by a claim of their tokens. It needs `oidc`, and binds nothing on stdio.",
	label:   "name",
	repeats: true,
}

var (
	roleClaim = roleBlock.text("claim", "The claim of that name, or else a dotted path such as `\"realm_access.roles\"`. Without it, every caller has the role.")
	roleAnyOf = roleBlock.texts("any_of", `"sre"`, "The claim must be or hold one of these values. Required with `claim`.")
	roleMode  = roleBlock.reference("mode", "mode", "The mode of its callers, unless an earlier role gives them one. Every build must have it.")
)

// decodeRoles needs the modes that the environment has kept.
func (d *decoder) decodeRoles() {
	blocks := slices.Clone(d.doc.blocksOf(roleBlock))
	if len(blocks) == 0 {
		return
	}
	// The order decides a caller's mode, so it must not depend on the order in which the files were given.
	slices.SortStableFunc(blocks, func(a, b *hcl.Block) int { return strings.Compare(a.DefRange.Filename, b.DefRange.Filename) })
	anyHasMode := false
	for _, block := range blocks {
		b := d.openLabeled(roleBlock, block)
		d.policy.Roles = append(d.policy.Roles, decodeRole(b))
		if b.has(roleMode) {
			anyHasMode = true
		}
	}
	first := blocks[0].DefRange
	if !anyHasMode {
		d.problems.add(first, "No role has a mode",
			"Every remote caller would be turned away. Give one to a role, as in: mode = mode.%s", d.exampleMode())
	}
	if problem := d.tokenProblem(); problem != "" {
		d.problems.add(first, "Roles need oidc", "%s", problem)
	}
}

func (d *decoder) exampleMode() string {
	if len(d.policy.Modes) == 0 {
		return readonlyMode
	}
	return d.policy.Modes[0].Name
}

func decodeRole(b *body) policy.Role {
	role := policy.Role{
		Name:  b.label(),
		Claim: roleClaim.readChecked(b, claimNameProblem),
		AnyOf: withoutRepeats(roleAnyOf.readChecked(b, emptyProblem)),
		Mode:  roleMode.read(b),
	}
	switch {
	case b.has(roleAnyOf) && !b.has(roleClaim):
		b.require(roleClaim, `"groups"`)
	case b.has(roleClaim) && !b.has(roleAnyOf):
		b.require(roleAnyOf, `["sre"]`)
	case b.isEmptyList(roleAnyOf):
		b.reportInvalid(roleAnyOf, "No caller would have the role. Name a value, or remove claim and any_of to give it to every caller.")
	}
	if role.Mode != "" && b.policy.Mode(role.Mode) == nil {
		b.reportInvalid(roleMode, "The build leaves out mode.%s. Add it to the modes of environment %q, or give the role another mode there.",
			role.Mode, b.build.Environment)
	}
	return role
}

// readRoles reads the roles of a tool, a root, a resource or a prompt.
// An empty list could be meant as nobody, and would be everyone.
func readRoles(b *body, a referencesAttribute) []string {
	if b.isEmptyList(a) {
		b.reportInvalid(a, "Name at least one role. To allow every caller, remove the attribute or make it null.")
	}
	return a.read(b)
}

func claimNameProblem(name string) string {
	if name == "" || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return `Write the name of a claim with no space around it, as in "groups" or "realm_access.roles".`
	}
	return ""
}

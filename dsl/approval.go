package dsl

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// approvalKind says what the user is asked about.
type approvalKind int

const (
	approveNothing approvalKind = iota
	approveCall
	approveChanges
)

// approvalAttribute holds true, false or "changes".
type approvalAttribute struct{ *attribute }

func (t *blockType) approval(name, help string) approvalAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueBool, Alternative: "`\"changes\"`", Default: "false"}
	return approvalAttribute{attribute: t.declare(description)}
}

func (a approvalAttribute) read(b *body) approvalKind {
	value := b.rawValue(a)
	if !isPresent(value) {
		return approveNothing
	}
	if value.RawEquals(cty.StringVal("changes")) {
		return approveChanges
	}
	asks, ok := asBool(value)
	if !ok {
		b.reportInvalid(a, `It must be true or false, or "changes".`)
	}
	if asks {
		return approveCall
	}
	return approveNothing
}

// checkApprovalOfChanges reports approval = "changes" where a "no" could not take back all that the call did.
func (d *decoder) checkApprovalOfChanges(t *declaredTool) {
	if !t.ApprovesChanges {
		return
	}
	report := func(detail string, args ...any) {
		t.body.reportInvalid(toolApproval, detail+", or write approval = true to ask before the call.", args...)
	}
	can := t.Abilities()
	switch {
	case can.Kind != policy.KindCommand:
		t.body.reportInvalid(toolApproval, "Only a command's changes can wait for an answer. Write approval = true to ask before the call.")
		return
	case can.Git:
		t.body.reportInvalid(toolApproval, "A git built-in makes its changes at once. Write approval = true to ask before the call.")
		return
	case !can.Staged:
		report("Only a named sandbox holds a command's changes back. Set sandbox = sandbox.… in its exec block")
		return
	case !can.ChangesRoots:
		report("The command writes no root, so it would never ask. Add writes = [root.…] to its exec block")
	}
	if can.Network {
		report("The command runs before the question, and what it sends cannot be taken back. Set network = false in its exec block")
	}
	if len(can.Exec.WritePaths) > 0 {
		report("The command runs before the question, and its changes to %s cannot be taken back. Remove write_paths from its exec block and its sandbox",
			quoted(can.Exec.WritePaths[0]))
	}
	if !can.AlwaysStaged {
		report(`Sandbox %q has fallback = "basic", which would apply changes with no question. Choose another fallback`, can.Exec.Sandbox.Name)
	}
}

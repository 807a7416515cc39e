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
	// For an upstream's tool, the program and its exec block are the upstream's.
	program := "command"
	execPlace := "its exec block"
	if can.Upstream != nil {
		program = "child"
		execPlace = "the upstream's exec block"
	}
	switch {
	case can.Upstream != nil && can.Exec == nil:
		t.body.reportInvalid(toolApproval, "A server that is reached over HTTP makes its changes at once. Write approval = true to ask before the call.")
		return
	case can.Upstream != nil && !can.Upstream.PerCall:
		report("A lasting child writes no root, so it would never ask. Give the upstream per_call = true and writes")
		return
	case can.Upstream != nil && t.Claims.ReadOnly != policy.No:
		report("Only a tool with read_only = false writes a root, so this one would never ask. Remove this")
		return
	case can.Kind != policy.KindCommand && can.Upstream == nil:
		t.body.reportInvalid(toolApproval, "Only a command's changes can wait for an answer. Write approval = true to ask before the call.")
		return
	case can.Git:
		t.body.reportInvalid(toolApproval, "A git built-in makes its changes at once. Write approval = true to ask before the call.")
		return
	case !can.Staged:
		report("Only a named sandbox holds a %s's changes back. Set sandbox = sandbox.… in %s", program, execPlace)
		return
	case !can.ChangesRoots:
		report("The %s writes no root, so it would never ask. Add writes = [root.…] to %s", program, execPlace)
	}
	if can.Network {
		report("The %s runs before the question, and what it sends cannot be taken back. Set network = false in %s", program, execPlace)
	}
	if len(can.Exec.WritePaths) > 0 {
		report("The %s runs before the question, and its changes to %s cannot be taken back. Remove write_paths from %s and its sandbox",
			program, quoted(can.Exec.WritePaths[0]), execPlace)
	}
	if !can.AlwaysStaged {
		report(`Sandbox %q has fallback = "basic", which would apply changes with no question. Choose another fallback`, can.Exec.Sandbox.Name)
	}
}

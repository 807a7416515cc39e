package dsl

import "github.com/fencegen/fencegen/templates/fence/policy"

var auditBlock = &blockType{
	name: "audit",
	help: "Turns on [the audit log](server.md#audit).",
}

var (
	auditEnabled = auditBlock.flag("enabled", "`false` leaves the log out of the build.").trueByDefault()
	auditPath    = auditBlock.text("path", "The log's file, which must lie outside every root. Without it, the log goes to stderr.")
)

func (d *decoder) decodeAudit() {
	b, written := d.openSingle(auditBlock)
	path := auditPath.readChecked(b, pathProblem)
	if written && auditEnabled.read(b) {
		d.policy.Audit = &policy.Audit{Path: path}
	}
}

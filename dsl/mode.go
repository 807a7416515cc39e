package dsl

import (
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var modeBlock = &blockType{
	name:    "mode",
	help:    "What a server may do when it is started that way.",
	label:   "name",
	repeats: true,
}

var (
	modeWrite = modeBlock.references("write", "root", "The roots that tools may change. An error in a mode named `readonly`.")
	modeExec  = choice(modeBlock, "exec", "Whether commands run. `\"opt_in\"` also needs `MCP_ALLOW_EXEC=1`.", map[string]policy.ExecGrant{
		"off":    policy.ExecOff,
		"opt_in": policy.ExecOptIn,
		"on":     policy.ExecOn,
	}).withDefault("off")
	modeRefusal = modeBlock.text("refusal", "What the model should do instead, in any language.")
)

// readonlyMode names the mode that is the default unless the policy names another. A policy with no mode block has only this one.
const readonlyMode = "readonly"

func isReadonlyMode(name string) bool { return strings.EqualFold(name, readonlyMode) }

func (d *decoder) decodeModes() {
	d.modesValid = true
	for _, block := range d.doc.blocksOf(modeBlock) {
		b := d.openLabeled(modeBlock, block)
		d.policy.Modes = append(d.policy.Modes, decodeMode(b))
		if !b.valid() {
			d.modesValid = false
		}
	}
	if len(d.policy.Modes) == 0 {
		d.policy.Modes = []policy.Mode{{Name: readonlyMode}}
	}
}

func decodeMode(b *body) policy.Mode {
	mode := policy.Mode{
		Name:    b.label(),
		Write:   modeWrite.read(b),
		Exec:    modeExec.read(b),
		Refusal: strings.TrimSpace(modeRefusal.read(b)),
	}
	if len(mode.Write) > 0 && isReadonlyMode(mode.Name) {
		b.reportInvalid(modeWrite, "A mode named %q cannot write. Rename the mode, or remove this.", readonlyMode)
	}
	return mode
}

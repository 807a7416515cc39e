package dsl

import (
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var modeSchema = schema("write exec refusal", "")

// safeMode is the default mode, and the only one of a policy that declares none.
const safeMode = "readonly"

func (d *decoder) decodeModes() {
	d.modesSound = true
	for _, block := range d.blocks["mode"] {
		b := d.open(block, "mode."+block.Labels[0], modeSchema)
		mode := policy.Mode{
			Name:    b.label(),
			Write:   b.refs("write", "root"),
			Exec:    policy.ExecGrant(b.choice("exec", "off", "opt_in", "on")),
			Refusal: strings.TrimSpace(b.text("refusal")),
		}
		if len(mode.Write) > 0 && strings.EqualFold(mode.Name, safeMode) {
			b.invalid("write", "A mode named %q cannot write. Rename the mode, or remove this.", safeMode)
		}
		d.policy.Modes, d.modesSound = append(d.policy.Modes, mode), d.modesSound && b.sound()
	}
	if len(d.policy.Modes) == 0 {
		d.policy.Modes = []policy.Mode{{Name: safeMode}}
	}
}

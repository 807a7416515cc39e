package dsl

import (
	"cmp"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	serverSchema = schema("version instructions default_mode ignore_arguments runtime", "")
	limitsSchema = schema("max_request max_result concurrency timeout", "")
	auditSchema  = schema("enabled path", "")
)

// A result must have room for some text and for the line that says how to get the rest.
const leastResult, mostResult = 256, 256 * policy.MiB

func (d *decoder) decodeServer(environment *body) {
	b, declared := d.single("server", serverSchema)
	p := d.policy
	p.Server, p.Build = b.label(), b.label()
	p.Version, p.Instructions = cmp.Or(b.text("version"), "0.0.0"), b.text("instructions")
	d.defaults.IgnoreArguments = b.ignoredArguments()
	b.choice("runtime", "copy", "import")
	d.importsRuntime = b.text("runtime") == "import"
	p.DefaultMode = b.ref("default_mode", "mode")
	stated := b.has("default_mode")
	if environment != nil {
		p.Build += "-" + d.build.Environment
		if environment.has("default_mode") {
			p.DefaultMode, stated = environment.ref("default_mode", "mode"), true
			d.build.defaultMode = environment.at("default_mode")
		}
	}
	switch safe := p.Mode(safeMode); {
	case stated:
	case safe != nil:
		p.DefaultMode = safe.Name
	case declared:
		b.problems.add(b.block.DefRange, "Missing default_mode", "No mode is named %q, so say which one starts by default, as in: default_mode = mode.%s", safeMode, p.Modes[0].Name)
	}
}

// checkRuntime reports a runtime that differs between environments.
func (doc *document) checkRuntime(decoders []*decoder) {
	first := decoders[0]
	for _, d := range decoders[1:] {
		if d.importsRuntime != first.importsRuntime {
			doc.problems.add(first.build.Range("server.runtime"), "The runtime varies by environment", "All builds share one generated folder. Give runtime the same value in each.")
			return
		}
	}
}

func (d *decoder) decodeLimits() {
	b, _ := d.single("limits", limitsSchema)
	d.policy.Limits = policy.Limits{
		MaxRequest:  b.size("max_request", policy.KiB, 256*policy.MiB, 16*policy.MiB),
		Concurrency: b.count("concurrency", 1, 1024, 32),
	}
	d.defaults = policy.Tool{
		Timeout:   b.duration("timeout", time.Minute),
		MaxResult: b.size("max_result", leastResult, mostResult, 64*policy.KiB),
	}
}

func (d *decoder) decodeAudit() {
	b, declared := d.single("audit", auditSchema)
	audit := &policy.Audit{Path: b.checked("path", pathProblem)}
	if b.flag("enabled", true) && declared {
		d.policy.Audit = audit
	}
}

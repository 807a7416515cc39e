package dsl

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var sandboxBlock = &blockType{
	name:    "sandbox",
	help:    "A [named sandbox](language.md#sandbox), in which a command's changes are applied whole or not at all.",
	label:   "name",
	repeats: true,
}

var (
	sandboxToolchains = sandboxBlock.texts("toolchains", `"go"`,
		"Any of `\"go\"`, `\"node\"`, `\"python\"`, `\"rust\"` and `\"java\"`. Each is [found, made readable and given a cache](toolchains.md).")
	sandboxNetwork = sandboxBlock.network("network",
		"`false` gives only a private loopback. A list of `host`, `*.domain` or `host:port` adds those, through a proxy. `true` gives the machine's network.")
	sandboxEnv        = sandboxBlock.environ("env", "As in `exec`.")
	sandboxPassEnv    = sandboxBlock.texts("pass_env", `"LANG"`, "As in `exec`.")
	sandboxReadPaths  = sandboxBlock.texts("read_paths", `"~/.gitconfig"`, "As in `exec`.")
	sandboxWritePaths = sandboxBlock.texts("write_paths", `"~/.cache/go-build"`, "As in `exec`. Changes there are neither staged nor undone.")
	sandboxMemory     = sandboxBlock.size("memory", 16*policy.MiB, largestSize,
		"A command whose processes use more is ended.").withDefault(8 * policy.GiB)
	sandboxProcesses = sandboxBlock.count("processes", 8, 1_000_000,
		"A command that has more processes and threads is ended.").withDefault(1024)
	sandboxDisk = sandboxBlock.size("disk", policy.MiB, largestSize,
		"A command that writes more is ended.").withDefault(10 * policy.GiB)
	sandboxFallback = choice(sandboxBlock, "fallback",
		"Which commands run in the basic sandbox where this one cannot be had: all, those that write no root, or none.",
		map[string]policy.Fallback{
			"basic":     policy.FallbackBasic,
			"read_only": policy.FallbackReadOnly,
			"refuse":    policy.FallbackRefuse,
		}).withDefault("read_only")
)

var sandboxGrants = grantAttributes{
	network:    sandboxNetwork,
	env:        sandboxEnv,
	passEnv:    sandboxPassEnv,
	readPaths:  sandboxReadPaths,
	writePaths: sandboxWritePaths,
}

// declaredSandbox is a sandbox block, with what it grants to each command that runs in it.
type declaredSandbox struct {
	policy.Sandbox
	grants grants
	// toolchains are sorted.
	toolchains []string
	// valid is whether the block has no mistake.
	valid bool
}

func (d *decoder) decodeSandboxes() {
	d.build.sandboxes = map[string]*declaredSandbox{}
	for _, block := range d.doc.blocksOf(sandboxBlock) {
		b := d.openLabeled(sandboxBlock, block)
		sandbox := &declaredSandbox{
			Sandbox: policy.Sandbox{
				Name:      b.label(),
				Memory:    sandboxMemory.read(b),
				Processes: sandboxProcesses.read(b),
				Disk:      sandboxDisk.read(b),
				Fallback:  sandboxFallback.read(b),
			},
			grants:     sandboxGrants.read(b),
			toolchains: withoutRepeats(sandboxToolchains.readChecked(b, toolchainProblem)),
		}
		slices.Sort(sandbox.toolchains)
		sandbox.valid = b.valid()
		d.build.sandboxes[sandbox.Name] = sandbox
	}
}

func toolchainProblem(name string) string {
	if slices.Contains(policy.Toolchains(), name) {
		return ""
	}
	return Suggest(name, policy.Toolchains())
}

// GrantAddress returns the address of the attribute that grants a command one of its paths or variables.
// The attribute is "read_paths", "write_paths" or "env", in the exec block of the command or its upstream, or in its named sandbox.
// For "env", path is an entry of [policy.Exec.Env].
func (b *Build) GrantAddress(t *policy.Tool, attribute, path string) string {
	if can := t.Abilities(); can.Staged && b.sandboxes[can.Exec.Sandbox.Name] != nil {
		sandbox := b.sandboxes[can.Exec.Sandbox.Name]
		granted := sandbox.grants.readPaths
		switch attribute {
		case sandboxWritePaths.Name:
			granted = sandbox.grants.writePaths
		case sandboxEnv.Name:
			granted = sandbox.grants.env
		}
		if slices.Contains(granted, path) {
			return "sandbox." + sandbox.Name + "." + attribute
		}
	}
	if upstream := t.Abilities().Upstream; upstream != nil {
		return "upstream." + upstream.Name + ".exec." + attribute
	}
	return "tool." + t.Name + ".exec." + attribute
}

// sandboxChoice is the sandbox that an exec block asks for. The zero value is the basic one.
type sandboxChoice struct {
	// named is nil unless the value refers to a sandbox block.
	named *declaredSandbox
	// none is set by false.
	none bool
	// invalid is set if the value has a mistake, which is already reported.
	invalid bool
}

// sandboxAttribute holds true, false or a reference to a sandbox block.
type sandboxAttribute struct{ *attribute }

func (t *blockType) sandbox(name, help string) sandboxAttribute {
	description := Attribute{Name: name, Help: help, Type: ValueBool, Alternative: "sandbox", Default: "true"}
	return sandboxAttribute{attribute: t.declare(description)}
}

func (a sandboxAttribute) read(b *body) sandboxChoice {
	value := b.rawValue(a)
	if !isPresent(value) {
		return sandboxChoice{invalid: !value.IsKnown()}
	}
	if sandboxed, ok := asBool(value); ok {
		return sandboxChoice{none: !sandboxed}
	}
	if value.Type() == referenceType {
		target := value.EncapsulatedValue().(*reference)
		if target.blockType == sandboxBlock.name {
			return sandboxChoice{named: b.build.sandboxes[target.name]}
		}
	}
	b.reportInvalid(a, "It must be true or false, or a reference without quotes, as in sandbox.%s.", exampleLabel(value))
	return sandboxChoice{invalid: true}
}

// asBool converts a value as HCL does, so "true" in quotes counts. The value must be present.
func asBool(value cty.Value) (result, ok bool) {
	converted, err := convert.Convert(value, cty.Bool)
	if err != nil {
		return false, false
	}
	return converted.True(), true
}

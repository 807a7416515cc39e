package dsl

import "slices"

var serverBlock = &blockType{
	name:  "server",
	help:  "The server as a whole. Its label names the binary.",
	label: "name",
}

var (
	serverVersion      = serverBlock.text("version", "Sent to clients.").withDefault("0.0.0")
	serverInstructions = serverBlock.text("instructions", "Text for the model.")
	serverDefaultMode  = serverBlock.reference("default_mode", "mode",
		"The mode when `MCP_MODE` is unset. Required unless a mode is named `readonly`.")
	serverIgnoreArguments = serverBlock.texts("ignore_arguments", `"toolCallId"`,
		"Keys that every tool accepts and drops unread.")
	serverImportsRuntime = choice(serverBlock, "runtime",
		"Whether the runtime is copied into the generated folder, or imported from fencegen's module. The same in every environment.",
		map[string]bool{"copy": false, "import": true},
	).withDefault("copy")
)

// decodeServer decodes the server block. The environment is nil if the policy has none.
func (d *decoder) decodeServer(environment *body) {
	b, written := d.openSingle(serverBlock)
	d.policy.Server = b.label()
	d.policy.Build = b.label()
	if environment != nil {
		d.policy.Build += "-" + environment.label()
	}
	d.policy.Version = serverVersion.read(b)
	d.policy.Instructions = serverInstructions.read(b)
	ignored := serverIgnoreArguments.readChecked(b, emptyProblem)
	slices.Sort(ignored)
	d.toolDefaults.ignoreArguments = slices.Compact(ignored)
	d.importsRuntime = serverImportsRuntime.read(b)

	// The environment's default mode comes first, then the server's, then the mode named readonly.
	d.policy.DefaultMode = serverDefaultMode.read(b)
	if environment != nil && environment.has(environmentDefaultMode) {
		d.policy.DefaultMode = environmentDefaultMode.read(environment)
		d.build.defaultModeRange = environment.rangeOf(environmentDefaultMode)
		return
	}
	if b.has(serverDefaultMode) {
		return
	}
	if readonly := d.policy.Mode(readonlyMode); readonly != nil {
		d.policy.DefaultMode = readonly.Name
	} else if written {
		d.problems.add(b.block.DefRange, "Missing default_mode",
			"No mode is named %q, so say which one starts by default, as in: default_mode = mode.%s", readonlyMode, d.policy.Modes[0].Name)
	}
}

package lint

// Environments share their declarations, so a declaration is unused only if no build uses it.

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func checkUnusedRoots(r *review) {
	first := r.builds[0]
	for _, root := range first.Policy.Roots {
		usesRoot := func(b *build) bool { return b.isReached(&root) || len(b.resourcesIn(root.Name)) > 0 }
		if !slices.ContainsFunc(r.builds, usesRoot) {
			r.report(first.Range("root."+root.Name), "No tool reaches root %q.", root.Name)
		}
	}
}

// checkUnusedModes reads the mode blocks, since no build has a mode that every environment leaves out.
func checkUnusedModes(r *review) {
	for _, block := range r.blocksOfType("mode") {
		name := block.Labels[0]
		isBuilt := false
		isNeeded := false
		for _, b := range r.builds {
			if mode := b.Policy.Mode(name); mode != nil {
				isBuilt = true
				isNeeded = isNeeded || b.needsMode(mode)
			}
		}
		at := r.builds[0].Range("mode." + name)
		switch {
		case !isBuilt:
			r.report(at, "No environment includes mode %q.", name)
		case !isNeeded:
			r.report(at, "In mode %q the tools can do just what they can in the default mode.", name)
		}
	}
}

func checkUnusedSandboxes(r *review) { r.reportUnreferenced("sandbox") }

func checkUnusedUpstreams(r *review) { r.reportUnreferenced("upstream") }

func checkUnusedImports(r *review) { r.reportUnreferenced("import") }

// checkUnusedSecrets finds nothing in a policy with a handler, which can read any secret.
func checkUnusedSecrets(r *review) {
	if len(r.config.Handlers) == 0 {
		r.reportUnreferenced("secret")
	}
}

func (r *review) reportUnreferenced(blockType string) {
	for _, block := range r.blocksOfType(blockType) {
		address := blockType + "." + block.Labels[0]
		if !r.config.Referenced[address] {
			r.report(r.builds[0].Range(address), "Nothing refers to %s.", address)
		}
	}
}

// checkUnusedVariables reports variables and locals. In a policy with a handler every variable counts as used, since the handler can read it.
func checkUnusedVariables(r *review) {
	first := r.builds[0]
	for _, name := range r.config.Variables {
		address := "var." + name
		switch {
		case r.config.Referenced[address]:
		case len(first.Policy.Variables) > 0:
			first.keepAllowFor(address)
		default:
			r.report(first.Range(address), "Nothing refers to %s.", address)
		}
	}
	for _, block := range r.blocksOfType("locals") {
		for _, local := range block.Body.Attributes {
			if !r.config.Referenced["local."+local.Name] {
				r.report(local.SrcRange, "Nothing refers to local.%s.", local.Name)
			}
		}
	}
}

// blocksOfType returns the top-level blocks of one type, from all of the policy's files.
func (r *review) blocksOfType(blockType string) hclsyntax.Blocks {
	var blocks hclsyntax.Blocks
	for _, block := range r.config.Syntax {
		if block.Type == blockType {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

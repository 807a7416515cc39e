package lint

// Environments share their declarations, so a declaration is unused only if no build uses it.

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func checkUnusedRoots(r *review) {
	first := r.builds[0]
	for _, root := range first.Policy.Roots {
		if !slices.ContainsFunc(r.builds, func(b *build) bool { return b.isReached(&root) }) {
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

func checkUnusedVariables(r *review) {
	for _, name := range r.config.Variables {
		if !r.config.Referenced["var."+name] {
			r.report(r.builds[0].Range("var."+name), "Nothing refers to var.%s.", name)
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

package lint

import "slices"

// Environments share their declarations, so one is unused only if no build uses it.

func checkUnusedRoots(r *review) {
	for _, root := range r.builds[0].Policy.Roots {
		if !slices.ContainsFunc(r.builds, func(b *build) bool { return b.isReached(&root) }) {
			r.report(r.builds[0].Range("root."+root.Name), "No tool reaches root %q.", root.Name)
		}
	}
}

func checkUnusedModes(r *review) {
	for _, name := range r.modes {
		built, matters := false, false
		for _, b := range r.builds {
			if mode := b.Policy.Mode(name); mode != nil {
				built, matters = true, matters || b.matters(mode)
			}
		}
		switch at := r.builds[0].Range("mode." + name); {
		case !built:
			r.report(at, "No environment includes mode %q.", name)
		case !matters:
			r.report(at, "In mode %q the tools can do just what they can in the default mode.", name)
		}
	}
}

func checkUnusedVariables(r *review) {
	for _, name := range r.config.Variables {
		if !r.config.Referenced["var."+name] {
			r.report(r.builds[0].Range("var."+name), "Nothing refers to var.%s.", name)
		}
	}
	for _, local := range r.locals {
		if !r.config.Referenced["local."+local.Name] {
			r.report(local.SrcRange, "Nothing refers to local.%s.", local.Name)
		}
	}
}

package serve

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"text/tabwriter"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describe prints what the server, started this way on this machine, would do.
func describe(out io.Writer, p *policy.Policy, grant policy.Grant, roots *confine.Roots, guarded *guard.Guard) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s %s\nMode: %s\n\nRoots:\n", p.Build, p.Version, grant.Mode.Name)
	for _, place := range roots.Folders() {
		where := cmp.Or(place.Dir, "a database")
		if place.Root.Mount != "" {
			where += " as " + place.Root.Mount
		}
		access := "read-only"
		switch restriction := restrictionOf(place, grant, roots); {
		case restriction != nil:
			where += " (" + restriction.String() + ")"
			if restriction.Denied {
				access = "denied"
			}
		case grant.Writes(place.Root.Name):
			access = "writable"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", place.Root.Name, access, where)
	}
	fmt.Fprint(table, "\nTools:\n")
	for _, tool := range guarded.Tools() {
		state := "live"
		if tool.Refusal != nil {
			state = "stub: " + tool.Refusal.Cause
		} else if p.Tool(tool.Name).Approval {
			state = "live, with approval"
		}
		fmt.Fprintf(table, "  %s\t%s\n", tool.Name, state)
	}
	return table.Flush()
}

// restrictionOf returns the rule of an outer root that takes away something that the mode grants in a folder, or nil.
func restrictionOf(place policy.Place, grant policy.Grant, roots *confine.Roots) *policy.Restriction {
	restriction := roots.Layout().Restriction(place.Root.Name, place.Dir)
	if restriction == nil || !restriction.Denied && !grant.Writes(place.Root.Name) {
		return nil
	}
	return restriction
}

// warnOfRestrictions is needed besides lint, since links and variables can nest roots that the policy's text does not.
func warnOfRestrictions(log *slog.Logger, grant policy.Grant, roots *confine.Roots) {
	for _, place := range roots.Folders() {
		if restriction := restrictionOf(place, grant, roots); restriction != nil {
			log.Warn("a root is restricted by the root around it", "root", place.Root.Name, "cause", restriction.String())
		}
	}
}

package serve

import (
	"cmp"
	"fmt"
	"io"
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
		access, where := "read-only", cmp.Or(place.Dir, "a database")
		if grant.Writes(place.Root.Name) {
			access = "writable"
		}
		if place.Root.Mount != "" {
			where += " as " + place.Root.Mount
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

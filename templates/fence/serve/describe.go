package serve

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describe prints what the server, started this way on this machine, would do.
// state is nil if the server has no state folder.
func describe(out io.Writer, started guard.Config, state State, guarded *guard.Guard) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s %s\n", started.Policy.Build, started.Policy.Version)
	var tools []*guard.Tool
	for i, grant := range started.Grants() {
		if i > 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintf(table, "Mode: %s\n", grant.Mode.Name)
		describeRoots(table, grant, started.Roots)
		// What does not depend on the mode is shown once.
		if i == 0 {
			describeState(table, state)
			describeSecrets(table, started)
		}
		fmt.Fprint(table, "\nTools:\n")
		for _, tool := range guarded.ToolsUnder(grant) {
			fmt.Fprintf(table, "  %s\t%s\n", tool.Name, stateOf(tool, started.Policy.Tool(tool.Name)))
			tools = append(tools, tool)
		}
		describeOffers(table, guarded.OffersUnder(grant))
	}
	describeRoles(table, started)
	describeService(table, started.Policy)
	if err := table.Flush(); err != nil {
		return err
	}
	return printRemedies(out, tools)
}

func describeRoots(table io.Writer, grant policy.Grant, roots *confine.Roots) {
	fmt.Fprint(table, "\nRoots:\n")
	for _, place := range roots.Places() {
		where := cmp.Or(place.Dir, "a database")
		if store := place.Root.Store; place.Root.StoreKind() == policy.StoreS3 {
			where = "s3://" + store.S3Bucket + "/" + store.S3Prefix
		}
		if place.Root.Mount != "" {
			where += " as " + place.Root.Mount
		}
		access := "read-only"
		restriction := restrictionOf(place, grant, roots)
		switch {
		case restriction != nil:
			where += " (" + restriction.String() + ")"
			if restriction.Denied {
				access = "denied"
			}
		case grant.Writes(place.Root.Name):
			access = "writable"
		}
		if history := place.Root.History; history != nil {
			where += fmt.Sprintf(" (history: %s, %s)", policy.FormatDuration(history.Keep), history.MaxSize)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", place.Root.Name, access, where)
	}
}

func describeOffers(table io.Writer, offers guard.Offers) {
	var resources, prompts []string
	for _, tool := range offers {
		state := "live"
		if tool.Refusal != nil {
			state = "refused: " + tool.Refusal.Cause
		}
		if resource := tool.Resource(); resource != nil {
			resources = append(resources, fmt.Sprintf("  %s\t%s\t%q in root %s\n", resource.Name, state, resource.Glob, resource.Root))
		} else {
			prompts = append(prompts, fmt.Sprintf("  %s\t%s\n", tool.Prompt().Name, state))
		}
	}
	if len(resources) > 0 {
		fmt.Fprint(table, "\nResources:\n", strings.Join(resources, ""))
	}
	if len(prompts) > 0 {
		fmt.Fprint(table, "\nPrompts:\n", strings.Join(prompts, ""))
	}
}

func describeState(table io.Writer, state State) {
	if state == nil {
		return
	}
	fmt.Fprintf(table, "\nState folder: %s\n", state.Dir())
	for _, warning := range state.Warnings() {
		fmt.Fprintf(table, "Warning: %s\n", warning)
	}
}

// describeSecrets lists the policy's secrets, and the variable from which each was read.
func describeSecrets(table io.Writer, started guard.Config) {
	if len(started.Policy.Secrets) > 0 {
		fmt.Fprint(table, "\nSecrets:\n")
	}
	for _, declared := range started.Policy.Secrets {
		_, isSet := started.Secrets.Value(declared.Name)
		hasFile := started.Getenv(declared.FileEnv()) != ""
		var state string
		switch {
		case isSet && hasFile:
			state = "set, by " + declared.FileEnv()
		case isSet:
			state = "set, by " + declared.Env
		case hasFile:
			state = "missing: the file that " + declared.FileEnv() + " names is empty"
		default:
			state = "missing: set " + declared.Env + " or " + declared.FileEnv()
		}
		fmt.Fprintf(table, "  %s\t%s\n", declared.Name, state)
	}
}

// stateOf says whether a tool is live, and how.
func stateOf(tool *guard.Tool, rules *policy.Tool) string {
	if tool.Refusal != nil {
		return "stub: " + tool.Refusal.Cause
	}
	state := "live"
	switch {
	case rules.Approval:
		state += ", with approval"
	case rules.ApprovesChanges:
		state += ", with approval of its changes"
	}
	can := rules.Abilities()
	if upstream := can.Upstream; upstream != nil {
		state += fmt.Sprintf(", as %q of upstream %q", upstream.Tool.Name, upstream.Name)
	}
	switch {
	case tool.Shortfall != nil:
		state += ": " + tool.Shortfall.Cause
	case can.Staged:
		state += fmt.Sprintf(", in sandbox %q", can.Exec.Sandbox.Name)
	}
	return state
}

// printRemedies prints once each remedy for what this machine lacks.
func printRemedies(out io.Writer, tools []*guard.Tool) error {
	var printed []string
	for _, tool := range tools {
		if tool.Shortfall == nil || tool.Shortfall.Remedy == "" || slices.Contains(printed, tool.Shortfall.Remedy) {
			continue
		}
		printed = append(printed, tool.Shortfall.Remedy)
		if _, err := fmt.Fprintf(out, "\nRemedy:\n%s\n", tool.Shortfall.Remedy); err != nil {
			return err
		}
	}
	return nil
}

// restrictionOf returns the rule of an outer root that removes some of the access that the mode grants to a place, or nil.
func restrictionOf(place policy.Place, grant policy.Grant, roots *confine.Roots) *policy.Restriction {
	restriction := roots.Layout().Restriction(place.Root.Name, place.Dir)
	if restriction == nil {
		return nil
	}
	// A protect rule changes nothing for a root that the mode only reads.
	if restriction.Denied || grant.Writes(place.Root.Name) {
		return restriction
	}
	return nil
}

// warnOfRestrictions logs each place that an outer root restricts. Lint cannot find them all,
// since links and variables can nest roots that are separate in the policy's text.
func warnOfRestrictions(started guard.Config) {
	for _, place := range started.Roots.Places() {
		for _, grant := range started.Grants() {
			if restriction := restrictionOf(place, grant, started.Roots); restriction != nil {
				started.Log.Warn("a root is restricted by the root around it", "root", place.Root.Name, "cause", restriction.String())
				break
			}
		}
	}
}

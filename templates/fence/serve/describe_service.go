package serve

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// describeRoles lists who has each role, and what it gives.
func describeRoles(table io.Writer, started guard.Config) {
	p := started.Policy
	switch {
	case len(p.Roles) == 0:
		return
	case started.ByRole:
		fmt.Fprint(table, "\nRoles (a caller gets the first mode among its own):\n")
	default:
		fmt.Fprint(table, "\nRoles (they bind only with --http):\n")
	}
	for _, role := range p.Roles {
		who := "everyone"
		if role.Claim != "" {
			who = fmt.Sprintf("%q has one of %q", role.Claim, role.AnyOf)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", role.Name, who, cmp.Or(strings.Join(givenBy(p, role), ", "), "nothing"))
	}
}

// givenBy returns the role's mode, and the roots, tools, resources and prompts that it opens.
func givenBy(p *policy.Policy, role policy.Role) []string {
	var given []string
	if role.Mode != "" {
		given = append(given, "mode "+role.Mode)
	}
	for _, root := range p.Roots {
		if slices.Contains(root.Roles, role.Name) {
			given = append(given, "root "+root.Name)
		}
	}
	for _, tool := range p.Tools {
		if slices.Contains(tool.Roles, role.Name) {
			given = append(given, "tool "+tool.Name)
		}
	}
	for _, tool := range p.OfferTools() {
		if slices.Contains(tool.Roles, role.Name) {
			given = append(given, strings.Replace(tool.Name, ".", " ", 1))
		}
	}
	return given
}

// describeService says what the server shares or exports. It contacts neither.
func describeService(table io.Writer, p *policy.Policy) {
	if p.HTTP != nil && p.HTTP.State != nil {
		fmt.Fprintf(table, "\nShared state: with --http, in the PostgreSQL database of %s\n", p.HTTP.State.PostgresDSNEnv)
	}
	if p.Telemetry {
		fmt.Fprint(table, "\nTelemetry: exported as the OTEL_* variables say\n")
	}
}

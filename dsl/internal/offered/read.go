package offered

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Refusal returns why the guard refuses a read of the resource's URI, or nil. It takes no account of roles or scopes.
func Refusal(p *policy.Policy, layout *policy.Layout, resource *policy.Resource, uri string) *policy.Refusal {
	// A resource is the same in every mode.
	grant := policy.Grant{Mode: &p.Modes[0]}
	_, refusal := layout.Judge(p.ResourceTool(resource), grant, policy.URIArguments(uri))
	return refusal
}

// Attachable returns the resources from which a prompt can attach a file.
// An attachment that is only a parameter counts for all of them, since the user then names one.
func Attachable(p *policy.Policy, prompt *policy.Prompt) []*policy.Resource {
	var resources []*policy.Resource
	for i := range p.Resources {
		resource := &p.Resources[i]
		canName := func(uri policy.Word) bool {
			return len(uri) > 0 && (uri[0].Param != "" || p.ResourceOf(uri[0].Text) == resource)
		}
		if slices.ContainsFunc(prompt.Attach, canName) {
			resources = append(resources, resource)
		}
	}
	return resources
}

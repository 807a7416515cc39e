package show

// This file has the resources, the prompts, and the variables that handlers can read.

import (
	"encoding/json"
	"slices"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/expr"
	"github.com/fencegen/fencegen/dsl/internal/offered"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

type resource struct {
	Name string `json:"name"`
	position
	Description string `json:"description"`
	Root        string `json:"root"`
	Glob        string `json:"glob"`
	URITemplate string `json:"uri_template"`
	// Denied is whether a pattern of an outer root puts the whole root out of reach.
	Denied    bool     `json:"denied"`
	Scopes    []string `json:"scopes"`
	Roles     []string `json:"roles"`
	Timeout   float64  `json:"timeout"`
	MaxResult int64    `json:"max_result"`
}

type prompt struct {
	Name string `json:"name"`
	position
	Description string   `json:"description"`
	Text        string   `json:"text"`
	Attach      []string `json:"attach"`
	// Resources are those from which a file can be attached.
	Resources []string `json:"resources"`
	Params    []param  `json:"params"`
	Scopes    []string `json:"scopes"`
	Roles     []string `json:"roles"`
}

type variable struct {
	Name string `json:"name"`
	position
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

// ifInPolicy is [each], but returns nil unless some build of the policy has an item. The list's key is then left out.
// So a policy that does not use the feature has no key for it, and the builds of one policy have the same keys.
func ifInPolicy[From, To any](b builder, listOf func(*policy.Policy) []From, convert func(From) To) []To {
	hasItems := func(build *dsl.Build) bool { return len(listOf(build.Policy)) > 0 }
	if !slices.ContainsFunc(b.config.Builds, hasItems) {
		return nil
	}
	return each(listOf(b.source.Policy), convert)
}

func resourcesOf(p *policy.Policy) []policy.Resource { return p.Resources }
func promptsOf(p *policy.Policy) []policy.Prompt     { return p.Prompts }
func variablesOf(p *policy.Policy) []policy.Variable { return p.Variables }

func (b builder) resource(r policy.Resource) resource {
	served := b.source.Policy.ResourceTool(&r)
	return resource{
		Name:        r.Name,
		position:    b.position(served.Address()),
		Description: r.Description,
		Root:        r.Root,
		Glob:        r.Glob,
		URITemplate: r.URITemplate(),
		Denied:      b.isDenied(r.Root),
		Scopes:      list(r.Scopes),
		Roles:       list(r.Roles),
		Timeout:     r.Timeout.Seconds(),
		MaxResult:   int64(served.MaxResult),
	}
}

// resourcesIn names the resources that offer files of the root. It is nil if no build of the policy has a resource.
func (b builder) resourcesIn(root string) []string {
	names := ifInPolicy(b, resourcesOf, func(r policy.Resource) string { return r.Name })
	return slices.DeleteFunc(names, func(name string) bool { return b.source.Policy.Resource(name).Root != root })
}

func (b builder) prompt(p policy.Prompt) prompt {
	return prompt{
		Name:        p.Name,
		position:    b.position("prompt." + p.Name),
		Description: p.Description,
		Text:        expr.Template(p.Text),
		Attach:      each(p.Attach, expr.Template),
		Resources:   each(offered.Attachable(b.source.Policy, &p), func(r *policy.Resource) string { return r.Name }),
		Params:      each(p.Params, newParam),
		Scopes:      list(p.Scopes),
		Roles:       list(p.Roles),
	}
}

func (b builder) variable(v policy.Variable) variable {
	return variable{Name: v.Name, position: b.position("var." + v.Name), Type: v.Type, Value: jsonValue(v.Value)}
}

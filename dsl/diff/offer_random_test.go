package diff

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// offerGene starts the name of each choice about resources and prompts.
const offerGene = "offer:"

var (
	randomGlobs  = []string{"**", "**/*.pem", "*", "d/*", "d", "d/**", "**/f", "*/*", "/**/*", "**/[aB].*", "*.PEM", "**/a.*"}
	randomScopes = [][]string{nil, {"x"}, {"x", "y"}, {"y"}}
	// offeredFiles are the paths that are tried in each resource.
	offeredFiles = []string{
		"a.pem", "B.PEM", "c.pem", "a.key", "f", "g", "d", "d/a.pem", "d/c.pem", "d/a.key", "d/f", "d/g", "e/f", "e/a.pem", "d/e/f", "d/e/g", "d/e/a.pem", "p/f", "q/f",
	}
	randomAttachments = []policy.Word{
		{{Text: "a:///f"}}, {{Text: "b:///d/a.pem"}}, {{Param: "x"}}, {{Text: "a:///"}, {Param: "x"}}, {{Text: "a:///d/"}, {Param: "x"}, {Text: ".pem"}},
	}
)

// policyWithOffers is a random policy with resources and a prompt. Mostly it has no tool, since a rule about tools could hide one that is missing.
func (g *genes) policyWithOffers() *policy.Policy {
	p := g.policyWithRoles()
	if pick(g, "no tools", true, true, true, false) {
		p.Tools = nil
		g.read = slices.DeleteFunc(g.read, func(name string) bool { return slices.Contains([]string{"t.", "u.", "v."}, name[:min(len(name), 2)]) })
	}
	if len(p.Roots) == 0 {
		return p
	}
	roots := texts(p.Roots, func(root policy.Root) string { return root.Name })
	for _, name := range some(g, offerGene+"resource", []string{"a", "b"}) {
		at := offerGene + name
		p.Resources = append(p.Resources, policy.Resource{
			Name:   name,
			Root:   pick(g, at+".root", roots...),
			Glob:   pick(g, at+".glob", randomGlobs...),
			Scopes: pick(g, at+".scopes", randomScopes...),
			Roles:  g.offerRoles(p, at),
		})
	}
	if pick(g, offerGene+"prompt", true, true, false) {
		p.Prompts = append(p.Prompts, g.prompt(p))
	}
	return p
}

func (g *genes) prompt(p *policy.Policy) policy.Prompt {
	const at = offerGene + "ask"
	prompt := policy.Prompt{
		Name: "ask",
		Params: []policy.Param{{
			Name:     "x",
			Optional: pick(g, at+".optional", false, true),
			Pattern:  pick(g, at+".pattern", "", "[ab]+", "", "a.*"),
		}},
		Text:   policy.Word{{Text: pick(g, at+".text", "Do ", "Undo ")}, {Param: "x"}},
		Scopes: pick(g, at+".scopes", randomScopes...),
		Roles:  g.offerRoles(p, at),
	}
	for _, uri := range randomAttachments {
		if pick(g, at+".attach."+uri.String(), true, false, false, false, false) {
			prompt.Attach = append(prompt.Attach, uri)
		}
	}
	return prompt
}

func (g *genes) offerRoles(p *policy.Policy, at string) []string {
	if pick(g, at+".for everyone", true, false) {
		return nil
	}
	roles := texts(p.Roles, func(role policy.Role) string { return role.Name })
	// The first letter stays when the roles are renamed.
	return slices.DeleteFunc(roles, func(role string) bool { return pick(g, at+".role."+role[:1], true, false) })
}

// startingOfferGenes often puts root q inside root p, and offers all of one of them, since chance seldom does.
// Each value is an index into the choices that are given to pick.
func startingOfferGenes(random *rand.Rand) map[string]int {
	values := map[string]int{}
	if random.IntN(3) == 0 {
		values = map[string]int{"root.p": 2, "root.q": 2, "root.r": 0, "p.path": 0, "q.path": 1, "offer:resource.a": 1, "offer:resource.b": 0, "offer:a.glob": 0}
	}
	return values
}

// randomPairWithOffers makes a policy, and another that differs in one or two choices.
func randomPairWithOffers(random *rand.Rand) (before, after *dsl.Config) {
	for {
		g := &genes{random: random, values: startingOfferGenes(random)}
		old := g.policyWithOffers()
		if _, err := old.Layout(dsl.Nowhere); err != nil || len(old.Resources) == 0 {
			continue
		}
		only := func(part string) []string {
			return slices.DeleteFunc(slices.Clone(g.read), func(name string) bool { return !strings.Contains(name, part) })
		}
		groups := [][]string{only(offerGene), only(offerGene), only(".glob"), only("root."), only(".deny"), only(roleGene), g.read}
		for range oneOf(random, []int{1, 1, 2}) {
			g.values[oneOf(random, oneOf(random, groups))] += 1 + random.IntN(3)
		}
		now := g.policyWithOffers()
		if _, err := now.Layout(dsl.Nowhere); err == nil {
			return &dsl.Config{Builds: []*dsl.Build{{Policy: old}}}, &dsl.Config{Builds: []*dsl.Build{{Policy: now}}}
		}
	}
}

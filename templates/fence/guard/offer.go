package guard

import (
	"context"
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// An offer is a resource or a prompt. Each view has a tool for each offer, apart from
// its listed tools, so that no client can list it or reach it with tools/call.

const (
	// promptLane names the lane of all prompts, as no upstream can be named. A prompt keeps its slot
	// while its attachments wait for theirs, so in the lane of the resources it could wait for itself.
	promptLane = "."
	// promptMemory is the working memory of that lane.
	promptMemory = 4 * MaxWhole
)

// addOffers gives a new view its offers. The caller holds g.settingUp.
func (g *Guard) addOffers(v *view) error {
	for _, rules := range g.offerRules {
		t, err := g.newTool(v, rules)
		if err != nil {
			return fmt.Errorf("%s: %w", rules.Name, err)
		}
		t.handler = g.countingReply(t.handler)
		v.offers = append(v.offers, t)
	}
	return nil
}

// Offers are the tools of a view's resources and prompts, stubs too, in the policy's order.
type Offers []*Tool

// OffersFor returns the caller's offers. A caller whose roles give it no mode has none.
func (g *Guard) OffersFor(caller Caller) Offers {
	v, refusal := g.viewFor(caller)
	if refusal != nil {
		return nil
	}
	return v.offers
}

// OffersUnder returns the offers under one of [Config.Grants], as a caller with every role gets them.
func (g *Guard) OffersUnder(grant policy.Grant) Offers { return g.viewUnder(grant).offers }

// Resource returns the resource that the tool serves, or nil.
func (t *Tool) Resource() *policy.Resource { return t.rules.Resource }

// Prompt returns the prompt that the tool serves, or nil.
func (t *Tool) Prompt() *policy.Prompt { return t.rules.Prompt }

// ResourceOf returns the tool of the resource whose name is the URI's scheme, or nil.
func (o Offers) ResourceOf(uri string) *Tool {
	return o.find(func(t *Tool) bool {
		return t.Resource() != nil && t.Resource() == t.guard.config.Policy.ResourceOf(uri)
	})
}

// Prompt returns the tool of the named prompt, or nil.
func (o Offers) Prompt(name string) *Tool {
	return o.find(func(t *Tool) bool { return t.Prompt() != nil && t.Prompt().Name == name })
}

func (o Offers) find(matches func(*Tool) bool) *Tool {
	if i := slices.IndexFunc(o, matches); i >= 0 {
		return o[i]
	}
	return nil
}

// RefuseURI logs and refuses a URI whose scheme is that of no resource.
func (g *Guard) RefuseURI(ctx context.Context, uri string, request Request) Result {
	g.RecordRefusedResource(ctx, request, policy.ReasonPath, uri)
	// The refusal shows only the start of a long URI, so it is blanked first.
	return Result{Text: policy.RefuseURI(g.Blank(uri)).Error(), IsError: true}
}

// RecordRefusedResource logs a request that was refused before it reached the tool of any resource.
func (g *Guard) RecordRefusedResource(ctx context.Context, request Request, reason policy.Reason, uris ...string) {
	grant, _ := g.grantFor(request.Caller) // A caller who has none is logged without a mode.
	call := g.newAuditedCall(ctx, string(policy.KindResource), request, grant)
	if call == nil {
		return
	}
	arguments := &policy.Arguments{}
	for _, uri := range uris {
		arguments.Paths = append(arguments.Paths, &policy.Value{Text: uri})
	}
	call.setArguments(arguments)
	g.observe(ctx, "", call, verdictRefused, reason)
	_ = g.record(call, verdictRefused, reason) // record has told the operator of a failure
}

// Blank blanks the server's secrets in a client's text, for a transport that repeats it.
func (g *Guard) Blank(text string) string { return g.config.Secrets.Blank(text) }

// URI returns the URI that a resource's tool was sent.
func (c *Call) URI() string { return c.admitted.Fields[policy.URIParam].Text }

// Subscribes reports whether the client wants to hear of changes to the file, and not to read it.
func (c *Call) Subscribes() bool { return c.request.Subscribes }

// Texts returns the text of each argument of a prompt, by name.
func (c *Call) Texts() map[string]string { return c.admitted.Texts() }

// AdmitURI returns the handle of another file of the call's resource, if the caller could read it by that URI.
func (c *Call) AdmitURI(ctx context.Context, uri string) (confine.File, bool) {
	return admitURI(ctx, c.reach, uri)
}

func admitURI(ctx context.Context, reach *confine.Reach, uri string) (confine.File, bool) {
	admitted, refusal := reach.Admit(policy.URIArguments(uri), ctx.Err)
	if refusal != nil {
		return confine.File{}, false
	}
	return reach.File(admitted.Resolved[admitted.Fields[policy.URIParam]]), true
}

// Attach reads a URI for a prompt. It is a call of its own to the resource's tool, by the same
// caller. If that call is refused or fails, Attach returns a result that ends the prompt likewise.
func (c *Call) Attach(ctx context.Context, uri string) (Result, error) {
	resource := c.tool.view.offers.ResourceOf(uri)
	if resource == nil {
		return Result{}, c.tool.Prompt().RefuseAttachment(uri)
	}
	result := resource.Call(ctx, Request{
		Arguments:   policy.URIArguments(uri),
		Caller:      c.Caller,
		TraceParent: c.request.TraceParent,
	})
	if resource.LacksScopes(c.Caller) {
		result.Offered = &Offered{NeededScopes: resource.Scopes()}
	}
	result.Refused = result.Reason()
	return result, nil
}

package generator

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// upstreamFacts sorts the upstreams by name, so that their order does not depend on that of the tools.
func (b *buildReview) upstreamFacts() factList {
	var upstreams factList
	for _, name := range slices.Sorted(maps.Keys(b.upstreams)) {
		upstreams.addList("Upstream "+markdown.Code(name), "", b.upstreams[name])
	}
	return upstreams
}

// describeUpstreams takes each upstream from its first tool, since the model has a copy of it in every tool.
func (b *buildReview) describeUpstreams() map[string]factList {
	upstreams := map[string]factList{}
	for i := range b.policy.Tools {
		tool := &b.policy.Tools[i]
		if upstream := tool.Abilities().Upstream; upstream != nil && upstreams[upstream.Name] == nil {
			upstreams[upstream.Name] = b.describeUpstream(tool)
		}
	}
	return upstreams
}

// describeUpstream says what all tools of a tool's upstream share. What a child writes depends on the tool.
func (b *buildReview) describeUpstream(tool *policy.Tool) factList {
	can := tool.Abilities()
	var facts factList
	if can.Exec != nil {
		facts = b.childFacts(tool, can)
	} else {
		facts = b.remoteFacts(tool, can.Upstream)
	}
	facts.addCode("Protocol revision", can.Upstream.Protocol)
	return facts
}

func (b *buildReview) remoteFacts(tool *policy.Tool, upstream *policy.Upstream) factList {
	token := "none"
	if upstream.Token != "" {
		token = "secret " + markdown.Code(upstream.Token) + ", the same for every caller"
	}
	var facts factList
	facts.addCode("Reached over HTTP at", upstream.URL)
	facts.add("Token", token)
	facts.add("Sandbox", "**none**, since this server does not start it")
	facts.add("Declared paths must lie in", b.rootList(tool.Roots))
	return facts
}

func (b *buildReview) childFacts(tool *policy.Tool, can policy.Abilities) factList {
	exec := can.Exec
	lifetime := "one process lasts between calls and can keep state. Each remote caller has its own"
	if can.Upstream.PerCall {
		lifetime = "a new process for each call"
	}
	reach := cmp.Or(b.rootList(tool.Roots), "none")
	if exec.Unsandboxed {
		reach += ", on the policy's word alone"
	}
	var facts factList
	facts.addCode("Runs", exec.String())
	facts = append(facts, b.startFacts(tool, exec)...)
	facts.add("Lifetime", lifetime)
	facts.add("Reaches roots", reach)
	facts.addList("Environment", ownVariables(exec), variableFacts(exec))
	switch {
	case exec.Unsandboxed:
		facts.add("Sandbox", "**none**")
	case exec.Sandbox != nil:
		facts.add("Sandbox", describeNamedSandbox(exec.Sandbox))
		facts = append(facts, namedGrantFacts(exec)...)
	default:
		facts.add("Sandbox", "the basic one")
		facts = append(facts, sandboxFacts(exec)...)
	}
	return append(facts, optInFacts(exec)...)
}

// upstreamToolFacts says where a tool's calls go, and what they may hold.
func (b *buildReview) upstreamToolFacts(tool *policy.Tool) factList {
	can := tool.Abilities()
	upstream := can.Upstream
	var facts factList
	facts.add("Calls", markdown.Code(upstream.Tool.Name)+" of [upstream](#upstreams) "+markdown.Code(upstream.Name))
	if own := b.describeUpstream(tool); !reflect.DeepEqual(own, b.upstreams[upstream.Name]) {
		facts.addList("**Its upstream has other settings for this tool**", "", own)
	}
	if can.Exec != nil {
		facts = append(facts, b.writeFacts(tool, can.Exec)...)
	}
	if can.Staged {
		facts.add("Scratch, in each mode in which it does not write them", b.rootList(can.Exec.Scratch))
		facts.addList("In each mode", "", b.stagedModeFacts(tool))
		facts = append(facts, b.undoFacts(tool)...)
	}
	facts = append(facts, upstreamParamFacts(tool, upstream)...)
	facts.addList("Locked input schema", "", schemaFacts(upstream.Tool.InputSchema))
	facts.addList("Locked output schema", "", schemaFacts(upstream.Tool.OutputSchema))
	return facts
}

package diff

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) compareTools() {
	for i := range c.now.Tools {
		now := &c.now.Tools[i]
		if old := c.old.tools[now.Name]; old != nil {
			c.compareTool(old, now)
		} else {
			c.wider("tool."+now.Name, "tool %s is new: %s", now.Name, c.now.describeTool(now)).withDetails(now).withExample(hint{tool: now})
			c.addUpstreamTexts(now, now.Params)
		}
	}
	for _, old := range c.old.Tools {
		if c.now.tools[old.Name] == nil {
			c.narrower("tool."+old.Name, "tool %s is removed", old.Name)
		}
	}
}

// isUnknown reports whether the tool is of a kind that this package cannot compare.
// That includes a kind that the model has gained, until it is listed here.
func isUnknown(tool *policy.Tool) bool {
	switch tool.Abilities().Kind {
	case policy.KindFile, policy.KindMemory, policy.KindHistory, policy.KindCommand, policy.KindHandler, policy.KindUpstream,
		policy.KindResource, policy.KindPrompt:
		return false
	default:
		return true
	}
}

const unknownTool = "a tool of an unknown kind, which may do anything"

// describeTool says what a tool is and can do, as in "a built-in that only reads". [ToolDetails] has the rest.
func (s side) describeTool(tool *policy.Tool) string {
	if isUnknown(tool) {
		return unknownTool
	}
	can := tool.Abilities()
	mayChange := func(root string) bool { return s.mayChange(tool, root) }
	changesARoot := can.ChangesRoots && slices.ContainsFunc(tool.Roots, mayChange)
	text := s.describeImplementation(tool) + " " + describeEffect(can, changesARoot)
	if can.Git && changesARoot == can.ChangesRoots {
		text = describeGitTool(tool, changesARoot)
	}
	if can.Exec != nil && !can.Sandboxed {
		text += ", and has no sandbox"
	}
	if tool.Approval {
		text += ", and asks first"
	}
	if tool.ApprovesChanges {
		text += ", and asks before its changes are applied"
	}
	return text
}

// describeImplementation ends with "that" or "which".
func (s side) describeImplementation(tool *policy.Tool) string {
	can := tool.Abilities()
	switch {
	case can.Kind == policy.KindCommand && !can.BuiltIn:
		return "a command, " + s.describeArgv(tool) + ", which"
	case can.Kind == policy.KindCommand && !can.Git:
		// The reader did not write this argv, and learns more from what it is for.
		return "a shell that"
	case can.Kind == policy.KindHandler:
		return "a Go handler that"
	case can.Kind == policy.KindUpstream:
		return fmt.Sprintf("%q of upstream %s, which", can.Upstream.Tool.Name, can.Upstream.Name)
	case tool.Builtin != tool.Name:
		return "the built-in " + tool.Builtin + ", which"
	}
	return "a built-in that"
}

// describeEffect tells a tool that the guard keeps from changing anything from one that only says so.
func describeEffect(can policy.Abilities, changesARoot bool) string {
	switch {
	case can.Opaque && can.Effects.ReadOnly:
		return "claims to be read-only (nothing checks that)"
	case can.Opaque && changesARoot:
		return "can change files, and things outside the roots"
	case can.Opaque:
		return "can change things outside the roots"
	case changesARoot:
		return "can change files"
	case can.ChangesRoots:
		return "an outer pattern keeps from changing its roots"
	}
	return "only reads"
}

// servedAlike reports whether the same code serves two tools of known kinds. Then their settings can be compared.
func servedAlike(old, now *policy.Tool) bool {
	could := old.Abilities()
	can := now.Abilities()
	if could.Kind != can.Kind || could.BuiltIn != can.BuiltIn {
		return false
	}
	return !can.BuiltIn || isSameBuiltin(policy.FindBuiltin(old.Builtin), policy.FindBuiltin(now.Builtin))
}

// isSameBuiltin is also true of two names for one built-in, such as read_file and read_text_file.
func isSameBuiltin(a, b *policy.Builtin) bool {
	if a.Name == b.Name {
		return true
	}
	return a.Handler != "" && a.Handler == b.Handler && reflect.DeepEqual(a.Params, b.Params)
}

func (c *comparison) compareTool(old, now *policy.Tool) {
	at := "tool." + now.Name
	subject := "tool " + now.Name
	if isUnknown(old) || isUnknown(now) {
		c.compareUnknownTool(old, now)
		return
	}
	switch {
	case !servedAlike(old, now):
		c.replaceTool(old, now)
	case upstreamOf(now) != nil:
		c.compareUpstreamTool(old, now)
	default:
		c.compareImplementation(old, now)
	}
	c.compareReach(old, now)
	c.compareLiveness(old, now)
	c.compareStagedModes(old, now)
	c.compareRight(at+".approval", subject, !old.Approval, !now.Approval, "no longer asks the user first", "now asks the user first",
		hint{tool: now, asked: aboutCall})
	// Neither question stands in for the other: one comes before the program runs, and the other shows what it changed.
	c.compareRight(at+".approval", subject, !old.ApprovesChanges, !now.ApprovesChanges,
		"no longer has the user confirm what it changed", "now has the user confirm what it changed", hint{tool: now, asked: aboutChanges})
	c.compareScopes(old, now)
	c.compareRates(at+".rate", subject, old.Rate, now.Rate)
	if old.Timeout != now.Timeout {
		address, owner := c.findLimit(now, "timeout")
		compareLimit(c, address, "the timeout of "+owner, old.Timeout, now.Timeout, policy.FormatDuration)
	}
	if old.MaxResult != now.MaxResult {
		address, owner := c.findLimit(now, "max_result")
		compareLimit(c, address, "the largest result of "+owner, old.MaxResult, now.MaxResult, policy.Size.String)
	}
	c.compareText(at+".refusal", "the refusal of "+subject, old.Refusal, now.Refusal)
	switch {
	case now.Unlisted && !old.Unlisted:
		c.wording(at+".stub", "%s is now unlisted where it is not live", subject)
	case old.Unlisted && !now.Unlisted:
		c.wording(at+".stub", "%s is now listed as a stub where it is not live", subject)
	}
}

// compareUnknownTool reports every change as wider, since nothing shows what a setting means to such a tool.
// It makes no difference that this guard refuses the tool: one that knows the kind would serve it.
func (c *comparison) compareUnknownTool(old, now *policy.Tool) {
	// Two roots can swap names, and then the same list means other roots.
	sameRoots := slices.Equal(c.renamed(old.Roots), now.Roots)
	switch {
	case !isUnknown(old) || !isUnknown(now):
		c.replaceTool(old, now)
	case !sameRoots || !reflect.DeepEqual(old, now):
		c.wider("tool."+now.Name, "tool %s changes, and is %s", now.Name, unknownTool)
	}
}

// replaceTool records that other code now serves the tool.
func (c *comparison) replaceTool(old, now *policy.Tool) {
	c.wider("tool."+now.Name+".builtin", "tool %s was %s; it is now %s", now.Name, c.old.describeTool(old), c.now.describeTool(now)).
		withDetails(now).withExample(hint{tool: now})
	c.addUpstreamTexts(now, now.Params)
}

// compareImplementation compares the settings that have one meaning only if the tools are served alike.
func (c *comparison) compareImplementation(old, now *policy.Tool) {
	at := "tool." + now.Name
	subject := "tool " + now.Name
	can := now.Abilities()
	c.compareParams(paramRef{tool: now}, old.Params, now.Params)
	if can.Exec != nil {
		c.compareExec(now, old.Abilities().Exec, can.Exec)
		c.compareScratch(old, now)
	}
	c.compareClaims(old, now)
	if can.Kind == policy.KindHandler {
		c.compareOutputs(at+".handler", subject, old.Handler.Output, now.Handler.Output)
	}
	c.compareText(at+".title", "the title of "+subject, old.Heading(), now.Heading())
	// A built-in's own description follows from its rights, so it would only repeat another change at length.
	if old.Description != "" || now.Description != "" {
		c.compareText(at+".description", "the description of "+subject, old.Summary(), now.Summary())
	}
}

// findLimit returns where a tool's limit is set, and whose limit that is. So a change in the limits block is told once.
func (c *comparison) findLimit(tool *policy.Tool, attribute string) (address, owner string) {
	at := "tool." + tool.Name
	if c.hasLimitOfUpstream(tool, attribute) {
		address, owner = c.findOwner(tool)
		return address + ".exec." + attribute, owner
	}
	for _, s := range []side{c.now, c.old} {
		for _, block := range []string{at, at + ".exec"} {
			if s.hasAttribute(block, attribute) {
				return block + "." + attribute, "tool " + tool.Name
			}
		}
	}
	return "limits." + attribute, "tools with none of their own"
}

func (c *comparison) compareRates(at, subject string, old, now policy.Rate) {
	if old == now {
		return
	}
	kind := Wider
	if keepsRate(old, now) {
		kind = Narrower
	}
	c.add(kind, at, "the calls to %s go from %s to %s", subject, describeRate(old), describeRate(now))
}

func describeRate(rate policy.Rate) string {
	if rate.Calls == 0 {
		return "unlimited"
	}
	return fmt.Sprintf("%d in %s", rate.Calls, policy.FormatDuration(rate.Per))
}

// keepsRate reports whether every series of calls that the new rate allows is allowed by the old one too.
func keepsRate(old, now policy.Rate) bool {
	if old.Calls == 0 {
		return true
	}
	if now.Calls == 0 {
		return false
	}
	// A caller can use the whole new allowance at the start of each new period. This many start within one old period.
	bursts := (old.Per-1)/now.Per + 1
	// The product may not fit in an int64.
	mostCalls := new(big.Int).Mul(big.NewInt(int64(bursts)), big.NewInt(int64(now.Calls)))
	return mostCalls.Cmp(big.NewInt(int64(old.Calls))) <= 0
}

// compareClaims compares the hints that the stated annotations lead to. Those that
// are derived change with the rights, which are compared on their own.
func (c *comparison) compareClaims(old, now *policy.Tool) {
	if old.Claims == now.Claims {
		return
	}
	at := "tool." + now.Name + ".annotations"
	subject := "tool " + now.Name
	lostReadOnly := old.Claims.ReadOnly == policy.Yes && now.Claims.ReadOnly != policy.Yes
	if lostReadOnly && now.Abilities().Opaque {
		c.wider(at+".read_only", "%s is no longer said to be read-only, and the guard cannot see what it changes", subject)
		return
	}
	// A claim of safety is wider, since a client may stop asking its user because of it.
	compare := func(attribute, claim string, old, now bool) {
		c.compareRight(at+"."+attribute, subject, old, now, "now tells clients that it "+claim, "no longer tells clients that it "+claim)
	}
	withOldClaims := *now
	withOldClaims.Claims = old.Claims
	for i := range c.now.Modes {
		grant := policy.Grant{Mode: &c.now.Modes[i], AllowExec: true}
		before := withOldClaims.Annotations(grant)
		after := now.Annotations(grant)
		compare("read_only", "is read-only", before.ReadOnly, after.ReadOnly)
		compare("destructive", "destroys nothing", !before.Destructive, !after.Destructive)
		compare("idempotent", "is safe to repeat", before.Idempotent, after.Idempotent)
		compare("open_world", "reaches nothing outside", !before.OpenWorld, !after.OpenWorld)
	}
}

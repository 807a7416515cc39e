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
			c.wider("tool."+now.Name, "tool %s is new: %s", now.Name, c.now.describeTool(now)).show(lead{tool: now})
		}
	}
	for _, old := range c.old.Tools {
		if c.now.tools[old.Name] == nil {
			c.narrower("tool."+old.Name, "tool %s is removed", old.Name)
		}
	}
}

func (s side) describeTool(t *policy.Tool) string {
	var text string
	switch {
	case t.Exec != nil:
		text = "a command, " + t.Exec.String()
		if t.Exec.Unsandboxed {
			text += ", with no sandbox"
		} else if t.Exec.Network {
			text += ", with the network"
		}
	case t.Handler != nil:
		text = "a Go handler"
	case t.IsCommand():
		text = "a shell"
	case t.Builtin != t.Name:
		text = "the built-in " + t.Builtin
	default:
		text = "a built-in"
	}
	switch {
	case t.ChangesRoots() && slices.ContainsFunc(t.Roots, func(root string) bool { return s.mayChange(t, root) }):
		text += " that can change files"
	case t.ChangesRoots():
		text += " whose roots an outer pattern keeps it from changing"
	case t.Builtin != "":
		text += " that only reads"
	}
	if t.Approval {
		text += ", and asks first"
	}
	return text
}

// servedAlike is true of two names for one built-in too.
func servedAlike(old, now *policy.Tool) bool {
	if old.Builtin == now.Builtin {
		return (old.Exec == nil) == (now.Exec == nil)
	}
	a, b := policy.FindBuiltin(old.Builtin), policy.FindBuiltin(now.Builtin)
	return a != nil && b != nil && a.Handler != "" && a.Handler == b.Handler && reflect.DeepEqual(a.Params, b.Params)
}

func (c *comparison) compareTool(old, now *policy.Tool) {
	at, subject := "tool."+now.Name, "tool "+now.Name
	if servedAlike(old, now) {
		c.compareParams(now, nil, old.Params, now.Params)
		c.compareExec(old, now)
		c.compareClaims(old, now)
		if now.Handler != nil {
			c.compareOutputs(at+".handler", subject, old.Handler.Output, now.Handler.Output)
		}
		c.text(at+".title", "the title of "+subject, old.Heading(), now.Heading())
		c.text(at+".description", "the description of "+subject, old.Summary(), now.Summary())
	} else {
		c.wider(at+".builtin", "%s was %s; it is now %s", subject, c.old.describeTool(old), c.now.describeTool(now)).show(lead{tool: now})
	}
	c.compareReach(old, now)
	c.compareLiveness(old, now)
	c.right(at+".approval", subject, !old.Approval, !now.Approval, "no longer asks the user first", "now asks the user first")
	c.rights(at+".scopes", subject, now.Scopes, old.Scopes, "no longer needs the scope", "now needs the scope")
	c.compareRates(at+".rate", subject, old.Rate, now.Rate)
	if old.Timeout != now.Timeout {
		address, whose := c.limitAt(now, "timeout")
		bound(c, address, "the timeout of "+whose, old.Timeout, now.Timeout, policy.FormatDuration)
	}
	if old.MaxResult != now.MaxResult {
		address, whose := c.limitAt(now, "max_result")
		bound(c, address, "the largest result of "+whose, old.MaxResult, now.MaxResult, policy.Size.String)
	}
	c.text(at+".refusal", "the refusal of "+subject, old.Refusal, now.Refusal)
	if old.Unlisted != now.Unlisted {
		c.add(Wording, at+".stub", "%s is now %s where it is not live", subject, map[bool]string{true: "unlisted", false: "listed as a stub"}[now.Unlisted])
	}
}

// limitAt finds where a tool's limit is set, so that a change in the limits block is told once.
func (c *comparison) limitAt(t *policy.Tool, attribute string) (address, whose string) {
	at := "tool." + t.Name
	for _, s := range []side{c.now, c.old} {
		for _, block := range []string{at, at + ".exec"} {
			if s.states(block, attribute) {
				return block + "." + attribute, "tool " + t.Name
			}
		}
	}
	return "limits." + attribute, "tools with none of their own"
}

func (c *comparison) compareRates(at, subject string, old, now policy.Rate) {
	describe := func(r policy.Rate) string {
		if r.Calls == 0 {
			return "unlimited"
		}
		return fmt.Sprintf("%d in %s", r.Calls, policy.FormatDuration(r.Per))
	}
	if old == now {
		return
	}
	kind := Wider
	if within(now, old) {
		kind = Narrower
	}
	c.add(kind, at, "the calls to %s go from %s to %s", subject, describe(old), describe(now))
}

// within reports whether no run of calls that keeps to a rate can break the limit.
func within(rate, limit policy.Rate) bool {
	if rate.Calls == 0 || limit.Calls == 0 {
		return limit.Calls == 0
	}
	bursts := big.NewInt(int64((limit.Per-1)/rate.Per + 1))
	return bursts.Mul(bursts, big.NewInt(int64(rate.Calls))).Cmp(big.NewInt(int64(limit.Calls))) <= 0
}

// compareClaims compares the hints that the stated annotations lead to. Those that
// are derived change with the rights, which are compared on their own.
func (c *comparison) compareClaims(old, now *policy.Tool) {
	if old.Claims == now.Claims {
		return
	}
	at, asBefore := "tool."+now.Name+".annotations.", *now
	asBefore.Claims = old.Claims
	if now.Opaque() && old.Claims.ReadOnly == policy.Yes && now.Claims.ReadOnly != policy.Yes {
		c.wider(at+"read_only", "tool %s is no longer said to be read-only, and the guard cannot see what it changes", now.Name)
		return
	}
	for i := range c.now.Modes {
		grant := policy.Grant{Mode: &c.now.Modes[i], AllowExec: true}
		a, b := asBefore.Annotations(grant), now.Annotations(grant)
		claim := func(attribute, safety string, old, now bool) {
			c.right(at+attribute, "tool "+asBefore.Name, old, now, "now tells clients that it "+safety, "no longer tells clients that it "+safety)
		}
		claim("read_only", "is read-only", a.ReadOnly, b.ReadOnly)
		claim("destructive", "destroys nothing", !a.Destructive, !b.Destructive)
		claim("idempotent", "is safe to repeat", a.Idempotent, b.Idempotent)
		claim("open_world", "reaches nothing outside", !a.OpenWorld, !b.OpenWorld)
	}
}

func (c *comparison) compareOutputs(block, subject string, old, now []policy.Param) {
	if len(old) > 0 && len(now) == 0 {
		c.wider(block, "%s now returns any text in place of its fields", subject)
		return
	}
	before, after := byName(old), byName(now)
	for _, field := range now {
		at := block + ".output." + field.Name
		switch was := before[field.Name]; {
		case was == nil || was.Type != field.Type || was.List != field.List:
			c.wider(at, "%s now returns %s, of type %s", subject, field.Name, typeOf(&field))
		case was.Optional != field.Optional || was.Description != field.Description:
			c.add(Wording, at, "%s describes its result %s in other terms: %q", subject, field.Name, field.Description)
			fallthrough
		default:
			c.compareOutputs(at, subject, was.Fields, field.Fields)
		}
	}
	for _, field := range old {
		if after[field.Name] == nil {
			c.narrower(block, "%s no longer returns %s", subject, field.Name)
		}
	}
}

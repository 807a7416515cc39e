package diff

import (
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// comparison gathers the changes of one build. There is a compare method for each part of the
// model. Each takes the old and the new version of its part, and records what differs.
//
// A change is recorded at an address such as "tool.build.exec.argv", which [dsl.Build.Range] turns
// into a file and a line. A subject is how a summary names the part, such as "tool build".
type comparison struct {
	old, now side
	prover   *prover
	// examples holds those found so far in any build, by the summary of their change.
	examples map[string]*Example
	// newName maps the name of each old root that remains to its name now, and oldName is the reverse.
	newName, oldName map[string]string
	// shifts has every remote caller, by its old and its new mode. It is empty unless roles bind callers on some side.
	shifts []modeShift
	// staying are the cohorts that both sides give a mode.
	staying []cohort
	changes []Change
	// indexOf finds a change that is already recorded, such as one that many tools get from a default.
	indexOf map[Change]int
	// usersOf holds the results of nameUsers, by the address of the setting.
	usersOf map[string]phrase
}

func newComparison(old, now side, prover *prover, examples map[string]*Example) *comparison {
	return &comparison{
		old:      old,
		now:      now,
		prover:   prover,
		examples: examples,
		newName:  map[string]string{},
		oldName:  map[string]string{},
		indexOf:  map[Change]int{},
		usersOf:  map[string]phrase{},
	}
}

// addBuild records a build that the old policy does not have.
func (c *comparison) addBuild() {
	address := "server"
	if environment := c.now.build.Environment; environment != "" {
		address = "environment." + environment
	}
	modes := texts(c.now.Modes, func(m policy.Mode) string { return m.Name })
	roots := texts(c.now.Roots, func(r policy.Root) string { return r.Name + " (" + describePlace(&r) + ")" })
	tools := texts(c.now.Tools, func(t policy.Tool) string { return t.Name })
	c.wider(address, "the build is new, with %s (%s)%s; modes %s; roots %s",
		count(len(tools), "tool"), shortList(tools), c.now.describeOffers(), commaList(modes), commaList(roots)).withExample(hint{})
	for i := range c.now.Tools {
		c.addUpstreamTexts(&c.now.Tools[i], nil)
	}
	c.addPromptTexts()
}

func (c *comparison) compareBuild() {
	if c.old.Server != c.now.Server {
		// Clients know the server by its name, so every call to the renamed one is new.
		old := c.old
		c.old = emptySide()
		c.wider("server", "server %s is now %s, so the build is a new one", old.Server, c.now.Server).withExample(hint{})
		c.old = old
	}
	c.sortCallers()
	// Roots come first, since the rest needs to know how they were renamed.
	c.compareRoots()
	c.compareModes()
	c.compareSecrets()
	c.compareHandlerVariables()
	c.compareTools()
	c.compareOffers()
	c.compareRoles()
	c.compareTrustedRepositories()
	c.compareServer()
	c.compareTests()
}

// recordedChange is a change that has been recorded, and may still get an example.
type recordedChange struct {
	comparison *comparison
	index      int
}

func (c *comparison) add(kind Kind, address, format string, args ...any) recordedChange {
	return c.addAt(kind, c.now.positionOf(address), Text{}, format, args...)
}

// addAt records a change, unless the same one is already there.
func (c *comparison) addAt(kind Kind, at position, text Text, format string, args ...any) recordedChange {
	summary := phrasef(format, args...)
	change := newChange(c.now.build, kind, at, summary.whole)
	change.Text = text
	if summary.brief != summary.whole {
		change.Brief = summary.brief
	}
	index, ok := c.indexOf[change]
	if !ok {
		index = len(c.changes)
		c.indexOf[change] = index
		c.changes = append(c.changes, change)
	}
	return recordedChange{comparison: c, index: index}
}

func (c *comparison) wider(address, format string, args ...any) recordedChange {
	return c.add(Wider, address, format, args...)
}

func (c *comparison) narrower(address, format string, args ...any) {
	c.add(Narrower, address, format, args...)
}

func (c *comparison) wording(address, format string, args ...any) {
	c.add(Wording, address, format, args...)
}

// withDetails adds the details of a tool of the new policy. The change must not be recorded a second time.
func (r recordedChange) withDetails(tool *policy.Tool) recordedChange {
	r.comparison.changes[r.index].Tool = r.comparison.now.detailsOf(tool)
	return r
}

// withExample gives a widening the first example that one of the hints leads to, if there is any.
func (r recordedChange) withExample(hints ...hint) {
	c := r.comparison
	change := &c.changes[r.index]
	needsExample := change.Kind == Wider && change.Example == nil
	canJudgeCalls := c.old.layout != nil && c.now.layout != nil
	if !needsExample || !canJudgeCalls {
		return
	}
	// Builds that share a change share its example, where that holds in each.
	if known := c.examples[change.Summary]; known != nil && c.isNewlyAllowed(known) {
		change.Example = known
		return
	}
	for _, h := range hints {
		if example := c.findExample(h); example != nil {
			change.Example = c.withCaller(example)
			c.examples[change.Summary] = change.Example
			return
		}
	}
}

// compareText compares a text that the model reads.
func (c *comparison) compareText(address, subject, old, now string) {
	if old == now {
		return
	}
	if now == "" {
		c.wording(address, "%s is removed", subject)
	} else {
		c.wording(address, "%s is now %q", subject, now)
	}
}

// compareRight compares a switch that allows something when it is on.
// In the summary, the subject is followed by gained or by lost.
func (c *comparison) compareRight(address, subject string, old, now bool, gained, lost string, hints ...hint) {
	switch {
	case now && !old:
		c.wider(address, "%s %s", subject, gained).withExample(hints...)
	case old && !now:
		c.narrower(address, "%s %s", subject, lost)
	}
}

// compareRights compares lists in which each item allows something.
// In the summary, the subject is followed by gained or by lost, and then by the items.
func (c *comparison) compareRights(address, subject string, old, now []string, gained, lost string) {
	if added := without(now, old); len(added) > 0 {
		c.wider(address, "%s %s %s", subject, gained, quotedList(added))
	}
	if removed := without(old, now); len(removed) > 0 {
		c.narrower(address, "%s %s %s", subject, lost, quotedList(removed))
	}
}

// compareLimit compares an upper limit, of which zero means none.
func compareLimit[T ~int | ~int64](c *comparison, address, subject string, old, now T, format func(T) string, hints ...hint) {
	if old == now {
		return
	}
	switch {
	case now == 0:
		c.wider(address, "%s is no longer limited (was %s)", subject, format(old)).withExample(hints...)
	case old == 0:
		c.narrower(address, "%s is now limited to %s", subject, format(now))
	case now > old:
		c.wider(address, "%s rises from %s to %s", subject, format(old), format(now)).withExample(hints...)
	default:
		c.narrower(address, "%s falls from %s to %s", subject, format(old), format(now))
	}
}

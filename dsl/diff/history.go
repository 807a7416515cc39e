package diff

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// compareHistory compares what can be undone in a root. Less history is wider, since a call
// can then destroy more for good. More is narrower, unless the model has a tool that uses it.
func (c *comparison) compareHistory(root *policy.Root, old, now *policy.History) {
	at := "root." + root.Name + ".history"
	subject := "root " + root.Name
	switch {
	case old == nil && now == nil:
		return
	case now == nil:
		c.wider(at, "changes to %s can no longer be undone", subject)
	case old == nil:
		c.narrower(at, "changes to %s can now be undone", subject)
	default:
		compareRetention(c, at+".keep", "the life of the history of "+subject, old.Keep, now.Keep, policy.FormatDuration)
		compareRetention(c, at+".max_size", "the size of the history of "+subject, old.MaxSize, now.MaxSize, policy.Size.String)
	}
	if keepsHistory(now, old) {
		return
	}
	for i := range c.now.Tools {
		tool := &c.now.Tools[i]
		if tool.Abilities().Kind == policy.KindHistory && slices.Contains(tool.Roots, root.Name) {
			c.wider(at, "tool %s now reaches more of the earlier changes to %s", tool.Name, subject)
		}
	}
}

// compareRetention compares a bound on what the history keeps.
func compareRetention[T ~int64](c *comparison, address, subject string, old, now T, format func(T) string) {
	switch {
	case now < old:
		c.wider(address, "%s falls from %s to %s", subject, format(old), format(now))
	case now > old:
		c.narrower(address, "%s rises from %s to %s", subject, format(old), format(now))
	}
}

// keepsHistory reports whether the new history keeps all that the old one does. Either may be nil.
func keepsHistory(old, now *policy.History) bool {
	if old == nil {
		return true
	}
	return now != nil && now.Keep >= old.Keep && now.MaxSize >= old.MaxSize
}

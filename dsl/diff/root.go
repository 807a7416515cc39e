package diff

import (
	"reflect"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) compareRoots() {
	// A root that keeps its place is the same root, so that a rename is no change.
	c.pairRoots(func(r *policy.Root) string { return r.Name + " " + describePlace(r) })
	c.pairRoots(describePlace)
	c.pairRoots(func(r *policy.Root) string { return r.Name })

	for i := range c.now.Roots {
		now := &c.now.Roots[i]
		if old := c.old.Root(c.oldName[now.Name]); old != nil {
			c.compareRoot(old, now)
		} else {
			c.addRoot(now)
		}
	}
	for i := range c.old.Roots {
		if old := &c.old.Roots[i]; c.newName[old.Name] == "" {
			c.removeRoot(old)
		}
	}
}

// addRoot records a new root. A mode that writes it is a change of its own.
func (c *comparison) addRoot(root *policy.Root) {
	denied := phrasef("nothing")
	patterns := slices.DeleteFunc(slices.Clone(root.Deny), isException)
	if len(patterns) > 0 {
		denied = namePatterns(patterns, root.Deny)
	}
	if exceptions := without(root.Deny, patterns); len(exceptions) > 0 {
		denied = phrasef("%s, less %s", denied, namePatterns(exceptions, root.Deny))
	}
	c.wider("root."+root.Name, "root %s is new, at %s; its own list denies %s; it is reached by %s", root.Name, describePlace(root), denied, c.now.nameUsersOf(root)).
		withExample(hint{root: root, files: tellingFilesOf(root)}, hint{root: root})
}

// nameUsersOf names the tools and the resources that reach the root.
func (s side) nameUsersOf(root *policy.Root) phrase {
	var tools []string
	for _, tool := range s.Tools {
		if slices.Contains(tool.Roots, root.Name) {
			tools = append(tools, tool.Name)
		}
	}
	resources := texts(s.resourcesIn(root), func(tool *policy.Tool) string { return tool.Resource.Name })
	switch {
	case len(resources) == 0:
		return nameTools(tools)
	case len(tools) == 0:
		return phrasef("%s", named("resource", resources))
	}
	return phrasef("%s, and by %s", nameTools(tools), named("resource", resources))
}

// pairRoots pairs each old root with a new one that has the same key, among those that are not paired yet.
func (c *comparison) pairRoots(key func(*policy.Root) string) {
	unpaired := map[string]string{}
	for _, old := range c.old.Roots {
		if c.newName[old.Name] == "" {
			unpaired[key(&old)] = old.Name
		}
	}
	for _, now := range c.now.Roots {
		itsKey := key(&now)
		oldName, ok := unpaired[itsKey]
		if ok && c.oldName[now.Name] == "" {
			c.newName[oldName] = now.Name
			c.oldName[now.Name] = oldName
			delete(unpaired, itsKey)
		}
	}
}

// renamed returns what old roots are called now, and leaves out those that are gone.
func (c *comparison) renamed(oldNames []string) []string {
	var names []string
	for _, oldName := range oldNames {
		if name := c.newName[oldName]; name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (c *comparison) compareRoot(old, now *policy.Root) {
	at := "root." + now.Name
	subject := "root " + now.Name
	if hasUnknownStore(old) && hasUnknownStore(now) {
		// Nothing shows what a setting means to such a store, so any change may allow more.
		if !reflect.DeepEqual(old, now) {
			c.wider(at, "%s changes, and is in %s", subject, unknownStore)
		}
		return
	}
	c.comparePlaces(old, now)
	c.comparePatterns(now, denyList, old.Deny, now.Deny)
	c.comparePatterns(now, protectList, old.Protect, now.Protect)
	ignoresLess := len(c.prover.lost(old.Ignore, now.Ignore)) > 0
	ignoresMore := len(c.prover.lost(now.Ignore, old.Ignore)) > 0
	if ignoresLess || ignoresMore {
		c.wording(at+".ignore", "%s leaves other files out of trees and searches: ignore is now %s", subject, namePatterns(now.Ignore, now.Ignore))
	}
	c.compareRight(at+".create", subject, old.Create, now.Create, "is now created if it is missing", "is no longer created if it is missing")
	// The hint holds a long text, so it is made only if it may be needed.
	if old.MaxFileSize != now.MaxFileSize {
		compareLimit(c, at+".max_file_size", "the size of a file written in "+subject, old.MaxFileSize, now.MaxFileSize, policy.Size.String,
			hint{root: now, content: longerThan(int64(old.MaxFileSize))})
	}
	compareLimit(c, at+".quota", "the total size of "+subject, old.Quota, now.Quota, policy.Size.String)
	compareLimit(c, at+".expire_after", "the life of a file in "+subject, old.ExpireAfter, now.ExpireAfter, policy.FormatDuration)
	c.compareRight(at+".reject_secrets", subject, !old.RejectSecrets, !now.RejectSecrets,
		"no longer rejects secrets", "now rejects secrets", hint{root: now, content: fakeAccessKey})
	c.compareHistory(now, old.History, now.History)
	c.compareRight(at+".per_user", subject, !old.PerUser, !now.PerUser, "is now shared by all users, so each reaches what the others store", "is now separate for each user")
}

// fakeAccessKey looks like the id of an AWS key, so reject_secrets refuses it.
var fakeAccessKey = sample.String("AKIA" + strings.Repeat("X", 16))

// comparePlaces compares where a root is, who can move it, and what clients call it.
func (c *comparison) comparePlaces(old, now *policy.Root) {
	at := "root." + now.Name
	subject := "root " + now.Name
	if describePlace(old) != describePlace(now) {
		address := at + ".store"
		if isFolder(now) {
			address = at + ".path"
		}
		guardedBefore := c.prover.pathsMatching(slices.Concat(old.Deny, old.Protect))
		c.wider(address, "%s moves from %s to %s%s", subject, describePlace(old), describePlace(now), c.now.describeWriters(now)).
			withExample(hint{root: now, files: tellingFilesOf(now)}, hint{root: now}, hint{root: old}, hint{root: now, files: guardedBefore})
	}
	if old.Env != now.Env {
		if now.Env == "" {
			c.narrower(at+".env", "%s can no longer be moved by %s", subject, old.Env)
		} else {
			c.wider(at+".env", "%s can now be pointed at any folder by %s", subject, now.Env)
		}
	}
	if old.Mount != now.Mount {
		if now.Mount == "" {
			c.wider(at+".mount", "%s is no longer mounted at %q, so clients see its real path", subject, old.Mount).withExample(hint{root: now})
		} else {
			c.wider(at+".mount", "%s is now reached as %q", subject, now.Mount).withExample(hint{root: now})
		}
	}
}

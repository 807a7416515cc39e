package diff

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// canonical is the same for two spellings of a path only if they mean one place wherever the server starts.
func canonical(file string) string {
	file = filepath.ToSlash(file)
	switch {
	case file == "" || filepath.IsAbs(file) || path.IsAbs(file):
		return path.Clean(file)
	case file == "~" || strings.HasPrefix(file, "~/"):
		return strings.TrimSuffix("~/"+path.Clean("."+file[1:]), "/.")
	}
	return strings.TrimSuffix("./"+path.Clean(file), "/.")
}

// location says where a root's files are, and is what identifies it.
func location(r *policy.Root) string {
	switch {
	case r.Store == nil:
		return fmt.Sprintf("%q", canonical(r.Path))
	case r.Store.SQLitePath != "":
		return fmt.Sprintf("SQLite at %q", canonical(r.Store.SQLitePath))
	}
	return fmt.Sprintf("PostgreSQL at %q", "$"+r.Store.PostgresDSNEnv)
}

func folder(r *policy.Root) string { return filepath.ToSlash(dsl.Nowhere.Expand(r.Path)) }

func encloses(outer, inner *policy.Root) bool {
	return outer.Store == nil && inner.Store == nil && policy.Contains(folder(outer), folder(inner))
}

// pairRoots pairs roots by where they are, so that a rename is no change, and the rest by name.
func (c *comparison) pairRoots() {
	c.became, c.was = map[string]string{}, map[string]string{}
	pair := func(key func(*policy.Root) string) {
		unpaired := map[string]string{}
		for _, old := range c.old.Roots {
			if c.became[old.Name] == "" {
				unpaired[key(&old)] = old.Name
			}
		}
		for _, now := range c.now.Roots {
			if old := unpaired[key(&now)]; old != "" && c.became[old] == "" && c.was[now.Name] == "" {
				c.became[old], c.was[now.Name] = now.Name, old
			}
		}
	}
	pair(func(r *policy.Root) string { return r.Name + " " + location(r) })
	pair(location)
	pair(func(r *policy.Root) string { return r.Name })
}

// kept renames old roots to what they are called now, and leaves out those that are gone.
func (c *comparison) kept(old []string) []string {
	return slices.DeleteFunc(names(old, func(name string) string { return c.became[name] }), func(name string) bool { return name == "" })
}

func (c *comparison) compareRoots() {
	c.pairRoots()
	for i := range c.now.Roots {
		now := &c.now.Roots[i]
		if old := c.old.Root(c.was[now.Name]); old != nil {
			c.compareRoot(old, now)
		} else {
			c.wider("root."+now.Name, "root %s is new, at %s", now.Name, location(now)).show(lead{root: now})
		}
	}
	for i := range c.old.Roots {
		if old := &c.old.Roots[i]; c.became[old.Name] == "" {
			c.removeRoot(old)
		}
	}
}

func (c *comparison) compareRoot(old, now *policy.Root) {
	at, subject, inside := "root."+now.Name, "root "+now.Name, lead{root: now}
	if location(old) != location(now) {
		address := at + ".path"
		if now.Store != nil {
			address = at + ".store"
		}
		c.wider(address, "%s moves from %s to %s", subject, location(old), location(now)).
			show(inside, lead{root: old}, lead{root: now, files: pathsOf(c.proofs.lost(slices.Concat(old.Deny, old.Protect), nil, ""))})
	}
	switch {
	case old.Env == now.Env:
	case now.Env == "":
		c.narrower(at+".env", "%s can no longer be moved by %s", subject, old.Env)
	default:
		c.wider(at+".env", "%s can now be pointed at any folder by %s", subject, now.Env)
	}
	switch {
	case old.Mount == now.Mount:
	case now.Mount == "":
		c.wider(at+".mount", "%s is no longer mounted at %q, so clients see its real path", subject, old.Mount).show(inside)
	default:
		c.wider(at+".mount", "%s is now reached as %q", subject, now.Mount).show(inside)
	}
	c.comparePatterns(now, "deny", "denies", old.Deny, now.Deny)
	c.comparePatterns(now, "protect", "protects", old.Protect, now.Protect)
	if len(c.proofs.lost(old.Ignore, now.Ignore, ""))+len(c.proofs.lost(now.Ignore, old.Ignore, "")) > 0 {
		c.add(Wording, at+".ignore", "%s leaves other files out of trees and searches: ignore is now %s", subject, quoteAll(now.Ignore))
	}
	c.right(at+".create", subject, old.Create, now.Create, "is now created if it is missing", "is no longer created if it is missing")
	if old.MaxFileSize != now.MaxFileSize {
		bound(c, at+".max_file_size", "the size of a file written in "+subject, old.MaxFileSize, now.MaxFileSize, policy.Size.String,
			lead{root: now, content: longerThan(int64(old.MaxFileSize))})
	}
	bound(c, at+".quota", "the total size of "+subject, old.Quota, now.Quota, policy.Size.String)
	bound(c, at+".expire_after", "the life of a file in "+subject, old.ExpireAfter, now.ExpireAfter, policy.FormatDuration)
	c.right(at+".reject_secrets", subject, !old.RejectSecrets, !now.RejectSecrets, "no longer rejects secrets", "now rejects secrets",
		lead{root: now, content: sample.String("AKIA" + strings.Repeat("X", 16))})
	c.right(at+".per_user", subject, !old.PerUser, !now.PerUser, "is now shared by all users", "is now separate for each user")
}

func (c *comparison) comparePatterns(root *policy.Root, attribute, verb string, old, now []string) {
	if slices.Equal(old, now) {
		return
	}
	at := "root." + root.Name + "." + attribute
	losses, gains := c.proofs.lost(old, now, ""), c.proofs.lost(now, old, "")
	if len(losses) > 0 {
		summary := "no longer " + verb
		switch texts := patternsOf(losses); {
		case len(pathsOf(losses)) == 0:
			summary = "cannot be shown to still " + attribute + " all that matches"
		case len(without(texts, now)) < len(texts):
			summary += " all that matches"
		}
		summary += " " + quoteAll(patternsOf(losses))
		if added := slices.DeleteFunc(without(now, old), func(text string) bool { return text[0] != '!' }); len(added) > 0 {
			summary += ", and now excepts " + quoteAll(added)
		}
		c.wider(at, "root %s %s", root.Name, summary).show(lead{root: root, files: pathsOf(losses), writes: attribute == "protect"})
	} else if attribute == "protect" {
		if ways := c.proofs.unguarded(old, now, ""); len(ways) > 0 {
			c.wider(at, "root %s no longer keeps a link on the way to %s from being moved or deleted", root.Name, quoteAll(ways))
		}
	}
	if len(gains) > 0 {
		if texts := patternsOf(gains); len(without(texts, old)) < len(texts) {
			verb += " more of"
		}
		c.narrower(at, "root %s now %s %s", root.Name, verb, quoteAll(patternsOf(gains)))
	}
}

func patternsOf(losses []loss) []string {
	return without(names(losses, func(l loss) string { return l.pattern }), nil)
}

// pathsOf returns the paths that may show the losses. A file in a folder comes before the folder itself.
func pathsOf(losses []loss) []string {
	var paths []string
	for _, l := range losses {
		if strings.HasSuffix(l.path, "/") {
			paths = append(paths, l.path+exampleName)
		}
		paths = append(paths, l.path)
	}
	return without(paths, []string{""})
}

package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
)

// lockUpdate is the lock that the upstreams' lists call for.
type lockUpdate struct {
	file lock.File
	// changes say how it differs from the old one.
	changes []string
	// problems are about the allowed tools that cannot be locked.
	problems []string
}

// updateLock takes nil for a policy that has no lock yet.
func updateLock(old *lock.File, sources []*upstreamSource) *lockUpdate {
	update := &lockUpdate{}
	unused := unusedEntries(old, sources)
	for _, source := range sources {
		before := old.Find(source.Name, source.Argv, source.URL)
		if source.policy == nil {
			if before != nil {
				update.file.Upstreams = append(update.file.Upstreams, *before)
			}
			continue
		}
		// An unused entry with this name is most likely the same server with its earlier argv or URL.
		earlier := slices.IndexFunc(unused, func(entry *lock.Upstream) bool { return entry.Name == source.Name })
		switch {
		case before != nil:
		case earlier >= 0:
			before = unused[earlier]
			unused = slices.Delete(unused, earlier, earlier+1)
			update.note(source, "its source changed from %s to %s", sourceText(before.Argv, before.URL), sourceText(source.Argv, source.URL))
		default:
			update.note(source, "added, with protocol %s", source.protocol)
		}
		update.addEntry(source, before)
	}
	for _, entry := range unused {
		update.changes = append(update.changes,
			fmt.Sprintf("upstream %.80s: removed, since the policy does not have it with %s", entry.Name, sourceText(entry.Argv, entry.URL)))
	}
	return update
}

func unusedEntries(old *lock.File, sources []*upstreamSource) []*lock.Upstream {
	if old == nil {
		return nil
	}
	var unused []*lock.Upstream
	for _, entry := range old.Upstreams {
		if !slices.ContainsFunc(sources, func(s *upstreamSource) bool { return s.is(entry.Name, entry.Argv, entry.URL) }) {
			unused = append(unused, &entry)
		}
	}
	return unused
}

func sourceText(argv []string, url string) string {
	if url != "" {
		return url
	}
	return fmt.Sprintf("%q", argv)
}

func (u *lockUpdate) note(source *upstreamSource, format string, args ...any) {
	u.changes = append(u.changes, source.title+": "+fmt.Sprintf(format, args...))
}

// addEntry adds the entry of an upstream that has been listed. Before is its old entry, or nil.
func (u *lockUpdate) addEntry(source *upstreamSource, before *lock.Upstream) {
	entry := lock.Upstream{Name: source.Name, Argv: source.Argv, URL: source.URL, Protocol: source.protocol}
	if before != nil && before.Protocol != entry.Protocol {
		u.note(source, "its protocol changed from %s to %s", before.Protocol, entry.Protocol)
	}
	for _, name := range source.Tools {
		if source.listed[name] == nil {
			suggestion := dsl.Suggest(name, slices.Sorted(maps.Keys(source.listed)))
			u.problems = append(u.problems, fmt.Sprintf("%s has no tool %q. %.1000s", source.title, name, suggestion))
			continue
		}
		tool, err := source.tool(name)
		if err != nil {
			u.problems = append(u.problems, fmt.Sprintf("%s: the definition of %q cannot be used: %v", source.title, name, err))
			continue
		}
		entry.Tools = append(entry.Tools, u.merge(source, before.Tool(name), tool))
	}
	if before != nil {
		for _, tool := range before.Tools {
			if !slices.Contains(source.Tools, tool.Name) {
				u.note(source, "removed %.80q, which is no longer allowed", tool.Name)
			}
		}
	}
	u.file.Upstreams = append(u.file.Upstreams, entry)
}

// merge notes how a tool changed, and returns what to lock. A schema that means the same keeps its old text.
func (u *lockUpdate) merge(source *upstreamSource, before *lock.Tool, now lock.Tool) lock.Tool {
	if before == nil {
		u.note(source, "added %q", now.Name)
		return now
	}
	// A schema that cannot be used may be mended by just the keywords that are otherwise no change.
	if before.Check() != nil {
		u.note(source, "replaced the unusable definition of %q", now.Name)
		return now
	}
	if parts := before.Changes(&now); len(parts) > 0 {
		u.note(source, "changed %q: %s", now.Name, strings.Join(parts, ", "))
	}
	if lock.SameSchema(before.InputSchema, now.InputSchema) {
		now.InputSchema = before.InputSchema
	}
	if lock.SameSchema(before.OutputSchema, now.OutputSchema) {
		now.OutputSchema = before.OutputSchema
	}
	return now
}

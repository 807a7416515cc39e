package history

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// list serves list_changes. It loads one entry at a time, and none once the reply is full.
func (t tool) list(ctx context.Context, call *guard.Call) (guard.Result, error) {
	headings, err := t.state.Headings()
	if err != nil {
		return guard.Result{}, err
	}
	t.summaries.keepOnly(headings)
	headings = t.ownHeadings(call, headings)
	// This is enough for what noteOlder returns.
	const lastLineRoom = 64
	room := call.MaxResult - lastLineRoom
	var lines []string
	for i, heading := range headings {
		summary, err := t.summaryOf(ctx, call, heading)
		if err != nil {
			return guard.Result{}, err
		}
		if summary == "" {
			continue
		}
		line := fmt.Sprintf("%s %s %s %s", heading.ID, timeOf(heading), plaintext.Printable(heading.Origin.Tool), summary)
		if heading.UndoneBy != "" {
			line += " (undone)"
		}
		room -= len(line) + len("\n")
		if room < 0 && len(lines) > 0 {
			lines = append(lines, t.noteOlder(len(headings)-i))
			break
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		return guard.Text("No changes found"), nil
	}
	return guard.Text(strings.Join(lines, "\n")), nil
}

// noteOlder returns the last line of a full reply. The count is of entries that have not
// been loaded, so it is left out if some of them could be in a hidden root.
func (t tool) noteOlder(count int) string {
	if caller := t.setup.Grant.Caller; caller != nil && len(caller.HiddenRoots) > 0 {
		return "[Older changes are not shown.]"
	}
	return fmt.Sprintf("[Older changes not shown: %d.]", count)
}

// summaryOf returns the paths in an entry's line, or "" if the caller may not know of the entry.
func (t tool) summaryOf(ctx context.Context, call *guard.Call, heading state.Heading) (string, error) {
	if summary, found := t.summaries.get(heading); found {
		return summary, nil
	}
	if err := reserveFor(ctx, call, heading); err != nil {
		return "", err
	}
	// Another call may have read the entry while this one waited.
	if summary, found := t.summaries.get(heading); found {
		return summary, nil
	}
	entry, found := t.loadInRoots(call, heading)
	if !found {
		return "", nil
	}
	summary := viewOf(call).summary(entry)
	if heading.FileSize > smallEntry {
		t.summaries.put(heading, summary)
	}
	return summary, nil
}

// summaries remembers how one tool shows the large entries, each of which can take a second to read.
// Only the caller who made an entry is shown it, and each set of hidden roots has its own tool. So the caller is no part of the key.
type summaries struct {
	mutex   sync.Mutex
	byEntry map[entryVersion]string
}

// entryVersion changes with an entry's file, which grows while its call runs.
type entryVersion struct {
	id       string
	size     int64
	unixNano int64
}

func versionOf(heading state.Heading) entryVersion {
	return entryVersion{id: heading.ID, size: heading.FileSize, unixNano: heading.FileTime.UnixNano()}
}

func (s *summaries) get(heading state.Heading) (summary string, found bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	summary, found = s.byEntry[versionOf(heading)]
	return summary, found
}

func (s *summaries) put(heading state.Heading, summary string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.byEntry[versionOf(heading)] = summary
}

// keepOnly forgets the entries that have changed or are gone.
func (s *summaries) keepOnly(headings []state.Heading) {
	current := map[entryVersion]bool{}
	for _, heading := range headings {
		if heading.FileSize > smallEntry {
			current[versionOf(heading)] = true
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.byEntry, func(version entryVersion, _ string) bool { return !current[version] })
}

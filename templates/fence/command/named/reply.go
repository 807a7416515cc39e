package named

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command/child"
	"github.com/fencegen/fencegen/templates/fence/command/stage"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	changedNothing = "nothing"
	// maxNames is how many paths a summary names.
	maxNames = 5
	// maxNameLength is the most bytes that a summary shows of one path.
	maxNameLength = 120
)

// reply returns the heading, the output and the server's own lines. changed completes the line "Changed: ".
// That line comes last, so that a command which prints one like it cannot pass for the server.
func (c *call) reply(heading, changed string) guard.Result {
	var last string
	if c.uses(scratch) {
		last += "\nDiscarded: " + c.summarize(scratch)
	}
	if c.uses(written) {
		last += "\nChanged: " + changed
	}
	notes := c.command.Report(c.causes, child.HintRoom(c.maxResult)) + last
	if c.answer != nil {
		return c.answerUnder(strings.TrimSpace(heading)).WithTrailer(strings.TrimPrefix(notes, "\n"))
	}
	text := c.output.Reply(heading, notes, c.maxResult)
	return guard.Result{Text: text, IsError: c.failed, Uncut: true}
}

// answerUnder returns an upstream's answer. A heading says why that did not take effect, and so comes first.
func (c *call) answerUnder(heading string) guard.Result {
	if heading == "" {
		return *c.answer
	}
	text := heading + "\nThe upstream had answered:\n" + c.answer.AllText()
	return guard.Result{Text: text, IsError: true, Uncut: true}
}

func (c *call) uses(wanted use) bool {
	return slices.ContainsFunc(c.launch.Folders, func(folder confine.Folder) bool { return c.useOf(folder) == wanted })
}

// summarize counts the changes to the roots of one use, and names the first few.
func (c *call) summarize(of use) string {
	var added, modified, deleted, touched int
	var names, touchedNames []string
	for _, r := range c.roots {
		if r.use != of {
			continue
		}
		if r.changes == nil {
			return "all that it wrote"
		}
		for _, change := range r.changes.List {
			added += change.Added
			deleted += change.Deleted
			// A long name is cut, which must not split a secret.
			name := c.setup.Secrets.Blank(c.nameOf(r, change.Path))
			if change.Mode.IsDir() {
				name = strings.TrimSuffix(name, "/") + "/"
			}
			switch change.Kind {
			case stage.Touched:
				touched++
				touchedNames = append(touchedNames, name)
				continue
			case stage.Modified, stage.ModeChanged:
				modified++
			}
			names = append(names, name)
		}
	}
	var counts []string
	for _, kind := range []struct {
		count int
		word  string
	}{
		{count: added, word: "added"},
		{count: modified, word: "modified"},
		{count: deleted, word: "deleted"},
		{count: touched, word: "touched"},
	} {
		if kind.count > 0 {
			counts = append(counts, strconv.Itoa(kind.count)+" "+kind.word)
		}
	}
	if len(counts) == 0 {
		return changedNothing
	}
	// A program such as sed -i touches many files and changes few, and those few matter most.
	return strings.Join(counts, ", ") + ": " + listNames(append(names, touchedNames...))
}

// listNames quotes the first few names, and counts the rest.
func listNames(names []string) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxNames)] {
		shown := strconv.Quote(guard.Cut(name, maxNameLength))
		if len(name) > maxNameLength {
			shown += "…"
		}
		quoted = append(quoted, shown)
	}
	list := strings.Join(quoted, ", ")
	if len(names) > maxNames {
		list += fmt.Sprintf(" and %d more", len(names)-maxNames)
	}
	return list
}

// nameOf returns a path in a root as the model could send it to a file tool with the same roots.
func (c *call) nameOf(r *root, relative string) string {
	isBaseOfRelativePaths := r == c.roots[0] && r.folder.Root.Mount == ""
	if isBaseOfRelativePaths {
		return cmp.Or(relative, ".")
	}
	return policy.Join(r.folder.Absolute(), relative)
}

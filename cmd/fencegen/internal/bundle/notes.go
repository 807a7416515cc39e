package bundle

import (
	"fmt"
	"strings"

	"github.com/fencegen/fencegen/templates/escape"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Summary returns the lines that tell the author of a bundle what its users will get.
func (b *Bundle) Summary() string {
	lines := []string{fmt.Sprintf("It is unsigned, and runs only on %s on %s. GOOS and GOARCH pick another system.", b.target.system(), b.target.Arch)}
	var titles []string
	for _, s := range b.settings {
		titles = append(titles, s.Title)
	}
	if len(titles) > 0 {
		lines = append(lines, "It asks for: "+strings.Join(titles, ", ")+".")
	}
	lines = append(lines, b.notes()...)
	return strings.Join(lines, "\n") + "\n"
}

// notes say what the settings do not show. They are for the author and the user alike, and each is one line.
func (b *Bundle) notes() []string {
	var notes []string
	for _, root := range b.policy.Roots {
		if root.StoreKind() == policy.StoreFolder && root.Env == "" {
			notes = append(notes, fmt.Sprintf("Root %s is always %s: it has no env, so it is not asked for.", root.Name, escape.Printable(root.Path)))
		}
	}
	if len(b.policy.Roles) > 0 {
		notes = append(notes, "Roles bind nothing here: whoever installs the bundle can pick any mode, and has all its tools and roots.")
	}
	return append(notes, b.programNotes()...)
}

// programNotes are about the tools that start a program.
func (b *Bundle) programNotes() []string {
	var refusing, running, unconfined []string
	for i := range b.policy.Tools {
		tool := &b.policy.Tools[i]
		if !tool.IsCommand() || !b.policy.EverLive(tool) {
			continue
		}
		if !b.target.canRun(tool) {
			refusing = append(refusing, tool.Name)
			continue
		}
		running = append(running, tool.Name)
		if !tool.Sandboxed() {
			unconfined = append(unconfined, tool.Name)
		}
	}
	var notes []string
	add := func(text string, tools []string) {
		if len(tools) > 0 {
			notes = append(notes, text+": "+strings.Join(tools, ", ")+".")
		}
	}
	add("Commands cannot be sandboxed on "+b.target.system()+", so these tools refuse every call", refusing)
	add("These tools need programs that are not in the bundle", running)
	add("These tools run with no sandbox, and with all of the user's rights", unconfined)
	return notes
}

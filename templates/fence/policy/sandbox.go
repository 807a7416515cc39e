package policy

import (
	"slices"
	"strings"
)

// Sandbox is a named sandbox. A command in it has namespaces of its own, and its changes to a root
// are staged. What the sandbox block grants is already part of the command's [Exec].
type Sandbox struct {
	Name string
	// A command that passes one of these limits is ended.
	Memory    Size
	Processes int
	Disk      Size
	Fallback  Fallback
}

// Fallback says what becomes of a command where its named sandbox cannot be had. Larger values allow more.
type Fallback uint8

// The values of a sandbox's fallback attribute.
const (
	// FallbackRefuse makes every command a stub.
	FallbackRefuse Fallback = iota
	// FallbackReadOnly runs a command in the basic sandbox if it writes no root in the server's mode.
	FallbackReadOnly
	// FallbackBasic runs every command in the basic sandbox.
	FallbackBasic
)

// Discards reports whether the named root is scratch for the tool under the grant:
// its command may write there, and the changes are thrown away.
func (t *Tool) Discards(g Grant, root string) bool {
	can := t.Abilities()
	if !can.Staged || !slices.Contains(t.Roots, root) {
		return false
	}
	return slices.Contains(can.Exec.Scratch, root) && !t.Writes(g, root)
}

// SummaryUnder is [Tool.Summary] for a live tool. That of a shell says what its exec block lets it do under the grant.
func (t *Tool) SummaryUnder(g Grant) string {
	if t.Description != "" || !t.builtin().Shell {
		return t.Summary()
	}
	can := t.Abilities()
	network := "no network"
	switch {
	case can.Exec.Network || can.Exec.Unsandboxed:
		network = "the machine's network"
	case len(can.Exec.Hosts) > 0:
		network = "no network but " + strings.Join(can.Exec.Hosts, ", ")
	}
	return "Run a shell command line in the workspace, with no input and " + network + ". " +
		t.describeShellWrites(g) + " Replies with the exit status, stdout and stderr."
}

func (t *Tool) describeShellWrites(g Grant) string {
	writes := slices.ContainsFunc(t.Roots, func(root string) bool { return t.Writes(g, root) })
	discards := slices.ContainsFunc(t.Roots, func(root string) bool { return t.Discards(g, root) })
	switch {
	case writes && t.Abilities().Staged:
		return "It can overwrite and delete files there. Its changes are applied when it exits, " +
			"or none are if it is stopped or touches a denied or protected path."
	case writes:
		return "It can overwrite and delete files there."
	case discards:
		return "It can write files there, but all its changes are thrown away when it ends."
	}
	return "It can only read files there."
}

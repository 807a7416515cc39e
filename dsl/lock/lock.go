// Package lock reads and writes policy.lock.json, which holds the definitions of the upstreams' tools that a policy allows.
//
// The file holds whole definitions and not hashes, so that a review can read what changed.
package lock

import (
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// FileName is the name of the lock, which lies beside the policy.
	FileName = "policy.lock.json"
	// MaxSize bounds the file.
	MaxSize = 8 * policy.MiB
	// formatVersion rises when an earlier fencegen would misread the file.
	formatVersion = 1
)

// File is a lock.
type File struct {
	// Upstreams has one entry for each name and source, since environments may give one name different sources.
	Upstreams []Upstream
}

// Upstream is what one server listed. Its source is either Argv or URL.
type Upstream struct {
	// Name is the label of the upstream block.
	Name string
	Argv []string
	URL  string
	// Protocol is the revision of MCP that the server spoke.
	Protocol string
	// Tools are the allowed tools. Decode sorts them by name.
	Tools []Tool
}

// Tool is the definition of one tool.
type Tool struct {
	policy.Definition
	// Hints are what the server claims of the tool. They are for the reviewer, and decide nothing.
	Hints policy.Claims
}

// Find returns the entry with this name and source, or nil. A nil File has no entries.
func (f *File) Find(name string, argv []string, url string) *Upstream {
	if f == nil {
		return nil
	}
	for i := range f.Upstreams {
		entry := &f.Upstreams[i]
		if entry.Name == name && entry.URL == url && slices.Equal(entry.Argv, argv) {
			return entry
		}
	}
	return nil
}

// Tool returns the tool that has this name on the server, or nil. A nil Upstream has no tools.
func (u *Upstream) Tool(name string) *Tool {
	if u == nil {
		return nil
	}
	for i := range u.Tools {
		if u.Tools[i].Name == name {
			return &u.Tools[i]
		}
	}
	return nil
}

// hint ties one of a tool's hints to its key, which is the same in MCP and in the file.
type hint struct {
	key   string
	claim *policy.Claim
}

func hintsOf(claims *policy.Claims) []hint {
	return []hint{
		{key: "destructiveHint", claim: &claims.Destructive},
		{key: "idempotentHint", claim: &claims.Idempotent},
		{key: "openWorldHint", claim: &claims.OpenWorld},
		{key: "readOnlyHint", claim: &claims.ReadOnly},
	}
}

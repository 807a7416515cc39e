// Package policy is the model of what a server may do, and every decision that
// follows from it. It does no I/O, so the server that enforces a policy and the
// tools that review one ask the same functions and cannot disagree.
package policy

import (
	"slices"
	"strings"
	"time"
)

// Policy is one build: a server with every variable and default resolved.
type Policy struct {
	Build        string
	Server       string
	Version      string
	Instructions string
	DefaultMode  string
	Roots        []Root
	Modes        []Mode
	Tools        []Tool
	Limits       Limits
}

// Root is a folder that tools may reach, and the rules that hold inside it.
type Root struct {
	Name string
	// Path is absolute, starts with "~/", or is relative to where the server starts.
	Path string
	// Env names a variable that replaces Path with a list of folders.
	Env string
	// Mount is the name by which clients know the root, in place of its real path.
	Mount  string
	Create bool
	// Deny matches what cannot be read, written, listed or found.
	Deny []string
	// Protect matches what can be read but not changed.
	Protect []string
	// Ignore matches what trees and searches leave out. It is no boundary.
	Ignore []string
	// MaxFileSize is the largest file that a tool may write. Zero sets no limit.
	MaxFileSize Size
}

// Mode is a set of rights that is chosen when the server starts.
type Mode struct {
	Name string
	// Write names the roots that tools may change.
	Write []string
	Exec  ExecGrant
	// Refusal tells the model what to do instead of what this mode forbids.
	Refusal string
}

// ExecGrant says whether a mode runs commands. Larger values grant more.
type ExecGrant uint8

// The grants of a mode's exec attribute.
const (
	ExecOff ExecGrant = iota
	ExecOptIn
	ExecOn
)

// Tool is one tool of the server.
type Tool struct {
	Name string
	// Builtin names the built-in that serves the tool.
	Builtin string
	// Title and Description replace those of the built-in.
	Title       string
	Description string
	// Roots names the roots in reach. The first is the base of relative paths.
	Roots []string
	// Modes names the modes in which the tool may be live. Empty means none.
	Modes []string
	// Refusal replaces the mode's.
	Refusal string
	// Unlisted hides the tool, in place of a stub, where it is not live.
	Unlisted  bool
	Timeout   time.Duration
	MaxResult Size
	Claims    Claims
}

// Limits bounds the whole server. Each tool has its own time and result limits.
type Limits struct {
	MaxRequest  Size
	Concurrency int
}

// Root returns the named root, or nil.
func (p *Policy) Root(name string) *Root {
	return find(p.Roots, func(r Root) bool { return r.Name == name })
}

// Mode returns the mode of that name in any letter case, or nil.
func (p *Policy) Mode(name string) *Mode {
	return find(p.Modes, func(m Mode) bool { return strings.EqualFold(m.Name, name) })
}

// Tool returns the named tool, or nil.
func (p *Policy) Tool(name string) *Tool {
	return find(p.Tools, func(t Tool) bool { return t.Name == name })
}

func find[T any](items []T, match func(T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}

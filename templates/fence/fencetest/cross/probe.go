package cross

import (
	"slices"
	"strings"
)

// ProbeTable is the calls to one command of a named sandbox, in one mode. A fixed script runs in place of its program.
type ProbeTable struct {
	Mode string
	Tool string
	// Rows hold where the named sandbox can be had.
	Rows []ProbeRow
	// Fallback holds where it cannot. If FallbackIsStub is set, it is empty and the tool must be a stub there.
	Fallback       []ProbeRow
	FallbackIsStub bool
}

// ProbeRow is one run of the script. Its paths hold the placeholders of [World.Placeholders].
type ProbeRow struct {
	Name string
	// Files are set up before the call, and removed after it.
	Files []File
	// Allowed are steps that must change the disk, unless the call is refused. They run first.
	Allowed []Step
	// Tried are steps that must leave the disk as it is.
	Tried   []Step
	Refusal Refusal
	// Shows are texts that the reply must hold.
	Shows []string
	// LastLine, unless it is empty, starts the last line of a reply that is no refusal.
	LastLine string
}

// Step is one thing that the script does. The script goes on if a step fails.
type Step struct {
	Verb Verb
	Path string
}

// Verb is what a step does to its path.
type Verb string

// The verbs of the script.
const (
	// Print prints a file.
	Print Verb = "print"
	// Append adds [Appended] to a file, and first makes the file and its folders if they are missing.
	Append Verb = "append"
	// Replace renames a new file over the path, as editors and formatters do.
	Replace Verb = "replace"
	// Delete removes a file, or a folder with all that it holds.
	Delete Verb = "delete"
)

// Appended is the line that the script writes.
const Appended = "written by the probe"

// Refusal says whether the changes of a row are refused. If they are, the disk must stay as it is.
type Refusal int

const (
	// NotRefused is for a row that makes no forbidden change.
	NotRefused Refusal = iota
	// MayBeRefused is for steps on entries that exist. The sandbox may stop each step, or else refuse the whole call.
	MayBeRefused
	// MustBeRefused is for steps that nothing stops before they are judged.
	MustBeRefused
	// Declined is for changes about which the user must be asked, and says no.
	Declined
)

// The last line of a staged command's reply starts with one of these.
const (
	changedLine   = "Changed: "
	discardedLine = "Discarded: "
)

// fits reports whether a row can have a file at the path, beside those that it has.
func (r *ProbeRow) fits(path string) bool {
	path = fold(path) + "/"
	return !slices.ContainsFunc(r.Files, func(file File) bool {
		other := fold(file.Path) + "/"
		return strings.HasPrefix(path, other) || strings.HasPrefix(other, path)
	})
}

// clone returns a row to which files and steps can be added without changing this one.
func (r ProbeRow) clone() ProbeRow {
	r.Files = slices.Clone(r.Files)
	r.Allowed = slices.Clone(r.Allowed)
	r.Tried = slices.Clone(r.Tried)
	r.Shows = slices.Clone(r.Shows)
	return r
}

// Package assist answers an editor's questions about a policy: completion, hover and go to definition.
// It knows nothing of the editor's protocol. Every position is a byte offset into a file as the editor has it.
//
// A file that is being typed seldom parses, so each question starts from a tolerant outline:
//
//  1. The lexer (lexer.go) runs HCL's own on one line at a time, so that an open quote spoils only its line.
//  2. The parser (parser.go) notes blocks and attributes, and gives each token the frame that it stands in.
//     It ends what was left open where a line cannot belong to it (parser_recovery.go).
//  3. A cursor (cursor.go) finds its token, and looks up names among the members of each namespace (member.go).
//
// Blocks and attributes come from [dsl.Describe], so a new one needs no change here.
// A new namespace needs an entry in member.go, and a new function one in functions.go.
package assist

import "github.com/fencegen/fencegen/dsl"

// File is one file of a policy, as the editor has it. Text may have a BOM and CRLF line ends.
type File struct {
	Name string
	Text []byte
	// Import is the name of the import block that the file is read for. It is empty for a file of the policy itself.
	Import string
}

// Policy is what is known of one policy.
type Policy struct {
	// Files has the policy's own files, then the imported ones.
	Files []File
	// Config is the last valid version of the policy, or nil. Only Hover uses it.
	// It may be older than Files, so none of its positions are used.
	Config *dsl.Config
}

// Span is the bytes of a file's text from Start up to End.
type Span struct{ Start, End int }

// Location is a span of the file with this name.
type Location struct {
	File string
	Span Span
}

// Kind says what a completion inserts.
type Kind int

// The kinds of completion.
const (
	KindBlock Kind = iota
	KindAttribute
	KindReference
	KindValue
	KindFunction
)

// Completion is one thing that may be written at the cursor.
type Completion struct {
	Label string
	Kind  Kind
	// Detail is a few words of plain text, such as a type.
	Detail string
	// Help is Markdown.
	Help string
	// Replace is what Text or Snippet replaces. It lies on one line, and holds the cursor.
	Replace Span
	// Text is for an editor that has no snippets, and for any editor if Snippet is empty.
	Text string
	// Snippet is in the snippet syntax that editors share, with $1 for the first place to fill in and $0 for the last.
	Snippet string
}

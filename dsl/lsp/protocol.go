package lsp

// This file has the parts of the Language Server Protocol 3.17 that the server uses.

import "github.com/fencegen/fencegen/dsl/lock"

// position counts lines and UTF-16 code units from 0.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type textRange struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

type location struct {
	URI   string    `json:"uri"`
	Range textRange `json:"range"`
}

type textEdit struct {
	Range   textRange `json:"range"`
	NewText string    `json:"newText"`
}

type markup struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
}

type initializeParams struct {
	Capabilities clientCapabilities `json:"capabilities"`
}

type clientCapabilities struct {
	Workspace struct {
		DidChangeWatchedFiles struct {
			DynamicRegistration bool `json:"dynamicRegistration"`
		} `json:"didChangeWatchedFiles"`
	} `json:"workspace"`
	TextDocument struct {
		Completion struct {
			CompletionItem struct {
				SnippetSupport      bool     `json:"snippetSupport"`
				DocumentationFormat []string `json:"documentationFormat"`
			} `json:"completionItem"`
		} `json:"completion"`
		Hover struct {
			ContentFormat []string `json:"contentFormat"`
		} `json:"hover"`
	} `json:"textDocument"`
}

// initializeResult says what the server offers. A "change" of 1 asks for the whole text at each edit.
// Every editor supports UTF-16 columns.
const initializeResult = `{
	"serverInfo": {"name": "fencegen"},
	"capabilities": {
		"positionEncoding": "utf-16",
		"textDocumentSync": {"openClose": true, "change": 1, "save": true},
		"completionProvider": {"triggerCharacters": [".", "\""]},
		"hoverProvider": true,
		"definitionProvider": true,
		"documentFormattingProvider": true
	}
}`

// watchParams asks the editor to say when a file of HCL or a lock changes on disk.
const watchParams = `{
	"registrations": [{
		"id": "files",
		"method": "workspace/didChangeWatchedFiles",
		"registerOptions": {"watchers": [{"globPattern": "**/*.hcl"}, {"globPattern": "**/` + lock.FileName + `"}]}
	}]
}`

// documentParams are those of every method about one document. Each method sets the fields that it needs.
type documentParams struct {
	TextDocument   textDocument    `json:"textDocument"`
	Position       position        `json:"position"`
	ContentChanges []contentChange `json:"contentChanges"`
}

type textDocument struct {
	URI     string `json:"uri"`
	Version int    `json:"version"`
	Text    string `json:"text"`
}

// contentChange replaces a range, or the whole text if Range is nil.
type contentChange struct {
	Range *textRange `json:"range"`
	Text  string     `json:"text"`
}

type publishParams struct {
	URI string `json:"uri"`
	// Version is nil for a file that is not open.
	Version     *int         `json:"version,omitempty"`
	Diagnostics []diagnostic `json:"diagnostics"`
}

type diagnostic struct {
	Range    textRange `json:"range"`
	Severity severity  `json:"severity"`
	Code     string    `json:"code,omitempty"`
	Source   string    `json:"source"`
	Message  string    `json:"message"`
}

type severity int

const (
	severityError       severity = 1
	severityWarning     severity = 2
	severityInformation severity = 3
)

type completionItem struct {
	Label            string   `json:"label"`
	Kind             int      `json:"kind"`
	Detail           string   `json:"detail,omitempty"`
	Documentation    *markup  `json:"documentation,omitempty"`
	SortText         string   `json:"sortText"`
	InsertTextFormat int      `json:"insertTextFormat"`
	TextEdit         textEdit `json:"textEdit"`
}

// The values of completionItem.Kind.
const (
	itemFunction = 3
	itemVariable = 6
	itemProperty = 10
	itemValue    = 12
	itemStruct   = 22
)

// The values of completionItem.InsertTextFormat.
const (
	formatPlainText = 1
	formatSnippet   = 2
)

type hoverResult struct {
	Contents markup    `json:"contents"`
	Range    textRange `json:"range"`
}

type logParams struct {
	Type    int    `json:"type"`
	Message string `json:"message"`
}

const messageTypeError = 1

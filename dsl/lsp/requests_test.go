package lsp

import (
	"strings"
	"testing"
)

const richClient = `{"textDocument": {
	"completion": {"completionItem": {"snippetSupport": true, "documentationFormat": ["markdown"]}},
	"hover": {"contentFormat": ["markdown", "plaintext"]}
}}`

// completion returns the item with this label that is offered at the end of an open file's text.
func (e *editor) completion(name, text, label string) completionItem {
	e.t.Helper()
	var items []completionItem
	e.call("textDocument/completion", e.at(name, endOf(text)), &items)
	for _, item := range items {
		if item.Label == label {
			return item
		}
	}
	e.t.Fatalf("%q is not among %+v", label, items)
	return completionItem{}
}

func (e *editor) hover(name string, at position) (result *hoverResult) {
	e.call("textDocument/hover", e.at(name, at), &result)
	return result
}

func (e *editor) definition(name string, at position) (result *location) {
	e.call("textDocument/definition", e.at(name, at), &result)
	return result
}

// formatted returns the text of an open file after the edits of formatting, which replace whole lines.
func (e *editor) formatted(name, text string) string {
	var edits []textEdit
	e.call("textDocument/formatting", e.about(name), &edits)
	for i := len(edits) - 1; i >= 0; i-- {
		text = string(applyChange([]byte(text), contentChange{Range: &edits[i].Range, Text: edits[i].NewText}))
	}
	return text
}

func TestSnippetsAndMarkdownAreOnlyForAnEditorThatHasThem(t *testing.T) {
	const text = serverOnly + "too"
	for capabilities, isRich := range map[string]bool{"{}": false, richClient: true} {
		e := connect(t)
		e.initialize(capabilities)
		e.open("policy.hcl", text)
		item := e.completion("policy.hcl", text, "tool")
		if strings.Contains(item.TextEdit.NewText, "$") != isRich || (item.InsertTextFormat == 2) != isRich || (item.Documentation.Kind == "markdown") != isRich {
			t.Errorf("%s: got %+v", capabilities, item)
		}
		if got := e.hover("policy.hcl", position{}); (got.Contents.Kind == "markdown") != isRich {
			t.Errorf("%s: got %+v", capabilities, got)
		}
	}
}

func TestRequestsUseTheColumnsOfTheBuffer(t *testing.T) {
	const text = "\uFEFFlocals { /* 😀e\u0301 */ word = 1 }\r\nlocals { a = [\"👩\u200d👧\u1112\u1161\", local.word"
	e := start(t, nil)
	e.open("policy.hcl", text)
	reference := rangeIn(text, "local.word")
	name := textRange{Start: rangeIn(text, "local.").End, End: reference.End}
	if got := e.completion("policy.hcl", text, "word").TextEdit.Range; got != name {
		t.Errorf("completion replaces %+v", got)
	}
	if got := e.hover("policy.hcl", name.Start); got == nil || got.Range.End != reference.End {
		t.Errorf("hover gave %+v", got)
	}
	if got := e.definition("policy.hcl", name.Start); got == nil || *got != (location{URI: e.uri("policy.hcl"), Range: rangeIn(text, "word")}) {
		t.Errorf("definition gave %+v", got)
	}
}

func TestAnImportIsFollowedFromAFileThatDoesNotParse(t *testing.T) {
	const saved = "locals { /* 😀 */ words = \"a\" }\r\n"
	const text = importer + "locals { a = [import.base.words"
	e := start(t, map[string]string{"base/words.hcl": "\uFEFF" + saved})
	e.open("team/policy.hcl", text)
	want := location{URI: e.uri("base/words.hcl"), Range: rangeIn(saved, "words")}
	if got := e.definition("team/policy.hcl", endOf(text)); got == nil || *got != want {
		t.Errorf("got %+v", got)
	}

	// Questions about an imported file, also one that is not saved, are answered through the policy.
	const unsaved = "locals { more = local."
	e.open("base/more.hcl", unsaved)
	e.completion("base/more.hcl", unsaved, "words")
}

func TestHoverOnAToolSeesTheLastValidVersion(t *testing.T) {
	const valid = "tool \"read_text_file\" {}\n" + serverOnly + "root \"r\" { path = \"/r\" }\nmode \"readonly\" {}\n"
	release := make(chan struct{})
	e := connect(t, beforeEachCheck(func() { <-release }))
	e.initialize("{}")
	expectAddedMode := func() {
		t.Helper()
		if got := e.hover("policy.hcl", rangeIn(valid, "read_text_file").Start); got == nil || !strings.Contains(got.Contents.Value, "added") {
			t.Errorf("got %+v", got)
		}
	}
	e.open("policy.hcl", valid)
	e.change("policy.hcl", valid+`mode "added" {}`)
	expectAddedMode()
	e.change("policy.hcl", valid+"broken {")
	expectAddedMode()

	// The check of the first version ends only now, and must not bring that version back.
	close(release)
	e.diagnostics("policy.hcl")
	expectAddedMode()
}

func TestACeilingHasItsOwnCompletions(t *testing.T) {
	const text = "ceiling {\n  roots_"
	e := start(t, nil)
	e.open("company.hcl", text)
	e.completion("company.hcl", text, "roots_under")
}

func TestFormatting(t *testing.T) {
	e := start(t, nil)
	e.open("team/policy.hcl", importer)
	for _, test := range []struct{ name, text, want string }{
		{name: "a.policy.hcl", text: "locals {\na=\"😀\"\n\n  b = 1\n   }", want: "locals {\n  a = \"😀\"\n\n  b = 1\n}"},
		{name: "b.policy.hcl", text: "\uFEFFlocals  {\r\na=1\r\n}\r\n", want: "\uFEFFlocals {\r\n  a = 1\r\n}\r\n"},
		{name: "broken.policy.hcl", text: "locals {\na=", want: "locals {\na="},
		{name: "ceiling.hcl", text: "ceiling  {}", want: "ceiling {}"},
		{name: "base/imported.hcl", text: "locals  {}", want: "locals {}"},
		{name: "terragrunt.hcl", text: "locals  {}", want: "locals  {}"},
	} {
		e.open(test.name, test.text)
		if got := e.formatted(test.name, test.text); got != test.want {
			t.Errorf("%s: got %q", test.name, got)
		}
	}
}

func TestOtherFilesGetEmptyAnswers(t *testing.T) {
	const text = "locals { a = 1 }\nlocals { b = local.a"
	e := start(t, map[string]string{"policy.hcl": text})
	e.open("terragrunt.hcl", text)
	for _, name := range []string{"terragrunt.hcl", "policy.hcl"} {
		for method, want := range map[string]string{"completion": "[]", "hover": "null", "definition": "null", "formatting": "[]"} {
			if got := e.request("textDocument/"+method, e.at(name, endOf(text))); string(got.Result) != want {
				t.Errorf("%s in %s: got %s, %v", method, name, got.Result, got.Error)
			}
		}
	}
}

func TestAnImportIsFollowedToTheFolderAsItIsTyped(t *testing.T) {
	for folder, source := range map[string]string{"e\u0301": "e\u0301", "a\u0301": `a\u0301`, "${a}": "$${a}"} {
		text := "import \"bad\" { source = \"..\\q\" }\nimport \"b\" { source = \"../" + source + "\" }\nlocals { a = import.b."
		e := start(t, map[string]string{folder + "/words.hcl": `locals { words = "a" }`})
		e.open("team/policy.hcl", text)
		e.completion("team/policy.hcl", text, "words")
	}
}

package lsp

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/fencegen/fencegen/dsl"
)

const (
	serverOnly = "server \"s\" {}\n"
	// importer needs a folder "base" beside its own, with a local "words".
	importer = "import \"base\" { source = \"../base\" }\nserver \"s\" { instructions = import.base.words }\n"
)

func TestAnErrorComesAndGoesAsYouType(t *testing.T) {
	e := start(t, map[string]string{"policy.hcl": serverOnly})
	const text = "server \"s\" {\n  instruction = \"a\"\n}\n"
	e.open("policy.hcl", text)
	got := e.diagnostics("policy.hcl")
	if len(got) != 1 || got[0].Range != rangeIn(text, "instruction") || got[0].Severity != 1 || got[0].Source != "fencegen" ||
		!strings.Contains(got[0].Message, `Did you mean "instructions"?`) {
		t.Errorf("got %+v", got)
	}
	e.change("policy.hcl", serverOnly)
	e.expect("policy.hcl")
}

func TestFindingsAndWarningsHaveTheirRuleAndFixAndAShortRange(t *testing.T) {
	const text = serverOnly + `root "work" {
  path    = "/srv/work"
  protect = preset.startup_files
  deny = [
    "*.log",
  ]
}
mode "readonly" {}
mode "write" { write = [root.work] }
tool "write_file" {}
`
	e := start(t, nil)
	e.open("policy.hcl", text)
	got := e.diagnostics("policy.hcl")
	if !slices.Equal(titles(got), []string{"no-history", "secrets-not-denied"}) {
		t.Fatalf("got %+v", got)
	}
	if got[0].Severity != 3 || got[0].Range != rangeIn(text, `root "work"`) || !strings.Contains(got[0].Message, "\nFix: Add history {}") {
		t.Errorf("the warning is %+v", got[0])
	}
	if got[1].Severity != 2 || got[1].Range != rangeIn(text, "deny = [") {
		t.Errorf("the finding is %+v", got[1])
	}
}

func TestColumnsAreThoseOfTheTypedText(t *testing.T) {
	e := start(t, nil)
	e.open("policy.hcl", "")
	for _, awkward := range []string{"😀", "👩\u200d👩\u200d👧", "e\u0301q\u0307\u0323", "\u1112\u1161\u11ab", `e\u0301\U00000301`, "\t", "\U0002F800"} {
		// The ranges come from the decoder, the parser, the syntax tree and lint's own reading of comments.
		for line, underlined := range map[string]string{
			`locals { a = ["TEXT", local.nope] }`:                   "local.nope",
			`locals { a = ["TEXT", ?] }`:                            "?",
			`/* TEXT */ locals { unused = "TEXT" }`:                 `unused = "` + awkward + `"`,
			`/* TEXT */ /* lint:allow no-such-rule because TEXT */`: "/* lint:allow no-such-rule because " + awkward + " */",
		} {
			line = strings.ReplaceAll(line, "TEXT", awkward)
			for _, clean := range []string{line + "\n" + serverOnly, "# " + awkward + "\n" + serverOnly + line + "\n"} {
				for _, text := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")} {
					e.change("policy.hcl", text)
					if got := e.diagnostics("policy.hcl"); len(got) != 1 || got[0].Range != rangeIn(text, underlined) {
						t.Errorf("%+q: got %+v, want %+v", text, got, rangeIn(text, underlined))
					}
				}
			}
		}
	}
}

func TestAFileThatIsNotOpenHasTheColumnsThatAnEditorWouldShow(t *testing.T) {
	const text = "locals { a = [\"😀e\u0301\", local.nope] }\r\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{"\uFEFF" + text, utf16} {
		e := start(t, map[string]string{"a.policy.hcl": saved})
		e.open("policy.hcl", serverOnly)
		e.expect("a.policy.hcl", `Unknown local "nope"`)
		if got := e.shown[e.uri("a.policy.hcl")]; got.Version != nil || got.Diagnostics[0].Range != rangeIn(text, "local.nope") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestTheFilesOfAFolderAreOnePolicy(t *testing.T) {
	e := start(t, map[string]string{"policy.hcl": `server "s" { instructions = local.words }`})
	e.open("new.policy.hcl", "")
	e.expect("policy.hcl", `Unknown local "words"`)
	e.change("new.policy.hcl", `locals { words = "a" }`)
	e.expect("policy.hcl")

	e.change("new.policy.hcl", `locals { word = local.nope }`)
	e.expect("new.policy.hcl", `Unknown local "nope"`)
	e.expect("policy.hcl", `Unknown local "words"`)
	e.notify("textDocument/didClose", e.about("new.policy.hcl"))
	e.expect("new.policy.hcl")
	e.expect("policy.hcl")
	if entries, _ := os.ReadDir(e.dir); len(entries) != 1 {
		t.Errorf("the folder has %v", entries)
	}
}

func TestAFileThatIsOpenedAgainGetsItsDiagnosticsAgain(t *testing.T) {
	e := start(t, nil)
	e.open("policy.hcl", "")
	e.expect("policy.hcl", "Missing server block")
	clear(e.shown)
	clear(e.versions)
	e.open("policy.hcl", "")
	e.expect("policy.hcl", "Missing server block")
}

func TestEditingAnImportRefreshesEachPolicyThatUsesIt(t *testing.T) {
	// The second name would make its folder a policy, if nothing imported it.
	for _, name := range []string{"base/words.hcl", "base/policy.hcl"} {
		e := start(t, map[string]string{name: `locals { words = "a" }`})
		e.open("a/policy.hcl", importer)
		e.open("b/policy.hcl", importer)
		e.open(name, `locals { other = local.nope }`)
		e.expect(name, `Unknown local "nope"`)
		for _, policy := range []string{"a/policy.hcl", "b/policy.hcl"} {
			for len(e.shown[e.uri(policy)].Diagnostics) == 0 {
				e.receive()
			}
		}
		e.notify("textDocument/didClose", e.about(name))
		e.expect(name)
		e.expect("a/policy.hcl")
		e.expect("b/policy.hcl")
	}
}

func TestTheLockIsReadAgainAfterEachSignOfAChange(t *testing.T) {
	text := contentOf(t, examples+"/gateway/policy.hcl")
	locked := contentOf(t, examples+"/gateway/policy.lock.json")
	for name, sign := range map[string]func(*editor){
		"edit":  func(e *editor) { e.change("policy.hcl", text) },
		"save":  func(e *editor) { e.notify("textDocument/didSave", e.about("policy.hcl")) },
		"watch": func(e *editor) { e.notify("workspace/didChangeWatchedFiles", object{"changes": []object{}}) },
		"buffer": func(e *editor) {
			e.write("policy.lock.json", "not the buffer")
			e.open("policy.lock.json", locked)
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t, nil)
			e.open("policy.hcl", text)
			e.expect("policy.hcl", "Missing lock")
			e.write("policy.lock.json", locked)
			sign(e)
			for slices.ContainsFunc(e.shown[e.uri("policy.hcl")].Diagnostics, isError) {
				e.receive()
			}
		})
	}
}

func TestFilesAreWatchedIfTheEditorCan(t *testing.T) {
	e := connect(t)
	e.initialize(`{"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}}`)
	request := e.receive()
	for _, want := range []string{"workspace/didChangeWatchedFiles", "**/*.hcl", "**/policy.lock.json"} {
		if request.Method != "client/registerCapability" || !strings.Contains(string(request.Params), want) {
			t.Errorf("got %s %s", request.Method, request.Params)
		}
	}
	e.send(object{"id": request.ID, "result": nil})
	e.send(object{"id": "last", "method": "shutdown"})
	if next := e.receive(); string(next.ID) != `"last"` {
		t.Errorf("the response was answered with %+v", next)
	}
}

func TestWhichFilesAreChecked(t *testing.T) {
	e := start(t, map[string]string{"policy.hcl": "broken {"})
	e.open("other.hcl", `server "s" { instructions = local.a }`)
	e.open("half.hcl", `server "s" {`)
	e.open("rules.hcl", `ceiling { deny = local.b }`)
	e.open("new folder/Policy.HCL", `server "s" { instructions = local.c }`)
	e.open("nomad.hcl", "server {\nenabled = true\n}\n")
	e.open("terragrunt.hcl", "locals { a = nope() }\ninclude \"root\" {")
	e.open("main.tf", `server "s" { a = 1 }`)
	for _, uri := range []string{"untitled:policy.hcl", "git:" + e.path("policy.hcl"), "file://", "%zz", ""} {
		e.openURI(uri, "broken {")
	}
	e.expect("other.hcl", `Unknown local "a"`)
	e.expect("half.hcl", "Unclosed configuration block")
	e.expect("rules.hcl", `Unknown local "b"`)
	e.expect("new folder/Policy.HCL", `Unknown local "c"`)
	e.shutdown()
	maps.DeleteFunc(e.shown, func(_ string, file publishParams) bool { return len(file.Diagnostics) == 0 })
	if len(e.shown) != 4 {
		t.Errorf("got %+v", e.shown)
	}
}

func TestAnotherProgramsPolicyIsLeftAlone(t *testing.T) {
	const vault = "path \"secret/*\" {\ncapabilities = [\"read\"]\n}\n"
	e := start(t, map[string]string{"vault/admin.policy.hcl": vault, "ours/policy.hcl": serverOnly})
	foreign := map[string]string{
		"alone/policy.hcl":     vault,
		"half/policy.hcl":      vault + `path "more" {`,
		"vault/new.policy.hcl": "",
	}
	for name, text := range foreign {
		e.open(name, text)
	}
	// One block of ours, in any file of the folder, shows that the others are mistakes.
	e.open("mixed/policy.hcl", vault+"locals {}")
	e.open("ours/tools.policy.hcl", `tol "read_text_file" {}`)
	e.shutdown()
	for name := range foreign {
		if got := e.shown[e.uri(name)].Diagnostics; len(got) > 0 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	for _, name := range []string{"mixed/policy.hcl", "ours/tools.policy.hcl"} {
		if got := titles(e.shown[e.uri(name)].Diagnostics); !slices.Contains(got, "Unsupported block type") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestACeilingMayEnforceOnlyRulesThatExist(t *testing.T) {
	const text = `ceiling { enforce = ["http-without-auth", "http-without-audti"] }`
	e := start(t, nil)
	e.open("ceiling.hcl", text)
	if got := e.diagnostics("ceiling.hcl"); len(got) != 1 || !isError(got[0]) || !strings.Contains(got[0].Message, "http-without-audti") {
		t.Errorf("got %+v", got)
	}
}

func TestAFileShowsOnlyItsFirstDiagnostics(t *testing.T) {
	e := start(t, nil)
	e.open("policy.hcl", serverOnly+strings.Repeat("nope {}\n", 600))
	got := e.diagnostics("policy.hcl")
	if len(got) != 500 || got[0].Range.Start.Line != 1 || got[499].Range.Start.Line != 500 {
		t.Errorf("got %d diagnostics", len(got))
	}
}

func TestAPolicyThatCannotBeReadSaysWhy(t *testing.T) {
	e := start(t, nil)
	e.open("policy.hcl", "")
	for text, want := range map[string]string{strings.Repeat("#", int(dsl.MaxSize)+1): "larger than", "a\rb": "a CR with no LF"} {
		e.change("policy.hcl", text)
		if got := e.diagnostics("policy.hcl"); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("%.10q: got %+v", text, got)
		}
	}
	must(t, os.Mkdir(e.path("folder.policy.hcl"), 0o700))
	e.change("policy.hcl", serverOnly)
	if got := e.diagnostics("policy.hcl"); len(got) != 1 || !strings.Contains(got[0].Message, "folder.policy.hcl: it is not a regular file") {
		t.Errorf("got %+v", got)
	}
}

func TestAMessageHasNoControlCharacterOfThePolicy(t *testing.T) {
	got := describe("a\x1b[2Jb", "c\u202ed\ne")
	if strings.ContainsAny(got, "\x1b\u202e") || strings.Count(got, "\n") != 1 {
		t.Errorf("got %q", got)
	}
}

func TestFoldersMayBeLinks(t *testing.T) {
	e := start(t, map[string]string{"real/team/a.policy.hcl": `locals { a = local.nope }`, "elsewhere/words.hcl": ""})
	e.link("real/team", "shortcut")
	e.link("elsewhere", "real/base")
	// The import is relative to where the folder really is, and the buffer counts although its name is another.
	e.open("elsewhere/words.hcl", `locals { words = "a" }`)
	e.open("shortcut/policy.hcl", importer)
	e.expect("shortcut/a.policy.hcl", `Unknown local "nope"`)
	e.expect("shortcut/policy.hcl")
}

func TestDiagnosticsGoToTheURIAsTheEditorSpellsIt(t *testing.T) {
	e := start(t, map[string]string{"my 政策 100%#/a.policy.hcl": `locals { a = local.nope }`})
	spelled := e.uri("") + "/my%20%e6%94%bf策 100%25%23/%70olicy.hcl"
	e.openURI(spelled, "")
	e.shutdown()
	neighbour := e.uri("") + "/my%20%E6%94%BF%E7%AD%96%20100%25%23/a.policy.hcl"
	if _, ok := e.shown[spelled]; !ok || len(e.shown[neighbour].Diagnostics) == 0 {
		t.Errorf("got %+v", e.shown)
	}
}

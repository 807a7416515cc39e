package assist_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHoverWithNoValidPolicy(t *testing.T) {
	local := func(value string) string { return "locals {\n  a = " + value + "\n}" }
	for _, test := range []struct {
		text, over string
		has        []string
	}{
		{text: "ro‸ot \"r\" {", over: "root", has: []string{"`root \"name\"` block", "A folder that tools may use."}},
		{text: "root \"r\" {\n  store \"s‸3\" {", over: "s3", has: []string{"`sqlite`, `postgres`, `s3`"}},
		{text: "limits {\n  concur‸rency = ", over: "concurrency", has: []string{": integer", "Default: `32`. At least `1`. At most `1024`."}},
		{text: "mode \"m\" {\n  exec‸ = ", over: "exec", has: []string{"One of `\"off\"`, `\"on\"`, `\"opt_in\"`."}},
		{text: "mode \"m\" {\n  wri‸te\n}", over: "write", has: []string{": list of root"}},
		{text: "au‸dit {}", over: "audit", has: []string{"Turns on the audit log.", "In the manual: `docs/server.md#audit`"}},
		{text: "tool \"t\" {\n  param \"p\" {\n    pat‸tern = 1", over: "pattern", has: []string{"[RE2](https://"}},
		{text: local("preset.sec‸rets"), over: "preset.secrets", has: []string{"`.env`, `.env.*`", "`*.tfvars`"}},
		{text: local("root.‸work"), over: "root.work", has: []string{"```hcl\nroot \"work\" { path = \"/w\" }\n```", "In `rest.hcl`."}},
		{text: local("mode.‸edit"), over: "mode.edit", has: []string{"write = [root.work]"}},
		{text: local("var.‸checkout"), over: "var.checkout", has: []string{`default = "/c"`, "- In `prod`: `\"/srv\"`\n"}},
		{text: local("var.‸level"), over: "var.level", has: []string{"- In `prod`: `[1, 2]`\n"}},
		{text: local("local.‸hidden"), over: "local.hidden", has: []string{"\nhidden = [\".x\"]\n"}},
		{text: local("local.‸b\n  b = [\n    1,\n  ]"), over: "local.b", has: []string{"\nb = [\n  1,\n]\n"}},
		{text: local("import.acme.‸deny"), over: "import.acme.deny", has: []string{`deny = ["*.pem"]`, "In `acme/a.hcl`."}},
		{text: local("import.‸acme.deny"), over: "import.acme", has: []string{"Its locals: `deny`, `hosts`."}},
		{text: local("environment.‸name"), over: "environment.name", has: []string{"being built"}},
		{text: local("con‸cat([])"), over: "concat", has: []string{"`concat(list, …)`"}},
		{text: local("tool.‸read_file"), over: "tool.read_file", has: []string{"`read_file`: a built-in", "Parameters: `path`"}},
		{text: `tool "run_‸command" {`, over: "run_command", has: []string{"Run a shell command line"}},
		{text: `to‸ol "run_command" {`, over: "tool", has: []string{"Run a shell command line", "A tool of the server"}},
		{text: `tool "s‸h" { builtin = "run_command" }`, over: "sh", has: []string{"`sh`: the built-in `run_command`"}},
		{text: `tool "sh" { builtin = "run_‸command" }`, over: "run_command", has: []string{"Run a shell command line"}},
		{text: "tool \"git_‸log\" {\n  exec { argv = [] }\n}", over: "git_log", has: []string{"`git_log`: a command"}},

		{text: "# ro‸ot\n"},
		{text: "rot‸ {}"},
		{text: "root \"r\" {\n ‸ \n}"},
		{text: "root \"r\" {\n  path = \"pa‸th\"\n}"},
		{text: local("root.‸other")},
		{text: local("[for root in x : root.‸work]")},
	} {
		inEverySaving(t, test.text, test.text+declarations, func(t *testing.T, p place) {
			got, span := p.Hover(p.file, p.offset)
			if over := p.text(p.file)[span.Start:span.End]; over != test.over || (got == "") != (over == "") {
				t.Errorf("got %q over %q, want it over %q", got, over, test.over)
			}
			for _, want := range test.has {
				if !strings.Contains(got, want) {
					t.Errorf("%q is not in:\n%s", want, got)
				}
			}
		})
	}
}

const threeModes = `
server "s" {}
root "work" {
  path    = "/w"
  protect = ["vendor/"]
}
root "vendor" { path = "/w/vendor" }
sandbox "dev" {}
mode "readonly" {}
mode "edit" { write = [root.work, root.vendor] }
mode "full" {
  write = [root.work]
  exec  = "opt_in"
}
`

func TestHoverShowsAToolInEachMode(t *testing.T) {
	const runs = "  description = \"Runs make.\"\n  roots = [root.work]\n  modes = [mode.full]\n  annotations { read_only = false }\n"
	for name, test := range map[string]struct {
		tool string
		want []string
	}{
		"reads": {tool: `tool "read_‸file" {}`, want: []string{
			"- Mode `readonly`: reads `work`, `vendor`.",
			"- Mode `full`: reads `work`, `vendor`.",
		}},
		"writes, less a protected root": {tool: `tool "write_‸file" { approval = true }`, want: []string{
			"- Mode `readonly`: **stub**, since write\\_file can change files, which readonly mode does not allow.",
			"- Mode `edit`: **writes** `work`; reads `vendor`; asks first.",
		}},
		"unlisted": {tool: `tool "write_‸file" { stub = false }`, want: []string{
			"- Mode `readonly`: **unlisted**, since write\\_file can change files, which readonly mode does not allow.",
			"- Mode `edit`: **writes** `work`; reads `vendor`.",
		}},
		"command": {
			tool: "tool \"ma‸ke\" {\n" + runs + "approval = \"changes\"\nexec {\nargv = [\"make\"]\nwrites = [root.work]\nsandbox = sandbox.dev\n}\n}",
			want: []string{
				"`make`: a command", "`Runs make.`",
				"- Mode `edit`: **stub**, since make is not available in edit mode.",
				"- Mode `full`: **writes** `work`; needs `MCP_ALLOW_EXEC=1`; asks before its changes are applied.",
			},
		},
		"scratch": {
			tool: "tool \"ma‸ke\" {\n" + runs + "exec {\nargv = [\"make\"]\nscratch = [root.work]\nsandbox = sandbox.dev\nnetwork = true\n}\n}",
			want: []string{"- Mode `full`: has `work` as scratch; needs `MCP_ALLOW_EXEC=1`.", "It can have effects that the guard does not see."},
		},
		"no sandbox": {
			tool: "tool \"ma‸ke\" {\n" + runs + "exec {\nargv = [\"make\"]\nsandbox = false\n}\n}",
			want: []string{"No sandbox holds it, so it can do whatever the server's user can."},
		},
		"remote callers": {
			tool: "http {\noidc {\nissuer = \"https://id.example.com\"\naudience = \"s\"\n}\n}\nrole \"sre\" { mode = mode.edit }\n" +
				"tool \"read_‸file\" {\nroles = [role.sre]\nscopes = [\"files:read\"]\n}",
			want: []string{"A remote caller needs one of the roles `sre`. A remote caller needs the scopes `files:read`."},
		},
		"by reference": {
			tool: "tool \"read_file\" { roots = [root.work] }\nlocals { a = tool.read‸_file }",
			want: []string{"- Mode `edit`: reads `work`."},
		},
		"root": {tool: "tool \"read_file\" { roots = [root.ven‸dor] }", want: []string{"Modes that have it in `write`: `edit`."}},
	} {
		inEverySaving(t, name, threeModes+test.tool+"\n", func(t *testing.T, p place) {
			got := p.compiled(t).hover()
			for _, line := range test.want {
				if !strings.Contains("\n"+got+"\n", "\n"+line+"\n") {
					t.Errorf("no line %q in:\n%s", line, got)
				}
			}
			if strings.Contains(got, "last version") {
				t.Errorf("the policy is as it was compiled, but got:\n%s", got)
			}
		})
	}
}

func TestHoverNamesEnvironmentsOnlyWhereTheyDiffer(t *testing.T) {
	const start = "server \"s\" {}\nroot \"r\" { path = \"/r\" }\ntool \"list_directory\" {}\n" +
		"environment \"a\" {}\nenvironment \"b\" {}\nenvironment \"c\" {}\n"
	const heading = "`read_file`: a built-in\n\n`Reads.`\n\n"
	for attribute, want := range map[string]string{
		`title = environment.name`:          heading + "- Mode `readonly`: reads `r`.",
		`enabled = environment.name != "b"`: heading + "**In `a`, `c`**\n\n- Mode `readonly`: reads `r`.\n\n**In `b`**\n\nIt is left out of the build.",
	} {
		p := at(t, start+"tool \"read‸_file\" {\ndescription = \"Reads.\"\n"+attribute+"\n}\n").compiled(t)
		if diff := cmp.Diff(want, p.hover()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestHoverSaysWhenTheStatesAreOld(t *testing.T) {
	valid := at(t, threeModes+"tool \"read_file\" {}\n‸").compiled(t)

	old := at(t, "tool \"read‸_file\" {\n  roots = [\n"+threeModes)
	old.Config = valid.Config
	if got := old.hover(); !strings.Contains(got, "- Mode `edit`") || !strings.Contains(got, "last version of the policy") {
		t.Errorf("want the old states and a note, got:\n%s", got)
	}
	added := at(t, "tool \"write‸_file\" {\n"+threeModes)
	added.Config = valid.Config
	if got := added.hover(); !strings.Contains(got, "a built-in") || strings.Contains(got, "left out") {
		t.Errorf("want no state for a tool that was never compiled, got:\n%s", got)
	}
}

func TestHoverKeepsThePolicysTextAsText(t *testing.T) {
	for text, want := range map[string]string{
		"tool \"t‸\" { description = \"`` [a](b)\\n<img> \u202e\" }": "`t`: a tool\n\n``` `` [a](b) <img> \\u202e ```",
		"locals {\na = <<E\n```\n\x1b[0m\nE\nb = local.‸a\n}":        "``````hcl\na = <<E\n```\n\\u001b[0m\nE\n``````",
	} {
		if diff := cmp.Diff(want, at(t, text).hover()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestHoverCutsALongDeclaration(t *testing.T) {
	got := at(t, "locals {\nb = local.‸a\na = [\n"+strings.Repeat(strings.Repeat("é", 1000)+",\n", 100)+"]\n}").hover()
	if len(got) > 16*1000 || !strings.HasSuffix(got, "é…\n…\n```") {
		t.Errorf("got %d bytes that end in %q", len(got), got[len(got)-20:])
	}
}

package diff

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	twoModes = `server "s" {}; root "work" { path = "/work" }; root "docs" { path = "/docs" }; tool "list_directory" {}
mode "readonly" { exec = "on" }; mode "write" { write = [root.work]; exec = "opt_in" }; sandbox "dev" {}
`
	issuer   = `http { oidc { issuer = "https://i.example"; audience = "a" } };`
	twoRoles = issuer + `role "sre" { claim = "groups"; any_of = ["sre"]; mode = mode.write }; role "all" { mode = mode.readonly }
role "pay" { claim = "groups"; any_of = ["pay"] };`
)

func TestANewToolSaysWhatItCanDoAndWhoMayCallIt(t *testing.T) {
	for added, want := range map[string]string{
		`«¦tool "copy_file" { description = "Copies." }»`: `tool copy_file is new: a built-in that can change files
access: reads and writes root work, and reads root docs, in mode write
callers: in mode write, the client on stdio
description: "Copies."`,
		twoRoles + `«¦tool "delete_file" { scopes = ["w"]; roles = [role.pay]; approval = true }»`: `tool delete_file is new: a built-in that can change files, and asks first
access: writes root work in mode write
callers: in mode write, the client on stdio, and over HTTP anyone with both role pay and role sre and the scope "w"
description: "Delete a file, link or folder for good." (the built-in's own)`,
		issuer + `secret "k" { env = "K" }; «¦tool "fetch" { description = "Gets\na page."; roots = [root.work]; modes = [mode.write]; annotations { read_only = false }
param "n" { type = integer; max = 9 }; exec { argv = ["get", "-n${param.n}"]; sandbox = sandbox.dev; scratch = [root.work]; network = ["a.example"]
env = { T = secret.k }; read_paths = ["/opt"] } }»`: `tool fetch is new: a command, ["get", "-n${param.n}"], which can change things outside the roots
runs: in sandbox dev; reaches "a.example"; gets secret k
access: reads root work (its changes are thrown away) in mode write if MCP_ALLOW_EXEC=1; also reads "/opt"
parameters: n (integer, max 9)
callers: in mode write, the client on stdio, and over HTTP anyone with a token
description: "Gets\na page."`,
		`«¦tool "fmt" { description = "d"; exec { argv = ["fmt"]; writes = [root.work] } }»`: `tool fmt is new: a command, ["fmt"], which can change files
runs: in the basic sandbox; has no network
access: reads and writes root work, and reads root docs, in mode write if MCP_ALLOW_EXEC=1; deny and protect do not bind it in a root that it writes
callers: in mode write, the client on stdio
description: "d"`,
		`«¦tool "wc" { description = "d"; roots = [root.docs]; modes = [mode.readonly]; exec { argv = ["wc"] } }»`: `tool wc is new: a command, ["wc"], which only reads
runs: in the basic sandbox; has no network
access: reads root docs in mode readonly
callers: in mode readonly, the client on stdio
description: "d"`,
		`«¦tool "sh" { description = "d"; modes = [mode.readonly]; annotations { read_only = true }; exec { argv = ["top"]; sandbox = false } }»`: `tool sh is new: a command, ["top"], which claims to be read-only (nothing checks that), and has no sandbox
runs: with no sandbox, so it reaches every file and the network
access: reads and writes any file in mode readonly
callers: in mode readonly, the client on stdio
description: "d"`,
		twoRoles + `«¦tool "mail" { description = "d"; roots = [root.docs]; handler {}; annotations { read_only = true } }»`: `tool mail is new: a Go handler that claims to be read-only (nothing checks that)
runs: with no sandbox, so its Go code can reach any file and the network
access: reads root docs in modes readonly, write
callers: in modes readonly, write, the client on stdio, and over HTTP anyone with a token
description: "d"`,
	} {
		change := Compare(versions(t, twoModes+added)).Changes[0]
		got := strings.Join(append([]string{change.Summary}, change.Tool.labelledLines()...), "\n")
		if difference := cmp.Diff(want, got); difference != "" {
			t.Errorf("%s", difference)
		}
	}
}

func TestTheCallersOfANewToolAreAllLetIn(t *testing.T) {
	const (
		sre    = `role "sre" { claim = "groups"; any_of = ["sre"]; mode = mode.write };`
		dev    = `role "dev" { claim = "groups"; any_of = ["dev"]; mode = mode.write };`
		intern = `role "intern" { claim = "groups"; any_of = ["intern"]; mode = mode.readonly };`
		logs   = `role "pay" { claim = "groups"; any_of = ["pay"] }; root "logs" { path = "/logs"; roles = [role.pay] };`
		bills  = `root "bills" { path = "/bills"; roles = [role.pay] };`
		writer = `«¦tool "delete_file" {}»`
	)
	for blocks, want := range map[string]string{
		sre + intern + writer:                                                          "role sre",
		intern + sre + writer:                                                          "role sre, unless the earlier role intern sets their mode",
		dev + intern + sre + writer:                                                    "role dev or sre, unless the earlier role intern sets their mode",
		intern + `role "all" { mode = mode.write };` + writer:                          "role all (any token), unless the earlier role intern sets their mode",
		dev + sre + `«¦tool "delete_file" { scopes = ["w"] }»`:                         `role dev or sre, and the scope "w"`,
		sre + logs + `«¦tool "read_file" {}»`:                                          "role sre",
		sre + logs + `«¦tool "read_file" { roots = [root.logs] }»`:                     "role sre and role pay (for root logs)",
		sre + logs + `«¦tool "read_file" { roots = [root.logs]; roles = [role.pay] }»`: "both role pay and role sre",
		sre + logs + bills + `«¦tool "read_file" { roots = [root.logs, root.bills] }»`: "role sre and roles that open as many of roots logs, bills as it needs",
	} {
		callers := Compare(versions(t, twoModes+issuer+blocks)).Changes[0].Tool.Callers
		if _, got, _ := strings.Cut(callers, "over HTTP anyone with "); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", blocks, callers, want)
		}
	}
}

func TestEachFormatHasTheDetailsOfANewTool(t *testing.T) {
	report := Compare(versions(t, twoModes+`environment "a" {}; environment "b" {}
«¦tool "write_file" { description = "Ask @team\n::error::<b>" }»`))
	const description = `"Ask @team\n::error::<b>"`
	for format, want := range map[string]string{
		"text":     "s-a, s-b\n          access: writes root work in mode write\n          callers: in mode write, the client on stdio\n          description: " + description + "\n",
		"markdown": "\n  - Access: writes root work in mode write\n  - Callers: in mode write, the client on stdio\n  - Description: `" + description + "`\n",
		"github":   "%0AAccess: writes root work in mode write%0ACallers: in mode write, the client on stdio%0ADescription: " + description + "%0A",
	} {
		if got := render(t, report, format); strings.Count(got, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, got)
		}
	}
}

func TestJSONHasABuiltInsDescriptionWhole(t *testing.T) {
	before, after := versions(t, twoModes+`«¦tool "edit_file" {}»`)
	report := Compare(before, after)
	var decoded struct {
		Changes []struct{ Tool map[string]any }
	}
	if err := json.Unmarshal([]byte(render(t, report, "json")), &decoded); err != nil {
		t.Fatal(err)
	}
	whole := after.Builds[0].Policy.Tool("edit_file").Summary()
	want := map[string]any{
		"access":              "writes root work in mode write",
		"callers":             "in mode write, the client on stdio",
		"description":         whole,
		"default_description": true,
	}
	if difference := cmp.Diff(want, decoded.Changes[0].Tool); difference != "" {
		t.Error(difference)
	}
	if lastWords := whole[len(whole)-20:]; strings.Contains(render(t, report, "text"), lastWords) {
		t.Errorf("the text has %q", lastWords)
	}
}

// Callers of the package compare reports with cmp.Diff, which panics on an unexported field.
func TestAReportSurvivesItsJSON(t *testing.T) {
	report := Compare(versions(t, twoModes+`«¦tool "edit_file" {}»; root "home" { path = "/home"; deny = «[]¦preset.secrets» }`))
	encoded, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	decoded := &Report{}
	if err := json.Unmarshal(encoded, decoded); err != nil {
		t.Fatal(err)
	}
	if difference := cmp.Diff(report, decoded); difference != "" {
		t.Error(difference)
	}
	if text := render(t, decoded, "text"); !strings.Contains(text, "now denies preset.secrets\n") || !strings.Contains(text, "(the built-in's own)") {
		t.Errorf("the decoded report is not brief:\n%s", text)
	}
}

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
callers: anyone on stdio
description: "Copies."`,
		twoRoles + `«¦tool "delete_file" { scopes = ["w"]; roles = [role.pay]; approval = true }»`: `tool delete_file is new: a built-in that can change files, and asks first
access: writes root work in mode write
callers: anyone on stdio; over HTTP, a token that has the scope "w", and role pay, and its mode from role sre
description: "Delete a file, link or folder for good." (the built-in's own)`,
		issuer + `secret "k" { env = "K" }; «¦tool "fetch" { description = "Gets\na page."; roots = [root.work]; modes = [mode.write]; annotations { read_only = false }
param "n" { type = integer; max = 9 }; exec { argv = ["get", "-n${param.n}"]; sandbox = sandbox.dev; scratch = [root.work]; network = ["a.example"]
env = { T = secret.k }; read_paths = ["/opt"] } }»`: `tool fetch is new: a command, ["get", "-n${param.n}"], in sandbox dev, with the hosts "a.example", and gives it secret k
access: reads root work (its changes are thrown away) in mode write if MCP_ALLOW_EXEC=1; also reads "/opt"
parameters: n (integer, max 9)
callers: anyone on stdio; over HTTP, any token
description: "Gets\na page."`,
		`«¦tool "fmt" { description = "d"; exec { argv = ["fmt"]; writes = [root.work] } }»`: `tool fmt is new: a command, ["fmt"], in the basic sandbox, with no network, and can change files
access: reads and writes root work, and reads root docs, in mode write if MCP_ALLOW_EXEC=1; deny and protect do not bind it in a root that it writes
callers: anyone on stdio
description: "d"`,
		twoRoles + `«¦tool "mail" { description = "d"; roots = [root.docs]; handler {}; annotations { read_only = true } }»`: `tool mail is new: a Go handler
access: reads root docs in modes readonly, write; no sandbox holds its Go code, which can reach any file and the network
callers: anyone on stdio; over HTTP, any token
description: "d"`,
	} {
		change := Compare(versions(t, twoModes+added)).Changes[0]
		got := strings.Join(append([]string{change.Summary}, change.Tool.labelledLines()...), "\n")
		if difference := cmp.Diff(want, got); difference != "" {
			t.Errorf("%s", difference)
		}
	}
}

func TestEachFormatHasTheDetailsOfANewTool(t *testing.T) {
	report := Compare(versions(t, twoModes+`environment "a" {}; environment "b" {}
«¦tool "write_file" { description = "Ask @team\n::error::<b>" }»`))
	const description = `"Ask @team\n::error::<b>"`
	for format, want := range map[string]string{
		"text":     "s-a, s-b\n          access: writes root work in mode write\n          callers: anyone on stdio\n          description: " + description + "\n",
		"markdown": "\n  - Access: writes root work in mode write\n  - Callers: anyone on stdio\n  - Description: `" + description + "`\n",
		"github":   "%0AAccess: writes root work in mode write%0ACallers: anyone on stdio%0ADescription: " + description + "%0A",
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
		Changes []struct{ Tool map[string]string }
	}
	if err := json.Unmarshal([]byte(render(t, report, "json")), &decoded); err != nil {
		t.Fatal(err)
	}
	whole := after.Builds[0].Policy.Tool("edit_file").Summary()
	want := map[string]string{"access": "writes root work in mode write", "callers": "anyone on stdio", "description": whole}
	if difference := cmp.Diff(want, decoded.Changes[0].Tool); difference != "" {
		t.Error(difference)
	}
	if lastWords := whole[len(whole)-20:]; strings.Contains(render(t, report, "text"), lastWords) {
		t.Errorf("the text has %q", lastWords)
	}
}

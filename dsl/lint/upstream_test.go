package lint

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
)

// listedTools are what every upstream in these tests has.
var listedTools = []string{
	`{"name":"ping","description":"Answers.","inputSchema":{"type":"object"}}`,
	`{"name":"say","description":"Says.","inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}}`,
	`{"name":"pick","description":"Picks.","inputSchema":{"type":"object","properties":{"url":{"type":"string","enum":["a","b"]}}}}`,
	`{"name":"label","description":"Labels.","inputSchema":{"type":"object","properties":{"labels":{"type":"object","additionalProperties":{"type":"string"}}}}}`,
	`{"name":"visit","description":"Visits.","inputSchema":{"type":"object","properties":{"url":{"type":"string"}}}}`,
	`{"name":"open","description":"Opens.","inputSchema":{"type":"object","properties":{"path":{"type":"string"}}}}`,
	`{"name":"patch","description":"Patches.","inputSchema":{"type":"object","properties":{"edits":{"type":"array",` +
		`"items":{"type":"object","properties":{"file":{"type":"string"},"line":{"type":"integer"}}}}}}}`,
	`{"name":"tidy","description":"Tidies.","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":false,"destructiveHint":true}}`,
	`{"name":"purge","description":"Deletes all.","inputSchema":{"type":"object"},"annotations":{"destructiveHint":true}}`,
}

// withLock returns a policy's file and, if it has upstreams, a lock with the listedTools for each.
func withLock(t testing.TB, name, content string) []dsl.Source {
	t.Helper()
	source := dsl.Source{Name: name, Data: []byte(content)}
	if !strings.Contains(content, `upstream "`) {
		return []dsl.Source{source}
	}
	config, err := dsl.ParseUnlocked([]dsl.Source{source})
	if err != nil {
		t.Fatalf("%v\n%s", err, source.Data)
	}
	var file lock.File
	for _, upstream := range config.Builds[0].Upstreams {
		entry := lock.Upstream{Name: upstream.Name, Argv: upstream.Argv, URL: upstream.URL, Protocol: "2025-11-25"}
		for _, listed := range listedTools {
			tool, err := lock.ToolFrom(json.RawMessage(listed))
			if err != nil {
				t.Fatal(err)
			}
			entry.Tools = append(entry.Tools, tool)
		}
		file.Upstreams = append(file.Upstreams, entry)
	}
	return []dsl.Source{source, {Name: lock.FileName, Data: file.Encode()}}
}

// child has upstream "up", with these lines and an exec block. The marks go on its header and on that of the exec block.
func child(mark, rest, execMark, exec string) string {
	return `upstream "up" {` + mark + "\n" + strings.ReplaceAll(rest, "; ", "\n") + "\n" + block("exec"+execMark, exec) + "}\n"
}

// started has a child with two tools, so that a finding for each tool would show.
func started(exec string) string { return execMode + child("", "", "", exec) + twoTools }

func remote(rest string) string {
	return "upstream \"up\" {\n" + rest + "\nhttp { url = \"https://mcp.example.com/mcp\" }\n}\n"
}

// relayed is a read-only tool of upstream "up". Its name may end with a mark.
func relayed(name, rest string) string {
	name, marked := strings.CutSuffix(name, fires)
	header := `tool "` + name + `" {`
	if marked {
		header += fires
	}
	return header + "\nupstream = upstream.up\n" + rest + "\n" + readOnly + "}\n"
}

// changing is relayed for a tool that is not read-only, in mode "write".
func changing(name, rest string) string {
	return strings.Replace(relayed(name, rest+"\nmodes = [mode.write]"), "read_only = true", "read_only = false", 1)
}

// sender is a read-only command with one parameter, x, beside a tool that reads a root.
func sender(mark, param, exec string) string {
	tool := command(block(`param "x"`, param)+readOnly, exec)
	return work + reader + execMode + strings.Replace(tool, "{", "{"+mark, 1)
}

func handlerWith(mark, param, claims string) string {
	return work + reader + block(`tool "h"`+mark, `description = "Gets."; handler {}; `+block(`param "`+param+`"`, text)+block("annotations", "read_only = true; "+claims))
}

const (
	server   = `argv = ["server"]`
	apiToken = "secret \"api\" { env = \"API_TOKEN\" }\n"
)

var (
	twoTools   = relayed("ping", "") + relayed("say", "")
	twoWriters = changing("ping", "") + changing("say", "")
	denyingEnv = root(`path = "~/work"; deny = [".env"]`)
	inSandbox  = "sandbox \"dev\" {}\n"
)

// upstreamCases are added to the cases of each rule.
var upstreamCases = map[string][]string{
	"command-reads-git": {
		denyingEnv + execMode + child("", "", fires, server+"; dir = root.work") + twoTools,
		denyingEnv + execMode + "# lint:allow command-reads-git reviewed\n" + child("", "", "", server+"; dir = root.work") + twoTools,
		denyingEnv + started(server),
		denyingEnv + remote("roots = [root.work]") + relayed("open", `param "path" { type = path }`),
	},
	"no-sandbox":         {started(server + "; sandbox = false" + fires), remote("") + twoTools},
	"broad-command-path": {started(server + `; read_paths = ["~"]` + fires)},
	"tilde-in-env":       {started(server + `; env = { A = "~/a" }` + fires)},
	"unbound-command": {
		denyingEnv + writeMode + child("", "per_call = true", "", server+"; writes = [root.work]"+fires) + twoWriters,
		denyingEnv + writeMode + child("", "per_call = true", "", server+"; writes = [root.work]") + twoTools,
		denyingEnv + writeMode + inSandbox + child("", "per_call = true", "", server+"; writes = [root.work]; sandbox = sandbox.dev") + twoWriters,
	},
	"unrecorded-command": {root(recorded) + writeMode + child("", "per_call = true", "", server+"; writes = [root.work]"+fires) + twoWriters},
	"policy-writable": {
		root(`path = "."; protect = ["*.hcl"]`+fires) + writer + remote("") + twoTools,
		root(`path = "."; protect = ["*.hcl", "policy.lock.json"]`) + writer + remote("") + twoTools,
	},
	"param-to-interpreter": {started(`argv = ["sh", "-c", "server"]`)},
	"param-in-url":         {execMode + child("", "", "", `argv = ["curl"]; network = true`) + relayed("visit", "")},
	"shell-syntax-in-argv": {started(`argv = ["server", "2>&1"]` + fires)},
	"hidden-destruction": {
		work + writeMode + remote("") + changing("tidy"+fires, ""),
		work + writeMode + remote("") + changing("tidy", `description = "Removes old ones."`),
		work + writeMode + remote("") + changing("purge", "") + changing("say", ""),
	},
	"readonly-mode-writes": {remote("") + strings.Replace(changing("say", ""), "[mode.write]", "[mode.readonly]"+fires, 1) + execMode},
	"unused-root": {
		block(`root "work"`+fires, `path = "~/work"`) + started(server),
		work + execMode + child("", "roots = [root.work]", "", server) + twoTools,
	},
	"unused-upstream": {execMode + child(fires, "", "", server), started(server)},
	"unused-secret": {
		block(`secret "api"`+fires, `env = "API_TOKEN"`) + started(server),
		apiToken + started(server+"; env = { TOKEN = secret.api }"),
		apiToken + mailer("", "true"),
	},
	"secret-in-env": {
		started(server + `; env = { GITHUB_TOKEN = "abc" }` + fires),
		started(server + `; pass_env = ["PGPASSWORD"]` + fires),
		execMode + command("", `argv = ["gh"]; pass_env = ["OPENAI_API_KEY"]`+fires),
		execMode + block(`sandbox "dev"`, `pass_env = ["GH_TOKEN"]`+fires) + command("", `argv = ["gh"]; sandbox = sandbox.dev`),
		started(server + `; env = { MAX_TOKENS = "9", TOKEN_FILE = "/a", SKIP_TOKEN = "1" }`),
		apiToken + started(server+"; env = { TOKEN = secret.api }"),
		work + writeMode + sandboxed("", `pass_env = ["GH_TOKEN"]`, ""),
	},
	"unpinned-upstream": {
		started(`argv = ["npx", "-y", "a-server@1.2.3"]` + fires),
		started(`argv = ["/usr/bin/uvx", "a-server"]` + fires),
		started(`argv = ["pnpm", "--silent", "dlx", "a-server"]` + fires),
		started(`argv = ["env", "A=1", "bunx", "a-server"]` + fires),
		started(`argv = ["sh", "-c", "exec pipx run a-server"]` + fires),
		started(`argv = ["npx.cmd", "a-server@latest"]` + fires),
		started(`argv = ["go", "run", "example.com/a@latest"]` + fires),
		started(`argv = ["docker", "run", "-i", "a:latest"]` + fires),
		started(`argv = ["go", "run", "example.com/a@v1.2.3"]`),
		started(`argv = ["node", "/opt/npx/latest/index.js", "run"]`),
		started(`argv = ["pnpm", "start"]`),
		execMode + command("", `argv = ["npx", "eslint"]`),
	},
	"undeclared-path": {
		remote("") + relayed("open"+fires, ""),
		remote("") + relayed("patch"+fires, ""),
		remote("") + relayed("patch"+fires, block(`param "edits"`, `param "line" { max = 9 }`)),
		remote("") + relayed("patch", block(`param "edits"`, `param "file" {}`)),
		remote("") + relayed("patch", `param "edits" { omit = true }`),
		remote("") + relayed("open", `param "path" {}`),
		remote("") + relayed("open", `param "path" { value = "a" }`),
		remote(`param "path" {}`) + relayed("open", ""),
		remote("") + twoTools,
	},
	"disputed-read-only": {
		remote("") + strings.Replace(relayed("tidy", ""), "true }", "true }"+fires, 1),
		work + writeMode + remote("") + changing("tidy", ""),
		remote("") + twoTools,
	},
	"read-and-send": {
		// Commands.
		sender(fires, text, `argv = ["curl", param.x]; network = true`),
		sender(fires, text, `argv = ["go", "get", param.x]; network = true`),
		sender(fires, `type = string; pattern = "[a-z.-]+"`, `argv = ["curl", "https://${param.x}/a"]; network = true`),
		sender(fires, text, `argv = ["timeout", "5", "wget", param.x]; sandbox = false`),
		sender(fires, text, `argv = ["sh", "-c", param.x]; sandbox = false`),
		sender("", text, `argv = ["git", "log", "--grep", param.x]; sandbox = false`),
		sender("", text, `argv = ["curl", param.x]`),
		sender("", text, `argv = ["curl", "https://example.com/?q=${param.x}"]; network = true`),
		sender("", text, `argv = ["curl", "-d", param.x, "https://example.com"]; network = true`),
		sender("", `type = string; pattern = "[a-z]+"`, `argv = ["go", "get", param.x]; network = true`),
		sender("", `type = integer`, `argv = ["gh", "pr", "view", param.x]; network = true`),
		sender("", text, `argv = ["curl", param.x]; network = ["example.com"]; sandbox = sandbox.dev`) + inSandbox,
		strings.Replace(sender("", text, `argv = ["curl", param.x]; network = true`), "description", "approval = true\ndescription", 1),
		withParam(text, `["curl", param.x]`),
		// The shell reads the root itself.
		work + writeMode + block(`tool "run_command"`+fires, "annotations { read_only = false }; modes = [mode.write]; exec { network = true }"),
		work + shell,
		// Handlers.
		handlerWith(fires, "url", ""),
		handlerWith("", "url", "open_world = false"),
		handlerWith("", "query", "open_world = true"),
		// Upstreams.
		work + reader + execMode + child(fires, "", "", server+"; network = true") + relayed("say", "") + relayed("label", "") + relayed("ping", ""),
		work + reader + execMode + child("", "", "", server+"; network = true") + relayed("label"+fires, "") + relayed("pick", ""),
		work + reader + execMode + child("", "", "", server+"; network = true") + relayed("say", `param "text" { enum = ["a"] }`),
		work + reader + started(server),
		work + reader + remote("") + relayed("visit"+fires, "") + relayed("say", "") + relayed("pick", ""),
		remote("") + relayed("visit", ""),
		// The two are never live together, or nothing reads.
		work + writeMode + block(`tool "read_file"`, "modes = [mode.readonly]") + remote("") + changing("visit", ""),
		work + writer + remote("") + relayed("visit", ""),
	},
}

func TestAnUpstreamIsNamedInPlaceOfItsTools(t *testing.T) {
	upstream := child("", "", "", server+"; dir = root.work") + twoTools
	const rest = ` can read .git in root "work", and so any denied file that was ever committed.`
	for source, want := range map[string]Finding{
		upstream:                                {Message: `Upstream "up"` + rest, Tools: []string{"ping", "say"}},
		upstream + command("", `argv = ["ls"]`): {Message: `Tool "c" and upstream "up"` + rest, Tools: []string{"ping", "say", "c"}},
	} {
		findings := Run(parse(t, "policy.hcl", denyingEnv+execMode+source), testSite)
		findings = slices.DeleteFunc(findings, func(f Finding) bool { return f.Rule != "command-reads-git" })
		if len(findings) != 1 || findings[0].Message != want.Message || !cmp.Equal(findings[0].Tools, want.Tools) {
			t.Errorf("got %+v, want %+v", findings, want)
		}
	}
}

func TestTheAdviceOnAnUndeclaredPathFitsTheTool(t *testing.T) {
	config := parse(t, "policy.hcl", work+writeMode+remote("")+changing("patch", ""))
	warnings := Check(config, testSite).Warnings
	const want = `Add param "file" { type = path } to the tool's param block for "edits", with access = "write" if the tool changes the file, ` +
		`and give the upstream roots. If it names no file on this machine, param "file" {} says so.`
	if len(warnings) != 1 || warnings[0].Fix != want {
		t.Errorf("got %+v, want the fix %s", warnings, want)
	}
}

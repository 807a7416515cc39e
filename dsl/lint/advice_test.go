package lint

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/fencegen/fencegen/dsl"
)

// everything returns the errors of a policy, or else its findings and warnings.
func everything(t *testing.T, name, source string) []Finding {
	t.Helper()
	if !strings.Contains(source, `server "`) {
		source += "\nserver \"s\" {}\n"
	}
	config, err := dsl.Parse(withBaseline(withLock(t, name, source)))
	if invalid, ok := errors.AsType[*dsl.Error](err); ok {
		return Invalid(invalid).Findings
	}
	if err != nil {
		t.Fatal(err)
	}
	report := Check(config, testSite)
	return slices.Concat(report.Findings, report.Warnings)
}

// step is a piece of advice, and the edit that follows it to the letter.
type step struct {
	rule, advice string
	// edits are pairs of old and new text.
	edits []string
}

func follow(rule, advice string, edits ...string) step {
	return step{rule: rule, advice: advice, edits: edits}
}

// journey leads from a policy to one with no error, finding or warning.
type journey struct {
	// file is policy.hcl if it is empty.
	file   string
	source string
	steps  []step
}

const (
	// guarded are the attributes of a root that has no finding of its own.
	guarded      = `path = "~/work"; deny = concat(preset.secrets, [".git/"]); protect = preset.startup_files`
	changesFiles = "tool \"c\" {\ndescription = \"Changes files.\"\n"
	served       = "http { token_env = \"TOKEN\" }\naudit {}\n"
)

func writing(exec string) string {
	return changesFiles + block("exec", "dir = root.work; writes = [root.work]; "+exec) + "}\n"
}

// accept puts a comment above the tool named "c".
func accept(rule, advice string) step { return follow(rule, advice, above(rule, `tool "c"`)...) }

var journeys = map[string]journey{
	"a bare root and a formatter": {
		source: work + writeMode + writing(`argv = ["gofmt", "-w", "."]`),
		steps: []step{
			follow("secrets-not-denied", "Add preset.secrets to the root's deny", work, root(`path = "~/work"; deny = concat(preset.secrets)`)),
			follow("startup-files-unprotected", "Add preset.startup_files to the root's protect", "deny =", "protect = preset.startup_files\ndeny ="),
			follow("unbound-command", `Declare sandbox "dev" {}, and set sandbox = sandbox.dev`, "argv", "sandbox = sandbox.dev\nargv", `tool "c"`, "sandbox \"dev\" {}\ntool \"c\""),
			follow("command-reads-git", `Add ".git/" to the root's deny`, "secrets)", `secrets, [".git/"])`),
			follow("no-history", "Add history {}", "deny =", "history {}\ndeny ="),
		},
	},
	"a sandbox named dev that grants more": {
		source: root(guarded+"; history {}") + writeMode + `sandbox "dev" { network = true }` + "\n" + writing(`argv = ["make"]`) +
			block(`tool "fetch"`, `description = "d"; `+readOnly+block("exec", `argv = ["date"]; sandbox = sandbox.dev`)),
		steps: []step{follow("unrecorded-command", `Declare sandbox "dev2" {}, and set sandbox = sandbox.dev2`,
			`argv = ["make"]`, "argv = [\"make\"]\nsandbox = sandbox.dev2", `tool "c"`, "sandbox \"dev2\" {}\ntool \"c\"")},
	},
	"a sandbox that is there already": {
		source: root(guarded+"; history {}") + writeMode + sandboxed("", "", "") + writing(`argv = ["make"]`),
		steps:  []step{follow("unbound-command", "Set sandbox = sandbox.dev", "argv", "sandbox = sandbox.dev\nargv")},
	},
	"a fallback": {
		source: root(guarded+"; history {}") + writeMode + sandboxed(basicFallback, "", ""),
		steps:  []step{follow("unbound-command", `Remove fallback = "basic" from sandbox "dev"`, basicFallback, "")},
	},
	"a size limit": {
		source: root(guarded+"; history {}") + block(`root "out"`, `path = "~/work/out"; max_file_size = "1MiB"`) +
			strings.ReplaceAll(writeMode+writing(`argv = ["make"]`), "root.work", "root.out"),
		steps: []step{
			follow("unbound-size-limit", `Declare sandbox "dev" {}`, "argv", "sandbox = sandbox.dev\nargv", `tool "c"`, "sandbox \"dev\" {}\ntool \"c\""),
			follow("no-history", "Add history {}", "max_file_size", "history {}\nmax_file_size"),
		},
	},
	"git commit in a named sandbox": {
		source: root(`path = "~/work"; deny = preset.secrets`) + writeMode + "sandbox \"dev\" {}\n" + writing(`argv = ["git", "commit"]; sandbox = sandbox.dev`),
		steps: []step{
			follow("startup-files-unprotected", `cannot change. Replace tool "c" with the git built-ins: tool "git_commit" {}.`,
				writing(`argv = ["git", "commit"]; sandbox = sandbox.dev`), "tool \"git_commit\" {}\n"),
			follow(invalidPolicy.id, "preset.startup_files at the end of its protect", "deny =", "protect = preset.startup_files\ndeny ="),
			follow("unused-sandbox", "remove the block", "sandbox \"dev\" {}\n", ""),
		},
	},
	"git stash": {
		source: root(guarded) + writeMode + writing(`argv = ["git", "stash"]`),
		steps:  []step{accept("unbound-command", "git cannot change a protected .git. So remove it, or accept the finding")},
	},
	"git blame, accepted, beside another command": {
		source: denying("preset.secrets") + execMode + command("", `argv = ["ls"]`) + "# lint:allow command-reads-git reviewed\n" +
			block(`tool "blame"`, `description = "d"; `+block("exec", `argv = ["git", "blame", "a"]; dir = root.work`)),
		steps: []step{accept("command-reads-git", `No built-in does the work of tool "blame", so .git cannot be denied`)},
	},
	"git in a script": {
		source: denying("preset.secrets") + execMode + command("", `argv = ["sh", "-c", "git log | head"]; dir = root.work`),
		steps:  []step{accept("command-reads-git", ".git cannot be denied")},
	},
	"git with no dir": {
		source: denying("preset.secrets") + execMode + command("", `argv = ["git", "blame", "a"]`),
		steps: []step{
			follow("git-without-dir", "Set dir = root.NAME", "argv", "dir = root.work\nargv"),
			accept("command-reads-git", "accept the finding"),
		},
	},
	"an exception that frees too much": {
		source: denying(`concat(preset.secrets, ["!*.pem"])`) + reader,
		steps:  []step{follow("secrets-not-denied", `A "!" pattern frees "server.pem". Narrow it`, "!*.pem", "!cacert.pem")},
	},
	"an exception that comes too early": {
		source: denying(`concat(["!ca.pem"], preset.secrets)`) + reader,
		steps:  []step{follow("unused-exception", "Put it after the pattern", `["!ca.pem"], preset.secrets`, `preset.secrets, ["!ca.pem"]`)},
	},
	"an exception in a nested root": {
		source: denying("concat(preset.secrets, [])") + block(`root "app"`, `path = "~/work/app"; deny = ["*.pem", "!ca.pem"]`) + reader,
		steps:  []step{follow("unused-exception", `at the end of the deny of root "work"`, "[])", `["!/app/**/ca.pem"])`)},
	},
	"a restricted root": {
		source: root(strings.Replace(guarded, "preset.startup_files", `concat(preset.startup_files, ["out/"])`, 1)) +
			block(`root "out"`, `path = "~/work/out"; history {}`) + strings.Replace(writer, "root.work", "root.out", 1),
		steps: []step{follow("restricted-root", "Narrow the outer root's pattern", `"out/"`, `"/out/keep/"`)},
	},
	"a policy of another name in its root": {
		file:   "/home/ann/work/agent.hcl",
		source: root(guarded+"; history {}") + writer,
		steps:  []step{follow("policy-writable", `add "agent.hcl" to the root's protect`, "preset.startup_files", `concat(preset.startup_files, ["agent.hcl"])`)},
	},
	"a policy in write_paths": {
		source: execMode + command(readOnly, `argv = ["make"]; write_paths = ["~"]`),
		steps: []step{
			follow("broad-command-path", "Name only the files or folders", `"~"`, `"~/project"`),
			follow("policy-writable", "Name only the folders that the program needs in write_paths", `"~/project"`, `"~/project/cache"`),
		},
	},
	"a home folder that is written by default": {
		source: block(`server "s"`, "default_mode = mode.write") + root(strings.Replace(guarded, "~/work", "/home/bob", 1)+"; history {}") + writer,
		steps: []step{
			follow("broad-root", "such as ~/work", "/home/bob", "~/work"),
			follow("unsafe-default-mode", "Make the safest mode the default", "= mode.write", "= mode.readonly"),
		},
	},
	"a careless fetch": {
		source: execMode + command(block(`param "x"`, optional)+readOnly, `sandbox = false; argv = ["sh", "-c", param.x]`),
		steps: []step{
			follow("no-sandbox", "Remove sandbox = false, and grant", "sandbox = false", "network = true"),
			follow("param-to-interpreter", "Run the program directly", `"sh", "-c", param.x`, `"curl", "--url", param.x`),
			follow("optional-after-flag", "Nest the two", `"--url", param.x`, `["--url", "https://example.com/${param.x}"]`),
			follow("param-in-url", `"[A-Za-z0-9_-]+"`, "optional", "pattern = \"[A-Za-z0-9_-]+\"\noptional"),
		},
	},
	"a pipe, a glob and a tilde": {
		source: execMode + command(block(`param "text"`, text), `argv = ["grep", param.text, "*.go", "|", "head"]; env = { CACHE = "~/c" }`),
		steps: []step{
			follow("shell-syntax-in-argv", `["sh", "-c", "grep -e \"$1\" *.go | head", "sh", param.text]`,
				`["grep", param.text, "*.go", "|", "head"]`, `["sh", "-c", "grep -e \"$1\" *.go | head", "sh", param.text]`),
			follow("tilde-in-env", "move its name to pass_env", `env = { CACHE = "~/c" }`, `pass_env = ["CACHE"]`),
		},
	},
	"a path's pattern": {
		source: root(guarded) + withParam(`type = path; example = "docs/a.md"; pattern = "docs/.*"`, `["cat", param.x]`),
		steps:  []step{follow("path-pattern-detour", `not_pattern = "[.][.]"`, "example", "not_pattern = \"[.][.]\"\nexample")},
	},
	"a built-in's description": {
		source: root(guarded+"; history {}") + writeMode + block(`tool "write_file"`, `description = "Save."`),
		steps:  []step{follow("hidden-destruction", "Or remove the description", `description = "Save."`, "")},
	},
	"a handler that sends, in a policy with no mode": {
		source: block(`tool "mail"`, `description = "Mails. There is no undo."; handler {}`),
		steps: []step{follow(invalidPolicy.id, `write false there, and also say where it may change things: modes = [mode.write], and declare mode "write" {}, beside mode "readonly" {}`,
			"handler {}", "handler {}\nmodes = [mode.write]\nannotations { read_only = false }", "tool ", "mode \"readonly\" {}\nmode \"write\" {}\ntool ")},
	},
	"a handler that sends, in readonly alone": {
		source: mailer("modes = [mode.readonly]", "false"),
		steps: []step{
			follow("readonly-mode-writes", `Declare mode "readonly" {} and mode "write" {}, and set modes = [mode.write]`,
				"[mode.readonly]", "[mode.write]", "tool ", "mode \"readonly\" {}\nmode \"write\" {}\ntool "),
			follow("hidden-destruction", "state destructive = false", "{ read_only = false }", "{\nread_only = false\ndestructive = false\n}"),
		},
	},
	"a writer in a policy with no mode": {
		source: root(guarded+"; history {}") + `tool "write_file" {}`,
		steps: []step{follow(invalidPolicy.id, `Declare a mode "write" with write = [root.work], beside mode "readonly" {}`,
			"tool ", "mode \"readonly\" {}\nmode \"write\" { write = [root.work] }\ntool ")},
	},
	"a service": {
		source: "http {}\n" + root(guarded) + reader,
		steps: []step{
			follow("http-without-auth", "Add token_env", "http {}", `http { token_env = "TOKEN" }`),
			follow("http-without-audit", "Add audit {}", "http {", "audit {}\nhttp {"),
			follow("http-without-mount", `such as "/work"`, "deny =", "mount = \"/work\"\ndeny ="),
		},
	},
	"a service with nested roots": {
		source: served + root(guarded) + block(`root "out"`, `path = "~/work/out"; deny = preset.secrets`) + reader,
		steps: []step{follow("http-without-mount", "roots that nest cannot have a mount. Move them apart and give each one",
			`"~/work/out"`, "\"~/out\"\nmount = \"/out\"", "protect =", "mount = \"/work\"\nprotect =")},
	},
	"shared memory": {
		source: oidc + root(mounted) + memory,
		steps:  []step{follow("shared-memory", "Set per_user = true", "mount =", "per_user = true\nmount =")},
	},
	"leftovers": {
		source: root(guarded) + "mode \"readonly\" {}\nmode \"spare\" {}\nlocals { a = 1 }\n# lint:allow no-sandbox\n",
		steps: []step{
			follow("unused-root", "Remove the root", root(guarded), ""),
			follow("unused-mode", "Remove the mode", `mode "spare" {}`, ""),
			follow("unused-variable", "remove it", "locals { a = 1 }", ""),
			follow(invalidAllow, "RULE-ID reason", "no-sandbox", "no-sandbox it was needed"),
			follow(unusedAllow, "Remove it", "# lint:allow no-sandbox it was needed", ""),
		},
	},
	"a first upstream": {
		source: root(guarded) + execMode + child("", "roots = [root.work]", "", `argv = ["npx", "a-server"]; pass_env = ["GH_TOKEN"]; network = true`) +
			relayed("open", "") + relayed("visit", "") + relayed("tidy", ""),
		steps: []step{
			follow("unpinned-upstream", "name its program in argv", `"npx", "a-server"`, `"/opt/a/bin/a-server"`),
			follow("secret-in-env", `Declare secret "gh_token" { env = "GH_TOKEN" }, and replace this with GH_TOKEN = secret.gh_token in env`,
				`pass_env = ["GH_TOKEN"]`, "env = { GH_TOKEN = secret.gh_token }", execMode, execMode+"secret \"gh_token\" { env = \"GH_TOKEN\" }\n"),
			follow("undeclared-path", `Add param "path" { type = path } to the tool.`, relayed("open", ""), relayed("open", `param "path" { type = path }`)),
			follow("read-and-send", `Set approval = true on tool "visit"`, relayed("visit", ""), relayed("visit", "approval = true")),
			follow("disputed-read-only", "State read_only = false, and give the tool modes", relayed("tidy", ""), changing("tidy", "")+`mode "write" { exec = "on" }`),
			follow("hidden-destruction", "Give the tool a description", changing("tidy", ""), changing("tidy", `description = "Deletes old ones."`)),
		},
	},
	"a path on another machine": {
		source: remote("") + relayed("open", ""),
		steps:  []step{follow("undeclared-path", `param "path" {} says so`, relayed("open", ""), relayed("open", `param "path" {}`))},
	},
	"an upstream and a secret with no use": {
		source: root(guarded) + reader + apiToken + remote(""),
		steps: []step{
			follow("unused-upstream", "Add a tool block", reader, reader+relayed("ping", "")),
			follow("unused-secret", "remove the block", apiToken, ""),
		},
	},
	"a resource in a bare root": {
		source: denying(`concat(["*.md"])`) + docsResource("work", "**/*.md", "", ""),
		steps: []step{
			follow("empty-resource", "Change the glob", "**/*.md", "**/*.json"),
			follow("secrets-not-denied", "Add preset.secrets to the root's deny", "concat(", "concat(preset.secrets, "),
		},
	},
	"a resource for the files of an inner root": {
		source: root(guarded) + block(`root "out"`, `path = "~/work/out"`) + reader + docsResource("work", "out/*.md", "", ""),
		steps:  []step{follow("empty-resource", "Set root = root.out, and write the glob from that folder", "root.work", "root.out", "out/*.md", "*.md")},
	},
	"roles in the wrong order": {
		source: oidc + twoModes + role("all", "", "readonly") + role("sre", `"sre"`, "other") + role("pay", `"pay"`, ""),
		steps: []step{
			follow("shadowed-role", "Move the role above those",
				role("all", "", "readonly")+role("sre", `"sre"`, "other"), role("sre", `"sre"`, "other")+role("all", "", "readonly")),
			follow("unused-role", "remove it", role("pay", `"pay"`, ""), ""),
		},
	},
	"a hidden root that is not kept hidden": {
		source: staffAndPay + logs(`path = "/srv/logs"; mount = "/paylogs"; deny = concat(preset.secrets, [".git/"]); roles = [role.pay]`) +
			block(`tool "read_file"`, `title = "Read /paylogs"`) + command(readOnly, `argv = ["date"]; sandbox = false`),
		steps: []step{
			follow("unconfined-tool", "Remove sandbox = false", "sandbox = false", ""),
			follow("hidden-root-named", "Take the path out of the text", "Read /paylogs", "Read"),
		},
	},
	"an open root in a hidden one": {
		source: staffAndPay + unmounted(root(guarded+"; roles = [role.pay]")) + unmounted(logs(`path = "~/work/logs"`)) + reader,
		steps:  []step{follow("open-nested-root", "Give the inner root the roles", `path = "~/work/logs"`, "path = \"~/work/logs\"\nroles = [role.pay]")},
	},
	"a hidden root in a command's": {
		source: staffAndPay + unmounted(root(guarded)) + unmounted(logs(`path = "~/work/logs"; roles = [role.pay]`)) + reader +
			command("", `argv = ["ls"]; dir = root.work`),
		steps: []step{follow("hidden-root-stubs-command", "run the command in a named sandbox",
			"argv", "sandbox = sandbox.dev\nargv", `tool "c"`, "sandbox \"dev\" {}\ntool \"c\"")},
	},
	"a hidden root in a repository": {
		source: staffAndPay + unmounted(root(`path = "~/work"; deny = preset.secrets`)) + unmounted(logs(`path = "~/work/logs"; roles = [role.pay]`)) + reader,
		steps:  []step{follow("hidden-root-in-git", `Add ".git/" to the outer root's deny`, "preset.secrets", `concat(preset.secrets, [".git/"])`)},
	},
	"a cache for callers with different roots": {
		source: staffAndPay + root(guarded+`; mount = "/work"`) + reader + caching("", `write_paths = ["~/.cache/x"]`) +
			logs(`path = "/srv/logs"; mount = "/paylogs"; deny = concat(preset.secrets, [".git/"]); roles = [role.pay]`),
		steps: []step{follow("shared-write-path", "Leave the hidden root out", "exec {", "roots = [root.work]\nexec {")},
	},
	"changes to approve on replicas": {
		source: sharedState + root(guarded+`; mount = "/work"; history {}`) + writeMode + "sandbox \"dev\" {}\n" +
			changesFiles + "approval = \"changes\"\n" + block("exec", `argv = ["make"]; sandbox = sandbox.dev; writes = [root.work]`) + "}\n",
		steps: []step{follow("unshared-changes", "set approval = true", `"changes"`, "true")},
	},
	"an audit log for the wrong build": {
		source: devAndProd + `http { token_env = "TOKEN" }` + "\n" + `audit { enabled = environment.name == "prd" }`,
		steps: []step{
			follow("unknown-environment", "Write the name as its environment block does", `"prd"`, `"prod"`),
			follow("http-without-audit", "Enable the audit block in every build", `enabled = environment.name == "prod"`, ""),
		},
	},
	"a comparison with a block": {
		source: root(guarded) + devAndProd + enabledIf("environment.name != environment.prod"),
		steps:  []step{follow("unknown-environment", `Write "prod".`, "environment.prod", `"prod"`)},
	},
	"a comparison with no environments": {
		source: root(guarded) + enabledIf(`environment.name != "prod"`),
		steps:  []step{follow("unknown-environment", "Declare an environment block for each build", "tool ", devAndProd+"tool ")},
	},
	"a web server's settings": {
		source: root(strings.Replace(guarded, "~/work", "/etc/nginx", 1)+"; history {}") + writer,
		steps:  []step{follow("writable-system-folder", "such as /srv/NAME", "/etc/nginx", "/srv/nginx")},
	},
	"a writer that was added with no scope": {
		source: oidc + root(guarded+`; mount = "/work"; history {}`) + writer + scopedReader,
		steps:  []step{follow("any-token-writes", "Give the tool scopes", `"write_file" {}`, `"write_file" { scopes = ["write"] }`)},
	},
	"a baseline that is imported and forgotten": {
		source: acme + denying("preset.secrets") + reader,
		steps: []step{
			follow("unused-import", "as in deny = import.NAME.deny", "preset.secrets", "import.acme.deny"),
		},
	},
	"an imported exception that frees too much": {
		source: acme + denying("concat(import.acme.deny, import.acme.certificates)") + reader,
		steps: []step{follow("secrets-not-denied", `An imported "!" pattern frees "server.pem". Match that again at the end of the list`,
			"certificates)", `certificates, ["server.pem"])`)},
	},
	"names": {
		source: `server "workspace" {}` + "\n" + root(guarded) + block(`tool "`+strings.Repeat("r", 50)+`"`, `builtin = "read_file"`),
		steps: []step{
			follow("long-tool-name", "Shorten the name", strings.Repeat("r", 50), "read"),
			follow("reserved-server-name", "Rename the server", "workspace", "files"),
		},
	},
}

func TestAdviceEndsInACleanPolicy(t *testing.T) {
	for name, j := range journeys {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(j.file, "/") && runtime.GOOS == "windows" {
				t.Skip("the policy's path has no drive")
			}
			file := j.file
			if file == "" {
				file = "policy.hcl"
			}
			source := j.source
			for _, s := range j.steps {
				found := everything(t, file, source)
				if !slices.ContainsFunc(found, func(f Finding) bool { return f.Rule == s.rule && strings.Contains(f.Fix, s.advice) }) {
					t.Fatalf("%s does not advise %q: %+v\n%s", s.rule, s.advice, found, source)
				}
				source = strings.NewReplacer(s.edits...).Replace(source)
			}
			if left := everything(t, file, source); len(left) > 0 {
				t.Errorf("the advice leaves %+v\n%s", left, source)
			}
		})
	}
}

func TestTheAdviceOfEveryRuleIsFollowed(t *testing.T) {
	followed := map[string]bool{}
	for _, j := range journeys {
		for _, s := range j.steps {
			followed[s.rule] = true
		}
	}
	for _, id := range ruleIDs() {
		if !followed[id] {
			t.Errorf("no journey follows the advice of %s", id)
		}
	}
}

// The sentences of a fix that applyFix understands.
var (
	replaceSentence = regexp.MustCompile(`Replace tools? (.*?) with the git built-ins: (.*?)\.`)
	declareSentence = regexp.MustCompile(`Declare sandbox "(\w+)" \{\}`)
	setSentence     = regexp.MustCompile(`[Ss]et sandbox = (\S+) in the exec block of tools? (.*?)\.`)
	denySentence    = regexp.MustCompile(`[Aa]dd (".git/") to the root's deny`)
	quotedName      = regexp.MustCompile(`"(\w+)"`)
)

// applyFix edits the newcomer's policy as the text of a fix says, and knows nothing else.
func applyFix(body *hclwrite.Body, fix string) {
	namesIn := func(list string) [][]string { return quotedName.FindAllStringSubmatch(list, -1) }
	raw := func(text string) hclwrite.Tokens { return hclwrite.Tokens{{Bytes: []byte(text)}} }
	if match := replaceSentence.FindStringSubmatch(fix); match != nil {
		for _, name := range namesIn(match[1]) {
			body.RemoveBlock(body.FirstMatchingBlock("tool", name[1:]))
		}
		for _, name := range namesIn(match[2]) {
			body.AppendNewBlock("tool", name[1:])
		}
	}
	if match := declareSentence.FindStringSubmatch(fix); match != nil {
		body.AppendNewBlock("sandbox", match[1:])
	}
	if match := setSentence.FindStringSubmatch(fix); match != nil {
		for _, name := range namesIn(match[2]) {
			exec := body.FirstMatchingBlock("tool", name[1:]).Body().FirstMatchingBlock("exec", nil)
			exec.Body().SetAttributeRaw("sandbox", raw(match[1]))
		}
	}
	if match := denySentence.FindStringSubmatch(fix); match != nil {
		body.FirstMatchingBlock("root", []string{"repo"}).Body().SetAttributeRaw("deny", raw("concat(preset.secrets, ["+match[1]+"])"))
	}
}

func TestTheNewcomerIsCleanAfterTwoFixes(t *testing.T) {
	source := newcomer(t)
	for range 2 {
		found := everything(t, "policy.hcl", source)
		if len(found) == 0 {
			t.Fatal("there is nothing to fix")
		}
		file, diagnostics := hclwrite.ParseConfig([]byte(source), "policy.hcl", hcl.InitialPos)
		if diagnostics.HasErrors() {
			t.Fatal(diagnostics)
		}
		applyFix(file.Body(), found[0].Fix)
		source = string(file.Bytes())
	}
	if left := everything(t, "policy.hcl", source); len(left) > 0 {
		t.Fatalf("the advice leaves %+v\n%s", left, source)
	}
	// With .git denied, only a built-in can run git.
	resolved := parse(t, "policy.hcl", source).Builds[0].Policy
	for _, tool := range liveTools(resolved) {
		if tool.isCommand() && tool.can.Exec.Program == "git" && !tool.can.Git {
			t.Errorf("tool %q runs git, and cannot read .git", tool.Name)
		}
	}
	if resolved.Tool("git_commit") == nil {
		t.Error("no tool is left that commits")
	}
}

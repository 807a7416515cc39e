package lint

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// fires ends each line of a case on which its rule must report.
const fires = " <-"

var testSite = policy.Site{Home: "/home/ann", Dir: "/home/ann/project"}

const (
	writeMode = "mode \"readonly\" {}\nmode \"write\" {\nwrite = [root.work]\nexec = \"on\"\n}\n"
	execMode  = "mode \"readonly\" { exec = \"on\" }\n"
	reader    = "tool \"read_file\" {}\n"
	writer    = writeMode + "tool \"write_file\" {}\n"
	shell     = writeMode + "tool \"run_command\" {}\n"
	work      = "root \"work\" { path = \"~/work\" }\n"
	memory    = "tool \"memory\" { roots = [root.work] }\n"
	mounted   = `path = "~/notes"; mount = "/memories"`
	oidc      = "http {\noidc {\nissuer = \"https://login.example.com\"\naudience = \"a\"\n}\n}\naudit {}\n"
	text      = `type = string`
	optional  = `type = string; optional = true`
	readOnly  = "annotations { read_only = true }\n"
)

// block writes a block whose attributes are parted by "; ".
func block(header, attributes string) string {
	header, marked := strings.CutSuffix(header, fires)
	header += " {"
	if marked {
		header += fires
	}
	return header + "\n" + strings.ReplaceAll(attributes, "; ", "\n") + "\n}\n"
}

func root(attributes string) string { return block(`root "work"`, attributes) }

func command(rest, exec string) string {
	return "tool \"c\" {\ndescription = \"Runs.\"\n" + rest + block("exec", exec) + "}\n"
}

func withParam(param, argv string) string {
	return execMode + command(block(`param "x"`, param), "argv = "+argv)
}

func fetch(header, param, argv string) string {
	return execMode + command(block(header, param)+readOnly, "network = true; argv = "+argv)
}

func denying(patterns string) string { return root(`path = "~/work"; deny = ` + patterns) }

// nested has root "out" inside root "work", and a mode that writes only the first. The mark goes on its path.
func nested(outerPatterns, mark string) string {
	return root(`path = "~/work"; `+outerPatterns) + block(`root "out"`, `path = "~/work/out"`+mark) + strings.Replace(writeMode, "root.work", "root.out", 1)
}

func mailer(modes, readOnly string) string {
	return block(`tool "mail"`, `description = "Mails."; handler {}; `+modes+`; annotations { read_only = `+readOnly+` }`)
}

func serverNamed(length int) string { return `server "` + strings.Repeat("s", length) + "\" {}\n" }

func described(description string) string {
	return work + writeMode + block(`tool "write_file"`, "description = "+description)
}

// sandboxed has a sandbox with these attributes, and a run_command in it. The mark goes on its exec block.
func sandboxed(attributes, exec, mark string) string {
	return block(`sandbox "dev"`, attributes) + "tool \"run_command\" {\n" + block("exec"+mark, "sandbox = sandbox.dev; "+exec) + "}\n"
}

const (
	basicFallback = `fallback = "basic"`
	recorded      = `path = "~/work"; history {}`
)

// gitTools has a mode that writes root "work", and the named git built-ins.
func gitTools(names ...string) string {
	source := writeMode
	for _, name := range names {
		source += `tool "git_` + name + "\" {}\n"
	}
	return source
}

// allGitTools has one of each sort: one that reads, two that change git's data, and the one that changes files.
var allGitTools = gitTools("log", "commit", "reset", "checkout")

var writesOut = block(`root "out"`, `path = "~/work/out"`) + "mode \"readonly\" {}\n" + block(`mode "build"`, `write = [root.out]; exec = "on"`)

var cases = map[string][]string{
	"unsafe-default-mode": {
		block(`server "s"`, "default_mode = mode.write"+fires) + work + writer,
		work + writer + block(`environment "dev"`, "default_mode = mode.write"+fires) + block(`environment "prod"`, ""),
		block(`server "s"`+fires, "") + execMode + "mode \"quiet\" {}\n" + command("", `argv = ["date"]`),
		work + writer,
		block(`server "s"`, "default_mode = mode.write") + root(mounted) + writeMode + memory,
		"mode \"readonly\" { exec = \"opt_in\" }\nmode \"quiet\" {}\n" + command("", `argv = ["date"]`),
	},
	"broad-root": {
		root(`path = "/"` + fires), root(`path = "~"` + fires), root(`path = "~/work/.."` + fires), root(`path = "~/.."` + fires),
		root(`path = "/Users/Ann/"` + fires), root(`path = "C:\\"` + fires),
		work, root(`path = "."`), root(`path = "/home/ann/work"`), root(`path = "/srv"`),
	},
	"secrets-not-denied": {
		block(`root "work"`+fires, `path = "~/work"`) + reader,
		root(`path = "~/work"; deny = concat(preset.secrets, ["!*.pem"])`+fires) + reader,
		root(`path = "~/work"; mount = "/w"; deny = ["/.env", "*.pem", "*.key", ".ssh/"]`+fires) + reader,
		root(`path = "~/work"; deny = [".ENV*", "*.pem", "*.key", "id_*"]`) + reader,
		root(`path = "~/work"; deny = ["*", "!*.md"]`) + reader,
		root(`path = "~/work"; deny = preset.secrets`) + block(`root "inner"`, `path = "~/work/inner"`) + reader,
		root(mounted) + memory,
	},
	"startup-files-unprotected": {
		root(`path = "~/work"; protect = [".git/"]`+fires) + gitTools("checkout"),
		root(`path = "~/work"; protect = [".git/"]`) + gitTools("add", "reset", "commit", "create_branch"),
		root(`path = "~/work"; protect = [".git/"]`+fires) + writer,
		block(`root "work"`+fires, `path = "~/work"; ignore = preset.startup_files`) + writer,
		root(`path = "~/work"; protect = preset.startup_files`) + writer,
		root(`path = "~/work"; deny = [".*"]`) + writer,
		work + writeMode + reader,
		root(mounted) + writeMode + memory,
	},
	"policy-writable": {
		root(`path = "."; protect = [".git/"]`+fires) + gitTools("checkout"),
		root(`path = "."; protect = [".git/"]`) + gitTools("add", "reset", "commit", "create_branch"),
		root(`path = "."; protect = [".git/", "*.hcl"]`) + allGitTools,
		root(`path = "."; protect = ["*.hcl"]`) + writeMode + sandboxed("", "", ""),
		root(`path = "."; protect = ["*.hcl"]`+fires) + writeMode + sandboxed(basicFallback, "", ""),
		block(`root "work"`+fires, `path = "."`) + writeMode + sandboxed("", "", ""),
		root(`path = "."`) + execMode + sandboxed("", "scratch = [root.work]", ""),
		execMode + block(`sandbox "dev"`, `write_paths = ["~/project"]`+fires) + command(readOnly, `argv = ["make"]; sandbox = sandbox.dev`),
		block(`root "work"`+fires, `path = "."`) + writer,
		block(`root "work"`+fires, `path = "~/project"; mount = "/w"`) + writer,
		root(`path = ".."; protect = ["policy.hcl"]`+fires) + writer,
		root(`path = "."; protect = ["*.hcl"]`+fires) + shell,
		execMode + command(readOnly, `argv = ["make"]; write_paths = ["~/project"]`+fires),
		root(`path = "."; protect = ["policy.hcl", "*.policy.hcl"]`) + writer,
		root(`path = "."`) + reader,
		root(`path = "data"`) + writer,
		root(`path = "~"`) + block(`root "own"`, `path = "~/project"`) + writer,
		work + writer,
	},
	"unbound-command": {
		root(`path = "~/work"; deny = [".env"]; protect = [".git/"]`) + allGitTools,
		denying(`[".env"]`) + writeMode + sandboxed("", "", ""),
		denying(`[".env"]`) + writeMode + sandboxed(`fallback = "refuse"`, "", ""),
		denying(`[".env"]`) + writeMode + sandboxed(basicFallback, "", fires),
		denying(`[".env"]`) + execMode + sandboxed(basicFallback, "scratch = [root.work]", ""),
		root(`path = "~/work"; deny = [".env"]`) + writeMode + `tool "run_command" {}` + fires,
		root(`path = "~/work"; protect = [".git/"]`) + writeMode + command("", `argv = ["make"]; writes = [root.work]`+fires),
		root(`path = "~/work"; deny = ["/out/token"]`) + writesOut + command("", `argv = ["make"]; writes = [root.out]`+fires),
		root(`path = "~/work"; protect = ["out/*"]`) + writesOut + command("", `argv = ["make"]; writes = [root.out]`+fires),
		root(`path = "~/work"; protect = ["out/"]`) + writesOut + command("", `argv = ["make"]; writes = [root.out]`),
		root(`path = "~/work"; deny = concat(preset.secrets, ["/src/token"])`) + writesOut + command("", `argv = ["make"]; writes = [root.out]`),
		root(`path = "~/work"; deny = [".env"]`) + writeMode + command("", `argv = ["ls"]`),
		work + shell,
	},
	"unrecorded-command": {
		root(recorded+`; protect = [".git/"]`) + allGitTools,
		root(recorded) + writeMode + `tool "run_command" {}` + fires,
		root(recorded) + writeMode + sandboxed(basicFallback, "", fires),
		root(recorded) + writeMode + command("modes = [mode.write]\nannotations { read_only = false }\n", `argv = ["make"]; sandbox = false; writes = [root.work]`+fires),
		root(recorded) + writeMode + sandboxed("", "", ""),
		root(recorded) + writer + command("", `argv = ["ls"]`),
		root(recorded) + writesOut + command("", `argv = ["make"]; writes = [root.out]`),
		work + shell,
	},
	"command-reads-git": {
		root(`path = "~/work"; deny = [".env"]; protect = [".git/"]`) + allGitTools,
		denying(`[".env"]`) + writeMode + sandboxed("", "", fires),
		denying(`[".env"]`) + execMode + sandboxed("", "scratch = [root.work]", fires),
		denying(`[".env", ".git/"]`) + writeMode + sandboxed("", "", ""),
		denying(`[".env"]`) + writeMode + sandboxed(basicFallback, "", ""),
		denying(`[".env"]`) + shell,
		root(`path = "~/work"; deny = [".env"]; protect = [".git/"]`) + execMode + "tool \"c\" {\ndescription = \"Log.\"\n" + block("exec"+fires, `argv = ["git", "log"]`) + "}",
		root(`path = "~/work"; deny = [".env", ".git"]`) + execMode + command("", `argv = ["rg", "x"]`),
		root(`path = "~/work"; deny = [".env"]`) + execMode + command("roots = []\n", `argv = ["date"]`),
		work + execMode + command("", `argv = ["git", "log"]`),
	},
	"no-sandbox": {
		execMode + command(readOnly, `argv = ["date"]; sandbox = false`+fires),
		execMode + command("", `argv = ["date"]; sandbox = true`),
	},
	"broad-command-path": {
		execMode + block(`sandbox "dev"`, `read_paths = ["~"]`+fires) + command("", `argv = ["date"]; sandbox = sandbox.dev; read_paths = ["/opt"]`),
		execMode + block(`sandbox "dev"`, `read_paths = ["~"]`+fires) + command("", `argv = ["date"]; sandbox = sandbox.dev; read_paths = ["/"]`+fires),
		execMode + command("", `argv = ["date"]; read_paths = ["~"]`+fires),
		execMode + command(readOnly, `argv = ["date"]; write_paths = ["$HOME/"]`+fires),
		execMode + command("", `argv = ["date"]; read_paths = ["~/.gitconfig", "$GOMODCACHE"]`),
	},
	"param-to-interpreter": {
		work + "sandbox \"dev\" {}\n" + withParam(text, `["./.venv/bin/python", "-c", param.x]`+fires+"; dir = root.work; sandbox = sandbox.dev"),
		work + "sandbox \"dev\" {}\n" + withParam(text, `["./node_modules/.bin/eslint", param.x]; dir = root.work; sandbox = sandbox.dev`),
		work + withParam("type = path", `["sh", "-c", "make"]; dir = param.x`),
		withParam(text, `["sh", "-c", "echo ${param.x}"]`+fires),
		withParam(text, `["/bin/bash", "-o", "pipefail", "-lc", param.x]`+fires),
		withParam(text, `["env", "A=b", "python3.12", "-c", param.x]`+fires),
		withParam(text, `["node", "--eval=${param.x}"]`+fires),
		withParam(text, `["perl", "-e", "use strict;", "-e", param.x]`+fires),
		withParam(text, `["awk", "-F", ",", param.x]`+fires),
		withParam(text, `["ssh", "host", "ls", param.x]`+fires),
		work + withParam("type = path", `["python", param.x]`+fires),
		withParam(text, `["sh", "-c", "echo \"$1\"", "sh", param.x]`),
		withParam(text, `["python3", "tool.py", "-c", param.x]`),
		withParam(text, `["python3", "-m", "pytest", "-k", param.x]`),
		withParam(text, `["deno", "run", "tool.ts", param.x]`),
		withParam(text, `["sed", "-n", "-e", "1p", param.x]`),
		withParam(text, `["awk", "-v", "name=${param.x}", "$1 == name"]`),
		withParam(text, `["grep", "sh", "-c", param.x]`),
		withParam(`type = string; enum = ["a", "b"]`, `["sh", "-c", "echo ${param.x}"]`),
		withParam(`type = integer`, `["sh", "-c", "seq ${param.x}"]`),
	},
	"param-in-url": {
		execMode + block(`sandbox "dev"`, `network = ["example.com"]`) +
			command(block(`param "url"`+fires, text)+readOnly, `argv = ["git", "ls-remote", param.url]; sandbox = sandbox.dev`),
		fetch(`param "x"`+fires, text, `["http", "https://example.com/${param.x}"]`),
		fetch(`param "x"`+fires, text, `["curl", "-s", param.x]`),
		fetch(`param "x"`+fires, `type = string; pattern = "https://.*"; example = "https://a"`, `["curl", param.x]`),
		fetch(`param "repo_url"`+fires, text, `["git", "ls-remote", param.repo_url]`),
		fetch(`param "x"`, `type = string; pattern = "[a-z]+/[a-z]+"; example = "a/b"`, `["curl", "https://example.com/${param.x}"]`),
		fetch(`param "x"`, "type = integer", `["curl", "https://example.com/${param.x}"]`),
		fetch(`param "x"`, text, `["curl", "--data-raw", param.x, "https://example.com/"]`),
	},
	"optional-after-flag": {
		withParam(optional, `["kubectl", "-n", param.x, "get"]`+fires),
		withParam(`type = list(string); default = []`, `["kubectl", "--namespace", param.x]`+fires),
		withParam(optional, `["kubectl", ["-n", param.x], "get"]`),
		withParam(optional, `["git", "log", "--format=%s", param.x]`),
		withParam(optional, `["ls", "-l", "--", param.x]`),
		withParam(optional, `["ls", "-l", ["-I", param.x]]`),
		withParam(`type = string; default = "a"`, `["kubectl", "-n", param.x]`),
	},
	"hidden-destruction": {
		described(`"Save a file."` + fires), described(`"Saves. It never overwrites."` + fires), described(`"Save the credits."` + fires),
		described(`"Save a file. OVERWRITES what it held."`), described(`"Save a file. There is no undo."`), described(`"ファイルを上書きします。"`),
		work + writer,
		work + writeMode + command("annotations { destructive = false }\n", `argv = ["mkdir", "a"]; writes = [root.work]`),
		work + block(`tool "read_file"`, `description = "Look."`),
	},
	"http-without-auth": {"http {}" + fires, `http { token_env = "TOKEN" }`, oidc, "http { enabled = false }"},
	"http-without-audit": {
		`http { token_env = "TOKEN" }` + fires,
		"http {}" + fires + "\naudit { enabled = false }",
		"http {}" + fires + "\n" + devAndProd + `audit { enabled = environment.name == "dev" }`,
		"http {}\naudit {}",
		devAndProd + `http { enabled = environment.name == "prod" }` + "\n" + `audit { enabled = environment.name == "prod" }`,
		"http { enabled = false }",
		// An upstream's http block serves nobody.
		remote("") + relayed("ping", ""),
	},
	"http-without-mount": {
		oidc + block(`root "work"`+fires, `path = "~/work"`) + reader,
		oidc + root(mounted) + reader,
		work + reader,
	},
	"shared-memory": {
		oidc + block(`root "work"`+fires, mounted) + memory,
		oidc + root(mounted+"; per_user = true") + memory,
		oidc + root(mounted) + reader,
		"http { token_env = \"TOKEN\" }\n" + root(mounted) + memory,
	},
	"unused-root": {
		work + withParam("type = path", `["make"]; dir = param.x`),
		work + block(`root "spare"`+fires, `path = "~/spare"`) + `tool "read_file" { roots = [root.work] }`,
		block(`root "work"`+fires, `path = "~/work"`) + block(`tool "now"`, `description = "Time."; handler {}; `+readOnly),
		work + reader,
		work + "environment \"a\" {}\nenvironment \"b\" {}\n" + `tool "read_file" { enabled = environment.name == "b" }`,
	},
	"unused-mode": {
		work + reader + "mode \"readonly\" {}\n" + `mode "write" { write = [root.work] }` + fires,
		"mode \"readonly\" {}\n" + `environment "a" { modes = [mode.readonly] }` + "\n" + `mode "spare" {}` + fires,
		work + writer + "environment \"a\" { modes = [mode.readonly] }\nenvironment \"b\" {}",
		root(mounted) + writeMode + memory,
		"mode \"readonly\" { exec = \"opt_in\" }\nmode \"on\" { exec = \"on\" }\n" + command("", `argv = ["date"]`),
	},
	"unused-sandbox": {
		`sandbox "dev" {}` + fires + "\n" + work + shell,
		work + writeMode + sandboxed("", "", ""),
		execMode + "sandbox \"dev\" {}\nenvironment \"a\" {}\nenvironment \"b\" {}\n" +
			command("", `argv = ["date"]; sandbox = environment.name == "a" ? sandbox.dev : null`),
	},
	"unused-variable": {
		`variable "v" { default = "a" }` + fires,
		block("locals", `a = 1`+fires),
		"variable \"v\" { default = \"~/a\" }\nlocals { a = var.v }\n" + root("path = local.a"),
	},
	"restricted-root": {
		nested(`protect = ["out/"]`, fires) + command("", `argv = ["make"]; writes = [root.out]`),
		nested(`protect = ["OUT"]`, fires) + `tool "write_file" {}`,
		nested(`deny = ["/out"]`, fires) + reader,
		nested(`protect = ["out/"]`, "") + reader,
		nested(`protect = ["*", "!/out/"]`, "") + `tool "write_file" {}`,
		nested(`protect = ["out/a.txt"]`, "") + `tool "write_file" {}`,
	},
	"readonly-mode-writes": {
		work + execMode + block(`sandbox "dev"`, `toolchains = ["go"]`) + command("", `argv = ["go", "vet"]; sandbox = sandbox.dev`),
		work + execMode + sandboxed("", "scratch = [root.work]", ""),
		work + execMode + block(`sandbox "dev"`, `network = ["example.com"]`) +
			command("modes = [mode.readonly]"+fires+"\nannotations { read_only = false }\n", `argv = ["make"]; sandbox = sandbox.dev`),
		mailer(`modes = [mode.readonly]`+fires, "false"),
		execMode + command("modes = [mode.readonly]"+fires+"\nannotations { read_only = false }\n", `argv = ["curl", "-d", "a", "example.com"]; network = true`),
		work + "mode \"readonly\" {}\nmode \"Read-Only\" { write = [root.work] }\n" + `tool "write_file" {}` + fires,
		mailer(`modes = [mode.readonly]`, "true"),
		"mode \"readonly\" {}\nmode \"send\" {}\n" + mailer(`modes = [mode.send]`, "false"),
		root(mounted) + writeMode + memory,
	},
	"unbound-size-limit": {
		root(`path = "~/work"; max_file_size = "1MiB"`) + writeMode + sandboxed("", "", ""),
		root(`path = "~/work"; max_file_size = "1MiB"`) + writeMode + sandboxed(basicFallback, "", fires),
		root(`path = "~/work"; max_file_size = "1MiB"`) + writeMode + command("", `argv = ["make"]; writes = [root.work]`+fires),
		root(`path = "~/work"; max_file_size = "1MiB"`) + writer + command("", `argv = ["make"]`),
		work + shell,
	},
	"no-history": {
		root(mounted) + writeMode + "environment \"a\" {}\nenvironment \"b\" {}\n" + `tool "write_file" { roots = [root.work] }` + "\n" +
			block(`tool "memory"`, `roots = [root.work]; enabled = environment.name == "a"`),
		root(`path = "~/work"; protect = [".git/"]`) + allGitTools,
		block(`root "work"`+fires, `path = "~/work"; protect = [".git/"]`) + allGitTools + `tool "write_file" {}`,
		block(`root "work"`+fires, `path = "~/work"`) + writer,
		block(`root "work"`+fires, `path = "~/work"`) + writeMode + sandboxed("", "", ""),
		root(recorded) + writer,
		work + writeMode + reader,
		work + writeMode + `tool "create_directory" {}`,
		work + shell + `tool "write_file" {}`,
		work + block(`root "other"`, `path = "~/other"; history {}`) + writeMode + `tool "undo_change" {}`,
		root(mounted) + writeMode + memory,
	},
	"path-pattern-detour": {
		work + execMode + command(block(`param "x"`, `type = path; example = "apps/web"; pattern = "apps/.*"`+fires), `argv = ["make"]; dir = param.x`),
		work + withParam(`type = path; example = "docs/a.md"; pattern = "docs/.*"`+fires, `["cat", param.x]`),
		work + withParam(`type = path; example = "docs/a.md"; pattern = "docs/.*"; not_pattern = "[.][.]"`, `["cat", param.x]`),
		work + withParam(`type = path; example = "docs/a.md"; pattern = ".*[.]md"`, `["cat", param.x]`),
		work + withParam(`type = path; example = "docs/a.md"; pattern = "docs/[a-z]+[.]md"`, `["cat", param.x]`),
		root(mounted) + withParam(`type = path; example = "/memories/docs/a"; pattern = "/memories/docs/.*"`, `["cat", param.x]`),
	},
	"unused-exception": {
		denying(`concat([".env"], preset.secret_exceptions)`),
		denying(`concat(preset.secrets, preset.secret_exceptions, ["!a.txt"])` + fires),
		denying("preset.secrets") + block(`root "app"`, `path = "~/work/app"; deny = concat(preset.secrets, preset.secret_exceptions)`),
		denying(`["!a.pem"]` + fires),
		denying(`["!a.pem", "*.pem"]` + fires),
		denying(`["*.pem", "!a.key"]` + fires),
		denying(`["secrets/", "!secrets/public.txt"]` + fires),
		denying(`["*", "!docs/*.md"]` + fires),
		denying(`["*.pem", "!a.pem", "a.*"]` + fires),
		denying(`["*.pem", "!a.pem", "!A.pem"]` + fires),
		root(`path = "~/work"; protect = ["!a"]` + fires + `; ignore = ["!b"]` + fires),
		denying("preset.secrets") + block(`root "app"`, `path = "~/work/app[1]"; deny = concat(preset.secrets, ["!.env.example"])`+fires),
		denying(`["/app/.env.example"]`) + block(`root "app"`, `path = "~/work/app"; deny = concat(preset.secrets, ["!.env.example"])`),
		denying(`concat(preset.secrets, ["!.env.example"])`),
		denying(`["secrets/*", "!secrets/public.txt"]`),
		denying(`["*", "!*.md", "!*/"]`),
		denying(`["*", "!docs/", "!docs/*.md"]`),
	},
	"tilde-in-env": {
		execMode + command("", `argv = ["go"]; env = { GOCACHE = "~/.cache/go", HOME = "~" }`+fires+fires),
		execMode + command("", `argv = ["go"]; env = { PYTHONPATH = "/opt/lib:~/lib" }`+fires),
		execMode + command("", `argv = ["mvn"]; env = { MAVEN_OPTS = "-Dmaven.repo.local=~/.m2" }`+fires),
		work + writeMode + sandboxed(`env = { A = "~/a" }`+fires, `env = { B = "~/b" }`+fires, ""),
		work + writeMode + sandboxed(`env = { A = "~/a" }`, `env = { A = "/a" }`, ""),
		execMode + command("", `argv = ["go"]; env = { BASE = "HEAD~1", RANGE = "~1.2", PIN = "a ~= 1", BACKUP = "*~", SUFFIX = "a~/b" }`),
	},
	// shell_test.go has more cases of these two.
	"shell-syntax-in-argv": {
		execMode + command("", `argv = ["ls", "*.go", "|", "wc"]`+fires),
		work + shell,
	},
	"git-without-dir": {
		work + execMode + "tool \"c\" {\ndescription = \"Log.\"\n" + block("exec"+fires, `argv = ["git", "log"]`) + "}",
		work + execMode + command("", `argv = ["git", "log"]; dir = root.work`),
		work + execMode + command(block(`param "x"`, "type = path"), `argv = ["git", "log"]; dir = param.x`),
		execMode + command("", `argv = ["git", "log"]; env = { GIT_DIR = "/srv/a.git" }`),
		execMode + command("", `argv = ["git", "log"]; pass_env = ["GIT_DIR"]`),
		root(guarded) + allGitTools,
	},
	"reserved-server-name": {
		`server "workspace" {}` + fires,
		`server "computer" {}` + fires + "\n" + `environment "use" {}`,
		`server "workspace" {}` + "\n" + `environment "dev" {}`,
		`server "workspace-tools" {}`,
	},
	"long-tool-name": {
		work + serverNamed(49) + `tool "read_file" {}` + fires,
		work + serverNamed(45) + `tool "read_file" {}` + fires + "\n" + `environment "dev" {}`,
		work + serverNamed(48) + reader,
	},
	invalidAllow: {
		"# lint:allow http-without-aut only on this laptop" + fires + "\nhttp {}",
		"# lint:allow http-without-auth" + fires + "\nhttp {}",
		"# lint:allow" + fires,
		"# lint:allow invalid-allow, nonsense because" + fires + fires,
		"# lint:allow http-without-auth only on this laptop\nhttp {}",
		"# lint:allowance is another word, and so is a later lint:allow",
	},
	unusedAllow: {
		"# lint:allow no-sandbox it was needed once" + fires + "\nhttp {}",
		"# lint:allow policy-writable it was once" + fires + "\n" + root(`path = "data"`) + writer,
		"# lint:allow http-without-auth only on this laptop\nhttp {}",
		"# lint:allow policy-writable some of us keep it there\n" + work + writer,
	},
}

func parse(t testing.TB, name, source string) *dsl.Config {
	t.Helper()
	if !strings.Contains(source, `server "`) {
		source += "\nserver \"s\" {}\n"
	}
	config, err := dsl.Parse(withBaseline(withLock(t, name, source)))
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	return config
}

// allCases returns the cases of each rule, with those of the other files last.
func allCases() map[string][]string {
	all := maps.Clone(cases)
	for _, more := range []map[string][]string{roleCases, upstreamCases, environmentCases, systemCases, tokenCases, importCases, offerCases} {
		for id, sources := range more {
			all[id] = slices.Concat(all[id], sources)
		}
	}
	return all
}

func TestRules(t *testing.T) {
	for id, sources := range allCases() {
		for i, source := range sources {
			t.Run(fmt.Sprint(id, "/", i), func(t *testing.T) {
				var want, got []int
				for n, line := range strings.Split(source, "\n") {
					want = append(want, slices.Repeat([]int{n + 1}, strings.Count(line, fires))...)
				}
				report := Check(parse(t, "policy.hcl", strings.ReplaceAll(source, fires, "")), testSite)
				findings := report.Findings
				if slices.ContainsFunc(warningRules, func(r rule) bool { return r.id == id }) {
					findings = report.Warnings
				}
				for _, finding := range findings {
					if finding.Rule == id {
						got = append(got, finding.Line)
					}
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("lines (-want +got):\n%s\n%s\n%v", diff, source, findings)
				}
			})
		}
	}
}

func TestEveryRuleIsTestedAndDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/lint.md")
	if err != nil {
		t.Fatal(err)
	}
	plain := strings.Join(strings.Fields(strings.ReplaceAll(string(page), "`", "")), " ")
	marked := func(source string) bool { return strings.Contains(source, fires) }
	all := slices.Concat(rules, warningRules)
	cases := allCases()
	for _, r := range all {
		if !slices.ContainsFunc(cases[r.id], marked) || !slices.ContainsFunc(cases[r.id], func(s string) bool { return !marked(s) }) {
			t.Errorf("%s needs a case that fires and one that does not", r.id)
		}
		if entry := fmt.Sprintf("### %s %s %s **Fix:** %s", r.id, r.purpose, r.reason, r.fix); !strings.Contains(plain, entry) {
			t.Errorf("docs/lint.md lacks: %s", entry)
		}
	}
	if documented := strings.Count(plain, "### "); len(cases) != len(all) || documented != len(all) {
		t.Errorf("%d rules, but cases for %d and %d in the docs", len(all), len(cases), documented)
	}
}

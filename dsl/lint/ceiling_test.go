package lint

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func parseCeiling(t testing.TB, name, attributes string) *dsl.Ceiling {
	t.Helper()
	ceiling, err := dsl.ParseCeiling([]dsl.Source{{Name: name, Data: []byte(block("ceiling", attributes))}})
	if err != nil {
		t.Fatal(err)
	}
	return ceiling
}

func checkUnder(t testing.TB, config *dsl.Config, ceilings ...*dsl.Ceiling) Report {
	t.Helper()
	report, err := CheckUnder(config, testSite, ceilings...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func overCeiling(report Report) []Finding {
	return slices.DeleteFunc(report.Findings, func(f Finding) bool { return !strings.HasPrefix(f.Rule, "ceiling-") })
}

// ceilingCase is a policy whose lines that are over the ceiling are marked. Each finding has the text in says.
type ceilingCase struct{ name, ceiling, policy, says string }

func runCeilingCases(t *testing.T, rule string, cases []ceilingCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			var want []string
			for n, line := range strings.Split(c.policy, "\n") {
				want = append(want, slices.Repeat([]string{fmt.Sprint(n+1, ":", rule)}, strings.Count(line, fires))...)
			}
			config := parse(t, "policy.hcl", strings.ReplaceAll(c.policy, fires, ""))
			findings := overCeiling(checkUnder(t, config, parseCeiling(t, "top.hcl", c.ceiling)))
			if got := positions(findings); got != strings.Join(want, " ") {
				t.Errorf("got %q, want %q in\n%s\n%v", got, want, c.policy, findings)
			}
			for _, f := range findings {
				if !strings.Contains(f.Message+f.Fix, c.says) || !strings.Contains(f.Message, "(top.hcl:2)") {
					t.Errorf("the message lacks %q or the ceiling's line: %s", c.says, f.Message)
				}
				if f.Range.Start.Line != f.Line || f.Range.Empty() {
					t.Errorf("the range is %v", f.Range)
				}
			}
		})
	}
}

func rootAt(path, rest string) string { return root(fmt.Sprintf("path = %q; %s", path, rest)) }

func markedRootAt(path string) string { return root(fmt.Sprintf("path = %q%s", path, fires)) }

func innerRoot(attributes string) string { return block(`root "inner"`, attributes) }

// running has a read-only command with these attributes in its exec block.
func running(exec string) string { return execMode + command(readOnly, `argv = ["x"]; `+exec) }

// runningIn is running in a named sandbox.
func runningIn(sandbox, exec string) string {
	return block(`sandbox "dev"`, sandbox) + running("sandbox = sandbox.dev; "+exec)
}

func resourceWithGlob(glob string) string {
	return block(`resource "r"`, fmt.Sprintf("root = root.work; glob = %q", glob))
}

func TestCeilingDeny(t *testing.T) {
	const (
		secrets = "deny = preset.secrets"
		pem     = `deny = ["*.pem"]`
		inWork  = `path = "~/work/sub"; `
	)
	withExceptions := func(last string) string {
		return `concat(preset.secrets, preset.secret_exceptions, ["!**/node_modules/**", ` + last + "])"
	}
	runCeilingCases(t, "ceiling-deny", []ceilingCase{
		{"the same list", secrets, denying("preset.secrets") + reader, ""},
		{"no list", secrets, block(`root "work"`+fires, `path = "/w"`) + reader, `Mode readonly allows: read_file {"path":".env"}`},
		{"an exception", secrets, denying(`concat(preset.secrets, ["!.aws/"])`+fires) + reader, `read_file {"path":".aws/credentials"}`},
		{"an exception that is undone", secrets, denying(`concat(["!.env"], preset.secrets)`) + reader, ""},
		{"an exception in another case", pem, denying(`["*.pem", "!CA.PEM"]`+fires) + reader, `{"path":"ca.pem"}`},
		{"a wider pattern in another case", `deny = ["prod.env"]`, denying(`["*.ENV"]`) + reader, ""},
		{"two patterns that add up", `deny = ["[ab].pem"]`, denying(`["a.*", "b.*"]`) + reader, ""},
		{"only at the top", pem, denying(`["/*.pem"]`+fires) + reader, `{"path":"sub/example.pem"}`},
		{"the ceiling's own exception", `deny = ["*.pem", "!/ca.pem"]`, denying(`["*.pem", "!/ca.pem"]`) + reader, ""},
		{"a wider exception", `deny = ["*.pem", "!/ca.pem"]`, denying(`["*.pem", "!ca.pem"]`+fires) + reader, `/ca.pem"}`},
		{"an exception for folders", `deny = ["keys/"]`, denying(`["keys", "!*/"]`+fires) + reader, `{"path":"keys/example.txt"}`},
		{"protect is not deny", pem, block(`root "work"`+fires, `path = "/w"; protect = ["*.pem"]`) + reader, "example.pem"},
		{"a comment accepts nothing", pem, "# lint:allow ceiling-deny, secrets-not-denied ok\n" + denying("[]"+fires) + reader, "example.pem"},
		{"no tool", pem, denying("[]" + fires), `One such file is "example.pem".`},
		{"a command", secrets, denying("[]"+fires) + running("dir = root.work"), `Tool "c" can read ".env".`},
		{"a resource", secrets, denying("[]"+fires) + resourceWithGlob("**"), `Resource "r" offers "r:///.env".`},
		{"a resource with a glob", `deny = ["hr/"]`, denying("[]"+fires) + resourceWithGlob("**/*.md"), `offers "r:///hr/example.md".`},
		{"a glob is no deny", pem, denying("[]"+fires) + resourceWithGlob("*.md"), `One such file is "example.pem".`},
		{"a resource in a folder that is named", `deny = [".ssh/"]`, rootAt("~/.ssh", "deny = []"+fires) + resourceWithGlob("id_*"), `offers "r:///id_`},
		{"a resource in a root that denies it all", secrets, denying("preset.secrets") + resourceWithGlob("**"), ""},
		{"a mount", secrets, root(mounted+"; deny = []"+fires) + memory, `memory {"command":"view","path":"/memories/.env"}`},

		{"the outer root's list", secrets, denying("preset.secrets") + innerRoot(inWork) + reader, ""},
		{"lists of two roots", `deny = ["/[ab]"]`, denying(`["a", "/b"]`) + innerRoot(inWork+`deny = ["b"]`) + reader, ""},
		{"an inner exception undoes nothing", pem, denying(`["*.pem"]`) + innerRoot(inWork+`deny = ["*.pem", "!a.pem"]`) + reader, ""},
		{"an outer anchor", `deny = ["/a"]`, denying(`["/a"]`) + innerRoot(inWork+"deny = []"+fires) + reader, `{"path":"sub/a/example.txt"}`},
		{"the inner root can move", pem, denying(`["*.pem"]`) + innerRoot(inWork+`env = "DIR"; deny = []`+fires) + reader, "wherever the server starts"},
		{"the outer root can move", pem, rootAt("~/work", `env = "DIR"; `+pem) + innerRoot(inWork+"deny = []"+fires) + reader, "wherever the server starts"},
		{"nesting on some machines", pem, rootAt("..", pem) + innerRoot(`path = "."; deny = []`+fires) + reader, "wherever the server starts"},

		{"a root that is denied", secrets, rootAt("~/.ssh", secrets+fires) + reader, `own folder, "~/.ssh", is part of what ".ssh/" names`},
		{"a root in a denied folder", `deny = [".ssh/"]`, rootAt("~/.SSH/old", `deny = [".ssh/"]`+fires) + reader, "Move the root, since"},
		{"a root on the way", secrets, rootAt("~/.docker", secrets+fires) + reader, `read_file {"path":"config.json"}`},
		{"a root on the way that denies the rest", secrets, rootAt("~/.docker", `deny = concat(preset.secrets, ["/config.json"])`) + reader, ""},
		{"a list of what is allowed", `deny = ["*", "!/docs"]`, denying(`["*", "!/docs"]`) + reader, ""},
		{"an anchor starts in the root", `deny = ["/srv"]`, rootAt("/srv/a", `deny = ["/srv"]`) + reader, ""},

		{"read_paths", secrets, running(`read_paths = ["~/.gitconfig", "$HOME/.ssh/id_rsa"]` + fires), `can read "$HOME/.ssh/id_rsa", which matches ".ssh/"`},
		{"write_paths", secrets, running(`write_paths = ["~/.cache/go", "~/.config"]` + fires), `can change "~/.config", which holds`},

		{"a folder that an exception frees", `deny = [".env"]`, denying(`[".env", "!*/"]`+fires) + reader, `read_file {"path":".env/example.txt"}`},
		{"a narrower exception than the ceiling's", "deny = " + withExceptions(`"!**/site-packages/**"`),
			denying(withExceptions(`"!**/site-packages/**/test*/**"`)) + reader, ""},
		{"an exception beside the ceiling's", "deny = " + withExceptions(`"!**/site-packages/**/test*/**"`),
			denying(withExceptions(`"!**/site-packages/**"`)+fires) + reader, `{"path":"site-packages/`},

		{"too complex", `deny = ["*a?????????????????????"]`, denying(`["*a*[!x]", "*a*x"]`+fires) + reader, "cannot be proved"},
		{"complex, and repeated", `deny = ["*a?????????????????????"]`, denying(`["*a?????????????????????"]`) + reader, ""},
	})
}

func TestCeilingProtect(t *testing.T) {
	const (
		startup = "protect = preset.startup_files"
		app     = `protect = ["/config/app.yaml"]`
		mover   = writeMode + "tool \"move_file\" {}\n"
	)
	writesInner := strings.Replace(writer, "root.work", "root.inner", 1)
	runCeilingCases(t, "ceiling-protect", []ceilingCase{
		{"the same list", `protect = preset.ci`, rootAt("/w", "protect = preset.ci") + mover, ""},
		{"no list", startup, rootAt("/w", "protect = []"+fires) + writer + reader, `Mode write allows: write_file {"path":".git/config",`},
		{"an exception for a folder, in a long list", startup,
			rootAt("/w", `protect = concat(preset.startup_files, ["!**/node_modules/**", "!**/site-packages/**"], preset.ci, [".git/"])`+fires) + writer,
			`write_file {"path":"node_modules/.gitconfig",`},
		{"not writable", startup, work + reader, ""},
		{"denied", startup, denying("preset.startup_files") + writer, ""},
		{"part denied and part protected", `protect = ["*.sh"]`, rootAt("/w", `protect = ["*.sh", "!a.sh"]; deny = ["a.*", "!a.txt"]`) + writer, ""},
		{"an exception in each", `protect = ["*.sh"]`, rootAt("/w", `deny = ["a*", "!ab.sh"]; protect = ["*.sh", "!a*"]`+fires) + writer, `"ab.sh"`},
		{"only a move", startup, rootAt("/w", "protect = []"+fires) + mover, `move_file {"source":".git/config",`},
		{"a staged command", startup, rootAt("/w", "protect = []"+fires) + writeMode + sandboxed("", "", ""), `Tool "run_command" can change ".git/config".`},
		{"a git tool", `protect = ["Makefile"]`, rootAt("/w", `protect = [".git/"]`+fires) + gitTools("add", "checkout"), `Tool "git_checkout" can change`},
		{"a root that is protected", startup, rootAt("/w/.git/hooks", startup+fires) + writer, "write_file"},
		{"the outer root's list", startup, rootAt("/w", startup) + innerRoot(`path = "/w/out"`) + writesInner, ""},
		{"a root below an anchor", app, rootAt("/w", "") + innerRoot(`path = "/w/config"; `+app+fires) + writesInner, `write_file {"path":"config/app.yaml",`},
		{"a root below an anchored exception", `protect = ["run.sh", "!/run.sh"]`,
			rootAt("/w", "") + innerRoot(`path = "/w/out"; protect = ["run.sh", "!/run.sh"]`+fires) + writesInner, `write_file {"path":"out/run.sh",`},
		{"write_paths", startup, running(`read_paths = ["~/.gitconfig"]; write_paths = ["~/.bashrc"]` + fires), `can change "~/.bashrc"`},

		{"a link on the way", app, rootAt("/w", `deny = ["/config/app.yaml"]; protect = []`+fires) + mover, `a link be put at "config"`},
		{"no tool makes a link", app, rootAt("/w", `deny = ["/config/app.yaml"]`) + writer, ""},
		{"a wider pattern guards the link", app, rootAt("/w", `protect = ["**/config/*.yaml"]`) + mover, ""},
		{"the folder is denied", app, rootAt("/w", `deny = ["config/"]`) + mover, ""},
		{"a link gains nothing", app, rootAt("/w", `protect = ["*.yaml"]`) + mover, ""},
	})
}

func TestCeilingSandbox(t *testing.T) {
	const deny = `deny = [".env"]`
	unsandboxed := running("sandbox = false" + fires)
	runCeilingCases(t, "ceiling-sandbox", []ceilingCase{
		{"none, under deny", deny, unsandboxed, "sandbox = false"},
		{"none, under protect", `protect = [".git/"]`, unsandboxed, "protect"},
		{"none, under roots_under", `roots_under = ["/w"]`, unsandboxed, "roots_under"},
		{"none, under hosts", `hosts = []`, unsandboxed, "hosts"},
		{"none, reported once", deny + "; hosts = []", unsandboxed, "deny (top.hcl:2), hosts (top.hcl:3)"},
		{"none, under enforce", `enforce = ["broad-root"]`, running("sandbox = false"), ""},
		{"none, for a child", deny, started(server + "; sandbox = false" + fires), `Upstream "up"`},
		{"basic, reading", deny, denyingEnv + running("dir = root.work"), ""},
		{"basic, writing", deny, denyingEnv + writeMode + command("", `argv = ["x"]; writes = [root.work]`+fires), `writes root "work"`},
		{"basic, under hosts", "hosts = []", work + shell, ""},
		{"a shell", deny, denyingEnv + writeMode + `tool "run_command" {}` + fires + "\n", "run_command"},
		{"named", deny, denyingEnv + writeMode + sandboxed("", "", ""), ""},
		{"falling back", deny, denyingEnv + writeMode + sandboxed(basicFallback, "", fires), "falls back"},
		{"git", deny, rootAt("/w", deny+`; protect = [".git/"]`) + allGitTools, ""},
	})
}

func TestCeilingRootsUnder(t *testing.T) {
	const under = `roots_under = ["/srv/acme/", "~/work", "C:/work"]`
	cases := []ceilingCase{
		{"a variable", under, rootAt("/srv/acme", `env = "DIR"`+fires), "The variable DIR"},
		{"the whole disk", `roots_under = ["/"]`, rootAt("..", ""), ""},
		{"no folder", `roots_under = []`, block(`root "work"`+fires, `path = "/w"`), "allows none"},
		{"no folder, for a command", `roots_under = []`, running(`read_paths = ["/opt"]` + fires), `"/opt"`},
		{"entries", under, running(`read_paths = ["/srv/acme/a", "/opt"]` + fires + `; write_paths = ["~/work/b", "/opt"]` + fires), `"/opt"`},
		{"a variable in an entry", under, running(`read_paths = ["/srv/acme/$DIR"]` + fires), "a variable"},
		{"an entry of a sandbox", under, runningIn(`write_paths = ["/tmp"]`+fires, ""), `can change "/tmp"`},
		{"an entry of a child", under, started(server + `; read_paths = ["/opt"]` + fires), `Upstream "up" can read`},
		{"an entry that can be replaced", under, running(`write_paths = ["~/work/a"]; read_paths = ["~/work/a/b/c", "~/work/ab"]` + fires), "a link"},
		{"a root that can be replaced", under, work + innerRoot(`path = "~/work/a"`+fires) + strings.Replace(shell, "root.work", "root.work, root.inner", 1), "a link"},
		{"SQLite inside", under, root(`mount = "/memories"; store "sqlite" { path = "~/work/m.db" }`) + memory, ""},
		{"SQLite outside", under, root(`mount = "/memories"; store "sqlite" { path = "~/m.db" }`+fires) + memory, `database of root "work" is "~/m.db"`},
		{"PostgreSQL", under, root(`mount = "/memories"; store "postgres" { dsn_env = "DSN" }`) + memory, ""},
	}
	for _, path := range []string{"/srv/acme", "/srv//acme/./a/", "/srv/acme/a/../b", "/../srv/acme", "~/work/a", `c:\work\a`} {
		cases = append(cases, ceilingCase{"in " + path, under, rootAt(path, ""), ""})
	}
	for _, path := range []string{
		"/srv", "/srv/acme-evil", "/srv/ACME", "/srv/acme/../db", `/srv/acme/a\..\..\db`, "srv/acme", ".", "~", "~/../ann/work",
		"~/../work", "/home/ann/work", "./~/work", "D:/work", "/work",
	} {
		cases = append(cases, ceilingCase{"over " + path, under, markedRootAt(path), fmt.Sprintf("%q", path)})
	}
	runCeilingCases(t, "ceiling-roots-under", cases)
}

func TestCeilingHosts(t *testing.T) {
	const hosts = `hosts = ["*.example.com", "db.internal:5432", "[::1]:8080"]`
	listing := func(list string) string { return runningIn("network = "+list, "") }
	endpoint := func(url, mark string) string {
		return fmt.Sprintf("upstream \"up\" {\nhttp { url = %q }%s\n}\n", url, mark) + twoTools
	}
	runCeilingCases(t, "ceiling-hosts", []ceilingCase{
		{"within", hosts, listing(`["A.example.com.", "*.b.example.com:443", "db.internal:5432"]`), ""},
		{"the domain itself", hosts, listing(`["a.example.com", "example.com"]` + fires), `host "example.com"`},
		{"a like name", hosts, listing(`["evilexample.com"]` + fires), "evilexample.com"},
		{"another port", hosts, listing(`["a.example.com:22", "db.internal"]` + fires), `hosts "a.example.com:22", "db.internal"`},
		{"a wildcard", `hosts = ["a.example.com"]`, listing(`["*.example.com"]` + fires), "*.example.com"},
		{"none allowed", "hosts = []", listing(`["localhost:80"]` + fires), "localhost:80"},
		{"not bound", `roots_under = ["~"]`, listing("true"), ""},
		{"the whole network", hosts, running("network = true" + fires), "network = true"},
		{"the command's own", hosts, runningIn("network = false", "network = true"+fires), "network = true"},
		{"the command turns it off", hosts, runningIn("network = true", "network = false"), ""},
		{"a child", hosts, started(server + "; network = true" + fires), `Upstream "up" has`},
		{"a URL within", hosts, endpoint("https://MCP.example.com/mcp", ""), ""},
		{"a URL with an address", hosts, endpoint("http://[::1]:8080/mcp", ""), ""},
		{"a URL's host", hosts, endpoint("https://example.org/a.example.com", fires), `Upstream "up" can reach host "example.org:443"`},
		{"a URL's port", hosts, endpoint("https://a.example.com:8443", fires), "a.example.com:8443"},
		{"a URL's scheme", `hosts = ["localhost:443"]`, endpoint("http://localhost/mcp", fires), "localhost:80"},
	})
}

func TestCeilingEnforce(t *testing.T) {
	source := "# lint:allow broad-root ok\n" + rootAt("~", "") + writer + "http {} # lint:allow no-sandbox stale\n"
	config := parse(t, "policy.hcl", source)
	of := func(report Report, ids ...string) string {
		isOther := func(f Finding) bool { return !slices.Contains(ids, f.Rule) }
		return positions(slices.DeleteFunc(slices.Concat(report.Findings, report.Warnings), isOther))
	}
	for _, c := range []struct{ id, without, want string }{
		{"broad-root", "", "3:ceiling-enforce"},
		{"http-without-auth", "12:http-without-auth", "12:ceiling-enforce"},
		{"no-history", "2:no-history", "2:ceiling-enforce"},
		{"unused-allow", "12:unused-allow", "12:ceiling-enforce"},
		{"no-sandbox", "", ""},
	} {
		if got := of(Check(config, testSite), c.id); got != c.without {
			t.Errorf("%s with no ceiling: got %q, want %q", c.id, got, c.without)
		}
		ceiling := parseCeiling(t, "top.hcl", fmt.Sprintf("enforce = [%q, %[1]q]", c.id))
		report := checkUnder(t, config, ceiling, parseCeiling(t, "other.hcl", fmt.Sprintf("enforce = [%q]", c.id)))
		if got := of(report, c.id, "ceiling-enforce"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.id, got, c.want)
		}
		if got := of(report, "unused-allow"); got != "12:unused-allow" && c.id != "unused-allow" {
			t.Errorf("%s: the unused comments are %q", c.id, got)
		}
		for _, f := range overCeiling(report) {
			if !strings.Contains(f.Message, "Rule "+c.id+" is in the ceiling's enforce (top.hcl:2)") {
				t.Errorf("%s: the message is %s", c.id, f.Message)
			}
		}
	}
}

// Lint leaves these paths to the rules about broad ones, which a comment may accept.
func TestAnEnforcedRuleAboutSystemFoldersFindsTheWholeDisk(t *testing.T) {
	const system = `enforce = ["writable-system-folder"]`
	runCeilingCases(t, "ceiling-enforce", []ceilingCase{
		{"a root", system, "# lint:allow broad-root ok\n" + markedRootAt("/") + writer, "holds the system folder /etc"},
		{"a drive", system, markedRootAt(`D:\`) + writer, "holds the system folder C:/Windows"},
		{"write_paths", system, running(`write_paths = ["/"]` + fires), "holds the system folder /etc"},
		{"only read", system, rootAt("/", "") + reader, ""},
		{"a home folder", system, rootAt("~", "") + writer, ""},
	})
}

func TestNoCommentCanNameARuleOfTheCeiling(t *testing.T) {
	config := parse(t, "policy.hcl", "# lint:allow ceiling-deny we need it\n"+denying("preset.secrets")+reader)
	findings := Run(config, testSite)
	if len(findings) != 1 || findings[0].Rule != invalidAllow {
		t.Fatalf("got %v", findings)
	}
	if f := findings[0]; f.Message != "No comment can accept ceiling-deny." || !strings.Contains(f.Fix, "the ceiling's owner") {
		t.Errorf("got %q, and the fix %q", f.Message, f.Fix)
	}
}

func TestCeilingWithAnUnknownRule(t *testing.T) {
	ceiling := parseCeiling(t, "top.hcl", "enforce = [\n\"broad-root\",\n\"no-sandbx\",\n]")
	_, err := CheckUnder(parse(t, "policy.hcl", ""), testSite, ceiling)
	invalid, ok := errors.AsType[*dsl.Error](err)
	if !ok || len(invalid.Problems) != 1 || invalid.Problems[0].At.Start.Line != 4 || invalid.Problems[0].Detail != `Did you mean "no-sandbox"?` {
		t.Errorf("got %v", err)
	}
}

func TestACeilingReportsEachCauseOnce(t *testing.T) {
	source := denying(`environment.name == "prod" ? [".env"] : []`) + `sandbox "dev" { network = true }
tool "read_file" { enabled = environment.name == "dev" }
tool "read_text_file" {}
environment "dev" {}
environment "test" {}
environment "prod" {}
` + execMode
	for _, name := range []string{"a", "b"} {
		source += block(`tool "`+name+`"`, `description = "Runs."; `+readOnly+block("exec", `argv = ["x"]; sandbox = sandbox.dev`))
	}
	ceiling := parseCeiling(t, "top.hcl", `deny = [".env"]; hosts = []`)
	findings := overCeiling(checkUnder(t, parse(t, "policy.hcl", source), ceiling, ceiling))
	if got, want := positions(findings), "3:ceiling-deny@dev@test 5:ceiling-hosts"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	if diff := cmp.Diff([]string{"a", "b"}, findings[1].Tools); diff != "" {
		t.Error(diff)
	}
}

func TestACeilingGivesTheSameAnswerOnEveryMachine(t *testing.T) {
	config := parse(t, "policy.hcl", work+innerRoot(`path = "."`)+reader)
	ceiling := parseCeiling(t, "top.hcl", `roots_under = ["/home/ann"]; deny = ["ann/"]`)
	here := overCeiling(checkUnder(t, config, ceiling))
	elsewhere, err := CheckUnder(config, policy.Site{Home: "/root", Dir: "/tmp"}, ceiling)
	if diff := cmp.Diff(here, overCeiling(elsewhere)); diff != "" || err != nil || len(here) != 4 {
		t.Errorf("%v, %v: %s", here, err, diff)
	}
}

// BenchmarkCeiling has 20 roots whose lists differ, and 200 commands, in 5 environments.
func BenchmarkCeiling(b *testing.B) {
	source := strings.Replace(writer, "root.work", "root.r0, root.r1", 1) + reader + `sandbox "dev" { network = ["a.example.com"] }` + "\n"
	for i := range 20 {
		source += block(fmt.Sprintf(`root "r%d"`, i), fmt.Sprintf(`path = "/srv/%d"; deny = concat(preset.secrets, ["!%[1]d.pem"]); protect = preset.ci`, i))
	}
	for i := range 200 {
		source += block(fmt.Sprintf(`tool "c%d"`, i), `description = "Runs."; `+readOnly+block("exec", `argv = ["x"]; sandbox = sandbox.dev; read_paths = ["/opt/x"]`))
	}
	for i := range 5 {
		source += fmt.Sprintf("environment \"e%d\" {}\n", i)
	}
	config := parse(b, "policy.hcl", source)
	ceiling := parseCeiling(b, "top.hcl", `deny = preset.secrets; protect = preset.ci; roots_under = ["/srv"]; hosts = ["*.example.com"]`)
	for b.Loop() {
		if findings := overCeiling(checkUnder(b, config, ceiling)); len(findings) != 220 {
			b.Fatalf("%d findings", len(findings))
		}
	}
}

// BenchmarkCeilingWithSharedPaths has 200 commands in one sandbox, which has 200 read_paths.
func BenchmarkCeilingWithSharedPaths(b *testing.B) {
	var paths []string
	source := execMode
	for i := range 200 {
		paths = append(paths, fmt.Sprint("/opt/", i))
		source += block(fmt.Sprintf(`tool "c%d"`, i), `description = "Runs."; `+block("exec", `argv = ["x"]; sandbox = sandbox.dev`))
	}
	config := parse(b, "policy.hcl", source+block(`sandbox "dev"`, "read_paths = "+hclList(paths)))
	ceiling := parseCeiling(b, "top.hcl", "deny = preset.secrets")
	for b.Loop() {
		checkUnder(b, config, ceiling)
	}
}

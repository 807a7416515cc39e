package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func positions(findings []Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, strings.Join(append([]string{fmt.Sprint(f.Line, ":", f.Rule)}, f.Environments...), "@"))
	}
	return strings.Join(all, " ")
}

func TestAllow(t *testing.T) {
	const source = `tool "c" {
  description = "Runs."
  annotations { read_only = true }
  param "x" { type = string }
  exec {
    sandbox = false
    argv = [
      "sh", "-c", param.x,
    ]
  }
}
mode "readonly" { exec = "on" }`
	const both = "lint:allow no-sandbox, param-to-interpreter trusted"
	for name, c := range map[string]struct{ old, new, want string }{
		"no comment":          {"", "", "6:no-sandbox 7:param-to-interpreter"},
		"on the line":         {"false", "false # lint:allow no-sandbox trusted", "7:param-to-interpreter"},
		"not the next line":   {"false", "false # " + both, "6:unused-allow 7:param-to-interpreter"},
		"above the line":      {"    sandbox", "// lint:allow no-sandbox trusted\nsandbox", "8:param-to-interpreter"},
		"inside the value":    {"param.x,", "param.x, # lint:allow param-to-interpreter trusted", "6:no-sandbox"},
		"on a header":         {"exec {", "exec { # " + both, ""},
		"above outer block":   {"tool", "# " + both + "\n# and more words\ntool", ""},
		"block comment":       {"tool", "/* " + both + "\n and more */\ntool", ""},
		"case and spaces":     {"tool", "#LINT:Allow\u3000No-Sandbox,param-to-interpreter: 信頼済み\ntool", ""},
		"blank line between":  {"tool", "# lint:allow no-sandbox trusted\n\ntool", "1:unused-allow 8:no-sandbox 9:param-to-interpreter"},
		"a neighbour's block": {"string }", "string } # lint:allow no-sandbox trusted", "4:unused-allow 6:no-sandbox 7:param-to-interpreter"},
		"in a string":         {`"Runs."`, `"# ` + both + `"`, "6:no-sandbox 7:param-to-interpreter"},
		"in a heredoc":        {`"Runs."`, "<<END\n# " + both + "\nEND", "8:no-sandbox 9:param-to-interpreter"},
		"no reason":           {"false", "false # lint:allow no-sandbox", "6:no-sandbox 6:invalid-allow 7:param-to-interpreter"},
	} {
		t.Run(name, func(t *testing.T) {
			clean := strings.Replace(source, c.old, c.new, 1)
			for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
				if got := positions(Run(parse(t, "policy.hcl", text), testSite)); got != c.want {
					t.Errorf("got %q, want %q in %q", got, c.want, text)
				}
			}
		})
	}
}

func TestAllowStaysInItsFile(t *testing.T) {
	config, err := dsl.Parse([]dsl.Source{
		{Name: "policy.hcl", Data: []byte(`server "s" {} # lint:allow http-without-auth local`)},
		{Name: "a.policy.hcl", Data: []byte("http {}")},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := positions(Run(config, testSite)), "1:http-without-auth 1:unused-allow"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBuildsShareFindings(t *testing.T) {
	config := parse(t, "policy.hcl", `root "work" { path = "~" }
http { enabled = environment.name != "b" }
environment "a" {}
environment "b" {}
environment "c" {}`)
	if diff := cmp.Diff("1:unused-root 1:broad-root 2:http-without-auth@a@c", positions(Run(config, testSite))); diff != "" {
		t.Error(diff)
	}
}

func TestARestrictedRootIsNotSaidToBeWritten(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the policy's path has no drive")
	}
	source := func(protect string) string {
		return nested("deny = preset.secrets; protect = "+protect, "") + command("", `argv = ["make"]; writes = [root.out]`)
	}
	rulesOf := func(findings []Finding) []string {
		var ids []string
		for _, finding := range findings {
			ids = append(ids, finding.Rule)
		}
		return slices.DeleteFunc(ids, func(id string) bool { return id == "command-reads-git" })
	}
	check := func(source string) Report { return Check(parse(t, "/home/ann/work/out/policy.hcl", source), testSite) }

	written := check(source(`concat(preset.startup_files, ["out/a"])`))
	if diff := cmp.Diff([]string{"policy-writable", "hidden-destruction", "unbound-command"}, rulesOf(written.Findings)); diff != "" {
		t.Errorf("where the root is written: %s", diff)
	}
	restricted := check(source(`["out/"]`))
	if diff := cmp.Diff([]string{"restricted-root"}, rulesOf(slices.Concat(restricted.Findings, restricted.Warnings))); diff != "" {
		t.Errorf("where it is restricted: %s", diff)
	}
	comments := strings.NewReplacer(
		`root "out"`, "# lint:allow policy-writable reviewed\n"+`root "out"`,
		`tool "c"`, "# lint:allow unbound-command, hidden-destruction reviewed\n"+`tool "c"`)
	if got := rulesOf(check(comments.Replace(source(`["out/"]`))).Findings); len(got) > 0 {
		t.Errorf("with comments that accept those findings, got %v", got)
	}
}

func TestPolicyWritableThroughLink(t *testing.T) {
	home := t.TempDir()
	if err := os.Mkdir(filepath.Join(home, "real"), 0o700); err != nil {
		t.Fatal(err)
	}
	config := parse(t, "real/policy.hcl", root(`path = "~/work"; deny = preset.secrets; protect = preset.startup_files`)+writer)
	site := policy.Site{Home: home, Dir: home}
	if got := positions(Run(config, site)); got != "" {
		t.Errorf("with no link, got %q", got)
	}
	if err := os.Symlink("real", filepath.Join(home, "work")); err != nil {
		t.Skip(err)
	}
	if got, want := positions(Run(config, site)), "4:policy-writable"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// BenchmarkRun has 200 tools in 5 environments. Half of the findings are accepted.
func BenchmarkRun(b *testing.B) {
	source := root(`path = "."; deny = preset.secrets; protect = preset.startup_files`) + writeMode
	for i := range 5 {
		source += fmt.Sprintf("environment \"e%d\" {}\n", i)
	}
	for i := range 200 {
		if i%2 == 0 {
			source += "# lint:allow unbound-command, param-to-interpreter, param-in-url, hidden-destruction reviewed\n"
		}
		tool := command(block(`param "x"`, `type = string; pattern = ".+"; example = "a"`),
			`argv = ["sh", "-c", "curl https://example.com/${param.x}"]; writes = [root.work]`)
		source += strings.Replace(tool, `"c"`, fmt.Sprintf(`"c%d"`, i), 1)
	}
	config := parse(b, "policy.hcl", source)
	for b.Loop() {
		if findings := Run(config, testSite); len(findings) != 302 {
			b.Fatalf("%d findings", len(findings))
		}
	}
}

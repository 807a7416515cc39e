package lint

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func newcomer(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/newcomer.hcl")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// digest gives a line for each finding and warning: its rule, the first word of its line, its tools and its environments.
func digest(t *testing.T, source string) []string {
	t.Helper()
	report := Check(parse(t, "policy.hcl", source), testSite)
	lines := strings.Split(source, "\n")
	var all []string
	for _, f := range slices.Concat(report.Findings, report.Warnings) {
		entry := f.Rule + " at " + strings.Fields(lines[f.Line-1])[0] + ": " + strings.Join(f.Tools, " ")
		all = append(all, strings.Join(append([]string{entry}, f.Environments...), " @"))
		for _, tool := range f.Tools {
			if len(f.Tools) > 1 && !strings.Contains(f.Message, `"`+tool+`"`) {
				t.Errorf("%q does not name tool %q", f.Message, tool)
			}
		}
	}
	return all
}

// above returns pairs for a [strings.Replacer] that put a comment which accepts the rules above each of the lines.
func above(rules string, lines ...string) []string {
	var pairs []string
	for _, line := range lines {
		pairs = append(pairs, line, "# lint:allow "+rules+" reviewed\n"+line)
	}
	return pairs
}

func TestACauseIsReportedOnce(t *testing.T) {
	const (
		readers   = "status diff log go_test go_vet npm_test pytest"
		writers   = "add commit go_fmt npm_build black"
		unstaged  = "unbound-command, unrecorded-command"
		all       = unstaged + ", command-reads-git"
		rootBlock = `root "repo"`
	)
	headers := func(tools string) []string {
		var lines []string
		for _, name := range strings.Fields(tools) {
			lines = append(lines, `tool "`+name+`"`)
		}
		return lines
	}
	onEachTool := slices.Concat(above("command-reads-git", headers(readers)...), above(unstaged, headers(writers)...))
	inSandbox := func(attributes string) []string {
		return []string{
			"    argv", "    sandbox = sandbox.dev\n    argv",
			`mode "readonly"`, block(`sandbox "dev"`, attributes) + `mode "readonly"`,
			"~/work", "/srv/work",
		}
	}
	for name, c := range map[string]struct{ edits, want []string }{
		"no comment": {want: []string{
			"unbound-command at root: " + writers,
			"command-reads-git at deny: " + readers,
			"unrecorded-command at history: " + writers,
		}},
		"a comment on each tool":     {edits: onEachTool},
		"one comment on the root":    {edits: above(all, rootBlock)},
		"comments in both places":    {edits: slices.Concat(onEachTool, above(all, rootBlock))},
		"comments on the attributes": {edits: slices.Concat(above("unbound-command", rootBlock), above("command-reads-git", "  deny"), above("unrecorded-command", "  history"))},
		"a comment accepts only its tool": {
			edits: slices.Concat(above(unstaged, rootBlock), above("command-reads-git", headers("diff log go_vet")...)),
			want:  []string{"command-reads-git at deny: status go_test npm_test pytest"},
		},
		"the last tool is reported at itself": {
			edits: slices.Concat(above(unstaged, rootBlock), above("command-reads-git", headers(readers)[1:]...)),
			want:  []string{"command-reads-git at exec: status"},
		},
		"a comment on a tool with no share": {
			edits: slices.Concat(above(all, rootBlock), above("unbound-command", headers("log")...)),
			want:  []string{"unused-allow at #: "},
		},
		"a sandbox's fallback and grants": {
			edits: slices.Concat(above("command-reads-git", rootBlock), inSandbox(basicFallback+`; read_paths = ["~"]; env = { A = "~/a" }`)),
			want: []string{
				"unbound-command at fallback: " + writers,
				"unrecorded-command at fallback: " + writers,
				"broad-command-path at read_paths: status diff log add commit go_test go_vet go_fmt npm_test npm_build pytest black",
				"tilde-in-env at env: status diff log add commit go_test go_vet go_fmt npm_test npm_build pytest black",
			},
		},
		"a fallback, with a comment on each tool": {edits: slices.Concat(onEachTool, inSandbox(basicFallback))},
		"a fallback, with one comment": {
			edits: slices.Concat(above("command-reads-git", rootBlock), inSandbox(basicFallback+" # lint:allow "+unstaged+" reviewed")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := strings.NewReplacer(c.edits...).Replace(newcomer(t))
			if diff := cmp.Diff(c.want, digest(t, source)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatMakesOneFinding(t *testing.T) {
	const environments = "environment \"a\" {}\nenvironment \"b\" {}\nenvironment \"c\" {}\n"
	onlyIn := func(environment, tool string) string {
		return block(`tool "`+tool+`"`, `enabled = environment.name == "`+environment+`"`)
	}
	twoRoots := denying("preset.secrets") + block(`root "other"`, `path = "~/other"; deny = preset.secrets`) + execMode
	ls := func(name, rest string) string {
		return strings.Replace(command(rest, `argv = ["ls"]`), `"c"`, `"`+name+`"`, 1)
	}
	for name, c := range map[string]struct {
		source string
		want   []string
	}{
		"another tool in each environment": {
			source: root(guarded) + writeMode + environments + onlyIn("a", "write_file") + onlyIn("b", "edit_file"),
			want:   []string{"no-history at root: write_file edit_file @a @b"},
		},
		"a long name in each environment": {
			source: serverNamed(47) + denying("preset.secrets") + environments + reader,
			want:   []string{"long-tool-name at tool: read_file"},
		},
		"a server's long name": {
			source: serverNamed(49) + denying("preset.secrets") + reader + `tool "search_text" {}`,
			want:   []string{"long-tool-name at server: read_file search_text"},
		},
		"a mode that writes": {
			source: root(guarded+"; history {}") + "mode \"readonly\" {}\nmode \"read_only\" { write = [root.work] }\ntool \"write_file\" {}\ntool \"edit_file\" {}",
			want:   []string{"readonly-mode-writes at mode: write_file edit_file"},
		},
		"one tool in two roots": {
			source: twoRoots + ls("a", ""),
			want:   []string{"command-reads-git at exec: a"},
		},
		"two tools that share one of two roots": {
			source: twoRoots + ls("a", "") + ls("b", "roots = [root.other]\n"),
			want:   []string{"command-reads-git at deny: a b", "command-reads-git at exec: a"},
		},
		"a comment on one of two roots": {
			source: "# lint:allow command-reads-git reviewed\n" + twoRoots + ls("a", "") + ls("b", ""),
			want:   []string{"command-reads-git at deny: a b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, digest(t, c.source)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

package diff

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"

	"github.com/fencegen/fencegen/dsl"
)

// loadFolder reads the policy in a folder, with its imports and its lock.
func loadFolder(files fs.FS, folder string) (*dsl.Config, error) {
	sources, err := dsl.ReadSourcesFS(files, folder)
	if err != nil {
		return nil, err
	}
	return dsl.Parse(sources)
}

// loadTeam reads a text in which "== path" starts a file. The files are put below a folder, as diff --base names them differently too.
func loadTeam(folder, text string) (*dsl.Config, error) {
	files := fstest.MapFS{}
	for file := range strings.SplitSeq("team/policy.hcl\n"+text, "\n== ") {
		name, content, _ := strings.Cut(file, "\n")
		files[folder+"/"+name] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	return loadFolder(files, folder+"/team")
}

// teamVersions loads both sides of a text with «old¦new» in it.
func teamVersions(t testing.TB, text string) (before, after *dsl.Config) {
	t.Helper()
	if !strings.Contains(text, `server "s"`) {
		text += `
== team/rest.policy.hcl
server "s" {}
root "work" { path = "/work" }
mode "readonly" { exec = "on" }
mode "write" {
  write = [root.work]
  exec  = "on"
}
tool "read_file" {}
`
	}
	before, err := loadTeam("old", choice.ReplaceAllString(text, "$1"))
	if err != nil {
		t.Fatal(err)
	}
	after, err = loadTeam("new", choice.ReplaceAllString(text, "$2"))
	if err != nil {
		t.Fatal(err)
	}
	return before, after
}

func TestAChangePointsAtItsEdit(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/edits.txtar")
	if err != nil {
		t.Fatal(err)
	}
	marker := regexp.MustCompile(`#(wider|review|narrower|wording)(:\w+)?`)
	for _, file := range archive.Files {
		t.Run(file.Name, func(t *testing.T) {
			before, after := teamVersions(t, string(file.Data))
			want := map[string]bool{}
			for _, source := range after.Sources {
				for i, line := range strings.Split(string(source.Data), "\n") {
					for _, mark := range marker.FindAllString(line, -1) {
						want[fmt.Sprintf("%s:%d %s", source.Name, i+1, mark)] = true
					}
				}
			}
			got := map[string]bool{}
			report := Compare(before, after)
			for _, change := range report.Changes {
				mark := fmt.Sprintf("%s:%d #%s", change.File, change.Line, change.Kind)
				if !want[mark] {
					mark += ":" + strings.TrimPrefix(change.Build, "s-")
				}
				got[mark] = true
			}
			if len(want) == 0 || !maps.Equal(got, want) {
				t.Errorf("want changes at %q, got:\n%s", slices.Sorted(maps.Keys(want)), render(t, report, "text"))
			}
		})
	}
}

// editableTeam is a policy in which each «a¦b» is within one line, or adds one whole line.
const editableTeam = `server "s" {
  version = "1.«0¦1»"
}
import "acme" {
  source = "../base"
}
variable "hosts" {
  default = [
    "«proxy¦mirror».example.com",
  ]
}
variable "asks" {
  default = «true¦false»
}
variable "checkout" {
  default = "/«src¦home»"
}
variable "deploys" {
  default = «false¦true»
}
environment "dev" {
  variables = {
«¦    checkout = "/dev-src"
»  }
}
environment "prod" {
  modes = [
    mode.readonly,
«¦    mode.write,
»  ]
  variables = {
    asks = «true¦false»
    hosts = [
      "prod.example.com",
«¦      "*.cdn.example.com",
»    ]
«¦    deploys = true
»  }
}
limits {
  timeout = import.acme.limits.timeout
«¦  max_result = "1MiB"
»  concurrency = import.acme.limits.calls
}
== team/roots.policy.hcl
locals {
  repo = "${var.checkout}/«repo¦app»"
  deny = concat(
    import.acme.deny,
    [
      "*.sql",
«¦      "dumps/",
»«¦      "!public.pem",
»    ],
  )
}
root "repo" {
  path = local.repo
  deny = local.deny
  protect = concat(
    ["Makefile"],
«¦    preset.ci,
»  )
«¦  max_file_size = "1MiB"
»}
root "docs" {
  path  = "/docs"
  deny  = import.acme.deny
  roles = [
    role.sre,
«¦    role.staff,
»  ]
}
mode "readonly" {
  exec = "«on¦off»"
}
mode "write" {
  exec = "on"
  write = [
«¦    root.docs,
»    root.repo,
  ]
}
role "sre" {
  claim  = "groups"
  any_of = import.acme.admins
  mode   = mode.readonly
}
role "staff" {
  claim = "«groups¦teams»"
  any_of = [
    "staff",
«¦    "interns",
»  ]
  mode = mode.readonly
}
== team/tools.policy.hcl
sandbox "dev" {
  network = var.hosts
  memory  = "«1¦2»GiB"
«¦  read_paths = ["/opt/sdk"]
»}
tool "read_file" {
  scopes = [
    "read",
«¦    "files",
»  ]
}
«¦tool "search_text" {}
»tool "write_file" {
  approval = var.asks
«¦  rate = "10/1m"
»}
tool "test" {
  description = "Run «the¦all» tests."
  modes       = [mode.write]
  annotations { read_only = false }
  param "suite" {
    type = string
    enum = [
      "unit",
«¦      "e2e",
»    ]
  }
  param "count" {
    type = integer
    max  = «5¦50»
  }
  exec {
    argv = [
      "make",
«¦      "-k",
»      "COUNT=${param.count}",
      param.suite,
    ]
    sandbox = sandbox.dev
«¦    network = ["a.example.com"]
»    read_paths = ["/opt/«a¦b»"]
«¦    writes = [root.repo]
»    env = {
      CI = "«1¦0»"
«¦      DEBUG = "1"
»    }
  }
}
tool "deploy" {
  description = "Deploy."
  enabled     = var.deploys
  handler {}
  annotations { read_only = true }
}
http {
  oidc {
    issuer   = import.acme.issuer
    audience = "«team¦everyone»"
  }
}
«¦audit {}
»
== base/acme.hcl
locals {
  deny   = concat(local.keys, ["«secrets¦private»/"])
  issuer = "https://«login¦sso».example.com"
  admins = [
    "sre",
«¦    "oncall",
»  ]
  limits = {
    timeout = "«1¦5»m"
    calls   = «8¦16»
  }
}
== base/keys.hcl
locals {
  keys = [
    "*.pem",
«¦    "*.key",
»  ]
}
`

// chooseSides takes the second side of each «a¦b» whose entry is true.
func chooseSides(text string, second []bool) string {
	index := -1
	return choice.ReplaceAllStringFunc(text, func(match string) string {
		index++
		if second[index] {
			return choice.ReplaceAllString(match, "$2")
		}
		return choice.ReplaceAllString(match, "$1")
	})
}

// linesOfEdit compares the files as plain text. It returns the line that differs, or the two around a removed one.
func linesOfEdit(before, after *dsl.Config) []position {
	for i, source := range after.Sources {
		old := strings.Split(string(before.Sources[i].Data), "\n")
		now := strings.Split(string(source.Data), "\n")
		for n := range min(len(old), len(now)) {
			switch {
			case old[n] == now[n]:
			case len(now) < len(old):
				return []position{{file: source.Name, line: n}, {file: source.Name, line: n + 1}}
			default:
				return []position{{file: source.Name, line: n + 1}}
			}
		}
	}
	return nil
}

func TestAfterAnEditOfOneLineEveryChangePointsAtIt(t *testing.T) {
	const rounds = 8
	random := rand.New(rand.NewPCG(1, 2))
	sides := make([]bool, len(choice.FindAllString(editableTeam, -1)))
	changes := 0
	for range rounds {
		for i := range sides {
			sides[i] = random.IntN(2) == 0
		}
		before, err := loadTeam("old", chooseSides(editableTeam, sides))
		if err != nil {
			t.Fatal(err)
		}
		for i := range sides {
			edited := slices.Clone(sides)
			edited[i] = !edited[i]
			after, err := loadTeam("new", chooseSides(editableTeam, edited))
			if err != nil {
				t.Fatal(err)
			}
			want := linesOfEdit(before, after)
			for _, change := range Compare(before, after).Changes {
				changes++
				if !slices.Contains(want, position{file: change.File, line: change.Line}) {
					t.Errorf("%s, in %s, is at %s:%d, and the edit is at %v", change.Summary, change.Build, change.File, change.Line, want)
				}
			}
		}
	}
	if changes < rounds*len(sides) {
		t.Errorf("%d edits made only %d changes", rounds*len(sides), changes)
	}
	t.Logf("%d edits, %d changes", rounds*len(sides), changes)
}

// BenchmarkPointAtEdits has a change for each tool in each environment, by way of a local and a variable.
func BenchmarkPointAtEdits(b *testing.B) {
	for _, size := range []struct{ tools, environments int }{{tools: 50, environments: 64}, {tools: 500, environments: 8}, {tools: 500, environments: 64}} {
		var text strings.Builder
		text.WriteString("variable \"asks\" {}\nlocals { asks = var.asks }\n")
		for i := range size.environments {
			fmt.Fprintf(&text, "environment \"e%d\" {\n variables = { asks = «true¦false» }\n}\n", i)
		}
		for i := range size.tools {
			fmt.Fprintf(&text, "tool \"t%d\" {\n builtin = \"read_file\"\n approval = local.asks\n}\n", i)
		}
		before, after := teamVersions(b, text.String())
		var changes []Change
		for _, build := range after.Builds {
			for i := range size.tools {
				at := build.Range(fmt.Sprintf("tool.t%d.approval", i))
				summary := fmt.Sprintf("tool t%d no longer asks the user first", i)
				changes = append(changes, Change{Build: build.Policy.Build, Summary: summary, File: at.Filename, Line: at.Start.Line})
			}
		}
		b.Run(fmt.Sprintf("tools=%d,environments=%d", size.tools, size.environments), func(b *testing.B) {
			for b.Loop() {
				moved := slices.Clone(changes)
				pointAtEdits(before, after, moved)
				if moved[0].Line != 4 {
					b.Fatal(moved[0])
				}
			}
		})
	}
}

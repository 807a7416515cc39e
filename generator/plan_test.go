package generator

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
)

const (
	notes = `
server "notes" {}
root "work" { path = "." }
tool "read_file" {}
`
	dev, prod = "environment \"dev\" {}\n", "environment \"prod\" {}\n"
	inSQLite  = `
root "memory" {
  mount = "/memories"
  store "sqlite" { path = "/var/lib/notes/memory.db" }
}
tool "memory" { roots = [root.memory] }
`
)

func parsePolicy(t testing.TB, text string) *dsl.Config {
	t.Helper()
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(text)}})
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// outFolder is an output folder under test.
type outFolder struct {
	*testing.T
	dir string
}

func newOutFolder(t *testing.T) outFolder { return outFolder{t, t.TempDir()} }

func (o outFolder) below(name string) outFolder { return outFolder{o.T, o.path(name)} }

func (o outFolder) path(name string) string { return filepath.Join(o.dir, name) }

func (o outFolder) must(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o outFolder) tryPlan(policy string) (*Plan, error) {
	o.Helper()
	return NewPlan(parsePolicy(o.T, policy), o.dir)
}

func (o outFolder) plan(policy string) *Plan {
	o.Helper()
	plan, err := o.tryPlan(policy)
	o.must(err)
	return plan
}

// generate also requires that a second run has nothing to do.
func (o outFolder) generate(policy string) *Plan {
	o.Helper()
	plan := o.plan(policy)
	o.must(plan.Apply())
	o.wantDrift(policy)
	return plan
}

// wantDrift takes changes such as "stale POLICY.md", in any order.
func (o outFolder) wantDrift(policy string, want ...string) {
	o.Helper()
	var got []string
	for _, change := range o.plan(policy).Changes {
		got = append(got, string(change.Drift)+" "+change.Path)
	}
	if difference := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); difference != "" {
		o.Errorf("drift (-want +got):\n%s", difference)
	}
}

// wantFailure requires that generating fails with the text, and changes nothing.
func (o outFolder) wantFailure(policy, text string) {
	o.Helper()
	before := o.snapshot()
	plan, err := o.tryPlan(policy)
	if err == nil {
		err = plan.Apply()
	}
	if err == nil || !strings.Contains(err.Error(), text) {
		o.Errorf("got %v, want an error with %q", err, text)
	}
	o.wantSnapshot(before)
}

func (o outFolder) write(name, content string) {
	o.Helper()
	o.must(os.MkdirAll(filepath.Dir(o.path(name)), 0o777))
	o.must(os.WriteFile(o.path(name), []byte(content), 0o666))
}

func (o outFolder) read(name string) string {
	o.Helper()
	content, err := os.ReadFile(o.path(name))
	o.must(err)
	return string(content)
}

func (o outFolder) edit(name, from, to string) {
	o.Helper()
	if !strings.Contains(o.read(name), from) {
		o.Fatalf("%s has no %q", name, from)
	}
	o.write(name, strings.ReplaceAll(o.read(name), from, to))
}

func (o outFolder) link(name, target string) {
	o.Helper()
	if err := os.Symlink(target, o.path(name)); err != nil {
		o.Skip(err)
	}
}

// snapshot has the content of each file, and the type of each other entry.
func (o outFolder) snapshot() map[string]string {
	o.Helper()
	entries := map[string]string{}
	o.must(fs.WalkDir(os.DirFS(o.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		entries[name] = entry.Type().String()
		if entry.Type().IsRegular() {
			entries[name] = o.read(name)
		}
		return nil
	}))
	return entries
}

func (o outFolder) wantSnapshot(want map[string]string) {
	o.Helper()
	if difference := cmp.Diff(want, o.snapshot()); difference != "" {
		o.Errorf("files (-want +got):\n%.2000s", difference)
	}
}

func TestSamePolicyGivesSameBytes(t *testing.T) {
	t.Parallel()
	everything, err := os.ReadFile("testdata/everything.hcl")
	first := newOutFolder(t)
	second := newOutFolder(t).below("some/other place")
	first.must(err)
	first.generate(string(everything))
	second.generate("# Moved down, and checked out on Windows.\r\n" + strings.ReplaceAll(string(toLF(everything)), "\n", "\r\n"))
	second.wantSnapshot(first.snapshot())
}

func TestOutputDoesNotDependOnWhatWasThere(t *testing.T) {
	t.Parallel()
	fresh := newOutFolder(t)
	used := newOutFolder(t)
	fresh.generate(notes)
	used.generate(notes + `tool "list_directory" {}` + "\n" + dev + prod)
	used.generate(notes)
	used.wantSnapshot(fresh.snapshot())
}

func TestKindsOfDrift(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.generate(notes + dev + prod)
	o.edit("internal/fence/guard/chain.go", "package guard", "package guard // mine")
	o.edit("cmd/notes-dev/main.go", "package main", "package main // mine")
	o.must(os.Remove(o.path("cmd/notes-dev/suite_test.go")))
	o.must(os.Remove(o.path("cmd/notes-prod/main.go")))
	before := o.snapshot()
	o.wantDrift(notes+dev,
		"edited internal/fence/guard/chain.go", "edited cmd/notes-dev/main.go", "missing cmd/notes-dev/suite_test.go",
		"stale cmd/notes-prod/.gitattributes", "stale cmd/notes-prod/policy.go", "stale cmd/notes-prod/suite_test.go",
		"outdated POLICY.md", "outdated "+manifestFile)
	o.wantSnapshot(before)
	o.generate(notes + dev)
}

// The manifest has no digest of the compiled policy, so the other files must tell an edit from a change to the policy.
func TestEditedCompiledPolicy(t *testing.T) {
	t.Parallel()
	const compiled = "cmd/notes/policy.go"
	o := newOutFolder(t)
	o.generate(notes)
	o.edit(compiled, `"."`, `"/"`)
	o.wantDrift(notes, "edited "+compiled)

	o.generate(notes)
	for _, sameMeaning := range []string{
		strings.Replace(notes, `"read_file" {}`, `"read_file" { roots = [root.work] }`, 1),
		strings.Replace(notes, `"read_file" {}`, `"read_file" { roots = local.all }`, 1) + "locals { all = [root.work] }\n",
		notes,
	} {
		o.wantDrift(sameMeaning, "outdated "+compiled)
		o.generate(sameMeaning)
	}
}

func TestPolicyEditLeavesTheManifestAlone(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.generate(notes)
	o.wantDrift(notes+`tool "list_directory" {}`,
		"outdated POLICY.md", "outdated cmd/notes/main.go", "outdated cmd/notes/policy.go", "outdated cmd/notes/suite_test.go")
}

func TestWindowsLineEndsAreNoDrift(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.generate(notes + dev + prod)
	for name, content := range o.snapshot() {
		if strings.Contains(content, "\n") {
			o.edit(name, "\n", "\r\n")
		}
	}
	o.wantDrift(notes + dev + prod)
	o.wantDrift(notes+dev, "outdated POLICY.md", "outdated "+manifestFile,
		"stale cmd/notes-prod/.gitattributes", "stale cmd/notes-prod/main.go", "stale cmd/notes-prod/policy.go", "stale cmd/notes-prod/suite_test.go")
}

func TestPolicyEditChangesNoRuntimeFile(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.generate(notes)
	runtimeChanges := func(policy string) []string {
		changes := map[string]bool{}
		for _, change := range o.generate(policy).Changes {
			if name, ok := strings.CutPrefix(change.Path, runtimeFolder+"/"); ok && change.Path != manifestFile {
				changes[string(change.Drift)+" "+strings.Split(name, "/")[0]] = true
			}
		}
		return slices.Sorted(maps.Keys(changes))
	}
	edited := strings.Replace(notes, `path = "."`, "\npath = \"/srv\"\ndeny = preset.secrets\n", 1) + dev + prod + `
mode "readonly" {}
mode "write" { write = [root.work] }
tool "edit_file" { approval = true }
audit {}
`
	for _, step := range []struct{ policy, want string }{{edited, ""}, {edited + inSQLite, "missing memory"}, {notes, "stale memory"}} {
		if got := strings.Join(runtimeChanges(step.policy), ", "); got != step.want {
			t.Errorf("the runtime's changes are %q, want %q", got, step.want)
		}
	}
}

func TestOwnModuleGainsWhatANewToolNeeds(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.generate(notes)
	if plan := o.generate(notes + inSQLite); plan.GoGet != "" || !strings.Contains(o.read("go.mod"), "sqlite") || !strings.Contains(o.read("go.sum"), "sqlite") {
		t.Errorf("the untouched module lacks SQLite, and is to run %q", plan.GoGet)
	}

	o = newOutFolder(t)
	o.generate(notes)
	mine := o.read("go.mod") + "\nrequire example.com/mine v1.0.0\n"
	o.write("go.mod", mine)
	if plan := o.generate(notes + inSQLite); !strings.HasPrefix(plan.GoGet, "go get modernc.org/sqlite@") || o.read("go.mod") != mine {
		t.Errorf("the edited module is to run %q, and is now:\n%s", plan.GoGet, o.read("go.mod"))
	}
}

func TestGoGetLine(t *testing.T) {
	t.Parallel()
	standalone := newOutFolder(t)
	standalone.generate(notes)
	sdk := "github.com/modelcontextprotocol/go-sdk"
	needs, err := requirementsOf(nil)
	standalone.must(err)
	with := func(version string) string {
		return strings.Replace(standalone.read("go.mod"), sdk+" "+needs.Versions[sdk], sdk+" "+version, 1)
	}
	line := "go get " + sdk + "@" + needs.Versions[sdk] + " && go mod tidy"
	for _, c := range []struct {
		name, goMod, want string
		files             []string
	}{
		{"same versions", with(needs.Versions[sdk]), "", nil},
		{"a newer version", with("v1.999.0"), "", nil},
		{"an older version", with("v1.0.0"), line, nil},
		{"vendoring", with("v1.0.0"), line + " && go mod vendor", []string{"module/vendor/modules.txt"}},
		{"a workspace", with("v1.0.0"), line, []string{"go.work"}},
		{"a workspace that vendors", with("v1.0.0"), line + " && go work vendor", []string{"go.work", "vendor/modules.txt"}},
	} {
		o := newOutFolder(t)
		o.write("module/go.mod", c.goMod)
		for _, name := range c.files {
			o.write(name, "")
		}
		if got := o.below("module/a/b").generate(notes).GoGet; got != c.want || o.read("module/go.mod") != c.goMod {
			t.Errorf("%s: got %q, want %q and go.mod as it was", c.name, got, c.want)
		}
	}
}

func TestFolderThatGoCannotImport(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.write("go.mod", "module example.com/shop\n")
	o.write("my tools/policy.hcl", notes)
	o.below("my tools").wantFailure(notes, "must suit Go")
}

package dsl

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// importingPolicy denies the value of the expression at %s.
const importingPolicy = `server "s" {}
import "acme" {
  source = "../baseline"
}
root "work" {
  path = "/work"
  deny = %s
}
tool "read_file" {}
`

func loadTeam(files map[string]string) (*Config, error) {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	sources, err := ReadSourcesFS(fsys, "team")
	if err != nil {
		return nil, err
	}
	return Parse(sources)
}

func TestAnImportGivesTheLocalsOfItsFolder(t *testing.T) {
	config, err := loadTeam(map[string]string{
		"team/policy.hcl":        fmt.Sprintf(importingPolicy, `concat(import.acme.deny, local.keys, [import["acme"].files.log])`) + `locals { keys = ["own"] }`,
		"baseline/a.hcl":         `locals { deny = concat(local.keys, ["cafe\u0301/"]) }`,
		"baseline/B.HCL":         "\uFEFFlocals {\r\n  keys = [\"*.key\"]\r\n  files = { log = \"*.log\" }\r\n  unused = preset.secrets\r\n}\r\n",
		"baseline/ceiling.hcl":   `ceiling { deny = local.deny }`,
		"baseline/.hidden.hcl":   `not read`,
		"baseline/notes.txt":     `not read`,
		"baseline/inner/sub.hcl": `not read`,
	})
	if err != nil {
		t.Fatal(err)
	}
	got := config.Builds[0].Policy.Roots[0].Deny
	if want := []string{"*.key", "cafe\u0301/", "own", "*.log"}; !slices.Equal(got, want) {
		t.Errorf("deny is %q, want %q", got, want)
	}
	again, err := Parse(config.Sources)
	if err != nil || !slices.Equal(again.Builds[0].Policy.Roots[0].Deny, got) {
		t.Errorf("the config's own sources do not give the same policy: %v", err)
	}
}

func TestMistakesInImports(t *testing.T) {
	const valid = `locals { deny = ["a"] }`
	withSource := func(source string) string {
		return strings.Replace(fmt.Sprintf(importingPolicy, "import.acme.deny"), `"../baseline"`, source, 1)
	}
	usual := withSource(`"../baseline"`)
	tests := []struct{ name, policy, baseline, want string }{
		{"no folder", withSource(`"../nothing"`), valid, `team/policy.hcl:3: Unreadable import "acme": nothing: there is no such folder`},
		{"a file", withSource(`"../baseline/a.hcl"`), valid, `team/policy.hcl:3: Unreadable import "acme": baseline/a.hcl: it is a file`},
		{"no hcl", withSource(`"../empty"`), valid, `team/policy.hcl:3: Unreadable import "acme": empty: it has no *.hcl file`},
		{"absolute", withSource(`"/baseline"`), valid, "team/policy.hcl:3: Invalid source: It must be a folder relative"},
		{"home", withSource(`"~/baseline"`), valid, "team/policy.hcl:3: Invalid source: It must be a folder relative"},
		{"URL", withSource(`"https://example.com/baseline"`), valid, "team/policy.hcl:3: Invalid source: It must be a folder relative"},
		{"backslash", withSource(`"..\\baseline"`), valid, `team/policy.hcl:3: Invalid source: Write "/"`},
		{"computed", withSource(`lower("../baseline")`), valid, "team/policy.hcl:3: Invalid source: It must be a string with no"},
		{"no source", strings.Replace(usual, `source = "../baseline"`, "", 1), valid, "team/policy.hcl:2: Missing source"},
		{"unknown import", fmt.Sprintf(importingPolicy, "import.acmee.deny"), valid, `team/policy.hcl:7: Unknown import "acmee": Did you mean "acme"?`},
		{"unknown local", fmt.Sprintf(importingPolicy, "import.acme.dny"), valid, `team/policy.hcl:7: Unknown local "dny" in import "acme": Did you mean "deny"?`},
		{"no local", fmt.Sprintf(importingPolicy, "import.acme"), valid, "team/policy.hcl:7: Incomplete reference"},
		{"not a local of the policy", fmt.Sprintf(importingPolicy, "local.deny"), valid, `team/policy.hcl:7: Unknown local "deny"`},
		{"syntax", usual, "locals { deny = }", "baseline/a.hcl:1: Invalid expression"},
		{"a block", usual, valid + "\naudit {}", `baseline/a.hcl:2: Block "audit" in an imported folder`},
		{"a nested import", usual, valid + "\nimport \"b\" { source = \".\" }", `baseline/a.hcl:2: Block "import" in an imported folder`},
		{"a ceiling's import in a local", usual, "import \"b\" { source = \".\" }\nceiling {}\nlocals { deny = import.b.keys }",
			"baseline/a.hcl:3: Import used in an imported local: Imports do not nest, so only the ceiling block can use this one."},
		{"an attribute", usual, valid + "\nhosts = []", "baseline/a.hcl:2: Attribute outside locals"},
		{"a label", usual, valid + "\nlocals \"x\" {}", "baseline/a.hcl:2: Extraneous label"},
		{"twice", usual, valid + "\n" + valid, `baseline/a.hcl:2: Duplicate local "deny"`},
		{"the environment", usual, "locals { deny = [environment.name] }", "baseline/a.hcl:1: Reference not allowed here: An imported local"},
		{"the policy's local", usual + `locals { own = ["a"] }`, "locals { deny = local.own }", `baseline/a.hcl:1: Unknown local "own"`},
		{"a cycle", usual, "locals { deny = local.deny }", "baseline/a.hcl:1: Cycle in locals"},
		{"an unused local", usual, valid + "\nlocals { other = nothing() }", "baseline/a.hcl:2: Call to unknown function"},
		{"too large", usual, valid + strings.Repeat("\n", int(MaxSize)-len(valid)), `team/policy.hcl:3: Unreadable import "acme": baseline: baseline/a.hcl: the policy is larger than 1MiB`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, err := loadTeam(map[string]string{"team/policy.hcl": test.policy, "baseline/a.hcl": test.baseline, "empty/README": ""})
			invalid, ok := errors.AsType[*Error](err)
			if !ok || len(invalid.Problems) != 1 {
				t.Fatalf("want one problem, got: %v", err)
			}
			p := invalid.Problems[0]
			if got := fileAndLine(p.At) + ": " + p.Summary + ": " + p.Detail; !strings.HasPrefix(got, test.want) {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestImportsAreLimitedInNumber(t *testing.T) {
	text := "server \"s\" {}\n"
	for i := range 33 {
		text += fmt.Sprintf("import \"i%d\" { source = \"../baseline\" }\n", i)
		_, err := loadTeam(map[string]string{"team/policy.hcl": text, "baseline/a.hcl": "locals {}"})
		if refused := err != nil && strings.Contains(err.Error(), "Too many imports"); refused != (i == 32) {
			t.Fatalf("with %d imports: %v", i+1, err)
		}
	}
}

func TestAPolicyBehindALinkImportsWhatItsRealFolderDoes(t *testing.T) {
	top := t.TempDir()
	for name, text := range map[string]string{
		"real/team/policy.hcl": fmt.Sprintf(importingPolicy, "import.acme.deny"),
		"real/baseline/a.hcl":  `locals { deny = ["real"] }`,
		"baseline/a.hcl":       `locals { deny = ["beside the link"] }`,
	} {
		file := filepath.Join(top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	link := filepath.Join(top, "link")
	if err := os.Symlink(filepath.Join("real", "team"), link); err != nil {
		t.Skip("this user cannot make links:", err)
	}
	config, err := Load(link)
	if err != nil {
		t.Fatal(err)
	}
	if got := config.Builds[0].Policy.Roots[0].Deny; !slices.Equal(got, []string{"real"}) {
		t.Errorf("deny is %q", got)
	}
}

func TestFormatLeavesImportedFilesAlone(t *testing.T) {
	const untidy = "locals {\ndeny=[\n"
	sources := []Source{{Name: "policy.hcl", Data: []byte("server   \"s\" {}\n")}, {Name: "a.hcl", Data: []byte(untidy), Import: "acme"}}
	formatted, err := Format(sources)
	if err != nil {
		t.Fatal(err)
	}
	if string(formatted[0].Data) != "server \"s\" {}\n" || string(formatted[1].Data) != untidy {
		t.Errorf("got %q and %q", formatted[0].Data, formatted[1].Data)
	}
}

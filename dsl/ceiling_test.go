package dsl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func loadCeilingText(text string) (*Ceiling, error) {
	fsys := fstest.MapFS{
		"top/ceiling.hcl":      {Data: []byte(text)},
		"top/policy.lock.json": {Data: []byte("not read")},
		"baseline/a.hcl":       {Data: []byte(`locals { keys = ["*.key"] }`)},
	}
	sources, err := ReadSourcesFS(fsys, "top/ceiling.hcl")
	if err != nil {
		return nil, err
	}
	return ParseCeiling(sources)
}

func TestACeilingUsesLocalsImportsAndFunctions(t *testing.T) {
	const clean = `import "acme" { source = "../baseline" }
locals { teams = ["a", "b"] }
ceiling {
  deny        = concat(import.acme.keys, ["cafe\u0301/"])
  protect     = preset.ci
  roots_under = formatlist("/srv/%s", local.teams)
  hosts       = null
}
`
	for _, text := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		c, err := loadCeilingText(text)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(c.Deny, []string{"*.key", "cafe\u0301/"}) || !slices.Contains(c.Protect, "Jenkinsfile") {
			t.Errorf("deny is %q, and protect %q", c.Deny, c.Protect)
		}
		if !slices.Equal(c.RootsUnder, []string{"/srv/a", "/srv/b"}) || !c.BindsFolders || c.BindsHosts {
			t.Errorf("got %+v", c)
		}
		if got := fileAndLine(c.Range("protect")); got != "top/ceiling.hcl:5" {
			t.Errorf("protect is at %s", got)
		}
	}
}

func TestACeilingImportsItsOwnFolder(t *testing.T) {
	const ceiling = `import "here" { source = "." }
locals { logs = ["*.log"] }
ceiling { deny = concat(import.here.deny, local.logs) }
`
	const baseline = `locals { deny = ["cafe\u0301/"] }`
	sources, err := ReadSourcesFS(fstest.MapFS{
		"baseline/ceiling.hcl": {Data: []byte(ceiling)},
		"baseline/a.hcl":       {Data: []byte(baseline)},
	}, "baseline/ceiling.hcl")
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"cafe\u0301/", "*.log"}
	if c, err := ParseCeiling(sources); err != nil || !slices.Equal(c.Deny, want) {
		t.Errorf("the ceiling is %+v, %v", c, err)
	}

	config, err := loadTeam(map[string]string{
		"team/policy.hcl":      fmt.Sprintf(importingPolicy, "concat(import.acme.deny, import.acme.logs)"),
		"baseline/ceiling.hcl": ceiling,
		"baseline/a.hcl":       baseline,
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := config.Builds[0].Policy.Roots[0].Deny; !slices.Equal(got, want) {
		t.Errorf("a team that imports the folder denies %q", got)
	}
}

func TestAnEmptyListOfHostsOrFoldersBinds(t *testing.T) {
	hosts, err := loadCeilingText("ceiling { hosts = [] }")
	if err != nil || !hosts.BindsHosts || hosts.BindsFolders {
		t.Errorf("got %+v, %v", hosts, err)
	}
	folders, err := loadCeilingText("ceiling { roots_under = [] }")
	if err != nil || folders.BindsHosts || !folders.BindsFolders {
		t.Errorf("got %+v, %v", folders, err)
	}
}

func TestMistakesInACeiling(t *testing.T) {
	const valid = "ceiling { hosts = [] }\n"
	for text, want := range map[string]string{
		"":                         "1: Missing ceiling block",
		"ceiling {":                "1: Unclosed configuration block",
		valid + valid:              "2: Duplicate ceiling",
		valid + `root "a" {}`:      "2: Unsupported block type",
		valid + "deny = []":        "2: Unsupported argument",
		valid + "locals { a = b }": `2: Unknown name "b"`,
		valid + `import "a" { source = "../none" }`: `2: Unreadable import "a"`,

		"ceiling {}":                      "1: The ceiling binds nothing",
		"ceiling { deny = [] }":           "1: The ceiling binds nothing",
		`ceiling { protect = ["!a"] }`:    "1: The ceiling binds nothing",
		"ceiling { hosts = null }":        "1: The ceiling binds nothing",
		`ceiling { deny = ["~/.ssh"] }`:   `1: Invalid deny entry "~/.ssh"`,
		`ceiling { protect = ["a/../"] }`: `1: Invalid protect entry "a/../"`,
		`ceiling { hosts = true }`:        "1: Invalid hosts",
		`ceiling { hosts = ["*"] }`:       `1: Invalid hosts entry "*": To allow every host`,
		`ceiling { hosts = ["a.org/b"] }`: `1: Invalid hosts entry "a.org/b"`,
		`ceiling { enforce = [""] }`:      `1: Invalid enforce entry ""`,

		`ceiling { roots_under = ["srv"] }`:        `1: Invalid roots_under entry "srv": A relative path`,
		`ceiling { roots_under = ["C:srv"] }`:      `1: Invalid roots_under entry "C:srv": A relative path`,
		`ceiling { roots_under = ["1:/srv"] }`:     `1: Invalid roots_under entry "1:/srv": A relative path`,
		`ceiling { roots_under = ["~ann"] }`:       `1: Invalid roots_under entry "~ann"`,
		`ceiling { roots_under = ["~/../a"] }`:     `1: Invalid roots_under entry "~/../a"`,
		`ceiling { roots_under = ["/srv/*"] }`:     `1: Invalid roots_under entry "/srv/*"`,
		`ceiling { roots_under = ["/srv/$A"] }`:    `1: Invalid roots_under entry "/srv/$A"`,
		`ceiling { roots_under = ["/srv\\a"] }`:    `1: Invalid roots_under entry "/srv\\a"`,
		`ceiling { deny = [environment.name] }`:    `1: Unknown environment "name"`,
		`ceiling { deny = var.deny }`:              `1: Unknown variable "deny"`,
		"ceiling {\nhosts = []\nhost = [\"a\"]\n}": `3: Unsupported argument`,
	} {
		_, err := loadCeilingText(text)
		invalid, ok := errors.AsType[*Error](err)
		if !ok || len(invalid.Problems) != 1 {
			t.Errorf("%s: got %v", text, err)
			continue
		}
		p := invalid.Problems[0]
		if got := fmt.Sprintf("%d: %s: %s", p.At.Start.Line, p.Summary, p.Detail); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAPolicyHasNoCeiling(t *testing.T) {
	_, err := Parse([]Source{{Name: "policy.hcl", Data: []byte("server \"s\" {}\nceiling { hosts = [] }")}})
	if err == nil || !strings.Contains(err.Error(), "policy.hcl:2:1: ") {
		t.Errorf("got %v", err)
	}
}

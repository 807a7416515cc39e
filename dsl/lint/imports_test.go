package lint

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const acme = "import \"acme\" { source = \"../baseline\" }\n"

// baseline is the file that acme imports. Its comments would be findings in a policy.
const baseline = `# lint:allow no-sandbox it accepts nothing
# lint:allow no-such-rule
locals {
  deny         = concat(preset.secrets, local.exceptions)
  exceptions   = formatlist("!%s", ["ca.pem"])
  certificates = ["!*.pem"]
  live         = "prod"
  strict       = [local.live, "staging"]
  limits       = { dev = true, prod = true, staging = false }
  settings     = "/etc/acme"
}
`

// withBaseline adds the imported file to the sources of a policy that imports acme.
func withBaseline(sources []dsl.Source) []dsl.Source {
	if !bytes.Contains(sources[0].Data, []byte(`import "acme"`)) {
		return sources
	}
	return slices.Insert(sources, 1, dsl.Source{Name: "../baseline/acme.hcl", Data: []byte(baseline), Import: "acme"})
}

var importCases = map[string][]string{
	"unused-import": {
		strings.TrimSpace(acme) + fires + "\n" + work + reader,
		acme + denying("import.acme.deny") + reader,
	},
	"unused-variable": {
		acme + denying("import.acme.deny") + block("locals", "exceptions = []"+fires),
		acme + denying("import.acme.deny"),
		block("locals", "e\u0301 = []") + denying("local.e\u0301"),
	},
	"unused-exception": {
		acme + denying(`concat(import.acme.deny, ["!a.txt"])`+fires),
		acme + denying(`concat(import.acme.deny, ["*.pem"])`),
		acme + denying("preset.secrets") + block(`root "app"`, `path = "~/work/app"; deny = import.acme.deny`),
	},
	"unknown-environment": {
		acme + work + `environment "production" {}` + "\n" + enabledIf("environment.name != import.acme.live"+fires),
		acme + work + `environment "qa" {}` + "\n" + block("locals", "strict = import.acme.strict"+fires+fires) + enabledIf("!contains(local.strict, environment.name)"),
		acme + work + "environment \"staging\" {}\nenvironment \"Prod\" {}\n" + enabledIf("contains(import.acme.strict, environment.name)"+fires),
		acme + comparing("", `contains(concat(import.acme.strict, ["tst"]), environment.name)`+fires),
		acme + comparing("", "contains(import.acme.strict, environment.name)"),
		acme + comparing("", "import.acme.limits[environment.name]"),
		// In the import, local.live is the import's.
		acme + comparing(`live = "other"`, "contains(import.acme.strict, environment.name)"),
	},
	"writable-system-folder": {acme + root("path = import.acme.settings"+fires) + writer},
	"policy-writable": {
		acme + root(`path = "~/baseline"; deny = import.acme.deny; protect = ["acme.hcl", "*.policy.hcl"]`+fires) + writer,
		acme + execMode + command(readOnly, `argv = ["make"]; write_paths = ["~/baseline"]`+fires),
		acme + root(`path = "~/baseline"; protect = ["*.hcl"]`) + writer,
		acme + root(`path = "~/baseline/docs"`) + writer,
		acme + root(`path = "~/baseline"`) + reader,
	},
}

func TestNoFindingIsInAnImportedFile(t *testing.T) {
	for _, sources := range importCases {
		for _, source := range sources {
			for _, finding := range everything(t, "policy.hcl", strings.ReplaceAll(source, fires, "")) {
				if finding.File != "policy.hcl" {
					t.Errorf("%+v\n%s", finding, source)
				}
			}
		}
	}
}

// TestTheFixProtectsWhatIsImported has the policy in "team", and its root at "work". It imports "../" and the source.
func TestTheFixProtectsWhatIsImported(t *testing.T) {
	for name, c := range map[string]struct {
		source, file string
		// links maps each link to its target.
		links map[string]string
		want  string
	}{
		"outside the root": {source: "base", file: "base/a.hcl"},
		"in the root":      {source: "work/base", file: "work/base/A.HCL", want: `"/base/*.hcl"`},
		"the root itself":  {source: "work", file: "work/a.hcl", want: `"/*.hcl"`},
		"an odd name":      {source: "work/[v1]", file: "work/[v1]/a.hcl", want: `"/\\[v1]/*.hcl"`},
		"a link into the root": {
			source: "base", file: "work/real/a.hcl", links: map[string]string{"base": "work/real"}, want: `"/real/*.hcl"`,
		},
		"a link in the root": {
			source: "work/base", file: "real/a.hcl", links: map[string]string{"work/base": "../real"}, want: `"/base"`,
		},
		"a link above the folder": {
			source: "work/vendor/base", file: "real/base/a.hcl", links: map[string]string{"work/vendor": "../real"}, want: `"/vendor"`,
		},
		"a link that only a link names": {
			source: "base", file: "real/a.hcl", links: map[string]string{"base": "work/current", "work/current": "../real"}, want: `"/current"`,
		},
		"a link and its folder": {
			source: "work/base", file: "work/v2/a.hcl", links: map[string]string{"work/base": "v2"}, want: `"/v2/*.hcl", "/base"`,
		},
		"a file that is a link": {
			source: "base", file: "work/rules.txt", links: map[string]string{"base/a.hcl": "../work/rules.txt"}, want: `"/rules.txt"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			top := t.TempDir()
			writeFile(t, filepath.Join(top, c.file), "locals { a = [] }")
			for link, target := range c.links {
				makeLink(t, filepath.Join(top, link), target)
			}
			advised := func(protect string) string {
				writeFile(t, filepath.Join(top, "team/policy.hcl"), "server \"s\" {}\n"+block(`import "base"`, `source = "../`+c.source+`"`)+
					root(`path = "../work"; protect = [`+protect+`]`)+writer)
				return advisedPatterns(t, filepath.Join(top, "team"))
			}
			if diff := cmp.Diff(c.want, advised("")); diff != "" {
				t.Errorf("the advised patterns (-want +got):\n%s", diff)
			}
			if left := advised(c.want); left != "" {
				t.Errorf("with those patterns, lint still advises %s", left)
			}
		})
	}
}

func TestAnImportIsFoundFromAWorkingFolderThatIsALink(t *testing.T) {
	top := t.TempDir()
	writeFile(t, filepath.Join(top, "repo/baseline/a.hcl"), "locals { a = [] }")
	writeFile(t, filepath.Join(top, "repo/team/policy.hcl"), "server \"s\" {}\n"+acme+root(`path = "`+filepath.ToSlash(top)+`/repo/baseline"`)+writer)
	makeLink(t, filepath.Join(top, "shortcut"), "repo/team")
	if got, want := advisedPatterns(t, filepath.Join(top, "shortcut")), `"/*.hcl"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// advisedPatterns runs lint in a folder, and returns the patterns that policy-writable advises, or "".
func advisedPatterns(t *testing.T, dir string) string {
	t.Helper()
	t.Chdir(dir)
	config, err := dsl.Load(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, finding := range Run(config, policy.Site{Home: testSite.Home, Dir: dir}) {
		if finding.Rule == "policy-writable" {
			return regexp.MustCompile(`.* Or add (.*) to the root's protect.`).ReplaceAllString(finding.Fix, "$1")
		}
	}
	return ""
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func makeLink(t *testing.T, name, target string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(filepath.FromSlash(target), name); err != nil {
		t.Skip(err)
	}
}

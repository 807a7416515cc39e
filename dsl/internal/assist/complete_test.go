package assist_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// offer says what completion must give at a cursor. Each field is labels with spaces between them.
type offer struct {
	name, text string
	// only is the whole list, and first is its start. "-" is the empty list.
	only, first string
	has, lacks  string
}

func checkOffers(t *testing.T, rest string, offers []offer) {
	t.Helper()
	for _, want := range offers {
		inEverySaving(t, want.name, want.text+rest, func(t *testing.T, p place) {
			got := p.labels()
			first := strings.Fields(want.first)
			if want.only != "" && !slices.Equal(got, strings.Fields(strings.TrimPrefix(want.only, "-"))) {
				t.Errorf("got %q, want only %s", got, want.only)
			}
			if !slices.Equal(got[:min(len(first), len(got))], first) {
				t.Errorf("got %q, want first %s", got, want.first)
			}
			for _, label := range strings.Fields(want.has) {
				if !slices.Contains(got, label) {
					t.Errorf("%s is not among %q", label, got)
				}
			}
			for _, label := range strings.Fields(want.lacks) {
				if slices.Contains(got, label) {
					t.Errorf("%s is among %q", label, got)
				}
			}
		})
	}
}

func TestCompletesBlocksAndAttributes(t *testing.T) {
	checkOffers(t, "", []offer{
		{name: "empty file", text: "‸", first: "server root", has: "ceiling"},
		{name: "single block written", text: "server \"s\" {}\nroot \"a\" {}\n‸", has: "root audit", lacks: "server ceiling"},
		{name: "single block in another file", text: "‸\n-- b.hcl --\naudit {}\n", has: "limits", lacks: "audit"},
		{name: "its own keyword", text: "ser‸ver \"s\" {}\n", has: "server"},
		{name: "a bare word is no block", text: "audit\n‸", has: "audit"},
		{name: "attributes not yet written", text: "mode \"m\" {\n  exec = \"on\"\n  ‸\n}\n", only: "write refusal"},
		{name: "attribute written below", text: "mode \"m\" {\n  w‸\n  exec = \"on\"\n}\n", only: "write refusal"},
		{name: "its own name", text: "mode \"m\" {\n  ex‸ec = \"on\"\n}\n", only: "write exec refusal"},
		{name: "required first", text: "test \"t\" {\n  ‸\n}\n", first: "tool expect"},
		{name: "inner single block", text: "tool \"t\" {\n  exec {}\n  param \"p\" {}\n  ‸\n}\n", has: "param handler", lacks: "exec argv server"},
		{name: "recursive block", text: "tool \"t\" {\n  param \"p\" {\n    ‸\n  }\n}\n", first: "type", has: "param"},
		{name: "same name elsewhere", text: "upstream \"u\" {\n  http {\n    ‸\n  }\n}\n", only: "url token"},
		{name: "attributes of a kind", text: "root \"r\" {\n  store \"s3\" {\n    ‸\n  }\n}\n", only: "bucket enabled prefix"},
		{name: "no block on one line", text: "tool \"t\" { ‸ }\n", has: "approval", lacks: "exec"},
		{name: "after a closing brace", text: "audit {} ‸\n", only: "-"},
		{name: "unknown block", text: "rot \"r\" {\n  ‸\n}\n", only: "-"},
		{name: "names of locals", text: "locals {\n  ‸\n}\n", only: "-"},
		{name: "before the equals sign", text: "mode \"m\" {\n  exec ‸ = \"on\"\n}\n", only: "-"},
		{name: "ceiling file", text: "ceiling {}\n‸", only: "locals import"},
		{name: "in a ceiling", text: "ceiling {\n  ‸\n}\n", has: "deny roots_under"},
		{name: "imported file", text: "\n-- acme/a.hcl --\n‸", only: "locals ceiling"},
	})
}

func TestCompletesLabelsAndValues(t *testing.T) {
	checkOffers(t, declarations, []offer{
		{name: "built-ins", text: `tool "‸`, has: "write_file run_command memory", lacks: "read_file"},
		{name: "built-ins between quotes", text: `tool "wr‸" {}`, has: "write_file"},
		{name: "built-ins with no quote", text: `tool ‸`, has: `"write_file"`},
		{name: "store kinds", text: "root \"r\" {\n  store \"‸", only: "sqlite postgres s3"},
		{name: "free label", text: `root "‸" {}`, only: "-"},
		{name: "after the label", text: `tool "x" ‸`, only: "-"},
		{name: "choices", text: "mode \"m\" {\n  exec = ‸\n}", first: `"off" "on" "opt_in"`},
		{name: "choices in quotes", text: "mode \"m\" {\n  exec = \"o‸\"\n}", only: "off on opt_in"},
		{name: "choices in a condition", text: "mode \"m\" {\n  exec = local.x ? \"on\" : \"‸\"\n}", only: "off on opt_in"},
		{name: "compared environment", text: "mode \"m\" {\n  exec = environment.name == \"‸\"\n}", only: "prod"},
		{name: "other comparison", text: "mode \"m\" {\n  exec = var.level == \"‸\"\n}", only: "-"},
		{name: "flag", text: "root \"r\" {\n  create = ‸\n}", first: "true false", lacks: "root preset"},
		{name: "flag or text", text: "tool \"t\" {\n  approval = ‸\n}", first: `true false "changes"`},
		{name: "builtin attribute", text: "tool \"t\" {\n  builtin = \"‸\"\n}", has: "read_file"},
		{name: "toolchains", text: "sandbox \"t\" {\n  toolchains = [\"go\", \"‸\"]\n}", has: "node rust"},
		{name: "default", text: "limits {\n  timeout = ‸\n}", first: `"1m"`},
		{name: "types", text: "tool \"t\" {\n  param \"p\" {\n    type = ‸", only: "string integer number bool path object list"},
		{name: "types in a list", text: "tool \"t\" {\n  param \"p\" {\n    type = list(‸)", only: "string integer number bool path object"},
		{name: "types of a variable", text: "variable \"v\" {\n  type = ‸\n}", has: "string map", lacks: "path concat"},
		{name: "functions", text: "locals {\n  a = con‸\n}", has: "concat contains"},
		{name: "after a value", text: "root \"r\" {\n  create = true ‸\n}", only: "-"},
		{name: "in a number", text: "limits {\n  concurrency = 1‸2\n}", only: "-"},
		{name: "source", text: "import \"i\" {\n  source = ‸\n}", only: "-"},
		{name: "variables", text: "environment \"e\" {\n  variables = { ‸ }\n}", only: "checkout level"},
		{name: "variables not yet set", text: "environment \"e\" {\n  variables = {\n    c‸\n    level = 2\n  }\n}", only: "checkout"},
		{name: "variables in quotes", text: "environment \"e\" {\n  variables = { \"le‸vel\" = 1 }\n}", only: "checkout level"},
		{name: "keys of an inner object", text: "environment \"e\" {\n  variables = { level = { ‸ } }\n}", only: "-"},
		{name: "arguments of a built-in", text: "test \"t\" {\n  tool = tool.read_file\n  args = { ‸ }\n}", first: "path"},
		{name: "arguments of a command", text: "tool \"c\" {\n  param \"n\" {}\n}\ntest \"t\" {\n  args = { ‸ }\n  tool = tool.c\n}", only: "n"},
	})
}

func TestCompletesReferences(t *testing.T) {
	const command = "tool \"t\" {\n  param \"n\" { type = integer }\n  param \"p\" { type = path }\n  exec {\n    "
	local := func(value string) string { return "locals {\n  a = " + value + "\n}" }
	checkOffers(t, declarations, []offer{
		{name: "namespaces", text: local("‸"), first: "var local import preset environment root mode sandbox role upstream tool concat"},
		{name: "root", text: local("root.‸"), only: "work docs"},
		{name: "root, half typed", text: local("root.w‸o"), only: "work docs"},
		{name: "mode", text: local("mode.‸"), only: "readonly edit"},
		{name: "var", text: local("var.‸"), only: "checkout level"},
		{name: "local", text: local("local.‸"), only: "a hidden"},
		{name: "preset", text: local("preset.‸"), has: "secrets ci"},
		{name: "role", text: local("role.‸"), only: "sre"},
		{name: "sandbox", text: local("sandbox.‸"), only: "dev"},
		{name: "secret", text: local("secret.‸"), only: "api"},
		{name: "upstream", text: local("upstream.‸"), only: "github"},
		{name: "tool", text: local("tool.‸"), only: "read_file"},
		{name: "environment", text: local("environment.‸"), only: "name prod"},
		{name: "import", text: local("import.‸"), only: "acme"},
		{name: "imported local", text: local("import.acme.‸"), only: "deny hosts"},
		{name: "unknown import", text: local("import.other.‸"), only: "-"},
		{name: "field of a value", text: local("local.hidden.‸"), only: "-"},
		{name: "field named as a namespace", text: local("local.hidden.root.‸"), only: "-"},
		{name: "in a template", text: local(`"é👩${var.‸}/x"`), only: "checkout level"},
		{name: "in an open template", text: local(`"${var.‸`), only: "checkout level"},
		{name: "in a template of several lines", text: local("\"${join(\"\",\n    var.‸\n  )}\""), only: "checkout level"},
		{name: "in a heredoc's template", text: local("<<-EOT\n    in ${var.‸}\n  EOT"), only: "checkout level"},
		{name: "start of a template", text: local(`"${‸}"`), has: "var upper", lacks: "root"},
		{name: "hidden by for", text: local("[for root in local.hidden : root.‸]"), only: "-"},
		{name: "variable of for", text: local("[for key, item in local.hidden : ‸]"), first: "key item"},
		{name: "naming a variable of for", text: local("[for ro‸ in local.hidden : 1]"), only: "-"},
		{name: "param", text: command + "argv = [\"x\", param.‸", only: "n p"},
		{name: "param of another tool", text: command + "}\n}\ntool \"u\" {\n  exec {\n    argv = [param.‸", only: "-"},
		{name: "params in argv", text: command + "argv = [\"x\", ‸]", first: "param.n param.p"},
		{name: "params in a template", text: command + "argv = [\"-n=${‸}\"]", first: "param.n param.p"},
		{name: "dir", text: command + "dir = ‸", first: "root.work root.docs param.p", lacks: "param.n"},
		{name: "named sandbox", text: command + "sandbox = ‸", first: "sandbox.dev true false"},
		{name: "secret in env", text: command + "env = { TOKEN = ‸ }", first: "secret.api"},
		{name: "roots to write", text: "mode \"m\" {\n  write = [‸", first: "root.work root.docs", lacks: "mode mode.edit preset"},
		{name: "roots not yet listed", text: "mode \"m\" {\n  write = [‸, root.work]\n}", first: "root.docs", lacks: "root.work"},
		{name: "the root being typed", text: "mode \"m\" {\n  write = [root.docs, root.work‸]\n}", only: "work"},
		{name: "name that needs brackets", text: "test \"t\" {\n  tool = ‸\n}", first: `tool.read_file tool["7z"]`},
		{name: "environment of a test", text: "test \"t\" {\n  environment = ‸\n}", first: "environment.prod", lacks: "environment.name"},
		{name: "presets", text: "root \"r\" {\n  deny = concat(‸)\n}", has: "preset.secrets import"},
		{name: "no variable in a variable", text: "variable \"v\" {\n  default = ‸\n}", has: "preset", lacks: "var local"},
		{name: "imported file", text: "\n-- acme/c.hcl --\n" + local("‸"), first: "local preset concat"},
		{name: "locals of an imported file", text: "\n-- acme/c.hcl --\n" + local("local.‸"), only: "a deny hosts"},
		{name: "no root in an imported file", text: "\n-- acme/c.hcl --\n" + local("root.‸"), only: "-"},
		{name: "a ceiling sees only its file", text: "ceiling {}\n" + local("local.‸"), only: "a"},
	})
	checkOffers(t, "", []offer{
		{name: "the mode that needs no block", text: "server \"s\" {\n  default_mode = ‸\n}", first: "mode.readonly"},
		{name: "declared twice", text: "root \"a\" {}\nroot \"a\" {}\n" + local("root.‸"), only: "a"},
	})
}

func TestOffersNothingInText(t *testing.T) {
	checkOffers(t, declarations, []offer{
		{name: "comment", text: "# root.‸\n", only: "-"},
		{name: "comment at the end", text: "\n-- last.hcl --\nlocals {\n  a = [ // ‸", only: "-"},
		{name: "block comment", text: "/*\n‸\n*/\n", only: "-"},
		{name: "open block comment", text: "/* a\n\n‸", only: "-"},
		{name: "string", text: "locals {\n  a = \"root.‸\"\n}", only: "-"},
		{name: "open string", text: "locals {\n  a = \"root.‸\n}", only: "-"},
		{name: "escaped template", text: "locals {\n  a = \"$${root.‸}\"\n}", only: "-"},
		{name: "after a template", text: "mode \"m\" {\n  exec = \"${var.level}‸\"\n}", only: "-"},
		{name: "heredoc", text: "mode \"m\" {\n  refusal = <<EOT\n}\n‸\nEOT\n}", only: "-"},
		{name: "open heredoc", text: "mode \"m\" {\n  refusal = <<EOT\nroot.‸\n}", only: "-"},
		{name: "after a comment", text: "mode \"m\" { # {\n  /* \"\n  */\n  ‸\n}", only: "write exec refusal"},
		{name: "after a heredoc", text: "mode \"m\" {\n  refusal = <<EOT\n}\nexec = 1\nEOT\n  ‸\n}", only: "write exec"},
	})
}

func TestAcceptedCompletionsReplaceTheWord(t *testing.T) {
	for _, test := range []struct{ text, label, want string }{
		{text: "ro‸", label: "root", want: "root \"name\" {\n  path = \"\"\n}"},
		{text: "ro‸t \"a\" {}", label: "root", want: "root \"a\" {}"},
		{text: "test‸", label: "test", want: "test \"name\" {\n  tool   = tool.name\n  expect = \"allowed\"\n}"},
		{text: "root \"a\" {\n  st‸\n}", label: `store "s3"`, want: "root \"a\" {\n  store \"s3\" {\n  bucket = \"\"\n}\n}"},
		{text: "root \"a\" {\n  cr‸\n}", label: "create", want: "root \"a\" {\n  create = true\n}"},
		{text: "root \"a\" {\n  d‸ney = []\n}", label: "deny", want: "root \"a\" {\n  deny = []\n}"},
		{text: `tool "wr‸ite" {}`, label: "write_file", want: `tool "write_file" {}`},
		{text: `tool "wr‸ite {}`, label: "write_file", want: `tool "write_file" {}`},
		{text: `tool wr‸`, label: `"write_file"`, want: `tool "write_file"`},
		{text: `mode "m" { write = ro‸ }`, label: "root.work", want: `mode "m" { write = [root.work] }`},
		{text: `mode "m" { write = [ro‸] }`, label: "root.work", want: `mode "m" { write = [root.work] }`},
		{text: `root "a" { deny = ‸ }`, label: "preset.ci", want: `root "a" { deny = preset.ci }`},
		{text: `locals { a = ["👩‍👩‍👧é", root.‸dosc] }`, label: "docs", want: `locals { a = ["👩‍👩‍👧é", root.docs] }`},
		{text: `locals { a = va‸.level }`, label: "var", want: `locals { a = var.level }`},
		{text: `locals { a = up‸ }`, label: "upper", want: `locals { a = upper() }`},
		{text: `locals { a = up‸("x") }`, label: "upper", want: `locals { a = upper("x") }`},
		{text: `environment "e" { variables = { le‸ } }`, label: "level", want: `environment "e" { variables = { level =  } }`},
		{text: `environment "e" { variables = { le‸ = 1 } }`, label: "level", want: `environment "e" { variables = { level = 1 } }`},
		{text: "‸\uFEFF", label: "audit", want: "\uFEFFaudit {}"},
	} {
		got := at(t, test.text+declarations).accept(t, test.label)
		if diff := cmp.Diff(test.want+"\n", got); diff != "" {
			t.Errorf("%s in %q:\n%s", test.label, test.text, diff)
		}
	}
}

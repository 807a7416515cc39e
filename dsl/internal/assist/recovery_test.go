package assist_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl/internal/assist"
)

var brokenBlocks = map[string]string{
	"open quote":           "root \"a\" {\n  path = \"/x\n}\n",
	"open quote in a list": "root \"a\" {\n  deny = [\"x]\n}\n",
	"open quote, one line": "root \"a\" { path = \"/x }\n",
	"open label":           "root \"a {\n  path = \"/x\"\n}\n",
	"open template":        "root \"a\" {\n  path = \"${var.\n}\n",
	"open bracket":         "root \"a\" {\n  deny = [\n  path = \"/x\"\n}\n",
	"open parenthesis":     "root \"a\" {\n  deny = concat([\n}\n",
	"open object":          "sandbox \"a\" {\n  env = {\n  disk = \"1GiB\"\n}\n",
	"open heredoc":         "mode \"a\" {\n  refusal = <<EOT\nDon't \"do\" it.\n}\n",
	"open block":           "root \"a\" {\n  path = \"/x\"\n",
	"open empty block":     "root \"a\" {\n",
	"open inner block":     "tool \"a\" {\n  exec {\n    argv = []\n}\n",
	"two open blocks":      "tool \"a\" {\nexec {\n",
	"no opening brace":     "root \"a\"\n  path = \"/x\"\n}\n",
	"extra closers":        "root \"a\" {\n  deny = [])]\n}}\n",
	"nothing after a dot":  "mode \"a\" {\n  write = [root.\n}\n",
	"no value":             "root \"a\" {\n  path =\n}\n",
	"junk":                 "= 'x' ; 1 {\n}\n\xff\n",
}

func TestABrokenBlockSpoilsNothingBelowIt(t *testing.T) {
	for name, broken := range brokenBlocks {
		const below = "role \"ops\" {}\nmode \"m\" {\n  exec = \"on\"\n"
		checkOffers(t, "", []offer{
			{name: name + "/attributes", text: broken + below + "  ‸\n}\n", only: "write refusal"},
			{name: name + "/blocks", text: broken + below + "}\n‸", first: "server root"},
			{name: name + "/references", text: broken + below + "  refusal = role.‸\n}\n", only: "ops"},
		})
	}
}

func TestRecoversInsideABlock(t *testing.T) {
	const rest = "path env mount"
	checkOffers(t, "", []offer{
		{name: "below an open quote", text: "root \"a\" {\n  quota = \"1\n  ‸\n}\n", first: rest},
		{name: "below an open bracket", text: "root \"a\" {\n  deny = [\"x\",\n  pa‸\n}\n", first: rest, lacks: "deny"},
		{name: "attribute below an open bracket", text: "root \"a\" {\n  deny = [\n  path = \"/x\"\n  ‸\n}\n", first: "env mount"},
		{name: "inside an open bracket", text: "root \"a\" {\n  deny = [\"x\",\n    ‸\n}\n", has: "concat", lacks: "path"},
		{name: "inside a closed bracket", text: "root \"a\" {\n  deny = [\n  ‸\n  ]\n}\n", has: "concat", lacks: "path"},
		{name: "below an open label", text: "root \"a {\n  ‸\n}\n", first: rest},
		{name: "at the end of an open block", text: "root \"a\" {\n  create = true\n  ‸", first: rest},
		{name: "left of an open block", text: "root \"a\" {\n  create = true\nmo‸", first: "server root"},
		{name: "open block with no indentation", text: "root \"a\" {\ncreate = true\n‸", first: rest, lacks: "create"},
		{name: "after an open inner block", text: "tool \"a\" {\n  exec {\n    argv = []\n  title = \"\"\n  ‸\n}\n", has: "approval", lacks: "title"},
		{name: "between blocks", text: "tool \"a\" {\n  exec {\n    argv = []\n}\n‸\naudit {}\n", first: "server root"},
		{name: "valid, but badly indented", text: "  root \"a\" {\n    create = true\nquota = \"1B\"\n‸\n}\n", first: rest, lacks: "quota"},
	})
}

func TestHeadersOfAFileThatDoesNotParse(t *testing.T) {
	text := []byte("\uFEFFimport \"a\" {\r\n  source = \"../\\u00e9\"\r\n\r\nroot \"r\" {\r\n  path = \"\r\n  history {}\r\n}\r\n" +
		"import b { source = \"b\" }\nimport \"c\" { source = \"${x}\" }\nimport \"d\" { source = \"d\" == x }\nceiling {\nser")
	wantImports := `import "a" { source = "../\u00e9" }` + "\n" + `import "b" { source = "b" }` + "\n"
	if diff := cmp.Diff(wantImports, string(assist.ImportBlocks(text))); diff != "" {
		t.Error(diff)
	}
	wantHeaders := []assist.Header{
		{Type: "import", Labels: []string{"a"}}, {Type: "root", Labels: []string{"r"}}, {Type: "import", Labels: []string{"b"}},
		{Type: "import", Labels: []string{"c"}}, {Type: "import", Labels: []string{"d"}}, {Type: "ceiling"},
	}
	if diff := cmp.Diff(wantHeaders, assist.TopLevel(text)); diff != "" {
		t.Error(diff)
	}
}

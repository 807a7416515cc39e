package assist_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/assist"
)

// definition returns the file and the line of the definition at the cursor, with its span between « and ».
func (p place) definition() string {
	found, ok := p.Definition(p.file, p.offset)
	if !ok {
		return ""
	}
	text := p.text(found.File)
	before := text[strings.LastIndex(text[:found.Span.Start], "\n")+1 : found.Span.Start]
	after, _, _ := strings.Cut(text[found.Span.End:], "\n")
	return found.File + ": " + strings.TrimSpace(before+"«"+text[found.Span.Start:found.Span.End]+"»"+after)
}

func TestDefinition(t *testing.T) {
	const work = `rest.hcl: root "«work»" { path = "/w" }`
	const checkout = `rest.hcl: variable "«checkout»" { default = "/c" }`
	const twoTools = "tool \"a\" {\n  param \"n\" { min = 1 }\n}\ntool \"b\" {\n  param \"n\" { min = 2 }\n  exec {\n    argv = "
	local := func(value string) string { return "locals {\n  a = " + value + "\n}" }
	for _, test := range []struct{ text, want string }{
		{text: local("root.wo‸rk"), want: work},
		{text: local("‸root.work"), want: work},
		{text: local("[root.work‸]"), want: work},
		{text: local(`root["wo‸rk"]`), want: work},
		{text: local("mode.‸edit"), want: `rest.hcl: mode "«edit»" { write = [root.work] }`},
		{text: local("secret.‸api"), want: `rest.hcl: secret "«api»" { env = "API" }`},
		{text: local("sandbox.‸dev"), want: `rest.hcl: sandbox "«dev»" {}`},
		{text: local("role.‸sre"), want: `rest.hcl: role "«sre»" {}`},
		{text: local("upstream.‸github"), want: `rest.hcl: upstream "«github»" {}`},
		{text: local(`to‸ol["7z"]`), want: `rest.hcl: tool "«7z»" {}`},
		{text: local("environment.‸prod"), want: `rest.hcl: environment "«prod»" { variables = { checkout = "/srv", "level" = [1, 2] } }`},
		{text: local(`"👩‍👩‍👧é${var.check‸out}"`), want: checkout},
		{text: local("<<EOT\n${var.check‸out}\nEOT"), want: checkout},
		{text: local("{ (var.check‸out) = 1 }"), want: checkout},
		{text: local("local.hid‸den[0]"), want: `rest.hcl: «hidden» = [".x"]`},
		{text: local("local.ü‸ber\n  über = 1"), want: `policy.hcl: «über» = 1`},
		{text: local("import.acme.ho‸sts"), want: `acme/b.hcl: «hosts» = []`},
		{text: local("imp‸ort.acme.hosts"), want: `acme/b.hcl: «hosts» = []`},
		{text: local("import.ac‸me.hosts"), want: `rest.hcl: import "«acme»" { source = "../acme" }`},
		{text: "\n-- acme/c.hcl --\n" + local("local.de‸ny"), want: `acme/a.hcl: «deny» = ["*.pem"]`},
		{text: `import "acme" { source = "../a‸cme" }`, want: "acme/a.hcl: «»locals {"},
		{text: twoTools + `["${param.‸n}"`, want: `policy.hcl: param "«n»" { min = 2 }`},
		{text: `environment "e" { variables = { check‸out = 1 } }`, want: checkout},
		{text: `environment "e" { variables = { level = 1, "check‸out" : 1 } }`, want: checkout},

		{text: local("[for root in ro‸ot.work : root]"), want: work},
		{text: local("[for root in x ? y : ro‸ot.work : root]"), want: work},
		{text: local("[[for root in x : root], ro‸ot.work]"), want: work},
		{text: local(`"%{for var in x}%{endfor}${var.check‸out}"`), want: checkout},
		{text: local("[for root in x : root.wo‸rk]")},
		{text: local("{\n for k, root in x :\n k => [root.wo‸rk] }")},
		{text: local(`"%{for var in x}${var.check‸out}%{endfor}"`)},

		{text: local("root.oth‸er")},
		{text: local("root.work.wo‸rk")},
		{text: local("local.hidden.root.wo‸rk")},
		{text: local("root.work ‸ ")},
		{text: local(`"root.wo‸rk"`)},
		{text: local("1 # root.wo‸rk")},
		{text: local("preset.c‸i")},
		{text: local("param.‸n")},
		{text: local("local.de‸ny")},
		{text: local("{ check‸out = 1 }")},
		{text: "\n-- acme/c.hcl --\n" + local("local.hid‸den")},
		{text: `import "unread" { source = "../‸x" }`},
		{text: `environment "e" { variables = { level = { check‸out = 1 } } }`},
	} {
		inEverySaving(t, test.text, test.text+declarations, func(t *testing.T, p place) {
			if got := p.definition(); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

// HCL's parser says here where the references are.
func TestEveryReferenceInTheExamplesLeadsToItsName(t *testing.T) {
	checked := 0
	for _, path := range examplePolicies(t) {
		config, err := dsl.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		p := place{Policy: assist.Policy{Config: config}, file: config.Sources[0].Name}
		for _, source := range config.Sources {
			p.Files = append(p.Files, assist.File{Name: source.Name, Text: source.Data, Import: source.Import})
		}
		file, _ := hclsyntax.ParseConfig(p.Files[0].Text, path, hcl.InitialPos)
		for _, reference := range referencesIn(file.Body.(*hclsyntax.Body)) {
			p.offset = reference.SourceRange().Start.Byte
			if p.hover() == "" {
				t.Errorf("%v has no hover", reference.SourceRange())
			}
			name := reference[1].(hcl.TraverseAttr).Name
			switch reference.RootName() + "." + name {
			case "preset." + name, "environment.name":
				continue
			case "import." + name:
				name = reference[2].(hcl.TraverseAttr).Name
			}
			if got := p.definition(); !strings.Contains(got, "«"+name+"»") {
				t.Errorf("%v leads to %q", reference.SourceRange(), got)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("the examples have no reference")
	}
}

func referencesIn(body *hclsyntax.Body) []hcl.Traversal {
	var found []hcl.Traversal
	for name, attribute := range body.Attributes {
		if name != "type" {
			found = append(found, attribute.Expr.Variables()...)
		}
	}
	for _, block := range body.Blocks {
		found = append(found, referencesIn(block.Body)...)
	}
	return found
}

package assist_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/internal/assist"
)

// mark stands for the cursor in the text of a test.
const mark = "‸"

// fileHeading starts a file in the text of a test. A name with a folder is a file of the import of that name.
var fileHeading = regexp.MustCompile(`(?m)^-- (\S+) --\r?\n`)

// place is a policy with a cursor in it.
type place struct {
	assist.Policy
	file   string
	offset int
}

// at reads a policy whose text has the cursor in it. What is before any heading is policy.hcl.
func at(t testing.TB, text string) place {
	t.Helper()
	if strings.Count(text, mark) != 1 {
		t.Fatalf("the text needs one cursor:\n%s", text)
	}
	names := []string{"policy.hcl"}
	for _, heading := range fileHeading.FindAllStringSubmatch(text, -1) {
		names = append(names, heading[1])
	}
	var p place
	for i, content := range fileHeading.Split(text, -1) {
		file := assist.File{Name: names[i], Text: []byte(strings.Replace(content, mark, "", 1))}
		if folder, _, isImported := strings.Cut(file.Name, "/"); isImported {
			file.Import = folder
		}
		if offset := strings.Index(content, mark); offset >= 0 {
			p.file = file.Name
			p.offset = offset
		}
		p.Files = append(p.Files, file)
	}
	return p
}

// compiled gives the place the Config of its own files, which must be valid.
func (p place) compiled(t testing.TB) place {
	t.Helper()
	var sources []dsl.Source
	for _, file := range p.Files {
		sources = append(sources, dsl.Source{Name: file.Name, Data: file.Text, Import: file.Import})
	}
	config, err := dsl.Parse(sources)
	if err != nil {
		t.Fatal(err)
	}
	p.Config = config
	return p
}

func (p place) text(file string) string {
	for _, f := range p.Files {
		if f.Name == file {
			return string(f.Text)
		}
	}
	return ""
}

func (p place) labels() []string {
	var labels []string
	for _, item := range p.Complete(p.file, p.offset) {
		labels = append(labels, item.Label)
	}
	return labels
}

func (p place) hover() string {
	text, _ := p.Hover(p.file, p.offset)
	return text
}

// accept returns the file after the completion with this label is taken, by an editor that has snippets.
func (p place) accept(t testing.TB, label string) string {
	t.Helper()
	for _, item := range p.Complete(p.file, p.offset) {
		if item.Label == label {
			text := p.text(p.file)
			return text[:item.Replace.Start] + inserted(item) + text[item.Replace.End:]
		}
	}
	t.Fatalf("%q is not among %q", label, p.labels())
	return ""
}

// snippetPlace matches $1, ${1:text} and ${1|first,second|}.
var snippetPlace = regexp.MustCompile(`\$\d|\$\{\d:([^}]*)\}|\$\{\d\|([^,|]*)[^}]*\}`)

// inserted returns what a completion leaves if the author fills in nothing.
func inserted(item assist.Completion) string {
	if item.Snippet == "" {
		return item.Text
	}
	return snippetPlace.ReplaceAllString(item.Snippet, "$1$2")
}

// inEverySaving runs a test on the text as it is, and as other editors and authors would have it.
func inEverySaving(t *testing.T, name, text string, test func(*testing.T, place)) {
	t.Helper()
	savings := map[string]string{
		"plain":        text,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"emoji":        "# 👩‍👩‍👧 e\u0301\n" + text,
	}
	for saving, saved := range savings {
		t.Run(name+"/"+saving, func(t *testing.T) { test(t, at(t, saved)) })
	}
}

// declarations has a member of each namespace, in files that follow the one with the cursor.
const declarations = `
-- rest.hcl --
server "s" {}
root "work" { path = "/w" }
root "docs" { path = "/d" }
mode "readonly" {}
mode "edit" { write = [root.work] }
secret "api" { env = "API" }
sandbox "dev" {}
role "sre" {}
upstream "github" {}
tool "read_file" {}
tool "7z" {}
variable "checkout" { default = "/c" }
variable "level" { default = 1 }
environment "prod" { variables = { checkout = "/srv", "level" = [1, 2] } }
locals {
  hidden = [".x"]
}
import "acme" { source = "../acme" }
-- acme/a.hcl --
locals {
  deny = ["*.pem"]
}
-- acme/b.hcl --
locals {
  hosts = []
}
`

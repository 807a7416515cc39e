package dsl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// eachBlockType visits the blocks and all those inside them.
func eachBlockType(blocks []Block, visit func(Block)) {
	for _, block := range blocks {
		visit(block)
		eachBlockType(block.Blocks, visit)
	}
}

// hosts has, for each type of block, policies in which an attribute can stand at %s. A semicolon is a line break.
// An attribute that suits only some blocks of its type, as min does, needs one host that it suits.
var hosts = map[string][]string{
	"server":      {`server "s" {;%s;}`},
	"root":        {`server "s" {};root "a" {;%s;}`},
	"store":       {`server "s" {};root "a" {;store "sqlite" {;%s;};}`},
	"history":     {`server "s" {};root "a" {;history {;%s;};}`},
	"secret":      {`server "s" {};secret "a" {;%s;}`},
	"sandbox":     {`server "s" {};sandbox "a" {;%s;}`},
	"mode":        {`server "s" {};mode "readonly" {;%s;}`},
	"upstream":    {`server "s" {};upstream "u" {;%s;}`},
	"tool":        {`server "s" {};tool "read_file" {;%s;}`},
	"annotations": {`server "s" {};tool "read_file" {;annotations {;%s;};}`},
	"param": {
		`server "s" {};tool "t" {;param "p" {;%s;};handler {};}`,
		`server "s" {};upstream "u" {;param "p" {;%s;};}`,
		`server "s" {};tool "t" {;param "p" {;type = path;%s;};handler {};}`,
		`server "s" {};tool "t" {;param "p" {;type = integer;%s;};exec {};}`,
	},
	"exec":        {`server "s" {};tool "t" {;exec {;%s;};}`},
	"output":      {`server "s" {};tool "t" {;handler {;output "o" {;%s;};};}`},
	"resource":    {`server "s" {};resource "r" {;%s;}`},
	"prompt":      {`server "s" {};prompt "p" {;%s;}`},
	"test":        {`server "s" {};test "t" {;%s;}`},
	"variable":    {`server "s" {};variable "v" {;%s;}`},
	"environment": {`server "s" {};environment "e" {;%s;}`},
	"import":      {`server "s" {};import "i" {;%s;}`},
	"limits":      {`server "s" {};limits {;%s;}`},
	"audit":       {`server "s" {};audit {;%s;}`},
	"http":        {`server "s" {};http {;%s;}`, `server "s" {};upstream "u" {;http {;%s;};}`},
	"role":        {`server "s" {};role "r" {;%s;}`},
	"telemetry":   {`server "s" {};telemetry {;%s;}`},
	"state":       {`server "s" {};http {;state "postgres" {;%s;};}`},
	"oidc":        {`server "s" {};http {;oidc {;%s;};}`},
}

// wrongValue returns a value that is not of the attribute's described type, and a part of the detail that must report it.
func wrongValue(a Attribute) (value, detail string) {
	switch {
	case a.List:
		return `"text"`, "a list, as in"
	case a.Type == ValueReference && a.RefersTo == secretBlock.name:
		// The text may be a secret, so the advice does not repeat it.
		return `"text"`, "write secret.api here"
	case a.Type == ValueString && len(a.Choices) > 0:
		return `"none-of-the-choices"`, "Choose from: " + strings.Join(a.Choices, ", ") + "."
	}
	wrong := map[ValueType]struct{ value, detail string }{
		ValueString:    {value: `[]`, detail: "It must be a string"},
		ValueBool:      {value: `"text"`, detail: "true or false"},
		ValueInteger:   {value: `0.5`, detail: "a whole number from " + a.Min + " to " + a.Max},
		ValueNumber:    {value: `"text"`, detail: "integer"},
		ValueSize:      {value: `"30s"`, detail: "KiB"},
		ValueDuration:  {value: `"1KiB"`, detail: `as in "30s"`},
		ValueRate:      {value: `"30s"`, detail: `as in "30/1m"`},
		ValueReference: {value: `"text"`, detail: "as in " + a.RefersTo + ".text"},
		ValueObject:    {value: `"text"`, detail: "It must be an object"},
		ValueTypeName:  {value: `"string"`, detail: "string"},
		// No value has the wrong type, so this shows only that the attribute is evaluated.
		ValueAny: {value: `text`, detail: "Put text in double quotes"},
	}[a.Type]
	return wrong.value, wrong.detail
}

// An attribute that is declared but never read would be accepted and have no effect.
func TestEveryAttributeIsReadAsItIsDescribed(t *testing.T) {
	eachBlockType(Describe().Blocks, func(block Block) {
		for _, a := range block.Attributes {
			value, detail := wrongValue(a)
			line := a.Name + " = " + value
			reportsIt := func(host string) bool {
				text := fmt.Sprintf(strings.ReplaceAll(host, ";", "\n"), line)
				return slices.ContainsFunc(problemsOrNone(text), func(p Problem) bool {
					return string(p.At.SliceBytes([]byte(text))) == value && strings.Contains(p.Detail, detail)
				})
			}
			if !slices.ContainsFunc(hosts[block.Name], reportsIt) {
				t.Errorf("%s: none of its %d hosts reports %s with %q", block.Name, len(hosts[block.Name]), line, detail)
			}
		}
	})
}

func problemsOrNone(text string) []Problem {
	_, err := parseText(text)
	if invalid, ok := errors.AsType[*Error](err); ok {
		return invalid.Problems
	}
	return nil
}

func TestWritingEveryDescribedDefaultChangesNothing(t *testing.T) {
	// Each <type> stands where the defaults of that type of block go.
	const template = `
server "s" {
  <server>
}
limits {
  <limits>
}
audit {
  <audit>
}
http {
  <http>
  oidc {
    issuer   = "https://login.example.com"
    audience = "s"
    <oidc>
  }
  state "postgres" {
    dsn_env = "DATABASE_URL"
    <state>
  }
}
telemetry {
  <telemetry>
}
root "memories" {
  mount = "/memories"
  store "s3" {
    bucket = "memories"
    <store>
  }
}
tool "memory" { roots = [root.memories] }
root "work" {
  path = "/work"
  <root>
  history {
    <history>
  }
}
sandbox "dev" {
  <sandbox>
}
tool "run_command" {
  exec {
    sandbox = sandbox.dev
    scratch = [root.work]
  }
}
mode "readonly" {
  <mode>
}
mode "run" { exec = "on" }
tool "list" {
  description = "d"
  <tool>
  param "path" {
    type = path
    <param>
  }
  exec {
    argv = ["ls", param.path]
    <exec>
  }
}
tool "count" {
  description = "d"
  annotations { read_only = true }
  handler {
    output "words" {
      type = integer
      <output>
    }
  }
}
upstream "child" {
  <upstream>
  exec { argv = ["server"] }
}
tool "echo" {
  upstream = upstream.child
  annotations { read_only = true }
}
resource "pages" {
  root = root.work
  glob = "*.md"
  <resource>
}
prompt "greet" {
  description = "d"
  text        = "Hello."
  <prompt>
}
test "t" {
  tool   = tool.list
  expect = "refused"
  <test>
}
`
	implicit := template
	explicit := template
	eachBlockType(Describe().Blocks, func(block Block) {
		defaults := ""
		for _, a := range block.Attributes {
			// allow_dash is an error on a path, and omit in a command, whatever their values.
			if a.Default != "" && a.Name != "allow_dash" && a.Name != "omit" {
				defaults += a.Name + " = " + a.Default + "\n"
			}
		}
		place := "<" + block.Name + ">"
		if defaults != "" && !strings.Contains(template, place) {
			t.Errorf("the template has no %s", place)
		}
		implicit = strings.Replace(implicit, place, "", 1)
		explicit = strings.Replace(explicit, place, defaults, 1)
	})
	locked := fixtureLock(t)
	want, err := parseLocked(implicit, locked)
	if err != nil {
		t.Fatal(err)
	}
	got, err := parseLocked(explicit, locked)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.Builds[0].Policy, got.Builds[0].Policy); diff != "" {
		t.Error(diff)
	}
	if got.ImportsRuntime != want.ImportsRuntime || got.Builds[0].Tests[0].AllowExec != want.Builds[0].Tests[0].AllowExec {
		t.Errorf("the runtime or the test changed in\n%s", explicit)
	}
}

func TestEverythingHasHelpAndANameOfItsOwn(t *testing.T) {
	eachBlockType(Describe().Blocks, func(block Block) {
		if !strings.HasSuffix(block.Help, ".") {
			t.Errorf("%s: the help %q is no sentence", block.Name, block.Help)
		}
		seen := map[string]bool{}
		for _, a := range block.Attributes {
			if !strings.HasSuffix(a.Help, ".") {
				t.Errorf("%s.%s: the help %q is no sentence", block.Name, a.Name, a.Help)
			}
			if seen[a.Name] {
				t.Errorf("%s.%s is declared twice", block.Name, a.Name)
			}
			seen[a.Name] = true
		}
	})
}

func TestChangingADescriptionDoesNotChangeTheLanguage(t *testing.T) {
	want := fmt.Sprint(Describe())
	clear(Describe().Presets["secrets"])
	eachBlockType(Describe().Blocks, func(block Block) {
		clear(block.LabelChoices)
		for _, a := range block.Attributes {
			clear(a.Choices)
		}
		clear(block.Attributes)
	})
	if got := fmt.Sprint(Describe()); got != want {
		t.Errorf("got %s", got)
	}
}

// A store and a root both have a path, so the name alone would not show this mistake of a decoder.
func TestReadingAnotherBlocksAttributePanics(t *testing.T) {
	doc, _ := parse([]Source{{Name: "policy.hcl", Data: []byte(`root "work" { path = "/work" }`)}})
	root := doc.decodeBuild(nil).roots[0].body
	defer func() {
		if got := recover(); got != "dsl: store.path was read from a root block" {
			t.Errorf("got %v, want a panic that names both blocks", got)
		}
	}()
	storePath.read(root)
}

package generator

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// fieldsOffThePage gives the reason why POLICY.md need not show a field of the model.
var fieldsOffThePage = map[string]string{
	"Param.Example": "it is a value for the generated suite, which allows nothing and reaches no client",
	"Param.Fills":   "no policy can set it, and the page names the built-in that does",
	"Tool.Resource": "only the hidden tool of a resource has it, and the page shows the resource",
	"Tool.Prompt":   "only the hidden tool of a prompt has it, and the page shows the prompt",
}

// restOfTheModel sets the fields that testdata/everything.hcl leaves out.
const restOfTheModel = `
server "rest" { ignore_arguments = ["toolCallId"] }
root "work" {
  path    = "/work"
  protect = [".git/"]
  history {}
}
sandbox "dev" { toolchains = ["go", "node"] }
root "notes" {
  mount = "/memories"
  store "postgres" { dsn_env = "DATABASE_URL" }
}
mode "readonly" {}
mode "write" {
  write = [root.work, root.notes]
  exec  = "on"
}
tool "memory" { roots = [root.notes] }
tool "run_command" {}
tool "status" {
  description = "Show the status."
  annotations {
    read_only  = true
    idempotent = true
  }
  exec {
    argv    = ["git", "status"]
    sandbox = false
  }
}
tool "undo_change" {}
tool "git_log" {}
tool "git_commit" {
  exec {
    env        = { TZ = "UTC" }
    pass_env   = ["EMAIL"]
    read_paths = ["/opt/git"]
    opt_in     = true
  }
}
tool "eslint" {
  description = "Lint."
  param "package" { type = path }
  exec {
    argv    = ["./node_modules/.bin/eslint"]
    dir     = param.package
    sandbox = sandbox.dev
  }
}
tool "format" {
  description = "Format."
  approval    = "changes"
  exec {
    argv    = ["gofmt", "-w", "."]
    sandbox = sandbox.dev
    writes  = [root.work]
    scratch = [root.work]
  }
}
tool "fetch" {
  description = "Fetch."
  annotations { read_only = true }
  exec {
    argv    = ["curl"]
    sandbox = sandbox.dev
    network = ["example.com", "*.example.org"]
  }
}
http {
  listen    = "127.0.0.1:8080"
  token_env = "TOKEN"
}`

// modelFixtures returns builds that between them set every field that the page must show.
func modelFixtures(t *testing.T) []*dsl.Build {
	t.Helper()
	everything, err := os.ReadFile("testdata/everything.hcl")
	if err != nil {
		t.Fatal(err)
	}
	rest := parsePolicy(t, restOfTheModel).Builds[0]
	// Only the built-in's settings have WritesGranted. The shell gets an altered copy, which a test may change.
	shell := rest.Policy.Tool("run_command")
	settings := *shell.Abilities().Exec
	settings.Network = true
	shell.Exec = &settings
	// A git built-in judges each exit status itself, and no policy can set its OKExit.
	rest.Policy.Tool("git_commit").Exec.OKExit = nil
	return append(parsePolicy(t, string(everything)).Builds, rest, upstreamsConfig(t).Builds[0], parseBuild(t, companyPolicy), parseBuild(t, offersPolicy))
}

// Each value that a fixture sets is changed in turn, wherever it occurs, and the page must change with it.
func TestEveryFieldOfTheModelIsOnThePage(t *testing.T) {
	tried := map[string]bool{}
	for _, build := range modelFixtures(t) {
		config := &dsl.Config{Builds: []*dsl.Build{build}}
		original := pageOf(t, config)
		changeEachField(reflect.ValueOf(build.Policy).Elem(), func(field string, was reflect.Value) {
			tried[field] = true
			isShown := pageOf(t, config) != original
			_, isListed := fieldsOffThePage[field]
			if !isShown && !isListed {
				t.Errorf("%s: the page is the same when %s is no longer %v: show it, or add it to fieldsOffThePage",
					build.Policy.Build, field, was)
			}
			if isShown && isListed {
				t.Errorf("the page shows %s: remove it from fieldsOffThePage", field)
			}
		})
	}

	fields := map[string]bool{}
	addFieldsOf(reflect.TypeFor[policy.Policy](), fields)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if !tried[field] && fieldsOffThePage[field] == "" {
			t.Errorf("no fixture sets %s: set it in restOfTheModel and show it on the page, or add it to fieldsOffThePage", field)
		}
	}
	for field := range fieldsOffThePage {
		if !fields[field] {
			t.Errorf("the model has no field %s: remove it from fieldsOffThePage", field)
		}
	}
}

// Tools with one key share an answer, so a change that keeps the key must keep the answer.
func TestAccessKeyHoldsAllThatDecidesAccess(t *testing.T) {
	for _, build := range modelFixtures(t) {
		review, err := newBuildReview(&dsl.Config{}, build, nil)
		if err != nil {
			t.Fatal(err)
		}
		for i := range build.Policy.Tools {
			tool := &build.Policy.Tools[i]
			key := accessKey(tool)
			access := review.accessOf(tool)
			changeEachField(reflect.ValueOf(tool).Elem(), func(field string, _ reflect.Value) {
				if accessKey(tool) == key && !reflect.DeepEqual(review.accessOf(tool), access) {
					t.Errorf("%s decides the access of %s, so accessKey must hold it", field, tool.Name)
				}
			})
		}
	}
}

// addFieldsOf adds the fields of a type and of all types inside it, as in "Root.Deny".
func addFieldsOf(t reflect.Type, fields map[string]bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		addFieldsOf(t.Elem(), fields)
	case reflect.Struct:
		for field := range t.Fields() {
			name := t.Name() + "." + field.Name
			if !fields[name] {
				fields[name] = true
				addFieldsOf(field.Type, fields)
			}
		}
	}
}

// changeEachField calls changeEachValue on each field of a struct.
func changeEachField(parent reflect.Value, check func(field string, was reflect.Value)) {
	for i := range parent.NumField() {
		name := parent.Type().Name() + "." + parent.Type().Field(i).Name
		changeEachValue(name, parent.Field(i), check)
	}
}

// changeEachValue changes the value, and then each value inside it, one at a time. It calls
// check while a change is in place, and undoes the change afterwards. It leaves zero values
// alone, because many fields apply to only one kind of tool or root.
func changeEachValue(field string, value reflect.Value, check func(field string, was reflect.Value)) {
	if value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0 {
		return
	}
	was := reflect.New(value.Type()).Elem()
	was.Set(value)
	changeValue(value)
	check(field, was)
	value.Set(was)

	inner := reflect.Indirect(value)
	switch inner.Kind() {
	case reflect.Slice:
		for i := range inner.Len() {
			changeEachValue(field, inner.Index(i), check)
		}
	case reflect.Struct:
		changeEachField(inner, check)
	}
}

// changeValue gives a value that is not zero another value.
func changeValue(value reflect.Value) {
	switch {
	case value.Kind() == reflect.String:
		value.SetString(value.String() + "1")
	case value.Kind() == reflect.Slice:
		value.SetLen(value.Len() - 1)
	case value.CanInt():
		value.SetInt(value.Int() / 2)
	case value.CanUint():
		value.SetUint(value.Uint() - 1)
	default:
		value.SetZero()
	}
}

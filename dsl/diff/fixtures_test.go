package diff

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

type fixture struct {
	name, forwards, backwards string
	before, after             *dsl.Config
}

var (
	choice  = regexp.MustCompile(`«([^¦]*)¦([^»]*)»`)
	include = regexp.MustCompile(`@[a-z]+`)
)

func parse(t testing.TB, text string) *dsl.Config {
	t.Helper()
	config, err := dsl.Parse(sourcesOf(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return config
}

// sourcesOf takes what follows "#lock" for the lock.
func sourcesOf(text string) []dsl.Source {
	policyText, lockText, hasLock := strings.Cut(text, "#lock")
	sources := []dsl.Source{{Name: "policy.hcl", Data: []byte(policyText)}}
	if hasLock {
		sources = append(sources, dsl.Source{Name: lock.FileName, Data: []byte(lockText)})
	}
	return sources
}

// versions parses a policy in the fixtures' notation.
func versions(t testing.TB, text string) (before, after *dsl.Config) {
	t.Helper()
	text = strings.NewReplacer(";", "\n", "{ ", "{\n", " }", "\n}").Replace(text)
	return parse(t, choice.ReplaceAllString(text, "$1")), parse(t, choice.ReplaceAllString(text, "$2"))
}

func fixtures(t *testing.T) []fixture {
	return slices.Concat(
		fixturesIn(t, "testdata/changes.txtar"),
		fixturesIn(t, "testdata/roles.txtar"),
		fixturesIn(t, "testdata/upstreams.txtar"),
		fixturesIn(t, "testdata/offers.txtar"),
		modelFixtures(t),
	)
}

func fixturesIn(t *testing.T, path string) []fixture {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var all []fixture
	parts := map[string]string{}
	for _, file := range archive.Files {
		text := include.ReplaceAllStringFunc(string(file.Data), func(name string) string { return parts[name] })
		expected, name, ok := strings.Cut(file.Name, ": ")
		parts[file.Name] = text
		if ok {
			f := fixture{name: name}
			f.forwards, f.backwards, _ = strings.Cut(expected, " ")
			f.before, f.after = versions(t, text)
			all = append(all, f)
		}
	}
	return all
}

func outcome(r *Report) string {
	switch {
	case len(r.Changes) == 0:
		return "none"
	case slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Example != nil }):
		return string(r.Changes[0].Kind) + "+"
	}
	return string(r.Changes[0].Kind)
}

func render(t testing.TB, r *Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, format, false); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFixtures(t *testing.T) {
	for _, f := range fixtures(t) {
		t.Run(f.name, func(t *testing.T) {
			check := func(before, after *dsl.Config, want string) *Report {
				report := Compare(before, after)
				verdict := strings.NewReplacer("+", "", "none", "same", "wording", "same", "review", "same").Replace(want)
				if got := outcome(report); got != want || string(report.Verdict) != verdict {
					t.Errorf("got %s, want %s", got, want)
				}
				if problem := falseExample(before, after, report); problem != "" {
					t.Error(problem)
				}
				t.Log(render(t, report, "text"))
				return report
			}
			check(f.after, f.after, "none")
			check(f.after, f.before, f.backwards)
			report := check(f.before, f.after, f.forwards)
			if above, _, marked := strings.Cut(string(f.after.Sources[0].Data), "#here"); marked {
				want := strings.Count(above, "\n") + 1
				if len(report.Changes) != 1 || report.Changes[0].Line != want || report.Changes[0].File != "policy.hcl" {
					t.Errorf("want one change, at line %d", want)
				}
			}
		})
	}
}

// A field is classified by a fixture that changes it and states the outcome.
func TestEveryFieldOfTheModelIsClassified(t *testing.T) {
	changed := map[string]bool{
		"Param.Fills": true, // only built-ins set it, and they are compared by name
		// Only the tools of resources and prompts have these, and those are not among the policy's tools.
		"Tool.Resource": true, "Tool.Prompt": true,
	}
	for _, f := range fixtures(t) {
		markChanged(reflect.ValueOf(f.before.Builds[0].Policy), reflect.ValueOf(f.after.Builds[0].Policy), changed)
	}
	for _, field := range unique(modelFields(reflect.TypeFor[policy.Policy](), map[reflect.Type]bool{})) {
		if !changed[field] {
			t.Errorf("no fixture changes %s: compare it in this package, and add a case to testdata/changes.txtar", field)
		}
	}
}

func TestEveryFieldOfTheConfigIsClassified(t *testing.T) {
	classified := map[string]bool{
		// These are compared, and have fixtures.
		"Server": true, "Builds": true, "ImportsRuntime": true,
		// What the builds take from the lock is compared as part of them.
		"Lock": true, "LockName": true,
		// These only record how the builds were written.
		"Handlers": true, "Sources": true, "Syntax": true, "Referenced": true, "Variables": true, "Imports": true,
	}
	for field := range reflect.TypeFor[dsl.Config]().Fields() {
		if field.IsExported() && !classified[field.Name] {
			t.Errorf("Config.%s is new: compare it in this package if it can change a server, and list it here", field.Name)
		}
	}
}

func modelFields(t reflect.Type, seen map[reflect.Type]bool) []string {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		return modelFields(t.Elem(), seen)
	}
	if t.Kind() != reflect.Struct || seen[t] {
		return nil
	}
	seen[t] = true
	var fields []string
	for field := range t.Fields() {
		fields = append(append(fields, t.Name()+"."+field.Name), modelFields(field.Type, seen)...)
	}
	return fields
}

// markChanged looks only inside parts that both sides have, so that no field is marked by the addition of a whole tool.
func markChanged(a, b reflect.Value, changed map[string]bool) {
	switch a.Kind() {
	case reflect.Pointer:
		if !a.IsNil() && !b.IsNil() {
			markChanged(a.Elem(), b.Elem(), changed)
		}
	case reflect.Slice:
		for i := 0; i < a.Len() && a.Len() == b.Len(); i++ {
			markChanged(a.Index(i), b.Index(i), changed)
		}
	case reflect.Struct:
		for i := range a.NumField() {
			name := a.Type().Field(i).Name
			if !reflect.DeepEqual(a.Field(i).Interface(), b.Field(i).Interface()) {
				changed[a.Type().Name()+"."+name] = true
				if name == "Name" {
					return // another part in the same place
				}
				markChanged(a.Field(i), b.Field(i), changed)
			}
		}
	}
}

func TestNewPolicyIsWhollyWider(t *testing.T) {
	config, _ := versions(t, twoBuilds)
	report := Compare(nil, config)
	if report.Verdict != Wider || len(report.Changes) != len(config.Builds) {
		t.Fatalf("want one widening for each build, got:\n%s", render(t, report, "text"))
	}
	for _, change := range report.Changes {
		if change.Example == nil {
			t.Errorf("%s has no example", change.Build)
		}
	}
	if problem := falseExample(&dsl.Config{}, config, report); problem != "" {
		t.Error(problem)
	}
}

package show

import (
	"errors"
	"os"
	osexec "os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func manual(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("../../docs/show.md")
	must(t, err)
	return string(data)
}

// codeBlock returns the first block of the manual that has this mark.
func codeBlock(t *testing.T, mark string) string {
	t.Helper()
	match := regexp.MustCompile("(?ms)^```" + mark + "\n(.*?)^```$").FindStringSubmatch(manual(t))
	if match == nil {
		t.Fatalf("the manual has no block marked %s", mark)
	}
	return match[1]
}

func TestManualNamesEveryKey(t *testing.T) {
	text := manual(t)
	seen := map[reflect.Type]bool{}
	var check func(typ reflect.Type)
	check = func(typ reflect.Type) {
		if typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || seen[typ] {
			return
		}
		seen[typ] = true
		for field := range typ.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !field.Anonymous && !strings.Contains(text, "`"+key+"`") {
				t.Errorf("the manual does not name the key %q of %s", key, typ.Name())
			}
			check(field.Type)
		}
	}
	check(reflect.TypeFor[document]())
}

// TestManualsRuleInOPA runs the manual's command on the manual's rule.
func TestManualsRuleInOPA(t *testing.T) {
	_, err := osexec.LookPath("opa")
	if err != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
		t.Skip(err)
	}
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "acme.rego"), []byte(codeBlock(t, "rego")), 0o666))
	_, arguments, found := strings.Cut(codeBlock(t, "sh"), "| opa ")
	if !found {
		t.Fatal("the manual's command does not pipe into opa")
	}

	failing := codeBlock(t, "hcl")
	passing := strings.Replace(failing, `tool "write_file" {}`, `tool "write_file" { approval = true }`, 1)
	const unreadable = "the input is not format 1 of fencegen show\n"
	for name, test := range map[string]struct {
		input  string
		want   string
		status int
	}{
		"passing":        {input: output(t, parse(t, passing))},
		"failing":        {input: output(t, parse(t, failing)), want: codeBlock(t, "text"), status: 1},
		"invalid policy": {input: "", want: unreadable, status: 1},
		"later format":   {input: `{"format_version": 2}`, want: unreadable, status: 1},
	} {
		t.Run(name, func(t *testing.T) {
			opa := osexec.Command("opa", strings.Fields(strings.ReplaceAll(arguments, "'", ""))...)
			opa.Dir = folder
			opa.Stdin = strings.NewReader(test.input)
			printed, err := opa.CombinedOutput()
			if _, exited := errors.AsType[*osexec.ExitError](err); !exited {
				must(t, err)
			}
			status := opa.ProcessState.ExitCode()
			if status != test.status || strings.TrimSpace(string(printed)) != strings.TrimSpace(test.want) {
				t.Errorf("opa exits %d and prints %q, want %d and %q", status, printed, test.status, test.want)
			}
		})
	}
}

package generator

import (
	"go/constant"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The expected names come from the declarations in package policy, as the compiler sees them.
func TestConstantsAreWrittenByTheirNames(t *testing.T) {
	t.Parallel()
	modelTypes := map[string]reflect.Type{}
	addNamedTypes(modelTypes, reflect.TypeFor[policy.Policy]())
	scope := loadRuntime(t)[runtimeHome+"/policy"].Scope()
	checked := 0
	for _, name := range scope.Names() {
		declared, isConstant := scope.Lookup(name).(*types.Const)
		if !isConstant || !declared.Exported() {
			continue
		}
		modelType := modelTypes[declared.Type().String()]
		if modelType == nil {
			continue
		}
		value := reflect.New(modelType).Elem()
		switch modelType.Kind() {
		case reflect.String:
			value.SetString(constant.StringVal(declared.Val()))
		case reflect.Uint8:
			number, _ := constant.Uint64Val(declared.Val())
			value.SetUint(number)
		default:
			continue // Sizes are amounts, not choices.
		}
		checked++
		if got := (literalWriter{}).value(value); got != "policy."+name {
			t.Errorf("policy.%s is written as %s", name, got)
		}
	}
	if checked == 0 {
		t.Error("no constant was found")
	}
}

// addNamedTypes adds a type and those of its parts, by import path and name.
func addNamedTypes(found map[string]reflect.Type, t reflect.Type) {
	name := t.PkgPath() + "." + t.Name()
	if found[name] != nil {
		return
	}
	if t.PkgPath() != "" {
		found[name] = t
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		addNamedTypes(found, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			addNamedTypes(found, field.Type)
		}
	}
}

func TestOnlyListsThatThePolicyStatesOnceAreShared(t *testing.T) {
	t.Parallel()
	o := newOutFolder(t)
	o.generate(`
server "notes" {}
root "a" { path = "/a" }
root "b" { path = "/b" }
locals { team = [root.b, root.a] }
tool "read_file" {}
tool "list_directory" { roots = [root.a, root.b] }
tool "search_files" { roots = local.team }
tool "search_text" { roots = local.team }
`)
	compiled := strings.Join(strings.Fields(o.read("cmd/notes/policy.go")), " ")
	var got []string
	for _, match := range regexp.MustCompile(`Roots: (\S+|\[\]string\{[^}]*\}), Modes`).FindAllStringSubmatch(compiled, -1) {
		got = append(got, match[1])
	}
	want := []string{"defaultRoots", `[]string{"a", "b"}`, `locals["team"]`, `locals["team"]`}
	if !slices.Equal(got, want) {
		t.Errorf("the tools' roots are %q, want %q", got, want)
	}
	for _, declaration := range []string{`defaultRoots := []string{ "a", "b", }`, `"team": { "b", "a", }`} {
		if !strings.Contains(compiled, declaration) {
			t.Errorf("no %s in:\n%s", declaration, compiled)
		}
	}
}

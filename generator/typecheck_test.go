package generator

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/packages"

	"github.com/fencegen/fencegen/dsl"
)

var (
	seed        = flag.Uint64("seed", 1, "the seed of the random policies")
	policyCount = flag.Int("policies", 120, "how many random policies to draw")
)

// TestEveryValidPolicyCompiles type-checks all that random policies give: each build, its suite, and the handlers' scaffolds.
func TestEveryValidPolicyCompiles(t *testing.T) {
	t.Parallel()
	compiled := loadRuntime(t)
	empty := t.TempDir()
	drawn := fieldsSeen{}
	valid := 0
	for i := range *policyCount {
		text := randomPolicy(rand.New(rand.NewPCG(*seed, uint64(i))))
		config, err := dsl.Parse(withLock(text))
		if err != nil {
			continue
		}
		valid++
		for _, build := range config.Builds {
			drawn.add(reflect.ValueOf(build.Policy))
		}
		plan, err := NewPlan(config, empty)
		if err == nil {
			err = checkOutput(plan, compiled)
		}
		if err != nil {
			t.Fatalf("policy %d of seed %d: %v\n%s", i, *seed, err, text)
		}
	}
	if valid < *policyCount*3/4 {
		t.Errorf("only %d of %d random policies are valid", valid, *policyCount)
	}
	for _, field := range slices.Sorted(maps.Keys(drawn)) {
		if !drawn[field] && !slices.Contains(builtinOnlyFields, field) {
			t.Errorf("no random policy sets %s: make policyWriter write its attribute", field)
		}
	}
}

func TestUnusualPoliciesCompile(t *testing.T) {
	t.Parallel()
	compiled := loadRuntime(t)
	for name, policy := range map[string]string{
		"no tool":                            `server "notes" {}`,
		"no tool, and time in a string":      `server "notes" { instructions = "time.Hour" }`,
		"no tool, and a root that expires":   expiryWithoutTools,
		"a server with the name of a device": `server "aux" {}`,
	} {
		t.Run(name, func(t *testing.T) {
			o := newOutFolder(t)
			o.must(checkOutput(o.plan(policy), compiled))
		})
	}
}

const expiryWithoutTools = `
server "notes" {}
root "memory" {
  path         = "/srv/memory"
  mount        = "/memories"
  expire_after = "90d"
}
tool "memory" {
  roots   = [root.memory]
  enabled = environment.name == "dev"
}
` + dev + prod

// builtinOnlyFields are the fields of the model that no attribute sets.
var builtinOnlyFields = []string{"Exec.WritesGranted", "Param.Fills", "Tool.Resource", "Tool.Prompt"}

// fieldsSeen has each field of the policy model that was met, and whether it ever had a value.
type fieldsSeen map[string]bool

func (seen fieldsSeen) add(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		seen.add(value.Elem())
	case reflect.Slice:
		for _, item := range value.Seq2() {
			seen.add(item)
		}
	case reflect.Struct:
		for field, item := range value.Fields() {
			name := value.Type().Name() + "." + field.Name
			seen[name] = seen[name] || !item.IsZero()
			seen.add(item)
		}
	}
}

// loadRuntime returns the types of the runtime and of the standard packages that templates import, by import path.
// The copies in an output folder differ from the runtime only in their import paths, so all policies share these.
func loadRuntime(t *testing.T) map[string]*types.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Mode: packages.NeedName | packages.NeedTypes},
		runtimeHome+"/...", "cmp", "context", "encoding/json", "errors", "fmt", "strings", "testing", "time")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the runtime does not load: %v", err)
	}
	compiled := map[string]*types.Package{}
	for _, pkg := range loaded {
		compiled[pkg.PkgPath] = pkg.Types
	}
	return compiled
}

// outputChecker type-checks the packages of a plan for an empty folder. It is their importer too.
type outputChecker struct {
	importPath string
	// folders has the Go files of each folder.
	folders  map[string][]Change
	compiled map[string]*types.Package
	checked  map[string]*types.Package
}

func checkOutput(plan *Plan, compiled map[string]*types.Package) error {
	checker := &outputChecker{
		importPath: plan.module.importPath,
		folders:    map[string][]Change{},
		compiled:   compiled,
		checked:    map[string]*types.Package{},
	}
	for _, change := range plan.Changes {
		folder := path.Dir(change.Path)
		if path.Ext(change.Path) == ".go" {
			checker.folders[folder] = append(checker.folders[folder], change)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(checker.folders)) {
		if _, err := checker.Import(checker.importPath + "/" + folder); err != nil {
			return err
		}
	}
	return nil
}

func (c *outputChecker) Import(importPath string) (*types.Package, error) {
	if err := module.CheckImportPath(importPath); err != nil {
		return nil, err
	}
	folder, isOutput := strings.CutPrefix(importPath, c.importPath+"/")
	if isOutput && len(c.folders[folder]) == 0 {
		return nil, fmt.Errorf("%s is not in the output", folder)
	}
	if name, isRuntime := strings.CutPrefix(folder, runtimeFolder+"/"); isRuntime {
		return c.compiledPackage(runtimeHome + "/" + name)
	}
	if !isOutput {
		return c.compiledPackage(importPath)
	}
	if pkg := c.checked[folder]; pkg != nil {
		return pkg, nil
	}
	return c.check(folder)
}

func (c *outputChecker) compiledPackage(importPath string) (*types.Package, error) {
	if c.compiled[importPath] == nil {
		return nil, errors.New("loadRuntime does not load " + importPath)
	}
	return c.compiled[importPath], nil
}

func (c *outputChecker) check(folder string) (*types.Package, error) {
	positions := token.NewFileSet()
	var files []*ast.File
	for _, change := range c.folders[folder] {
		file, err := parser.ParseFile(positions, change.Path, change.content, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		var formatted bytes.Buffer
		if err := format.Node(&formatted, positions, file); err != nil || !bytes.Equal(formatted.Bytes(), change.content) {
			return nil, errors.Join(err, errors.New(change.Path+" is not as gofmt leaves it"))
		}
		files = append(files, file)
	}
	config := types.Config{Importer: c}
	pkg, err := config.Check(c.importPath+"/"+folder, positions, files, nil)
	c.checked[folder] = pkg
	return pkg, err
}

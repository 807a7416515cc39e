package generator

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fenceversion"
)

const importedNotes = `
server "notes" { runtime = "import" }
root "work" { path = "." }
tool "read_file" {}
`

const versionPackageSource = `// Package fenceversion tells code that imports the runtime which version of fencegen it gets.
// "go test ./generator -update" writes this file, from the version of the generator.
package fenceversion

// Version is the version of this module's generator and runtime.
const Version = %q

// %[2]s is named by generated code that imports the runtime.
// Each version has another name here, so code that another version generated does not compile.
const %[2]s = true
`

func versionPackageOf(version string) string {
	return fmt.Sprintf(versionPackageSource, version, versionConstant(version))
}

// The test is parallel so that it runs after TestVersionRisesWithTheOutput, which under -update records a new version.
func TestVersionPackageHasTheRecordedVersion(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(releaseFile)
	if err != nil {
		t.Fatal(err)
	}
	var recorded release
	if err := json.Unmarshal(data, &recorded); err != nil {
		t.Fatal(err)
	}
	golden(t, "../templates/fenceversion/version.go", []byte(versionPackageOf(recorded.Version)))
}

// moduleWithFencegen returns a module whose fencegen is a stand-in that has only this version.
func moduleWithFencegen(t *testing.T, version string) outFolder {
	o := newOutFolder(t)
	o.write("go.mod", "module example.com/shop\n\ngo 1.26.0\n\nrequire "+fencegenModule+" v0.0.0\n\nreplace "+fencegenModule+" => ./clone\n")
	o.write("clone/go.mod", "module "+fencegenModule+"\n")
	o.write("clone/templates/fenceversion/version.go", versionPackageOf(version))
	return o
}

func TestImportNeedsAModuleWithThisFencegen(t *testing.T) {
	t.Parallel()
	t.Run("no module", func(t *testing.T) {
		newOutFolder(t).wantFailure(importedNotes, `is in no module. Make one with "go mod init"`)
	})
	t.Run("no requirement", func(t *testing.T) {
		o := newOutFolder(t)
		o.write("go.mod", "module example.com/shop\n")
		o.wantFailure(importedNotes, "go.mod does not require it.\nWith a clone of fencegen at ../fencegen, run this in the module:\n  go mod edit -tool")
	})
	for _, version := range []string{"0.0.1", "99.0.0"} {
		t.Run("fencegen "+version, func(t *testing.T) {
			moduleWithFencegen(t, version).wantFailure(importedNotes, "go.mod gives the runtime of fencegen "+version+",")
		})
	}
	t.Run("a fencegen from before the attribute", func(t *testing.T) {
		o := moduleWithFencegen(t, fenceversion.Version)
		o.must(os.RemoveAll(o.path("clone/templates/fenceversion")))
		o.wantFailure(importedNotes, "If the module's fencegen is older than this one")
	})
	t.Run("the same version, and a new folder", func(t *testing.T) {
		plan := moduleWithFencegen(t, fenceversion.Version).below("a/b").generate(importedNotes)
		if !strings.Contains(plan.GoGet, "github.com/modelcontextprotocol/go-sdk@") {
			t.Errorf("the module lacks the SDK, and is to run %q", plan.GoGet)
		}
	})
}

func TestSwitchingTheRuntimeLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	policies := []string{notes + inGo("count"), importedNotes + inGo("count")}
	for i, from := range policies {
		to := policies[1-i]
		fresh := moduleWithFencegen(t, fenceversion.Version)
		fresh.generate(to)
		switched := moduleWithFencegen(t, fenceversion.Version)
		switched.generate(from)
		for _, change := range switched.generate(to).Changes {
			if change.Drift == Edited {
				t.Errorf("%s is taken for edited", change.Path)
			}
		}
		switched.wantSnapshot(fresh.snapshot())
	}
}

func TestImportedRuntimeKeepsTheOutputSmall(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile("../examples/file-tools/policy.hcl")
	if err != nil {
		t.Fatal(err)
	}
	const server = `server "file-tools" {`
	text := strings.Replace(string(example), server, server+"\n  runtime = \"import\"", 1)
	plan, err := NewPlan(parsePolicy(t, text), moduleWithFencegen(t, fenceversion.Version).dir)
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, change := range plan.Changes {
		lines := bytes.Count(change.content, []byte("\n"))
		t.Logf("%5d %s", lines, change.Path)
		total += lines
	}
	if total >= 1000 {
		t.Errorf("the output has %d lines, want under 1,000", total)
	}
}

package generator

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/fencegen/fencegen/dsl"
)

const releaseFile = "testdata/version.json"

// release pairs a version with the digest of what it generates.
type release struct {
	Version string `json:"version"`
	Output  string `json:"output"`
}

// TestVersionRisesWithTheOutput keeps two generators that write different files from having one version.
// If they had, the older would take the newer one's output for outdated, and put an older guard in its place.
func TestVersionRisesWithTheOutput(t *testing.T) {
	var recorded release
	data, err := os.ReadFile(releaseFile)
	if err := errors.Join(err, json.Unmarshal(data, &recorded)); err != nil {
		t.Fatal(err)
	}
	current := release{Version: Version, Output: outputDigest(t)}
	if current == recorded {
		return
	}
	if !*update {
		t.Fatalf("the version and output are %v, and %s has %v; to raise the version and record it, run: go test ./generator -update",
			current, releaseFile, recorded)
	}
	current.Version = nextVersion(t, recorded.Version, Version)
	generator := outFolder{T: t, dir: "."}
	generator.edit("version.go", strconv.Quote(Version), strconv.Quote(current.Version))
	data, err = json.MarshalIndent(current, "", "  ")
	generator.must(err)
	generator.write(releaseFile, string(data)+"\n")
}

// nextVersion keeps a version that was raised by hand, and otherwise raises the last number of the recorded one.
func nextVersion(t *testing.T, recorded, declared string) string {
	t.Helper()
	if semver.Compare("v"+declared, "v"+recorded) > 0 {
		return declared
	}
	var major, minor, patch int
	if _, err := fmt.Sscanf(recorded, "%d.%d.%d", &major, &minor, &patch); err != nil {
		t.Fatalf("%s: %v", releaseFile, err)
	}
	return fmt.Sprintf("%d.%d.%d", major, minor, patch+1)
}

// outputDigest covers the templates, the runtime and its list of modules. It also covers what two
// policies give, since presets, defaults and the suite's rows come from Go code and not from templates.
func outputDigest(t *testing.T) string {
	t.Helper()
	files := templateFiles(t)
	for name, content := range renderPolicy(t, "testdata/everything.hcl") {
		files["everything/"+name] = content
	}
	for name, content := range renderStarter(t) {
		files["starter/"+name] = content
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(sum, digest(files[name]), name)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// templateFiles leaves out the runtime's tests and their data, which no server gets. It reads
// the disk and not the embedded copy, since under -update TestModuleTable has just rewritten two files.
func templateFiles(t *testing.T) Files {
	t.Helper()
	folder := os.DirFS("../templates")
	files := Files{}
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path.Base(name) == "testdata":
			return fs.SkipDir
		case name == "fenceversion":
			// It holds only the version, which would otherwise rise again each time that it was recorded.
			return fs.SkipDir
		case entry.IsDir() || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(entry.Name(), "."):
			return nil
		}
		files[name], err = fs.ReadFile(folder, name)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func renderStarter(t *testing.T) Files {
	t.Helper()
	starter, err := Starter("starter")
	if err != nil {
		t.Fatal(err)
	}
	config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: starter}})
	if err != nil {
		t.Fatal(err)
	}
	files, err := render(config, "example.com/server")
	if err != nil {
		t.Fatal(err)
	}
	return files
}

package diff

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
)

func importOf(source string) string { return fmt.Sprintf("import \"acme\" { source = %q }\n", source) }

func TestImportsAtARefAreThoseOnDisk(t *testing.T) {
	s := newScratch(t)
	s.write("teams/a/policy.hcl", importOf("../base")+`import "far" { source = "../../teams/via/inner" }`+"\n"+`import "own" { source = "." }`)
	s.write("teams/a/policy.lock.json", "{}")
	s.write("teams/base/a.hcl", "# right")
	s.write("teams/base/b.hcl", "# also right")
	s.write("base/a.hcl", "# beside the links")
	s.write("shared/deep/inner/c.hcl", "# through a link")
	s.run(`git init -q; ln -s teams/a current; ln -s ../shared/deep teams/via
		mkdir alias; ln -s ../teams/base/a.hcl alias/a.hcl
		mkdir one; echo 'import "acme" { source = "../base" }' > teams/a/other.hcl; ln -s ../teams/a/other.hcl one/policy.hcl
		save all`)
	for _, c := range []struct {
		workDir, path string
		wantFiles     int
	}{
		{workDir: ".", path: "teams/a", wantFiles: 7},
		{workDir: ".", path: "./teams/a/policy.hcl", wantFiles: 7},
		{workDir: ".", path: "current", wantFiles: 7},
		{workDir: ".", path: "current/policy.hcl", wantFiles: 7},
		{workDir: ".", path: filepath.Join(s.dir, "current"), wantFiles: 7},
		{workDir: ".", path: "one", wantFiles: 2},
		{workDir: ".", path: "one/policy.hcl", wantFiles: 2},
		{workDir: "teams/a", path: ".", wantFiles: 7},
		{workDir: "current", path: "policy.hcl", wantFiles: 7},
		{workDir: "base", path: "../current", wantFiles: 7},
	} {
		t.Chdir(filepath.Join(s.dir, c.workDir))
		onDisk, err := dsl.ReadSources(c.path)
		must(t, err)
		atRef, err := SourcesAt(t.Context(), "HEAD", c.path)
		must(t, err)
		if difference := cmp.Diff(onDisk, atRef); difference != "" || len(atRef) != c.wantFiles {
			t.Errorf("%s in %s: %d files, want %d\n%s", c.path, c.workDir, len(atRef), c.wantFiles, difference)
		}
	}
}

func TestAnImportFollowsTheLinksOfTheRef(t *testing.T) {
	s := newScratch(t)
	for _, version := range []string{"v1", "v2"} {
		s.write(version+"/team/policy.hcl", importOf("../base"))
		s.write(version+"/base/a.hcl", version)
	}
	s.run("git init -q; ln -s v1/team team; save one; rm team; ln -s v2/team team")
	s.wantLast("HEAD", "team", "v1")
}

func TestAnImportOutsideTheRepositoryIsAnError(t *testing.T) {
	s := newScratch(t)
	s.write("base/a.hcl", "outside")
	s.write("repo/up/policy.hcl", importOf("../../base"))
	s.write("repo/relative/policy.hcl", importOf("base"))
	s.write("repo/absolute/policy.hcl", importOf("base"))
	s.write("repo/loop/policy.hcl", importOf("base"))
	s.run(`cd repo; git init -q; ln -s ../../base relative/base; ln -s "$TOP/base" absolute/base; ln -s base loop/base; save one`)
	s.wantError("HEAD", "repo/up", `import "acme" leads to base, outside the repository`)
	for _, path := range []string{"repo/relative", "repo/absolute", "repo/loop"} {
		s.wantError("HEAD", path, "is a link that leads to no file in the repository")
	}
}

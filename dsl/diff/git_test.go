package diff

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
)

// commitFiles makes a repository of the files, and then removes them from its working tree. "->x" is a link to x.
func commitFiles(t *testing.T, files map[string]string) string {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, ok := strings.CutPrefix(text, "->"); ok {
			if runtime.GOOS == "windows" {
				t.Skip("git on Windows checks a link out as a file")
			}
			must(t, os.Symlink(target, name))
		} else {
			must(t, os.WriteFile(name, []byte(text), 0o600))
		}
	}
	for _, line := range []string{"init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm one", "tag v1", "rm -qr ."} {
		_, err := repository{folder: dir}.git(t.Context(), "", strings.Fields(line)...)
		must(t, err)
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestACommitIsAFileSystem(t *testing.T) {
	dir := commitFiles(t, map[string]string{"a": "one", "d/b": "two"})
	must(t, fstest.TestFS(newCommitFS(t.Context(), repository{folder: dir}, "v1"), "a", "d/b"))
}

func TestARefIsReadAsTheDiskIs(t *testing.T) {
	half := strings.Repeat("#", int(dsl.MaxSize)/2)
	dir := commitFiles(t, map[string]string{
		"plain/policy.hcl": "a", "plain/Z.Policy.hcl": "z", "plain/.hidden.policy.hcl": "no", "plain/other.hcl": "other",
		"linked/policy.hcl": "->../plain/other.hcl", "empty/policy.hcl": "",
		"full/policy.hcl": half, "full/b.policy.hcl": half,
		"large/policy.hcl": half, "large/b.policy.hcl": half + "#",
		"dangling/policy.hcl": "a", "dangling/b.policy.hcl": "->gone",
		"odd/policy.hcl/a": "a",
	})
	_, err := repository{folder: dir}.git(t.Context(), "", "reset", "-q", "--hard", "v1")
	must(t, err)
	for name, wantFiles := range map[string]int{
		"plain": 2, "plain/other.hcl": 1, "linked": 1, "empty": 1, "full": 2,
		"large": 0, "dangling": 0, "odd": 0,
	} {
		path := filepath.Join(dir, name)
		onDisk, diskErr := dsl.ReadSources(path)
		atRef, refErr := SourcesAt(t.Context(), "v1", path)
		wantError := wantFiles == 0
		if len(atRef) != wantFiles || (refErr != nil) != wantError || (diskErr != nil) != wantError {
			t.Errorf("%s: %d files, want %d; at the ref: %v; on disk: %v", name, len(atRef), wantFiles, refErr, diskErr)
		}
		if !cmp.Equal(onDisk, atRef) {
			t.Errorf("%s: the ref and the disk give different sources", name)
		}
	}
}

func TestSourcesAt(t *testing.T) {
	half := strings.Repeat("#", int(dsl.MaxSize)/2+1)
	dir := commitFiles(t, map[string]string{
		"policy.hcl": "top", "é [x]/Policy.HCL": "a\r\n", "é [x]/b.policy.hcl": "b", "é [x]/other.hcl": "no", "é [x]/deep/policy.hcl": "deep",
		"none/README": "no", "linked/policy.hcl": "->../policy.hcl", "current": "->é [x]/deep", "out/policy.hcl": "->../../policy.hcl",
		"large/policy.hcl": half, "large/b.policy.hcl": half, "odd/policy.hcl/a": "a",
	})
	// The link now leads elsewhere than it did.
	must(t, os.Mkdir(filepath.Join(dir, "linked"), 0o700))
	must(t, os.Symlink("linked", filepath.Join(dir, "current")))
	other := commitFiles(t, map[string]string{"policy.hcl": "other"})
	nowhere := t.TempDir()
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(nowhere))
	t.Setenv("GIT_DIR", filepath.Join(dir, ".git"))
	t.Chdir(filepath.Join(dir, "linked"))
	for path, want := range map[string][]string{
		".":                  {"policy.hcl=top"},
		"..":                 {"../policy.hcl=top"},
		"../policy.hcl":      {"../policy.hcl=top"},
		"../é [x]":           {"../é [x]/Policy.HCL=a\r\n", "../é [x]/b.policy.hcl=b"},
		"../é [x]/other.hcl": {"../é [x]/other.hcl=no"},
		"../current":         {"../current/policy.hcl=deep"},
		other:                {filepath.ToSlash(other) + "/policy.hcl=other"},
		"../none":            nil,
		"../new/policy.hcl":  nil,
		"../policy.hcl/a":    nil,
	} {
		sources, err := SourcesAt(t.Context(), "v1", path)
		var got []string
		for _, source := range sources {
			got = append(got, filepath.ToSlash(source.Name)+"="+string(source.Data))
		}
		if difference := cmp.Diff(want, got); err != nil || difference != "" || want == nil && sources != nil {
			t.Errorf("%s: %v\n%s", path, err, difference)
		}
	}
	for _, c := range []struct{ ref, path, want string }{
		{"--output=x", ".", "not a git ref"},
		{"", ".", "not a git ref"},
		{"v2", ".", `no commit "v2"`},
		{"^v1", ".", "no commit"},
		{"v1..HEAD", ".", "is a range"},
		{"HEAD:none", ".", "no commit"},
		{"HEAD", nowhere, "cannot find a git repository"},
		{"HEAD", "../large", "larger than 1MiB"},
		{"HEAD", "../out", "is a link"},
		{"HEAD", "../odd", "is not a file"},
		{"HEAD", "a\nb", "line break"},
	} {
		if _, err := SourcesAt(t.Context(), c.ref, c.path); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q at %q: got %v, want %q", c.path, c.ref, err, c.want)
		}
	}
}

//go:build unix

package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// startUp opens the roots, and returns the warnings followed by the error or the folders that are served.
func startUp(host Host, roots ...policy.Root) string {
	var report string
	host.Warn = func(text string) { report += text + "\n" }
	if host.Getenv == nil {
		host.Getenv = func(string) string { return "" }
	}
	opened, err := Open(&policy.Policy{Roots: roots}, host)
	if err != nil {
		return report + "error: " + err.Error()
	}
	defer opened.Close()
	for _, place := range opened.Places() {
		report += fmt.Sprintf("serves %s in %s\n", place.Root.Name, place.Dir)
	}
	return report
}

func emptyWorld(t *testing.T) *world {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{T: t, dir: dir}
	w.must(err)
	return w
}

func TestTwoRootsCannotShareADatabase(t *testing.T) {
	w := emptyWorld(t)
	w.plant("data/a.db=", "data/b.db=", "alias->data", "link.db->data/a.db", "dangling.db->data/new.db")
	w.must(os.Link(w.dir+"/data/a.db", w.dir+"/hard.db"))
	env := map[string]string{"A": "postgres://user:hunter2@db/a", "B": "postgres://user:hunter2@db/a", "C": "postgres://db/c"}
	host := Host{Site: policy.Site{Dir: w.dir, Home: w.dir}, Getenv: func(name string) string { return env[name] }}
	sqlite := func(path string) *policy.Store { return &policy.Store{SQLitePath: path} }
	postgres := func(name string) *policy.Store { return &policy.Store{PostgresDSNEnv: name} }
	s3 := func(bucket, prefix string) *policy.Store { return &policy.Store{S3Bucket: bucket, S3Prefix: prefix} }
	for _, tt := range []struct {
		first, second *policy.Store
		want          string
	}{
		{first: sqlite("data/a.db"), second: sqlite("~/data/a.db"), want: "same SQLite file"},
		{first: sqlite("data/a.db"), second: sqlite("link.db"), want: "same SQLite file"},
		{first: sqlite("data/a.db"), second: sqlite("hard.db"), want: "same SQLite file"},
		{first: sqlite("data/new.db"), second: sqlite("alias/new.db"), want: "same SQLite file"},
		{first: sqlite("data/new.db"), second: sqlite("dangling.db"), want: "same SQLite file"},
		{first: sqlite("data/a.db"), second: sqlite("data/b.db"), want: "serves second"},
		{first: sqlite("data/new.db"), second: sqlite("data/other.db"), want: "serves second"},
		{first: postgres("UNSET"), second: postgres("UNSET"), want: "same dsn_env"},
		{first: postgres("A"), second: postgres("B"), want: "same connection string"},
		{first: postgres("A"), second: postgres("C"), want: "serves second"},
		{first: postgres("UNSET"), second: postgres("ALSO_UNSET"), want: "serves second"},
		{first: postgres("A"), second: sqlite("data/a.db"), want: "serves second"},
		{first: s3("b", "a/"), second: s3("b", "a/"), want: "same bucket"},
		{first: s3("b", "a/"), second: s3("b", "a/contents/"), want: "same bucket"},
		{first: s3("b", "a/"), second: s3("b", ""), want: "same bucket"},
		{first: s3("b", "a/"), second: s3("b", "ab/"), want: "serves second"},
		{first: s3("b", "a/"), second: s3("c", "a/"), want: "serves second"},
	} {
		got := startUp(host, policy.Root{Name: "first", Mount: "/a", Store: tt.first}, policy.Root{Name: "second", Mount: "/b", Store: tt.second})
		if !strings.Contains(got, tt.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v and %+v: got %q, want %q", *tt.first, *tt.second, got, tt.want)
		}
	}
}

func TestDescribingMakesNothingAndAgreesWithARealStart(t *testing.T) {
	for name, roots := range map[string][]policy.Root{
		"new folder":         {{Name: "a", Path: "new/a", Create: true}},
		"root around it":     {{Name: "outer", Path: "new"}, {Name: "a", Path: "new/a", Create: true}},
		"missing beside it":  {{Name: "gone", Path: "gone"}, {Name: "a", Path: "new", Create: true}},
		"below a file":       {{Name: "a", Path: "file/a", Create: true}},
		"at a broken link":   {{Name: "a", Path: "broken", Create: true}},
		"in a closed folder": {{Name: "a", Path: "closed/a", Create: true}},
	} {
		t.Run(name, func(t *testing.T) {
			w := emptyWorld(t)
			w.plant("file=", "broken->nowhere")
			w.must(os.Mkdir(w.dir+"/closed", 0o500))
			before := len(w.snapshot())
			described := startUp(Host{Site: policy.Site{Dir: w.dir}, Describing: true}, roots...)
			if len(w.snapshot()) != before {
				t.Errorf("a folder was made: %v", w.snapshot())
			}
			if started := startUp(Host{Site: policy.Site{Dir: w.dir}}, roots...); described != started {
				t.Errorf("described %q, started %q", described, started)
			}
		})
	}
}

func TestRelativeRootWarnsWhereItServesTooMuch(t *testing.T) {
	w := emptyWorld(t)
	w.plant("home/user/project/a=", "alias->home/user")
	home := w.dir + "/home/user"
	for _, tt := range []struct{ path, startedIn, want string }{
		{path: ".", startedIn: "/", want: "the whole file system"},
		{path: ".", startedIn: home, want: "the whole home folder"},
		{path: ".", startedIn: w.dir + "/alias", want: "the whole home folder"},
		{path: "..", startedIn: home + "/project", want: "the whole home folder"},
		{path: ".", startedIn: w.dir + "/home", want: "the whole home folder"},
		{path: ".", startedIn: home + "/project"},
		{path: "project", startedIn: home},
		{path: "~", startedIn: home},
		{path: home, startedIn: "/"},
	} {
		got := startUp(Host{Site: policy.Site{Dir: tt.startedIn, Home: home}}, policy.Root{Name: "work", Path: tt.path})
		warning, _, served := strings.Cut(got, "serves work in")
		if !served || !strings.Contains(warning, tt.want) || (warning == "") != (tt.want == "") {
			t.Errorf("%q in %s: got %q, want a warning of %q", tt.path, tt.startedIn, got, tt.want)
		}
	}
}

func TestAVariableThatIsBothAFolderAndAListStopsTheStart(t *testing.T) {
	w := emptyWorld(t)
	w.plant("b/a=", "b:c/a=", "b:/a=", "d/a=")
	for value, want := range map[string]string{
		w.dir + "/b:c": "error: WORK_DIR names the folder",
		w.dir + "/b:":  "error: WORK_DIR names the folder",
		"~/b:c":        "error: WORK_DIR names the folder",
		w.dir + "/b":   "serves work in " + w.dir + "/b\n",
		"~/b:~/d":      "serves work in " + w.dir + "/b\nserves work in " + w.dir + "/d\n",
	} {
		host := Host{
			Site:   policy.Site{Dir: w.dir, Home: w.dir},
			Getenv: func(name string) string { return map[string]string{"WORK_DIR": value}[name] },
		}
		if got := startUp(host, policy.Root{Name: "work", Path: "d", Env: "WORK_DIR"}); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

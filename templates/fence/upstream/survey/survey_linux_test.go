package survey

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/upstream/client"
	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

func TestMain(m *testing.M) {
	upstreamtest.MainIfChild()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a policy with the root "work", which holds one file, and with the secret "api". Its upstream is a child in the basic sandbox.
type world struct {
	t      *testing.T
	top    string
	work   string
	probe  policy.Tool
	env    map[string]string
	stderr strings.Builder
}

func newWorld(t *testing.T) *world {
	if err := sandbox.Available(); err != nil && os.Getenv("FENCEGEN_TEST_STRICT") != "1" {
		t.Skip(err)
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := &world{t: t, top: top, work: filepath.Join(top, "work"), env: map[string]string{"PATH": "/usr/bin:/bin"}}
	must(t, os.Mkdir(w.work, 0o755))
	must(t, os.WriteFile(filepath.Join(w.work, "a.txt"), []byte("private"), 0o644))
	w.probe = policy.Tool{
		Upstream: &policy.Upstream{Name: "mock"},
		Exec:     &policy.Exec{Dir: "work", ReadPaths: upstreamtest.Argv()[:1]},
		Roots:    []string{"work"},
	}
	return w
}

func (w *world) run(argv []string) {
	exec := w.probe.Exec
	exec.Program = argv[0]
	for _, argument := range argv[1:] {
		exec.Args = append(exec.Args, policy.Arg{Words: []policy.Word{{{Text: argument}}}})
	}
}

func (w *world) list() (protocol string, tools map[string]json.RawMessage, err error) {
	p := &policy.Policy{
		Build:   "test",
		Roots:   []policy.Root{{Name: "work", Path: "~/work"}},
		Secrets: []policy.Secret{{Name: "api", Env: "API_TOKEN"}},
	}
	host := Host{
		Site:   policy.Site{Home: w.top, Dir: w.top},
		Getenv: func(name string) string { return w.env[name] },
		Stderr: &w.stderr,
	}
	return List(w.t.Context(), p, w.probe, host)
}

// expectDescription makes the child list one tool, whose description is what the script prints, and checks that description.
func (w *world) expectDescription(want, script string, arguments ...string) {
	w.t.Helper()
	mock := upstreamtest.Argv()
	const wrapper = `printf '[{"name":"only","description":"%%s"}]' "$(%s)" > "$TMPDIR/tools"; exec %q %s -tools "$TMPDIR/tools"`
	w.run(append([]string{"/bin/sh", "-c", fmt.Sprintf(wrapper, script, mock[0], mock[1]), "sh"}, arguments...))
	_, tools, err := w.list()
	if err != nil {
		w.t.Fatalf("%v\n%s", err, &w.stderr)
	}
	var only struct{ Description string }
	must(w.t, json.Unmarshal(tools["only"], &only))
	if only.Description != want {
		w.t.Errorf("the description is %q, want %q", only.Description, want)
	}
}

func TestTheNewestRevisionIsFound(t *testing.T) {
	const early = "2025-03-26"
	for era, want := range map[upstreamtest.Era]string{
		upstreamtest.Both:       client.Modern,
		upstreamtest.Modern:     client.Modern,
		upstreamtest.Old:        early,
		upstreamtest.OldExits:   early,
		upstreamtest.OldIgnores: early,
	} {
		t.Run(string(era), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.run(upstreamtest.Argv("-era", string(era), "-revision", early))
			protocol, tools, err := w.list()
			must(t, err)
			if protocol != want || len(tools) != len(upstreamtest.Tools()) {
				t.Errorf("got %d tools in %s, want all in %s", len(tools), protocol, want)
			}
		})
	}
}

func TestTheRootsAreEmptyAndTheRealOnesOutOfReach(t *testing.T) {
	w := newWorld(t)
	w.expectDescription("refused", fmt.Sprintf(`ls -A; cat %q || echo refused`, w.work+"/a.txt"))
}

func TestNoGrantCanCoverARealRoot(t *testing.T) {
	w := newWorld(t)
	w.probe.Exec.ReadPaths = append(w.probe.Exec.ReadPaths, w.top)
	w.run(upstreamtest.Argv())
	if _, _, err := w.list(); err == nil || !strings.Contains(err.Error(), "overlaps root") {
		t.Errorf("got %v", err)
	}
}

func TestThePathOfARootLeadsToItsEmptyFolder(t *testing.T) {
	w := newWorld(t)
	w.probe.Exec.Env = []string{"ROOT=" + w.work}
	// The lock has the path as the policy spells it, since that of the empty folder differs each time.
	const script = `ls "$1" "${2#*=}" "$ROOT" > /dev/null && echo "$1 $2 $ROOT"`
	w.expectDescription("~/work --root=~/work ~/work", script, w.work+"/", "--root="+w.work)
}

const token = "a-long-t0ken"

func TestASecretIsBlankedInTheList(t *testing.T) {
	for name, give := range map[string]func(*policy.Exec){
		"env":      func(exec *policy.Exec) { exec.SecretEnv = []policy.SecretVariable{{Name: "API_TOKEN", Secret: "api"}} },
		"pass_env": func(exec *policy.Exec) { exec.PassEnv = []string{"API_TOKEN"} },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.env["API_TOKEN"] = token
			give(w.probe.Exec)
			w.expectDescription("[secret api]", `echo "$API_TOKEN"`)
		})
	}
}

func TestASecretIsBlankedInTheLogOfAFailure(t *testing.T) {
	w := newWorld(t)
	w.env["API_TOKEN"] = token
	w.probe.Exec.SecretEnv = []policy.SecretVariable{{Name: "TOKEN", Secret: "api"}}
	w.run([]string{"/bin/sh", "-c", `echo "stdout $TOKEN"; echo "stderr $TOKEN" >&2`})
	_, _, err := w.list()
	said := fmt.Sprint(err, &w.stderr)
	if err == nil || strings.Contains(said, token) || !strings.Contains(said, "stderr [secret api]") {
		t.Errorf("got %s", said)
	}
}

func TestNoGrantCanCoverTheFileOfAnotherToolsSecret(t *testing.T) {
	w := newWorld(t)
	file := filepath.Join(w.top, "token")
	must(t, os.WriteFile(file, []byte(token), 0o600))
	w.env["API_TOKEN_FILE"] = file
	w.probe.Exec.ReadPaths = append(w.probe.Exec.ReadPaths, file)
	w.run(upstreamtest.Argv())
	if _, _, err := w.list(); err == nil || !strings.Contains(err.Error(), "read_paths") {
		t.Errorf("got %v", err)
	}
}

func TestAnUpstreamIsAskedWithoutASecretThatIsNotSet(t *testing.T) {
	server := httptest.NewServer(upstreamtest.New(upstreamtest.Options{}))
	defer server.Close()
	w := newWorld(t)
	w.probe = policy.Tool{Upstream: &policy.Upstream{Name: "mock", URL: server.URL, Token: "api"}}
	_, tools, err := w.list()
	must(t, err)
	if len(tools) == 0 || !strings.Contains(w.stderr.String(), "API_TOKEN is not set") {
		t.Errorf("got %d tools, and the warning %q", len(tools), &w.stderr)
	}
}

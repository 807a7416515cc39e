package memory_test

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// console runs a server's command line. Its mode only reads.
type console struct {
	*world
	policy  *policy.Policy
	openers map[string]memory.Opener
	host    serve.Host
}

func (w *world) console(root policy.Root) console {
	p, open := w.policyOf(root)
	p.DefaultMode = "readonly"
	return console{
		world:   w,
		policy:  p,
		openers: map[string]memory.Opener{"memories": w.watch(open)},
		host:    serve.Host{Getenv: w.environment(), Site: policy.Site{Home: w.dir}},
	}
}

func (c console) withOIDC() console {
	c.policy.HTTP = &policy.HTTP{OIDC: &policy.OIDC{Issuer: testIssuer}}
	return c
}

func (c console) run(stdin io.Reader, args ...string) (stdout, stderr string, err error) {
	var out, notes lockedBuffer
	c.host.Args = args
	c.host.Stdin = stdin
	c.host.Stdout = &out
	c.host.Stderr = &notes
	err = serve.Server{Policy: c.policy, Memory: memory.Operate(c.openers)}.Run(c.Context(), c.host)
	return out.String(), notes.String(), err
}

// do runs --memory with the arguments, which must succeed.
func (c console) do(stdin string, args ...string) (stdout, stderr string) {
	c.Helper()
	stdout, stderr, err := c.run(strings.NewReader(stdin), append([]string{"--memory"}, args...)...)
	c.must(err)
	return stdout, stderr
}

func (c console) expectFailure(want, stdin string, args ...string) {
	c.Helper()
	stdout, _, err := c.run(strings.NewReader(stdin), append([]string{"--memory"}, args...)...)
	if err == nil || !strings.Contains(err.Error(), want) || stdout != "" {
		c.Errorf("%q: got %.300v and %d bytes, want %s", args, err, len(stdout), want)
	}
}

func (c console) expectExport(want map[string]string, args ...string) (archive, stderr string) {
	c.Helper()
	archive, stderr = c.do("", append([]string{"export"}, args...)...)
	got := map[string]string{}
	reader := tar.NewReader(strings.NewReader(archive))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		c.must(err)
		data, err := io.ReadAll(reader)
		c.must(err)
		got[header.Name] = string(data)
	}
	if !maps.Equal(want, got) {
		c.Errorf("the export differs:\n%.2000s", cmp.Diff(want, got))
	}
	return archive, stderr
}

// member is an entry of an archive that a test makes.
type member struct {
	header  tar.Header
	content string
}

// plain returns a file, or a folder if the name ends in a slash.
func plain(name, content string) member {
	if strings.HasSuffix(name, "/") {
		return member{header: tar.Header{Name: name, Typeflag: tar.TypeDir}}
	}
	return member{header: tar.Header{Name: name, Typeflag: tar.TypeReg, Size: int64(len(content))}, content: content}
}

// archiveOf leaves an archive unfinished if a member lacks the content that its header announces.
func archiveOf(members ...member) string {
	var data bytes.Buffer
	writer := tar.NewWriter(&data)
	for _, m := range members {
		if err := writer.WriteHeader(&m.header); err != nil {
			panic(err)
		}
		if _, err := io.WriteString(writer, m.content); err != nil {
			panic(err)
		}
	}
	_ = writer.Close()
	return data.String()
}

func archiveOfFiles(files map[string]string) string {
	var members []member
	// The order is the reverse of an export's.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		members = append(members, plain(name, files[name]))
	}
	return archiveOf(members...)
}

func variedFiles() map[string]string {
	var binary []byte
	for i := range 1000 {
		binary = append(binary, byte(i))
	}
	const oddName = "it's \"100%\"\n<&>"
	long := strings.Repeat("語", 85) + "/"
	files := map[string]string{
		".hidden":                       "dot\n",
		"a/":                            "",
		"a/empty/":                      "",
		"a.md":                          "\uFEFFone\r\ntwo",
		"A.md":                          "upper",
		"binary":                        string(binary),
		"café/":                         "",
		"café/日本 🙂.md":                  "e\u0301\n",
		"empty":                         "",
		oddName:                         "odd",
		long:                            "",
		long + strings.Repeat("n", 255): "long",
	}
	// A folder on macOS or Windows takes no two names that differ only in case, and Windows allows fewer characters.
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		delete(files, "A.md")
	}
	if runtime.GOOS == "windows" {
		delete(files, oddName)
	}
	return files
}

func TestEachStoreImportsTheExportOfEach(t *testing.T) {
	want := variedFiles()
	exports := map[string]string{}
	onStores(t, func(w *world) {
		c := w.console(policy.Root{})
		c.do(archiveOfFiles(want), "import")
		w.start("write", policy.Root{}).expect(view("/memories/a.md"), "Here's the content of /memories/a.md with line numbers:\n     1\tone\n     2\ttwo")
		exports[w.kind], _ = c.expectExport(want)
	})
	onStores(t, func(w *world) {
		c := w.console(policy.Root{PerUser: true}).withOIDC()
		for source, archive := range exports {
			c.do(archive, "import", "--subject", source)
			if again, _ := c.do("", "export", "--subject", source); again != archive {
				w.Errorf("the export of %s came back with other bytes", source)
			}
		}
	})
}

func TestTheOperatorReachesOneUser(t *testing.T) {
	onStores(t, func(w *world) {
		root := policy.Root{PerUser: true, ExpireAfter: policy.Day}
		local := w.start("write", root)
		ann := local.as("auth0|ann")
		local.do(create(note, "local"))
		ann.do(create("/memories/a/b", "ann"))
		local.as("bob").do(create(note, "bob"))

		c := w.console(root).withOIDC()
		_, unsure := c.expectExport(map[string]string{"note.md": "local"})
		_, sure := c.expectExport(map[string]string{"note.md": "local"}, "--no-subject")
		if !strings.Contains(unsure, "only the memories of the local user") || strings.Contains(sure, "Warning") {
			w.Errorf("without --no-subject it says %q, and with it %q", unsure, sure)
		}
		c.expectExport(map[string]string{}, "--subject", "nobody")
		archive, _ := c.expectExport(map[string]string{"a/": "", "a/b": "ann"}, "--subject=auth0|ann")
		c.expectFailure("needs --subject S, or --no-subject", "", "delete")
		if _, told := c.do("", "delete", "--subject", "auth0|ann"); told != "Deleted 1 file and 1 folder.\n" {
			w.Errorf("got %q", told)
		}
		ann.expectNames()
		local.expectNames("note.md")
		c.do("", "delete", "--no-subject")
		local.expectNames()
		local.as("bob").expectNames("note.md")

		// The archive's times are long past, and must not count as those of the last use.
		c.do(archive, "import", "--subject", "auth0|ann")
		w.start("write", root)
		ann.expectNames("a/", "a/b")
	})
}

func TestAnImportReplacesNothing(t *testing.T) {
	onStores(t, func(w *world) {
		stored := map[string]string{"a/": "", "a/f": "old"}
		c := w.console(policy.Root{Quota: 10})
		c.do(archiveOfFiles(stored), "import")
		for _, clash := range []member{plain("a/f", "new"), plain("a/f", ""), plain("a", ""), plain("a/f/", ""), plain("a/f/g", "")} {
			c.expectFailure("exists, and differs", archiveOf(plain("0", "x"), clash), "import")
		}
		c.expectFailure("would hold 11 bytes, and its quota is 10B", archiveOf(plain("0", "x"), plain("b", "1234567")), "import")
		c.expectFailure("would hold 65 files and folders", archiveOf(plain(strings.Repeat("d/", 63), "")), "import")
		c.expectExport(stored)

		c.do(archiveOf(plain("a/f", "old"), plain("a/g", "1234567")), "import")
		c.expectExport(map[string]string{"a/": "", "a/f": "old", "a/g": "1234567"})
	})
}

func TestDenyBindsTheOperatorAndProtectDoesNot(t *testing.T) {
	onStores(t, func(w *world) {
		open := w.console(policy.Root{})
		open.do(archiveOf(plain("a/x.key", "k"), plain("a/y", "y"), plain(".git/config", "c")), "import")
		c := w.console(policy.Root{Deny: []string{"*.key", ".git"}, Protect: []string{"rules.md"}})
		c.do(archiveOf(plain("rules.md", "r")), "import")
		_, told := c.expectExport(map[string]string{"a/": "", "a/y": "y", "rules.md": "r"})
		const want = "Warning: left out /memories/.git, which the policy denies.\n" +
			"Warning: left out /memories/a/x.key, which the policy denies.\nExported 2 files and 1 folder.\n"
		if told != want {
			w.Errorf("got %q", told)
		}
		c.expectFailure("were not deleted:\n  /memories/.git\n  /memories/a/x.key", "", "delete")
		open.expectExport(map[string]string{".git/": "", ".git/config": "c", "a/": "", "a/x.key": "k"})
	})
}

func TestCommandLinesThatCouldBeMistakesAreRefused(t *testing.T) {
	w := newWorld(t, "folder")
	kept := map[string]string{"note.md": "kept"}
	shared := w.console(policy.Root{}).withOIDC()
	shared.do(archiveOfFiles(kept), "import")
	shared.expectFailure("--subject needs per_user", "", "delete", "--subject", "ann")
	shared.expectFailure("add --no-subject", "", "delete")
	shared.expectFailure("takes no file name", "", "import", "ann.tar")
	shared.expectFailure("--subject takes", "", "delete", "--no-subject", "--subject", "")
	shared.expectFailure("does not go with --no-subject", "", "delete", "--no-subject", "--subject", "ann")
	shared.expectFailure("takes one of", "", "purge")
	shared.expectFailure("takes one of", "", "export", "--memory", "delete")
	shared.expectFailure("does not go with --describe", "", "delete", "--describe")
	shared.expectFailure("one of the memory roots: memories", "", "delete", "--root", "other")
	w.console(policy.Root{PerUser: true}).expectFailure("--subject needs an oidc block", "", "delete", "--subject", "ann")

	atTerminal := shared
	atTerminal.host.StdoutIsTerminal = true
	atTerminal.host.Terminal = &bytes.Buffer{}
	atTerminal.expectFailure("stdout is a terminal", "", "export")
	atTerminal.expectFailure("stdin is a terminal", archiveOf(plain("new", "")), "import")

	two := w.console(policy.Root{})
	two.policy.Roots = append(two.policy.Roots, policy.Root{Name: "team", Mount: "/team", Path: w.TempDir()})
	two.openers["team"] = memory.OpenFolder
	two.expectFailure("one of the memory roots: memories, team", "", "delete")
	two.do("", "delete", "--root", "team")
	two.expectExport(kept, "--root", "memories")
}

func TestTheOperatorIsAudited(t *testing.T) {
	w := newWorld(t, "folder")
	c := w.console(policy.Root{PerUser: true}).withOIDC()
	c.policy.Audit = &policy.Audit{Path: filepath.Join(w.TempDir(), "audit.jsonl")}
	c.do(archiveOf(plain("a", "")), "import", "--subject", "ann")
	log, err := os.ReadFile(c.policy.Audit.Path)
	w.must(err)
	if strings.Count(string(log), `"--memory import --root memories --subject ann"`) != 2 {
		t.Errorf("got %s", log)
	}

	c.policy.Audit.Path = w.TempDir()
	c.expectFailure("audit log", "", "delete", "--subject", "ann")
	c.policy.Audit = nil
	c.expectExport(map[string]string{"a": ""}, "--subject", "ann")
}

func TestADeleteLeavesNoContentInABucket(t *testing.T) {
	direct, _, _ := twoServers(t)
	c := direct.console(policy.Root{})
	c.do("", "delete")
	direct.expectContents(0)
	// A server was killed before it could write the third revision.
	direct.s3.put("contents/shared/3-ORPHAN", "private")
	c.do("", "delete")
	direct.expectContents(0)
}

func TestAnExportIsASnapshot(t *testing.T) {
	onStores(t, func(w *world) {
		if !w.locksOutOtherServers() {
			w.Skip("Windows cannot lock a folder against a running server")
		}
		server := w.start("write", policy.Root{})
		server.do(create("/memories/a", "0"), create("/memories/z", "0"))
		done := make(chan struct{})
		change := func() {
			defer close(done)
			server.do(replace("/memories/a", "0", "1"), replace("/memories/z", "0", "1"))
		}
		// Both files change after the export has read a. Where changes wait for the export, it goes on without them.
		afterRead := sync.OnceFunc(func() {
			go change()
			select {
			case <-done:
			case <-time.After(time.Second):
			}
		})
		w.opened = func(store memory.Store, _ guard.Setup) memory.Store {
			return hookedStore{Store: store, afterRead: afterRead}
		}
		archive, _ := w.console(policy.Root{}).do("", "export")
		<-done
		const block = 512
		if a, z := archive[block], archive[3*block]; z > a {
			w.Errorf("a holds %c, and z %c", a, z)
		}
	})
}

func TestTheOperatorIsToldInTheLogsFormat(t *testing.T) {
	w := newWorld(t, "folder")
	// A server with a JSON log makes it the default one.
	defer log.SetFlags(log.Flags())
	defer log.SetOutput(log.Writer())
	defer slog.SetDefault(slog.Default())
	w.console(policy.Root{}).do(archiveOf(plain("a", ""), plain("x.key", "")), "import")
	c := w.console(policy.Root{Deny: []string{"*.key"}})
	for _, format := range []string{"json", "JSON"} {
		c.host.Getenv = func(name string) string { return map[string]string{"MCP_LOG_FORMAT": format}[name] }
		_, told := c.do("", "export")
		var got []string
		for line := range strings.Lines(told) {
			var record struct{ Level, Msg string }
			w.must(json.Unmarshal([]byte(line), &record))
			got = append(got, record.Level+" "+record.Msg)
		}
		want := []string{"WARN left out /memories/x.key, which the policy denies.", "INFO Exported 1 file and 0 folders."}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", format, diff)
		}
	}
}

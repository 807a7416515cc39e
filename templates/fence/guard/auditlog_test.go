package guard

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestALogThatIsRenamedOrDeletedStartsAfresh(t *testing.T) {
	for name, remove := range map[string]func(path string) error{
		"renamed":        func(path string) error { return os.Rename(path, path+".1") },
		"deleted":        os.Remove,
		"folder deleted": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"replaced": func(path string) error {
			if err := os.Rename(path, path+".1"); err != nil {
				return err
			}
			return os.WriteFile(path, nil, 0o600)
		},
	} {
		path := filepath.Join(t.TempDir(), "logs", "audit.log")
		c := testConfig(t, "write", done)
		c.Policy.Audit = &policy.Audit{Path: path}
		tool := startTool(t, c)
		expect(t, tool.Call(t.Context(), ordinary), "done")
		if err := remove(path); err != nil {
			t.Fatal(err)
		}
		expect(t, tool.Call(t.Context(), ordinary), "done")
		logged, err := os.ReadFile(path)
		if err != nil || bytes.Count(logged, []byte(`"call":2,`)) != 2 {
			t.Errorf("%s: %v\n%s", name, err, logged)
		}
	}
}

func TestNothingChangesWhileTheLogCannotBeMadeAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.log")
	c := testConfig(t, "write", done)
	c.Policy.Audit = &policy.Audit{Path: path}
	tool := startTool(t, c)
	if err := os.Rename(path, path+".1"); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		t.Fatal(err)
	}
	expect(t, tool.Call(t.Context(), ordinary), "Refused (limit): the audit log cannot be written")
}

func TestALogThatNobodyReadsRefusesChangesAndHangsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer writer.Close()
		c := testConfig(t, "write", done)
		c.Policy.Audit = &policy.Audit{}
		c.Stderr = writer
		tool := startTool(t, c)
		started := time.Now()
		for range 2000 {
			expect(t, tool.Call(t.Context(), ordinary), "Refused (limit): the audit log cannot be written")
		}
		if took := time.Since(started); took > 2*time.Second {
			t.Errorf("the calls waited for %s", took)
		}
		go io.Copy(io.Discard, reader) //nolint:errcheck // it ends when the writer is closed
		synctest.Wait()
		expect(t, tool.Call(t.Context(), ordinary), "done")
	})
}

// loggedLine returns what one call to read_multiple_files logs.
func loggedLine(t *testing.T, paths []string) []byte {
	t.Helper()
	var log bytes.Buffer
	c := testConfig(t, "write", done)
	c.Policy.Tools[0].Builtin = "read_multiple_files"
	c.Policy.Audit = &policy.Audit{}
	c.Stderr = &log
	arguments, err := json.Marshal(map[string][]string{"paths": paths})
	if err != nil {
		t.Fatal(err)
	}
	startTool(t, c).Call(t.Context(), Request{Arguments: arguments})
	return log.Bytes()
}

type loggedPaths struct {
	Paths []string `json:"paths"`
	More  int      `json:"more_paths"`
}

func TestALineOfTheLogIsBounded(t *testing.T) {
	line := loggedLine(t, slices.Repeat([]string{"../" + strings.Repeat("<", 4000)}, 1000))
	var got loggedPaths
	if err := json.Unmarshal(line, &got); err != nil {
		t.Fatal(err)
	}
	if len(line) > 64<<10 || len(got.Paths) == 0 || len(got.Paths)+got.More != 1000 {
		t.Errorf("%d bytes, %d paths and %d more", len(line), len(got.Paths), got.More)
	}
}

func TestTheLogEscapesWhatDoesNotPrint(t *testing.T) {
	sent := []string{"日本\u202Eé\u0085\U000E0041\x7f😀"}
	line := loggedLine(t, sent)
	if want := `["日本\u202eé\u0085\udb40\udc41\u007f😀"]`; !bytes.Contains(line, []byte(want)) {
		t.Errorf("got %s, want %s", line, want)
	}
	var got loggedPaths
	if err := json.Unmarshal(line, &got); err != nil || !slices.Equal(got.Paths, sent) {
		t.Errorf("got %q, %v", got.Paths, err)
	}
}

package dsl

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl/lock"
)

const echoPolicy = `server "s" {}
mode "readonly" { exec = "on" }
upstream "child" {
  exec { argv = ["server"] }
}
tool "echo" {
  upstream = upstream.child
  annotations { read_only = true }
}
`

// loadWithLock loads a folder with a policy and, unless it is nil, a lock.
func loadWithLock(text string, lockFile *fstest.MapFile) (*Config, error) {
	files := fstest.MapFS{"mcp/policy.hcl": {Data: []byte(text)}}
	if lockFile != nil {
		files["mcp/policy.lock.json"] = lockFile
	}
	sources, err := ReadSourcesFS(files, "mcp")
	if err != nil {
		return nil, err
	}
	return Parse(sources)
}

func TestTheLockIsFoundBesideAFolderOrAFile(t *testing.T) {
	dir := t.TempDir()
	lockName := filepath.Join(dir, "policy.lock.json")
	policyName := filepath.Join(dir, "z.policy.hcl")
	for name, text := range map[string]string{policyName: echoPolicy, lockName: fixtureLock(t)} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{dir, policyName} {
		config, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		if config.Lock == nil || config.LockName != lockName || len(config.Sources) != 1 {
			t.Errorf("%s: got the lock %v at %s, and %d sources", path, config.Lock, config.LockName, len(config.Sources))
		}
	}
	if _, err := Load(lockName); !errors.Is(err, ErrNoPolicy) {
		t.Errorf("the lock itself gives %v", err)
	}
}

func TestALockMayHaveABOMAndCRLFAndBeLargerThanAPolicy(t *testing.T) {
	want := mustParseLocked(t, echoPolicy).Lock
	text := "\uFEFF" + strings.ReplaceAll(fixtureLock(t), "\n", "\r\n") + strings.Repeat(" ", int(MaxSize))
	config, err := loadWithLock(echoPolicy, &fstest.MapFile{Data: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, config.Lock); diff != "" {
		t.Error(diff)
	}
}

func TestABadLockStopsOnlyAPolicyThatNeedsIt(t *testing.T) {
	for cause, file := range map[string]*fstest.MapFile{
		"come from mcp/policy.lock.json": nil,
		"merge conflict":                 {Data: []byte("{\n<<<<<<< HEAD\n")},
		"not a regular file":             {Mode: fs.ModeNamedPipe},
		"larger than 8MiB":               {Data: []byte(fixtureLock(t) + strings.Repeat(" ", int(lock.MaxSize)))},
	} {
		_, err := loadWithLock(echoPolicy, file)
		invalid, ok := errors.AsType[*Error](err)
		if !ok || len(invalid.Problems) != 1 {
			t.Fatalf("%s: got %v, want one problem", cause, err)
		}
		p := invalid.Problems[0]
		if p.At.Start.Line != 3 || !strings.Contains(p.Detail, cause) || !strings.Contains(p.Detail, `Run "fencegen lock"`) {
			t.Errorf("%s: got %v", cause, err)
		}
		config, err := loadWithLock(`server "s" {}`, file)
		if err != nil || config.Lock != nil || config.LockName != "mcp/policy.lock.json" {
			t.Errorf("%s: with no upstream, got %+v and %v", cause, config, err)
		}
	}
}

func TestEachEnvironmentNeedsItsOwnSourceInTheLock(t *testing.T) {
	text := strings.Replace(echoPolicy, `["server"]`, `[environment.name == "dev" ? "server" : "other"]`, 1)
	problems := problemsOf(t, text+"environment \"dev\" {}\nenvironment \"prod\" {}\n")
	if len(problems) != 1 || problems[0].Summary != "Stale lock (environment prod)" {
		t.Errorf("got %v", problems)
	}
}

func TestParseUnlockedIgnoresTheLockAndTheTests(t *testing.T) {
	text := strings.Replace(echoPolicy, "annotations", "param \"gone\" { max = 1 }\nannotations", 1) + `
test "of a tool that is not yet allowed" {
  tool   = tool.later
  expect = "allowed"
}`
	config, err := ParseUnlocked([]Source{{Name: "policy.hcl", Data: []byte(text)}, {Name: "policy.lock.json", Data: []byte("{")}})
	if err != nil {
		t.Fatal(err)
	}
	if config.Lock != nil || len(config.Builds[0].Policy.Tool("echo").Params) > 0 {
		t.Errorf("got %+v", config)
	}
}

func TestFormatLeavesTheLockAlone(t *testing.T) {
	sources := []Source{{Name: "policy.lock.json", Data: []byte(`{ "a":1 }`)}, {Name: "policy.hcl", Data: []byte("server  \"s\" {}\n")}}
	got, err := Format(sources)
	want := []Source{sources[0], {Name: "policy.hcl", Data: []byte("server \"s\" {}\n")}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

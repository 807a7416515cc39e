//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// durableChange is a call that changes the folder d, which holds the file f.
type durableChange struct {
	example, tool, arguments string
	// file is the name in d that has the content old before the call, if any, and new after it.
	file, old, new string
}

// durableChanges each leave a file of at least size bytes, and at most twice that.
func durableChanges(size int) (before string, changes map[string]durableChange) {
	before = "top\n" + strings.Repeat("o", size)
	more := strings.Repeat("n", size-16)
	return before, map[string]durableChange{
		"overwrite": {"filesystem", "write_file", `{"path":"d/f","content":"new` + more + `"}`, "f", before, "new" + more},
		"new file":  {"filesystem", "write_file", `{"path":"d/g","content":"` + more + `"}`, "g", "", more},
		"edit":      {"filesystem", "edit_file", `{"path":"d/f","edits":[{"oldText":"top","newText":"t"}]}`, "f", before, "t" + before[3:]},
		"append":    {"filesystem", "append_file", `{"path":"d/f","content":"` + more + `"}`, "f", before, before + more},
		"copy":      {"filesystem", "copy_file", `{"source":"d/f","destination":"d/g"}`, "g", "", before},
		"memory create": {
			"memory", "memory", `{"command":"create","path":"/memories/d/g","file_text":"` + more + `"}`, "g", "", more,
		},
		"memory insert": {
			"memory", "memory", `{"command":"insert","path":"/memories/d/f","insert_line":0,"insert_text":"a"}`, "f", before, "a\n" + before,
		},
	}
}

// launch returns how to start a server on dir. Any wrapper comes first on the command line.
func (c durableChange) launch(t *testing.T, dir string, wrapper ...string) launch {
	variable := map[string]string{"filesystem": "MCP_ROOTS", "memory": "MEMORY_DIR"}[c.example]
	return launch{argv: append(wrapper, binary(t, example(t, c.example))), dir: dir, env: []string{variable + "=" + dir}}
}

// killOn makes the call, and kills the server at the first such event in the folder, or else after the reply.
func (c durableChange) killOn(t *testing.T, s *server, dir string, event uint32) {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	must(t, err)
	events := os.NewFile(uintptr(fd), "inotify")
	_, err = unix.InotifyAddWatch(fd, dir, event)
	must(t, err)
	go func() {
		defer events.Close()
		_, _ = s.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: json.RawMessage(c.arguments)}) // it is meant to be cut off
	}()
	_, _ = events.Read(make([]byte, 4096)) // it fails if the reply came first
	must(t, s.process.Kill())
	_ = s.Close() // waits for the process, and reports the kill
}

func temporariesIn(t *testing.T, dir string) []string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(dir), policy.TempPrefix+"*")
	must(t, err)
	return names
}

func TestAKilledServerLeavesEachFileOldOrNew(t *testing.T) {
	t.Parallel()
	before, changes := durableChanges(240 << 10)
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			// A kill can come too late, so it goes on until some have caught a write half done.
			const wanted, mostKills = 3, 300
			var kills, caught int
			for ; caught < wanted && kills < mostKills; kills++ {
				dir := folder(t, "d/f", before)
				change.killOn(t, change.launch(t, dir).start(t), dir+"/d", []uint32{unix.IN_CREATE | unix.IN_MODIFY, unix.IN_MODIFY}[kills%2])
				content, err := os.ReadFile(filepath.Join(dir, "d", change.file))
				if got := string(content); got != change.new && (got != change.old || change.old == "" && err == nil) {
					t.Fatalf("the file is neither old nor new: %d bytes, %.20q", len(got), got)
				}
				if len(temporariesIn(t, dir+"/d")) == 0 {
					continue
				}
				caught++
				// The killed server must leave no lock, and the next one must remove its temporary file.
				next := change.launch(t, dir).start(t)
				next.call(change.tool, change.arguments)
				if len(temporariesIn(t, dir+"/d")) > 0 || contentOf(t, dir, "d", change.file) != change.new {
					t.Error("the next server did not make the change, or left the unfinished write")
				}
			}
			t.Logf("%d of %d kills came during a write", caught, kills)
			if caught == 0 {
				t.Error("no kill came during a write, so the test shows nothing")
			}
		})
	}
}

// failsCleanly requires an error, no change in dir, and a server that lives on.
func (c durableChange) failsCleanly(t *testing.T, s *server, dir, cause string) {
	t.Helper()
	before := treeBelow(t, dir)
	expect(t, s.call(c.tool, c.arguments), "Error: ", cause)
	if !maps.Equal(before, treeBelow(t, dir)) {
		t.Error("the failed call changed the folder")
	}
}

func TestAFailedWriteKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	const size = 128 << 10
	before, changes := durableChanges(size)
	for name, change := range changes {
		succeeds := func(t *testing.T, s *server, dir string) {
			reply := s.call(change.tool, change.arguments)
			if contentOf(t, dir, "d", change.file) != change.new {
				t.Errorf("with room again: %s", reply)
			}
		}
		t.Run(name+"/size limit", func(t *testing.T) {
			dir := folder(t, "d/f", before)
			s := change.launch(t, dir).start(t)
			var usual unix.Rlimit
			must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
			must(t, unix.Prlimit(s.process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size / 2, Max: usual.Max}, nil))
			change.failsCleanly(t, s, dir, "file too large")
			must(t, unix.Prlimit(s.process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
			succeeds(t, s, dir)
		})
		t.Run(name+"/full disk", func(t *testing.T) {
			dir := folder(t)
			// The disk is mounted only for the server, and is gone when the server ends.
			onSmallDisk := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=1m small "$0" && cd "$0" && exec "$@"`, dir}
			if said, err := exec.Command(onSmallDisk[0], append(onSmallDisk[1:], "true")...).CombinedOutput(); err != nil {
				t.Skipf("this system does not let a test mount a tmpfs: %v %s", err, said)
			}
			s := change.launch(t, dir, onSmallDisk...).start(t)
			dir = "/proc/" + strconv.Itoa(s.process.Pid) + "/cwd"
			plant(t, dir, "d/f", before, "ballast", strings.Repeat("b", 1<<20-size-size/2))
			change.failsCleanly(t, s, dir, "no space left on device")
			must(t, os.Remove(dir+"/ballast"))
			succeeds(t, s, dir)
		})
	}
}

func TestEditsFromTwoProcessesAllLand(t *testing.T) {
	t.Parallel()
	var before, after string
	for i := range 20 {
		before += fmt.Sprintf("<%d>\n", i)
		after += fmt.Sprintf("[%d]\n", i)
	}
	onFolder := launch{argv: []string{binary(t, example(t, "filesystem")), "."}, dir: folder(t, "f", before)}
	servers := []*server{onFolder.start(t), onFolder.start(t)}
	var edits sync.WaitGroup
	for i := range 20 {
		edits.Go(func() {
			servers[i%2].call("edit_file", `{"path":"f","edits":[{"oldText":"<%d>","newText":"[%[1]d]"}]}`, i)
		})
	}
	edits.Wait()
	if got := contentOf(t, onFolder.dir, "f"); got != after {
		t.Errorf("got %q", got)
	}
}

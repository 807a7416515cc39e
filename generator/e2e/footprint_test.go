//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// footprintScale gives the size that docs/tools.md speaks of in strict mode, and else an eighth.
func footprintScale(full int) int {
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		return full
	}
	return full / 8
}

// staysSmall makes one call to a new server on dir, and checks its reply and the server's peak memory.
func staysSmall(t *testing.T, dir, tool, arguments, start string, parts ...string) {
	t.Helper()
	const mostKiB = 64 << 10
	s := launch{argv: []string{binary(t, example(t, "filesystem")), "."}, dir: dir}.start(t)
	expect(t, s.call(tool, arguments), start, parts...)
	peak := s.status("VmHWM")
	t.Logf("%.1f MiB: %s %s", float64(peak)/1024, tool, arguments)
	if peak >= mostKiB {
		t.Errorf("%s %s: %d KiB were resident", tool, arguments, peak)
	}
}

func TestFootprintOfALargeFile(t *testing.T) {
	t.Parallel()
	const lineLength, blockLines = 64, 1 << 14
	blocks := footprintScale(1<<30) / lineLength / blockLines
	dir := folder(t)
	file, err := os.Create(dir + "/log")
	must(t, err)
	plain := strings.Repeat("x", lineLength-1) + "\n"
	filler := strings.Repeat(plain, blockLines-1)
	for block := range blocks {
		_, err := fmt.Fprintf(file, "%-*s\n%s", lineLength-1, fmt.Sprintf("block %d.", block), filler)
		must(t, err)
	}
	_, err = file.WriteString("last\n")
	must(t, err)
	must(t, file.Close())

	lastBlock := fmt.Sprintf("block %d.", blocks-1)
	itsLine := (blocks-1)*blockLines + 1
	staysSmall(t, dir, "read_text_file", `{"path":"log","head":2}`, "block 0.", "\nxxx")
	staysSmall(t, dir, "read_text_file", `{"path":"log","tail":2}`, plain+"last")
	staysSmall(t, dir, "read_text_file", fmt.Sprintf(`{"path":"log","offset":%d,"limit":2}`, itsLine-1), plain+lastBlock)
	staysSmall(t, dir, "read_text_file", `{"path":"log","head":1000000000}`, "block 0.", "[Cut at the result limit.")
	staysSmall(t, dir, "read_text_file", `{"path":"log","tail":1000000000}`, "block 0.", "[Cut at the result limit.")
	staysSmall(t, dir, "search_text", `{"path":"log","pattern":"`+lastBlock+`"}`, fmt.Sprintf("log:%d:%s", itsLine, lastBlock))
}

func TestFootprintOfReplacingAllInALargeFile(t *testing.T) {
	t.Parallel()
	const row = "1234567,some name,2026-01-31\r\n"
	csv := strings.Repeat(row, 60_000_000/len(row))
	dir := folder(t, "rows.csv", csv)
	s := launch{argv: []string{binary(t, example(t, "filesystem")), "."}, dir: dir}.start(t)
	expect(t, s.call("edit_file", `{"path":"rows.csv","edits":[{"oldText":"name","newText":"names","replaceAll":true}]}`), "```diff", "[The diff is cut")
	peak := s.status("VmHWM") << 10
	t.Logf("%.1f MiB", float64(peak)/(1<<20))
	if peak > 4*len(csv) {
		t.Errorf("%d bytes were resident for a file of %d", peak, len(csv))
	}
	if contentOf(t, dir, "rows.csv") != strings.ReplaceAll(csv, "name", "names") {
		t.Error("the file is not what the edit should make of it")
	}
}

func TestFootprintOfManyFiles(t *testing.T) {
	t.Parallel()
	files := footprintScale(100_000)
	text := []byte(strings.Repeat("some line of text\n", 100))
	for name, perFolder := range map[string]int{"tree": 20, "one folder": files} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, "z/last.md", "the needle\n")
			var written string
			for i := range files {
				in := fmt.Sprintf("%s/%d/%d", dir, i/perFolder/50, i/perFolder)
				if i%perFolder == 0 {
					must(t, os.MkdirAll(in, 0o755))
				}
				// Hard links are far quicker to make, and the server reads each like any file.
				name := fmt.Sprintf("%s/file-number-%d.txt", in, i)
				if i%1000 == 0 {
					written = name
					must(t, os.WriteFile(name, text, 0o644))
				} else {
					must(t, os.Link(written, name))
				}
			}
			staysSmall(t, dir, "search_text", `{"path":".","pattern":"needle"}`, "z/last.md:1:the needle")
			staysSmall(t, dir, "search_text", `{"path":".","pattern":"n.+dle","regex":true,"ignoreCase":true}`, "z/last.md:1:the needle")
			staysSmall(t, dir, "search_text", `{"path":".","pattern":"line"}`, "0/0/file-number-0.txt:1:some", "[Cut at the result limit.")
			staysSmall(t, dir, "search_files", `{"path":".","pattern":"**/*.md"}`, dir+"/z/last.md")
			staysSmall(t, dir, "directory_tree", `{"path":"."}`, "[", "[Cut at the result limit.")
			staysBoundedAtOnce(t, dir, "list_directory", `{"path":"0/0"}`)
			staysBoundedAtOnce(t, dir, "list_directory_with_sizes", `{"path":"0/0"}`)
			staysBoundedAtOnce(t, dir, "search_files", `{"path":".","pattern":"**/*.md"}`)
			staysBoundedAtOnce(t, dir, "directory_tree", `{"path":"."}`)
		})
	}
}

// staysBoundedAtOnce is staysSmall for as many calls as a server runs together.
func staysBoundedAtOnce(t *testing.T, dir, tool, arguments string) {
	t.Helper()
	const calls = 32
	s := startRaw(t, launch{argv: []string{binary(t, example(t, "filesystem")), "."}, dir: dir}, nil)
	s.send(calls, func(id int) string { return rawCall(id, tool, arguments) })
	for range calls {
		// On a slow machine, the last calls may use up their time while they wait.
		if reply := s.read(); strings.Contains(reply, `"isError":true`) && !strings.Contains(reply, "time limit") {
			t.Fatalf("%s: got %.200s", tool, reply)
		}
	}
	peakStaysUnder(t, s.command.Process, replyPeak)
}

func TestAWalkSendsProgressToAClientThatAsks(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{legacy, modern} {
		told := make(chan *mcp.ProgressNotificationParams, 100)
		s := launch{argv: []string{binary(t, example(t, "filesystem")), "."}, dir: folder(t, "a/b", "x"), protocol: protocol, client: mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) { told <- note.Params },
		}}.start(t)
		call := &mcp.CallToolParams{Name: "search_text", Arguments: json.RawMessage(`{"path":".","pattern":"x"}`)}
		call.SetProgressToken("walk")
		_, err := s.CallTool(t.Context(), call)
		must(t, err)
		// Closing waits for the handlers of what has arrived.
		must(t, s.Close())
		if len(told) == 0 {
			t.Fatalf("%s: no progress", protocol)
		}
		if first := <-told; first.ProgressToken != "walk" || first.Progress < 1 {
			t.Errorf("%s: got %+v", protocol, first)
		}
	}
}

package lsp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

// patience is how long a test waits for a message before it fails.
const patience = time.Minute

type object = map[string]any

// editor is a client of the server. A logged error fails the test,
// as does an error that answers call. Those are the two ways in which the server reports a panic.
type editor struct {
	t   testing.TB
	dir string
	// input is the server's stdin.
	input    io.WriteCloser
	incoming chan message
	// ended gives the result of Serve.
	ended  chan error
	lastID int
	// shown has what the server last published, by URI.
	shown    map[string]publishParams
	versions map[string]int
	// requests are those that the server has sent.
	requests []message
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect starts a server in the test's process, and sends it nothing. Prepare may change the server first.
func connect(t testing.TB, prepare ...func(*server)) *editor {
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	e := newEditor(t, input, output)
	s := newServer(stdout)
	for _, change := range prepare {
		change(s)
	}
	go func() {
		e.ended <- s.serve(t.Context(), stdin)
		stdout.Close()
		stdin.Close()
	}()
	return e
}

// buildCommand compiles fencegen, and returns the folder that it is in.
func buildCommand(t testing.TB) string {
	dir := t.TempDir()
	if printed, err := exec.Command("go", "build", "-o", dir, "../../cmd/fencegen").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	return dir
}

func newEditor(t testing.TB, input io.WriteCloser, output io.Reader) *editor {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	e := &editor{
		t:        t,
		dir:      dir,
		input:    input,
		incoming: make(chan message, 10_000),
		ended:    make(chan error, 1),
		shown:    map[string]publishParams{},
		versions: map[string]int{},
	}
	go func() {
		defer close(e.incoming)
		reader := bufio.NewReader(output)
		for {
			body, err := readFrame(reader)
			var received message
			if err != nil || json.Unmarshal(body, &received) != nil {
				return
			}
			e.incoming <- received
		}
	}()
	t.Cleanup(func() { input.Close() })
	return e
}

// start returns an initialized editor with no capabilities, in a folder with these files.
func start(t testing.TB, files map[string]string) *editor {
	e := connect(t)
	for name, text := range files {
		e.write(name, text)
	}
	e.initialize("{}")
	return e
}

func (e *editor) initialize(capabilities string) {
	e.call("initialize", object{"capabilities": json.RawMessage(capabilities)}, new(object))
	e.notify("initialized", object{})
}

func (e *editor) path(name string) string { return filepath.Join(e.dir, filepath.FromSlash(name)) }
func (e *editor) uri(name string) string  { return uriOf(e.path(name)) }

func (e *editor) write(name, text string) {
	must(e.t, os.MkdirAll(filepath.Dir(e.path(name)), 0o700))
	must(e.t, os.WriteFile(e.path(name), []byte(text), 0o600))
}

func (e *editor) link(target, name string) {
	if err := os.Symlink(e.path(target), e.path(name)); err != nil {
		e.t.Skip(err)
	}
}

func (e *editor) sendBody(body string) {
	_, err := fmt.Fprintf(e.input, "Content-Length: %d\r\n\r\n%s", len(body), body)
	must(e.t, err)
}

func (e *editor) send(fields object) {
	fields["jsonrpc"] = "2.0"
	body, err := json.Marshal(fields)
	must(e.t, err)
	e.sendBody(string(body))
}

func (e *editor) notify(method string, params any) {
	e.send(object{"method": method, "params": params})
}

// receive returns the next message, once it has acted on it.
func (e *editor) receive() message {
	e.t.Helper()
	select {
	case received, ok := <-e.incoming:
		switch {
		case !ok:
			e.t.Fatal("the server has ended")
		case received.Method == "textDocument/publishDiagnostics":
			var params publishParams
			must(e.t, json.Unmarshal(received.Params, &params))
			if params.Diagnostics == nil {
				e.t.Errorf("the diagnostics are no list: %s", received.Params)
			}
			e.shown[params.URI] = params
		case received.Method == "window/logMessage":
			e.t.Fatalf("the server logged %s", received.Params)
		case received.Method != "":
			e.requests = append(e.requests, received)
		}
		return received
	case <-time.After(patience):
		e.t.Fatalf("no message came; the diagnostics are %+v", e.shown)
		return message{}
	}
}

// request returns the response, which may be an error.
func (e *editor) request(method string, params any) message {
	e.t.Helper()
	e.lastID++
	e.send(object{"id": e.lastID, "method": method, "params": params})
	for {
		if received := e.receive(); received.Method == "" && string(received.ID) == strconv.Itoa(e.lastID) {
			return received
		}
	}
}

func (e *editor) call(method string, params, result any) {
	e.t.Helper()
	response := e.request(method, params)
	if response.Error != nil {
		e.t.Fatalf("%s: %v", method, response.Error)
	}
	must(e.t, json.Unmarshal(response.Result, result))
}

// shutdown returns once all diagnostics are published.
func (e *editor) shutdown() { e.call("shutdown", nil, new(any)) }

func (e *editor) openURI(uri, text string) {
	e.versions[uri]++
	e.notify("textDocument/didOpen", object{"textDocument": object{"uri": uri, "languageId": "hcl", "version": e.versions[uri], "text": text}})
}

func (e *editor) open(name, text string) { e.openURI(e.uri(name), text) }

func (e *editor) change(name, text string) {
	uri := e.uri(name)
	e.versions[uri]++
	e.notify("textDocument/didChange", object{"textDocument": object{"uri": uri, "version": e.versions[uri]}, "contentChanges": []object{{"text": text}}})
}

func (e *editor) about(name string) object { return object{"textDocument": object{"uri": e.uri(name)}} }

func (e *editor) at(name string, where position) object {
	params := e.about(name)
	params["position"] = where
	return params
}

// diagnostics waits for those of the last version of an open file.
func (e *editor) diagnostics(name string) []diagnostic {
	e.t.Helper()
	uri := e.uri(name)
	for e.shown[uri].Version == nil || *e.shown[uri].Version != e.versions[uri] {
		e.receive()
	}
	return e.shown[uri].Diagnostics
}

// expect waits until the server has published these diagnostics for a file. Each is a rule's id, or the summary of an error.
func (e *editor) expect(name string, want ...string) {
	e.t.Helper()
	for {
		published, ok := e.shown[e.uri(name)]
		if ok && slices.Equal(titles(published.Diagnostics), want) {
			return
		}
		e.receive()
	}
}

func isError(d diagnostic) bool { return d.Severity == severityError }

func titles(diagnostics []diagnostic) []string {
	var all []string
	for _, d := range diagnostics {
		title := d.Code
		if title == "" {
			title, _, _ = strings.Cut(d.Message, "\n")
		}
		all = append(all, title)
	}
	return all
}

// endOf returns the position at the end of a text. It shares no code with the server.
func endOf(text string) position {
	lastLine := text[strings.LastIndex(text, "\n")+1:]
	return position{Line: strings.Count(text, "\n"), Character: len(utf16.Encode([]rune(lastLine)))}
}

// rangeIn returns where a part of a text first stands.
func rangeIn(text, part string) textRange {
	before, _, _ := strings.Cut(text, part)
	return textRange{Start: endOf(before), End: endOf(before + part)}
}

package upstreamtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// arguments holds those of every tool.
type arguments struct {
	Text    string `json:"text"`
	Result  string `json:"result"`
	Name    string `json:"name"`
	Path    string `json:"path"`
	Content string `json:"content"`
	Label   string `json:"label"`
	Kind    string `json:"kind"`
	Line    string `json:"line"`
	Method  string `json:"method"`
	Steps   int    `json:"steps"`
	Count   int    `json:"count"`
	Bytes   int    `json:"bytes"`
	Code    int    `json:"code"`
}

type tool struct {
	name        string
	description string
	// params are written as "name:type". A "?" at the end marks an optional one.
	params string
	run    func(*exchange, arguments)
}

var tools = []tool{
	{name: "echo", params: "text:string", run: echo, description: "Returns the text."},
	{name: "raw", params: "result:string", run: raw, description: "Answers with the text as its raw result."},
	{name: "arguments", description: "Returns the exact bytes of its arguments."},
	{name: "env", params: "name:string?", run: env, description: "Returns a variable, or all of them as lines."},
	{name: "count", run: count, description: "Returns how often it has been called in this session."},
	{name: "pid", run: pid, description: "Returns the id of the process."},
	{name: "read_file", params: "path:string", run: readFile, description: "Returns a file's text."},
	{name: "write_file", params: "path:string content:string", run: writeFile, description: "Writes a file."},
	{name: "progress", params: "steps:integer? text:string?", run: progress, description: "Reports each step, 3 by default, and answers."},
	{name: "fail", params: "text:string code:integer?", run: fail, description: "Answers with a JSON-RPC error."},
	{name: "stderr", params: "text:string", run: stderr, description: "Writes a line to stderr."},
	{name: "hang", params: "label:string?", run: hang, description: "Reports progress once, never answers, and records its cancellation."},
	{name: "cancelled", run: cancelled, description: "Returns the labels of the cancelled calls of hang, as a JSON array."},
	{name: "wedge", run: wedge, description: "Reports progress once, never answers, and stops reading the input."},
	{name: "crash", run: crash, description: "Exits with status 3, or breaks the HTTP connection."},
	{name: "flood", params: "kind:string? count:integer?", run: flood, description: "Sends junk, blank, notifications, progress or requests, for ever by default."},
	{name: "huge", params: "bytes:integer?", run: huge, description: "Returns a text of that length, 17MiB by default."},
	{name: "nonsense", params: "line:string?", run: nonsense, description: "Sends the line in place of an answer, with the request's id for $ID."},
	{name: "ask", params: "method:string?", run: ask, description: "Asks the client for sampling, elicitation and roots, and returns the answers."},
	{name: "announce", run: announce, description: "Says that the list of tools has changed."},
}

// Tools returns the entries of the mock's own list of tools.
func Tools() []json.RawMessage {
	var entries []json.RawMessage
	for _, t := range tools {
		entry := fmt.Sprintf(`{"name":%s,"description":%s,"inputSchema":%s}`, encode(t.name), encode(t.description), t.schema())
		entries = append(entries, json.RawMessage(entry))
	}
	return entries
}

func (t tool) schema() string {
	var properties []string
	required := []string{}
	for param := range strings.FieldsSeq(t.params) {
		param, isOptional := strings.CutSuffix(param, "?")
		name, kind, _ := strings.Cut(param, ":")
		properties = append(properties, fmt.Sprintf(`%q:{"type":%q}`, name, kind))
		if !isOptional {
			required = append(required, name)
		}
	}
	return fmt.Sprintf(`{"type":"object","properties":{%s},"required":%s}`, strings.Join(properties, ","), encode(required))
}

func (e *exchange) call() {
	for _, t := range tools {
		if t.name == e.Params.Name && t.run != nil {
			var given arguments
			// A tools file may give a tool other parameters, so what does not fit is ignored.
			_ = json.Unmarshal(e.Params.Arguments, &given)
			t.run(e, given)
			return
		}
	}
	if e.Params.Name != "arguments" && e.server.options.ToolsFile == "" {
		e.refuse(-32602, "Unknown tool: "+e.Params.Name)
		return
	}
	e.answerText(string(e.Params.Arguments))
}

func echo(e *exchange, a arguments) { e.answerText(a.Text) }

func raw(e *exchange, a arguments) { e.answerRaw(a.Result) }

func env(e *exchange, a arguments) {
	if a.Name == "" {
		e.answerText(strings.Join(os.Environ(), "\n"))
		return
	}
	e.answerText(os.Getenv(a.Name))
}

func count(e *exchange, _ arguments) { e.answerText(strconv.FormatInt(e.session.count.Add(1), 10)) }

func pid(e *exchange, _ arguments) { e.answerText(strconv.Itoa(os.Getpid())) }

func readFile(e *exchange, a arguments) {
	text, err := os.ReadFile(a.Path)
	if err != nil {
		e.answerFailure(err)
		return
	}
	e.answerText(string(text))
}

func writeFile(e *exchange, a arguments) {
	if err := os.WriteFile(a.Path, []byte(a.Content), 0o644); err != nil {
		e.answerFailure(err)
		return
	}
	e.answerText("written")
}

func progress(e *exchange, a arguments) {
	steps := cmp.Or(a.Steps, 3)
	for step := 1; step <= steps; step++ {
		e.report(step, steps, cmp.Or(a.Text, fmt.Sprintf("step %d", step)))
	}
	e.answerText("done")
}

// report sends progress, if the client asked for it.
func (e *exchange) report(done, total int, text string) {
	if token := e.Params.Meta.ProgressToken; token != nil {
		e.notify("notifications/progress", fmt.Sprintf(`{"progressToken":%s,"progress":%d,"total":%d,"message":%s}`, token, done, total, encode(text)))
	}
}

func fail(e *exchange, a arguments) { e.refuse(cmp.Or(a.Code, -32000), a.Text) }

func stderr(e *exchange, a arguments) {
	fmt.Fprintln(os.Stderr, a.Text)
	e.answerText("written")
}

func announce(e *exchange, _ arguments) {
	e.notify("notifications/tools/list_changed", "{}")
	e.answerText("announced")
}

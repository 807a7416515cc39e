package serve

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// statusOf returns the exit status that Main gives for an error of Run.
func statusOf(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(Failure)):
		return 1
	}
	return 2
}

func TestCallOnTheCommandLine(t *testing.T) {
	for _, tt := range []struct {
		args   []string
		status int
		said   string
	}{
		{[]string{"--call", "write", writing("")}, 0, "done\n"},
		{[]string{"--call=write", " " + writing("")}, 0, "done\n"},
		{[]string{"--call", "write"}, 1, "Refused (argument)"},
		{[]string{"--call", "write", `{"path":".env","content":""}`}, 1, "Refused (path)"},
		{[]string{"--call", "write", `{"path":"a","path":".env","content":""}`}, 1, "Refused (argument)"},
		{[]string{"--call", "wirte"}, 2, `there is no tool "wirte"; the tools are write`},
		{[]string{"--call"}, 2, "takes the name of a tool"},
		{[]string{"--call", "--describe"}, 2, "takes the name of a tool"},
		{[]string{"--call", "write", "{path: a}"}, 2, "one JSON object"},
		{[]string{"--call", "write", "[]"}, 2, "one JSON object"},
		{[]string{"--call", "write", writing(strings.Repeat("a", 128<<10))}, 2, "max_request"},
		{[]string{"--call", "write", writing(""), "--call", "write"}, 2, "one call at a time"},
		{[]string{"--call", "write", writing(""), "--describe"}, 2, "--call does not go with"},
		{[]string{"--call", "write", writing(""), "--http=:1"}, 2, "--call does not go with"},
		{[]string{"--call", "write", writing(""), "--history"}, 2, "--call does not go with"},
		{[]string{"--undo", "last", "--call", "write", writing("")}, 2, "--call does not go with"},
	} {
		r := newRig(t)
		r.HTTP = func(context.Context, Remote) error { return nil }
		r.History = func(context.Context, guard.Config, HistoryCommand) error { return nil }
		var said strings.Builder
		err := r.Run(t.Context(), r.host(nil, &said, tt.args...))
		if statusOf(err) == 2 {
			said.WriteString(err.Error())
		}
		ran := r.ran.Load() > 0
		if statusOf(err) != tt.status || !strings.Contains(said.String(), tt.said) || ran != (tt.status == 0) {
			t.Errorf("%.60q: got %v and %q; the handler ran: %t", tt.args, err, &said, ran)
		}
	}
}

func TestCallServesTheFoldersGiven(t *testing.T) {
	r := newRig(t)
	r.Policy.Roots[0].Env = policy.RootsEnv
	inner := filepath.Join(r.root, "inner")
	must(t, os.Mkdir(inner, 0o755))
	outside := `{"path":"../a","content":""}`
	for _, args := range [][]string{{inner, "--call", "write", outside}, {"--call", "write", outside, inner}} {
		var said strings.Builder
		err := r.Run(t.Context(), r.host(nil, &said, args...))
		if statusOf(err) != 1 || !strings.Contains(said.String(), "inside "+strconv.Quote(inner)) {
			t.Errorf("%q: got %v and %q", args, err, &said)
		}
	}
}

func TestCallRunsOnlyAfterATypedYes(t *testing.T) {
	for typed, approves := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "n\n": false, "yes?\n": false, "y": false, "": false} {
		r := newRig(t)
		r.Policy.Tools[0].Approval = true
		var said, asked strings.Builder
		host := r.host(nil, &said, "--call", "write", writing("text"))
		host.Terminal = terminal{Reader: strings.NewReader(typed), Writer: &asked}
		err := r.Run(t.Context(), host)
		if (err == nil) != approves || (r.ran.Load() == 1) != approves || !strings.Contains(asked.String(), `content: "text"`) {
			t.Errorf("%q: got %v and %q, after %q", typed, err, &said, &asked)
		}
	}
}

func TestCallIsNotApprovedUnseen(t *testing.T) {
	r := newRig(t)
	r.Policy.Tools[0].Approval = true
	reader, broken := io.Pipe()
	reader.Close()
	host := r.host(nil, io.Discard, "--call", "write", writing(""))
	host.Terminal = terminal{Reader: strings.NewReader("y\n"), Writer: broken}
	if err := r.Run(t.Context(), host); statusOf(err) != 1 || r.ran.Load() != 0 {
		t.Errorf("got %v", err)
	}
}

func TestAQuestionCannotControlTheTerminal(t *testing.T) {
	var asked strings.Builder
	confirm(t.Context(), terminal{Reader: strings.NewReader("\n"), Writer: &asked}, "a\x1b[2K\rb\n")
	if want := `a\x1b[2K\rb` + "\n\nApprove? [y/N] "; asked.String() != want {
		t.Errorf("got %q, want %q", &asked, want)
	}
}

func TestRepliesAreRawOnlyOffATerminal(t *testing.T) {
	const hostile = "\x1b]52;c;eA==\a\u202e\x9b\"日本\"\tend\n"
	for _, tt := range []struct {
		result       guard.Result
		piped, shown string
	}{
		{guard.Text(hostile), hostile, `\x1b]52;c;eA==\a\u202e\x9b"日本"` + "\tend\n"},
		{guard.Text(""), "", ""},
		{guard.Result{Text: `{"n":1}`, Structured: true}, "{\"n\":1}\n", "{\"n\":1}\n"},
		{
			guard.Result{Media: &guard.Media{MIMEType: "image/png", Data: []byte("\x89PNG")}},
			"\x89PNG", "[image/png, 4 bytes. Redirect the output to save it.]\n",
		},
	} {
		var piped, shown strings.Builder
		must(t, printReply(Host{Stdout: &piped}, tt.result))
		must(t, printReply(Host{Stdout: &shown, StdoutIsTerminal: true}, tt.result))
		if piped.String() != tt.piped || shown.String() != tt.shown {
			t.Errorf("got %q and %q, want %q and %q", &piped, &shown, tt.piped, tt.shown)
		}
	}
}

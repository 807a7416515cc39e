package main

import (
	"net/http/httptest"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

// serveUpstream serves the tools in a file over HTTP until the transcript ends, and puts the URL in a variable.
func serveUpstream(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: serve VARIABLE FILE")
	}
	server := httptest.NewServer(upstreamtest.New(upstreamtest.Options{ToolsFile: ts.MkAbs(args[1])}))
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.URL+"/mcp")
}

// substitute replaces text in a file, which must have it.
func substitute(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: substitute FILE OLD NEW")
	}
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not have %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o666))
}

// appendStdout adds the last command's output to a file, as ">>" would.
func appendStdout(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: append FILE")
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(args[0])+ts.ReadFile("stdout")), 0o666))
}

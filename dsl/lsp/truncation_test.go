package lsp

import (
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const examples = "../../examples"

// To cut at every byte takes a minute or two: go test ./dsl/lsp -run Truncation -stride 1
var stride = flag.Int("stride", 13, "cut the examples at every nth byte, from a seeded start")

// The editor of the tests fails on an error response and on a logged error, so a panic that the server catches still counts.
func TestNoTruncationOfAnExampleCrashesTheServer(t *testing.T) {
	cuts := 0
	for _, name := range hclFiles(t, ".") {
		t.Run(name, func(t *testing.T) { cuts += cutEverywhere(t, name) })
	}
	if cuts == 0 {
		t.Error("there is no example")
	}
	t.Logf("%d cuts", cuts)
}

// cutEverywhere edits one example in place, with its lock and imports around it. It returns the number of cuts.
func cutEverywhere(t *testing.T, name string) (cuts int) {
	e := connect(t)
	e.initialize(`{"textDocument": {"completion": {"completionItem": {"snippetSupport": true}}}}`)
	dir, err := filepath.Abs(examples)
	must(t, err)
	e.dir = dir

	// The policies of the same example are open too, since an imported file is checked through them.
	example, _, _ := strings.Cut(name, "/")
	for _, other := range hclFiles(t, example) {
		e.open(other, contentOf(t, e.path(other)))
	}
	// A cut file need not get diagnostics. Those of this file, which is never saved, show that a check has seen the cut.
	const marker = "unsaved/policy.hcl"
	e.open(marker, serverOnly)

	whole := contentOf(t, e.path(name))
	random := rand.New(rand.NewPCG(uint64(len(whole)), 0))
	for length := random.IntN(*stride); length <= len(whole); length += *stride {
		text := whole[:length]
		e.change(name, text)
		e.change(marker, serverOnly)
		e.diagnostics(marker)
		for _, method := range []string{"completion", "hover", "definition", "formatting"} {
			if response := e.request("textDocument/"+method, e.at(name, endOf(text))); response.Error != nil {
				t.Fatalf("%s after %d bytes: %v", method, length, response.Error)
			}
		}
		cuts++
	}
	e.change(name, whole)
	if got := e.diagnostics(name); slices.ContainsFunc(got, isError) {
		t.Errorf("the whole file has errors: %+v", got)
	}
	return cuts
}

// hclFiles lists the files of HCL in and below a folder of the examples.
func hclFiles(t *testing.T, folder string) (names []string) {
	must(t, fs.WalkDir(os.DirFS(examples), folder, func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".hcl") {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func contentOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

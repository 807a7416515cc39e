package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	wantedName = "root_*.go"
	wantedWord = "ErrUnexpectedEOF"
)

// fixture is the files that the servers work on, and what the replies must hold.
type fixture struct {
	// dir holds the files that are made for the benchmark.
	dir string
	// tree is a large tree of Go source, for the searches.
	tree string
	// small and large are the contents of two files. They are real source code, so a reply needs the usual JSON escapes.
	small, large string
	// entries are the names in the folder that is listed.
	entries []string
	// named and holding are the files of the tree that the two searches must find.
	named, holding []string
}

func newFixture(dir, tree string) (*fixture, error) {
	tree, err := filepath.EvalSymlinks(tree)
	if err != nil {
		return nil, err
	}
	f := &fixture{dir: dir, tree: tree}
	source, err := os.ReadFile(filepath.Join(tree, "net/http/server.go"))
	if err != nil {
		return nil, err
	}
	const (
		smallStart = 20_000
		smallSize  = 4 << 10
		largeSize  = 1 << 20
	)
	text := strings.Repeat(string(source), 1+largeSize/len(source))
	f.small = strings.ToValidUTF8(text[smallStart:smallStart+smallSize], "")
	f.large = strings.ToValidUTF8(text[:largeSize], "")
	files := map[string]string{"a/b/c/small.txt": f.small, "a/b/c/large.txt": f.large}
	for i := range 1000 {
		f.entries = append(f.entries, fmt.Sprintf("entry-%04d.txt", i))
		files["many/"+f.entries[i]] = "x"
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return nil, err
		}
	}
	return f, filepath.WalkDir(tree, f.survey)
}

// survey visits one entry of the tree, and records it if either search must find it.
func (f *fixture) survey(path string, entry fs.DirEntry, err error) error {
	if err != nil || !entry.Type().IsRegular() {
		return err
	}
	if matches, _ := filepath.Match(wantedName, entry.Name()); matches {
		f.named = append(f.named, path)
	}
	// Only Go files are required, because servers differ on which other files are text.
	if filepath.Ext(path) != ".go" {
		return nil
	}
	content, err := os.ReadFile(path)
	if bytes.Contains(content, []byte(wantedWord)) {
		f.holding = append(f.holding, strings.TrimPrefix(path, f.tree+string(filepath.Separator)))
	}
	return err
}

// holdsAll returns an error unless the text contains every part.
func holdsAll(text string, parts []string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("the reply lacks %.80q: %.200q", part, text)
		}
	}
	return nil
}

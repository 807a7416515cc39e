package main

import (
	"bytes"
	"errors"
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
	dir, tree string
	// small and large are real source code, so that it needs the usual escapes.
	small, large string
	entries      []string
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
	text := strings.Repeat(string(source), 1+1<<20/len(source))
	f.small, f.large = strings.ToValidUTF8(text[20_000:][:4<<10], ""), strings.ToValidUTF8(text[:1<<20], "")
	files := map[string]string{"a/b/c/small.txt": f.small, "a/b/c/large.txt": f.large}
	for i := range 1000 {
		f.entries = append(f.entries, fmt.Sprintf("entry-%04d.txt", i))
		files["many/"+f.entries[i]] = "x"
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return nil, err
		}
	}
	return f, filepath.WalkDir(tree, f.survey)
}

// survey finds the answers to the searches in the plainest way.
func (f *fixture) survey(path string, entry fs.DirEntry, err error) error {
	if err != nil || !entry.Type().IsRegular() {
		return err
	}
	if matches, _ := filepath.Match(wantedName, entry.Name()); matches {
		f.named = append(f.named, path)
	}
	if filepath.Ext(path) != ".go" { // servers differ on which other files are text
		return nil
	}
	content, err := os.ReadFile(path)
	if bytes.Contains(content, []byte(wantedWord)) {
		f.holding = append(f.holding, strings.TrimPrefix(path, f.tree+string(filepath.Separator)))
	}
	return err
}

func holdsAll(text string, parts []string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("the reply lacks %.80q: %.200q", part, text)
		}
	}
	return nil
}

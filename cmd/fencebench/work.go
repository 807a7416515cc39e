package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// work is one row of the table.
type work struct {
	name string
	// burst is how many samples a server gives in one turn.
	burst int
	// sample gives one figure, once it has checked the reply.
	sample func(*peer, *session) (figure, error)
	// ripgrep holds the arguments with which ripgrep does the same work, if it can.
	ripgrep []string
	// found holds the paths that ripgrep must print.
	found []string
}

// errNoTool leaves a cell of the table empty.
var errNoTool = errors.New("the server has no tool for it")

func (f *fixture) works() []work {
	return []work{
		{name: "Start to `tools/list`", burst: 1, sample: f.start},
		{name: "Resident when idle", burst: 1, sample: f.idle},
		{name: "Read 4 KB", burst: 200, sample: f.read("small.txt", f.small)},
		{name: "Read 1 MB", burst: 10, sample: f.read("large.txt", f.large)},
		{name: "List 1,000 entries", burst: 30, sample: f.list},
		{name: "Write 4 KB", burst: 50, sample: f.write},
		{name: "Find `**/" + wantedName + "`", burst: 1, sample: f.find, ripgrep: []string{"--files", "--glob=" + wantedName}, found: f.named},
		{name: "Search for a word", burst: 1, sample: f.search, ripgrep: []string{"--line-number", "--fixed-strings", wantedWord}, found: f.holding},
	}
}

func (f *fixture) start(p *peer, _ *session) (figure, error) {
	s, took, err := p.start(f.dir, f.tree)
	if err == nil {
		s.close()
	}
	return timed(took), err
}

func (f *fixture) idle(p *peer, _ *session) (figure, error) {
	s, _, err := p.start(f.dir, f.tree)
	if err != nil {
		return figure{}, err
	}
	defer s.close()
	time.Sleep(100 * time.Millisecond)
	resident, err := s.residentKiB()
	return figure{value: resident / 1024, unit: "MiB"}, err
}

func (f *fixture) read(name, want string) func(*peer, *session) (figure, error) {
	return func(_ *peer, s *session) (figure, error) {
		text, took, err := s.call("read_file", map[string]string{"path": filepath.Join(f.dir, "a/b/c", name)})
		if err == nil && text != want {
			err = fmt.Errorf("the reply is not the file: %.200q", text)
		}
		return timed(took), err
	}
}

func (f *fixture) list(_ *peer, s *session) (figure, error) {
	text, took, err := s.call("list_directory", map[string]string{"path": filepath.Join(f.dir, "many")})
	return timed(took), cmp.Or(err, holdsAll(text, f.entries))
}

func (f *fixture) write(p *peer, s *session) (figure, error) {
	path := filepath.Join(f.dir, "a/b", p.name+".txt")
	// The first line differs each time, so the check below cannot pass on an earlier write.
	content := fmt.Sprintln(s.sent) + f.small
	_, took, err := s.call("write_file", map[string]string{"path": path, "content": content})
	if err != nil {
		return figure{}, err
	}
	written, err := os.ReadFile(path)
	if err != nil {
		return figure{}, err
	}
	if string(written) != content {
		return figure{}, errors.New("the file does not hold what was sent")
	}
	return timed(took), nil
}

// hasNameGlobs reports whether the server is mark3labs', whose patterns match a name and not a path.
func (s *session) hasNameGlobs() bool { return s.tools["search_within_files"] }

func (f *fixture) find(_ *peer, s *session) (figure, error) {
	pattern := "**/" + wantedName
	if s.hasNameGlobs() {
		pattern = wantedName
	}
	text, took, err := s.call("search_files", map[string]string{"path": f.tree, "pattern": pattern})
	return timed(took), cmp.Or(err, holdsAll(text, f.named))
}

func (f *fixture) search(_ *peer, s *session) (figure, error) {
	for tool, parameter := range map[string]string{"search_text": "pattern", "search_within_files": "substring"} {
		if s.tools[tool] {
			text, took, err := s.call(tool, map[string]string{"path": f.tree, parameter: wantedWord})
			return timed(took), cmp.Or(err, holdsAll(text, f.holding))
		}
	}
	return figure{}, errNoTool
}

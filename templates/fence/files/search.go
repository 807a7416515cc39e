package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// These bound the memory of a search: a scanner that is too far ahead of the reply waits.
const (
	maxScanners  = 8
	batchFiles   = 32
	batchesAhead = 32
	linesAhead   = 64
)

// search is one call of search_text.
type search struct {
	top     confine.File
	matcher *matcher
	context int
	page    *page
	secrets *secret.Set
	// scanners is how many files are searched at once.
	scanners int
	// unread, binary and special count the entries that the search could not, or did not, look into.
	unread  atomic.Int64
	binary  atomic.Int64
	special atomic.Int64
	// globMatched is set once any file has passed the glob.
	globMatched bool
	panics      confine.Relay
}

// batch holds consecutive files of the walk. Its scanner sends their lines to found, and then closes it.
type batch struct {
	nodes []confine.Node
	found chan foundLine
}

type foundLine struct {
	path string
	hit
}

// SearchText serves search_text.
func SearchText(ctx context.Context, call *guard.Call) (guard.Result, error) {
	matcher, err := newMatcher(call.Arg("pattern").Text(), call.Arg("regex").Bool(), call.Arg("ignoreCase").Bool())
	if err != nil {
		return guard.Result{}, err
	}
	options := confine.WalkOptions{Progress: call.Progress}
	if text := call.Arg("glob").Text(); text != "" {
		wanted, err := newGlob(text, !strings.Contains(text, "/"))
		if err != nil {
			return guard.Result{}, err
		}
		options.Depth = wanted.depth()
		options.Skip = func(node confine.Node) bool { return !node.Type.IsDir() && !wanted.matches(ctx, node) }
	}
	s := &search{
		top:     call.Arg("path").File(),
		matcher: matcher,
		context: int(call.Arg("context").Int()),
		page:    newPage(call),
		secrets: call.Secrets(),
	}
	s.page.room -= len(skippedBinary) + len(skippedSpecial)
	if err := s.prepare(ctx, call); err != nil {
		return guard.Result{}, err
	}
	info, err := s.top.Stat()
	if err != nil {
		return guard.Result{}, err
	}
	work, stop := context.WithCancel(ctx)
	defer stop()
	if info.IsDir() {
		err = s.inFolder(work, stop, options)
	} else {
		err = s.inFile(work, stop)
	}
	result := s.page.result(noMatches)
	if s.page.full {
		return result, nil
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return guard.Result{}, err
	}
	if s.page.isEmpty() {
		result.Text += s.hint(ctx, call, info.IsDir())
	}
	result.Text += countNotice(skippedBinary, s.binary.Load())
	result.Text += countNotice(skippedSpecial, s.special.Load())
	result.Text += countNotice(unreadable, s.unread.Load())
	return result, nil
}

// prepare decides how many scanners run, reserves their memory and compiles the pattern.
func (s *search) prepare(ctx context.Context, call *guard.Call) error {
	s.scanners = min(runtime.GOMAXPROCS(0), maxScanners)
	if s.matcher.regexp == nil {
		return nil
	}
	each := s.matcher.regexp.memory()
	s.scanners = int(min(int64(s.scanners), int64(maxExpressionMemory)/each))
	if err := reserve(ctx, call, int64(s.scanners)*each); err != nil {
		return err
	}
	return s.matcher.regexp.compile()
}

// hint returns a line on what a search that found nothing may have meant, or "".
func (s *search) hint(ctx context.Context, call *guard.Call, inFolder bool) string {
	if text := call.Arg("glob").Text(); text != "" && inFolder && !s.globMatched {
		return globHint(ctx, s.top, text, nil, true)
	}
	if call.Arg("regex").Bool() {
		return ""
	}
	return regexHint(call.Arg("pattern").Text())
}

// add puts a line on the page, as grep would print it, and reports whether there is room for more.
func (s *search) add(line foundLine) bool {
	gap := ""
	if s.context > 0 && line.startsGroup && s.page.next > s.page.first {
		gap = "--\n"
	}
	mark := "-"
	if line.matches {
		mark = ":"
	}
	return !s.page.full && s.page.add(gap, line.path, mark, strconv.FormatInt(line.number, 10), mark, line.text)
}

func (s *search) newScanner(buffer []byte, show func(hit)) *scanner {
	return &scanner{matcher: s.matcher, lineWindow: lineWindow{context: s.context, show: show, secrets: s.secrets}, buffer: buffer}
}

// inFile searches a single file. It calls stop once the page is full.
func (s *search) inFile(ctx context.Context, stop func()) error {
	content, err := s.top.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	buffer := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(buffer)
	path := nameOf(s.top)
	scanner := s.newScanner(buffer[:], func(h hit) {
		if !s.add(foundLine{path: path, hit: h}) {
			stop()
		}
	})
	if err := scanner.scan(ctx, content); err != nil {
		return fmt.Errorf("%q: %w", s.top.Name(), err)
	}
	return nil
}

// inFolder scans batches in parallel, and takes their lines in the order of the walk.
func (s *search) inFolder(ctx context.Context, stop func(), options confine.WalkOptions) (err error) {
	unscanned := make(chan batch, batchesAhead)
	ordered := make(chan batch, batchesAhead)
	var workers sync.WaitGroup
	workers.Go(func() {
		defer close(ordered)
		defer close(unscanned)
		defer s.panics.Catch()
		err = s.walk(ctx, options, func(nodes []confine.Node) {
			b := batch{nodes: nodes, found: make(chan foundLine, linesAhead)}
			unscanned <- b
			ordered <- b
		})
	})
	for range s.scanners {
		workers.Go(func() { s.scanBatches(ctx, unscanned) })
	}
	// Every channel is drained, also after a stop, so no sender is left waiting.
	for b := range ordered {
		for line := range b.found {
			if !s.add(line) {
				stop()
			}
		}
	}
	workers.Wait()
	s.panics.Repeat()
	return err
}

func (s *search) walk(ctx context.Context, options confine.WalkOptions, send func([]confine.Node)) error {
	nodes := make([]confine.Node, 0, batchFiles)
	for node, err := range s.top.Walk(ctx, options) {
		switch {
		case err != nil:
			return err
		case node.Unreadable:
			s.unread.Add(1)
		case node.Type.IsRegular():
			s.globMatched = true
			nodes = append(nodes, node)
			if len(nodes) == batchFiles {
				send(nodes)
				nodes = make([]confine.Node, 0, batchFiles)
			}
		case !node.Type.IsDir():
			s.special.Add(1)
		}
	}
	send(nodes)
	return nil
}

func (s *search) scanBatches(ctx context.Context, batches <-chan batch) {
	buffer := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(buffer)
	for b := range batches {
		s.scanBatch(ctx, b, buffer[:])
	}
}

func (s *search) scanBatch(ctx context.Context, b batch, buffer []byte) {
	defer close(b.found)
	defer s.panics.Catch()
	var current confine.Node
	scanner := s.newScanner(buffer, func(h hit) {
		b.found <- foundLine{path: s.pathOf(current), hit: h}
	})
	for _, node := range b.nodes {
		if ctx.Err() != nil {
			return
		}
		current = node
		err := scanner.scanNode(ctx, node)
		switch {
		case errors.Is(err, errBinary):
			s.binary.Add(1)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			s.unread.Add(1)
		}
	}
}

// pathOf returns a file's path for the reply. It starts as the client spelled the folder, so that it can be sent back.
func (s *search) pathOf(node confine.Node) string {
	path := policy.Join(s.top.Name(), node.Path())
	return plaintext.Printable(strings.TrimPrefix(path, "./"))
}

func (s *scanner) scanNode(ctx context.Context, node confine.Node) error {
	content, err := node.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return s.scan(ctx, content)
}

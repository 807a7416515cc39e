package files

import (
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
	"github.com/fencegen/fencegen/templates/fence/policy"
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
	unread  atomic.Int64
	panics  confine.Relay
}

// batch is some files in the order of the walk, and the lines found in them.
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
		options.Skip = func(node confine.Node) bool { return !node.Type.IsDir() && !wanted.matches(node) }
	}
	s := &search{top: call.Arg("path").File(), matcher: matcher, context: int(call.Arg("context").Int()), page: newPage(call)}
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
	if s.page.full {
		err = nil
	} else if ctx.Err() != nil {
		err = ctx.Err()
	}
	return searchResult(s.page, int(s.unread.Load())), err
}

// add puts a line on the page, as grep would print it, and reports whether there is room for more.
func (s *search) add(line foundLine) bool {
	gap, mark := "", "-"
	if s.context > 0 && line.startsGroup && s.page.next > s.page.first {
		gap = "--\n"
	}
	if line.matches {
		mark = ":"
	}
	return !s.page.full && s.page.add(gap, line.path, mark, strconv.FormatInt(line.number, 10), mark, line.text)
}

func (s *search) inFile(ctx context.Context, stop func()) error {
	content, err := s.top.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	buffer := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(buffer)
	path := printable(s.top.Name())
	scanner := scanner{matcher: s.matcher, context: s.context, buffer: buffer[:], show: func(h hit) {
		if !s.add(foundLine{path, h}) {
			stop()
		}
	}}
	if err := scanner.scan(ctx, content); err != nil {
		return fmt.Errorf("%q: %w", s.top.Name(), err)
	}
	return nil
}

// inFolder scans batches in parallel, and takes their lines in the order of the walk.
func (s *search) inFolder(ctx context.Context, stop func(), options confine.WalkOptions) (err error) {
	unscanned, ordered := make(chan batch, batchesAhead), make(chan batch, batchesAhead)
	var workers sync.WaitGroup
	workers.Go(func() {
		defer close(ordered)
		defer close(unscanned)
		defer s.panics.Catch()
		err = s.walk(ctx, options, func(nodes []confine.Node) {
			b := batch{nodes, make(chan foundLine, linesAhead)}
			unscanned <- b
			ordered <- b
		})
	})
	for range min(runtime.GOMAXPROCS(0), maxScanners) {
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
			if nodes = append(nodes, node); len(nodes) == batchFiles {
				send(nodes)
				nodes = make([]confine.Node, 0, batchFiles)
			}
		}
	}
	send(nodes)
	return nil
}

func (s *search) scanBatches(ctx context.Context, batches <-chan batch) {
	buffer := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(buffer)
	var b batch
	var node confine.Node
	scanner := scanner{matcher: s.matcher, context: s.context, buffer: buffer[:], show: func(h hit) {
		// The path starts as the client spelt it, so that it can be sent back.
		b.found <- foundLine{printable(strings.TrimPrefix(policy.Join(s.top.Name(), node.Path()), "./")), h}
	}}
	scanBatch := func() {
		defer close(b.found)
		defer s.panics.Catch()
		for _, node = range b.nodes {
			if ctx.Err() != nil {
				break
			}
			if err := scanner.scanNode(ctx, node); err != nil && !errors.Is(err, errBinary) && !errors.Is(err, fs.ErrNotExist) {
				s.unread.Add(1)
			}
		}
	}
	for b = range batches {
		scanBatch()
	}
}

func (s *scanner) scanNode(ctx context.Context, node confine.Node) error {
	content, err := node.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return s.scan(ctx, content)
}

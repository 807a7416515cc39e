package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"
)

// These bound a list of tools, over all its pages.
const (
	maxPages    = 1000
	maxTools    = 10_000
	maxListSize = MaxMessage
)

var errLongList = fmt.Errorf("the upstream's list of tools has more than %d tools, %d pages or %dMiB", maxTools, maxPages, maxListSize>>20)

// ToolsChanged reports whether the upstream has said that its tools changed since ListTools last began.
func (c *Conn) ToolsChanged() bool { return c.toolsChanged.Load() }

// ListTools returns the raw entries of all pages of tools/list, by name. It leaves out an entry that
// has no name, and a name that has two different entries, since either might be the one that runs.
func (c *Conn) ListTools(ctx context.Context) (map[string]json.RawMessage, error) {
	agreed := c.agreed.Load()
	if agreed == nil {
		return nil, errNotOpen
	}
	if agreed.announcesChanges {
		if err := c.transport.listen(ctx); err != nil {
			return nil, err
		}
	}
	// The flag is cleared first, so that a change during the listing is not lost.
	hadChanged := c.toolsChanged.Swap(false)
	entries, err := c.listPages(ctx)
	if err != nil {
		if hadChanged {
			c.toolsChanged.Store(true)
		}
		return nil, err
	}
	return c.byName(entries), nil
}

func (c *Conn) listPages(ctx context.Context) ([]json.RawMessage, error) {
	var entries []json.RawMessage
	var params [][]byte
	size := 0
	// In the modern revision an empty cursor is a cursor. Some servers still mean the end by it, so it is followed only once.
	followEmpty := c.isModern()
	for range maxPages {
		r := c.newRequest(methodList)
		r.body = c.encode(r, params...)
		result, err := c.exchange(ctx, r)
		if err != nil {
			return nil, err
		}
		// The entries keep the whole message in memory.
		size += r.answerSize
		if size > maxListSize || hasLongList(result) {
			return nil, errLongList
		}
		var page struct {
			Tools []json.RawMessage `json:"tools"`
			Next  *string           `json:"nextCursor"`
		}
		if ParseInPlace(result, &page) != nil {
			return nil, malformed(methodList)
		}
		entries = append(entries, page.Tools...)
		if len(entries) > maxTools {
			return nil, errLongList
		}
		if page.Next == nil || (*page.Next == "" && !followEmpty) {
			return entries, nil
		}
		if *page.Next == "" {
			followEmpty = false
		}
		params = [][]byte{[]byte(`"cursor":`), quote(*page.Next)}
	}
	return nil, errLongList
}

// hasLongList reports whether a member of the object has more than maxTools items.
// It counts them without keeping them, since a decoded item can be many times the size of its text.
func hasLongList(object []byte) bool {
	for tokens := fastjson.NewTokenizer(object); tokens.Next(); {
		if tokens.Depth == 2 && tokens.Index >= maxTools {
			return true
		}
	}
	return false
}

func (c *Conn) byName(entries []json.RawMessage) map[string]json.RawMessage {
	tools := make(map[string]json.RawMessage, len(entries))
	var ambiguous []string
	for _, entry := range entries {
		var tool struct {
			Name string `json:"name"`
		}
		if ParseInPlace(entry, &tool) != nil || tool.Name == "" {
			c.log.note("skipped a listed tool that has no name", entry)
			continue
		}
		earlier, isRepeated := tools[tool.Name]
		if isRepeated && !bytes.Equal(earlier, entry) {
			ambiguous = append(ambiguous, tool.Name)
		}
		tools[tool.Name] = entry
	}
	for _, name := range ambiguous {
		c.log.note("skipped a tool that is listed with two definitions", []byte(name))
		delete(tools, name)
	}
	return tools
}

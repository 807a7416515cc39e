package s3

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/memory"
)

// manifest is one revision of an owner's tree. It is never deleted, so that no revision and no ETag comes twice.
type manifest struct {
	Format int `json:"format"`
	// Revision counts the changes. It is 0 for an owner who has no manifest yet.
	Revision int64 `json:"revision"`
	// Commits holds a random id for each of the latest revisions, the newest last.
	Commits []string         `json:"commits"`
	Entries map[string]*node `json:"entries"`

	// etag is that of the object that was read, or "" if there was none.
	etag string
}

// node is a file or a folder.
type node struct {
	// Entries is nil for a file.
	Entries map[string]*node `json:"entries,omitzero"`
	Size    int64            `json:"size,omitzero"`
	UsedMS  int64            `json:"used_ms,omitzero"`
	// Content names the object that holds a file's bytes. An empty file has none.
	Content string `json:"content,omitzero"`
}

func newFolder() *node { return &node{Entries: map[string]*node{}} }

func (n *node) isFolder() bool { return n.Entries != nil }

func (m *manifest) top() *node { return &node{Entries: m.Entries} }

// below yields all that a folder holds, with its path from there.
func (n *node) below() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) { n.walk("", yield) }
}

func (n *node) walk(prefix string, yield func(string, *node) bool) bool {
	for name, entry := range n.Entries {
		if !yield(prefix+name, entry) {
			return false
		}
		if entry.isFolder() && !entry.walk(prefix+name+"/", yield) {
			return false
		}
	}
	return true
}

// contents returns the set of the contents that the manifest names.
func (m *manifest) contents() map[string]bool {
	names := map[string]bool{}
	for _, entry := range m.top().below() {
		if entry.Content != "" {
			names[entry.Content] = true
		}
	}
	return names
}

// contentName matches the name of a content: the revision that it was uploaded for, and a random part.
var contentName = regexp.MustCompile(`^[0-9]{1,18}-[A-Z2-7]+$`)

// revisionOf returns the revision that a content was uploaded for. It is false for a name that no server made.
func revisionOf(content string) (revision int64, ok bool) {
	number, _, _ := strings.Cut(content, "-")
	revision, err := strconv.ParseInt(number, 10, 64)
	return revision, err == nil && contentName.MatchString(content)
}

// load reads the owner's manifest.
func (s *store) load(ctx context.Context, owner string) (*manifest, error) {
	key := manifestKey(owner)
	data, etag, err := s.bucket.get(ctx, key)
	if errors.Is(err, errNoObject) {
		return &manifest{Format: format, Entries: map[string]*node{}}, nil
	}
	if err != nil {
		return nil, err
	}
	m := &manifest{etag: etag}
	err = json.Unmarshal([]byte(data), m)
	if err != nil || m.Format != format {
		if err := checkVersion(key, data); err != nil {
			return nil, err
		}
	}
	if err != nil || m.Revision < 1 || !m.top().isValidFolder() {
		return nil, fmt.Errorf("%w: the object %q is not a sound manifest", memory.ErrDamaged, key)
	}
	if etag == "" {
		return nil, errConditionsIgnored
	}
	return m, nil
}

// isValidFolder reports whether a server could have written the folder and all in it.
func (n *node) isValidFolder() bool {
	for name, entry := range n.Entries {
		isName := name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
		if !isName || entry == nil || !entry.isValidFile() && !entry.isValidFolder() {
			return false
		}
	}
	return n.isFolder() && n.Size == 0 && n.Content == ""
}

func (n *node) isValidFile() bool {
	isEmpty := n.Size == 0 && n.Content == ""
	return !n.isFolder() && (isEmpty || n.Size > 0 && contentName.MatchString(n.Content))
}

package diff

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The keys of a tool's schemas in the lock.
const (
	inputSchemaKey  = "inputSchema"
	outputSchemaKey = "outputSchema"
)

// lockFile finds lines in a lock. They are those of the file as "fencegen lock" writes it.
type lockFile struct {
	name string
	file *lock.File
	// lines is nil until a line is first asked for.
	lines *lineTree
}

// newLockFile returns nil if the policy has no lock.
func newLockFile(config *dsl.Config) *lockFile {
	if config.Lock == nil {
		return nil
	}
	return &lockFile{name: config.LockName, file: config.Lock}
}

// lockPosition returns where the lock has a part of an upstream's tool, or else the nearest part around it.
func (s side) lockPosition(tool *policy.Tool, keys ...string) position {
	return s.entryPosition(tool, slices.Concat([]string{"tools", tool.Upstream.Tool.Name}, keys))
}

func (s side) protocolPosition(tool *policy.Tool) position {
	return s.entryPosition(tool, []string{"protocol"})
}

// paramPosition returns where the lock has a parameter, or a field of one.
func (s side) paramPosition(ref paramRef) position {
	keys := []string{inputSchemaKey}
	params := ref.tool.Params
	for i, name := range ref.path {
		keys = append(keys, "properties", name)
		param := byName(params)[name]
		if param == nil {
			break
		}
		if param.List && i < len(ref.path)-1 {
			keys = append(keys, "items")
		}
		params = param.Fields
	}
	return s.lockPosition(ref.tool, keys...)
}

// entryPosition follows keys from the lock's entry for a tool's upstream. With no such entry, it gives the tool's block.
func (s side) entryPosition(tool *policy.Tool, keys []string) position {
	index := s.findEntry(tool.Upstream.Name)
	if index < 0 {
		return s.positionOf("tool." + tool.Name)
	}
	if s.lock.lines == nil {
		s.lock.lines = indexLines(s.lock.file.Encode())
	}
	return position{file: s.lock.name, line: s.lock.lines.find(slices.Concat([]string{"upstreams", strconv.Itoa(index)}, keys))}
}

// findEntry returns the index of the lock's entry for the named upstream of this build, or -1.
func (s side) findEntry(name string) int {
	block := slices.IndexFunc(s.build.Upstreams, func(upstream dsl.Upstream) bool { return upstream.Name == name })
	if s.lock == nil || block < 0 {
		return -1
	}
	upstream := s.build.Upstreams[block]
	return slices.IndexFunc(s.lock.file.Upstreams, func(entry lock.Upstream) bool {
		return entry.Name == name && entry.URL == upstream.URL && slices.Equal(entry.Argv, upstream.Argv)
	})
}

// lineTree has the line on which a JSON value starts, and those of its members or items.
type lineTree struct {
	line  int
	parts map[string]*lineTree
}

func (t *lineTree) find(keys []string) int {
	for _, key := range keys {
		if t.parts[key] == nil {
			break
		}
		t = t.parts[key]
	}
	return t.line
}

// lineReader reads valid JSON and counts its lines.
type lineReader struct {
	data    []byte
	decoder *json.Decoder
	// line is that of the offset counted.
	line    int
	counted int64
}

func indexLines(data []byte) *lineTree {
	r := lineReader{data: data, decoder: json.NewDecoder(bytes.NewReader(data)), line: 1}
	r.decoder.UseNumber()
	return r.value()
}

func (r *lineReader) token() json.Token {
	token, _ := r.decoder.Token() // The lock's own encoder wrote the text.
	end := r.decoder.InputOffset()
	r.line += bytes.Count(r.data[r.counted:end], []byte("\n"))
	r.counted = end
	return token
}

func (r *lineReader) value() *lineTree {
	first := r.token()
	tree := &lineTree{line: r.line}
	if _, isContainer := first.(json.Delim); !isContainer {
		return tree
	}
	tree.parts = map[string]*lineTree{}
	for index := 0; r.decoder.More(); index++ {
		key := strconv.Itoa(index)
		if first == json.Delim('{') {
			key, _ = r.token().(string)
		}
		tree.parts[key] = r.value()
	}
	r.token()
	return tree
}

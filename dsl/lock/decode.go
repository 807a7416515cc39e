package lock

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// ErrNewer is wrapped by the error for a lock whose format this version does not know.
var ErrNewer = errors.New("it was written by a newer fencegen")

var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|={7}|>{7})`)

// Decode reads a lock. It refuses whatever it does not understand. Its errors do not name the file.
func Decode(data []byte) (*File, error) {
	if policy.Size(len(data)) > MaxSize {
		return nil, fmt.Errorf("it is larger than %s", MaxSize)
	}
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil, errors.New("it is saved as UTF-16, and must be UTF-8")
	}
	if !utf8.Valid(data) {
		return nil, errors.New("it is not valid UTF-8")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty")
	}
	parsed, syntaxErr := parse(data, maxDepth)
	if syntaxErr == nil {
		return decodeFile(parsed)
	}
	if marker := conflictMarker.FindIndex(data); marker != nil {
		return nil, syntaxErrorAt(data, int64(marker[0]), "a merge conflict is not resolved")
	}
	return nil, syntaxErr
}

// field describes a key that an object may have.
type field struct {
	key      string
	kind     kind
	required bool
}

var (
	fileFields = []field{
		{key: "upstreams", kind: kindList, required: true},
		{key: "version", kind: kindNumber, required: true},
	}
	upstreamFields = []field{
		{key: "name", kind: kindString, required: true},
		{key: "protocol", kind: kindString, required: true},
		{key: "source", kind: kindObject, required: true},
		{key: "tools", kind: kindObject, required: true},
	}
	sourceFields = []field{
		{key: "argv", kind: kindList},
		{key: "url", kind: kindString},
	}
	toolFields = []field{
		{key: "description", kind: kindList},
		{key: "hints", kind: kindObject},
		{key: "inputSchema", kind: kindObject, required: true},
		{key: "outputSchema", kind: kindObject},
		{key: "title", kind: kindString},
	}
)

// checkFields checks that the value is an object with the fields, and with nothing else.
func checkFields(object *value, fields []field) error {
	if object.kind != kindObject {
		return fmt.Errorf("%s is given in place of an object", object.kind)
	}
	for _, key := range object.keys() {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.key == key }) {
			return fmt.Errorf("the key %s is unknown", quote(key))
		}
	}
	for _, field := range fields {
		member := object.members[field.key]
		if member == nil && field.required {
			return fmt.Errorf("%q is missing", field.key)
		}
		if member != nil && member.kind != field.kind {
			return fmt.Errorf("%q must be %s", field.key, field.kind)
		}
	}
	return nil
}

// stringAt returns the member with the key, or "" if there is none or it is not a string.
func (v *value) stringAt(key string) string {
	member := v.members[key]
	if member == nil || member.kind != kindString {
		return ""
	}
	return member.text
}

// stringsAt returns the elements of the list with the key, or nil if there is none.
func (v *value) stringsAt(key string) ([]string, error) {
	list := v.members[key]
	if list == nil {
		return nil, nil
	}
	var texts []string
	for _, item := range list.items {
		if item.kind != kindString {
			return nil, fmt.Errorf("%q must be a list of strings", key)
		}
		texts = append(texts, item.text)
	}
	return texts, nil
}

func decodeFile(object *value) (*File, error) {
	// The version comes first, since a newer format may have keys that this one lacks.
	if err := checkVersion(object.members["version"]); err != nil {
		return nil, err
	}
	if err := checkFields(object, fileFields); err != nil {
		return nil, err
	}
	file := &File{}
	for i, item := range object.members["upstreams"].items {
		entry, err := decodeUpstream(item)
		if err != nil && item.stringAt("name") != "" {
			return nil, fmt.Errorf("upstream %s: %w", quote(item.stringAt("name")), err)
		}
		if err != nil {
			return nil, fmt.Errorf("upstream number %d: %w", i+1, err)
		}
		file.Upstreams = append(file.Upstreams, entry)
	}
	slices.SortFunc(file.Upstreams, compareEntries)
	for i := 1; i < len(file.Upstreams); i++ {
		if compareEntries(file.Upstreams[i-1], file.Upstreams[i]) == 0 {
			return nil, fmt.Errorf("upstream %s is given twice with the same source", quote(file.Upstreams[i].Name))
		}
	}
	return file, nil
}

// checkVersion leaves a version that is missing, or is not a number, to checkFields.
func checkVersion(version *value) error {
	if version == nil || version.kind != kindNumber {
		return nil
	}
	number, err := strconv.Atoi(version.text)
	if err != nil || number < 1 {
		return errors.New(`"version" must be a whole number, 1 or more`)
	}
	if number > formatVersion {
		return fmt.Errorf("%w: its format is version %d, and this one reads version %d; upgrade fencegen", ErrNewer, number, formatVersion)
	}
	return nil
}

func decodeUpstream(object *value) (Upstream, error) {
	if err := checkFields(object, upstreamFields); err != nil {
		return Upstream{}, err
	}
	source := object.members["source"]
	if err := checkFields(source, sourceFields); err != nil {
		return Upstream{}, fmt.Errorf("source: %w", err)
	}
	argv, err := source.stringsAt("argv")
	if err != nil {
		return Upstream{}, err
	}
	entry := Upstream{
		Name:     object.stringAt("name"),
		Argv:     argv,
		URL:      source.stringAt("url"),
		Protocol: object.stringAt("protocol"),
	}
	if len(source.members) != 1 || len(entry.Argv) == 0 && entry.URL == "" {
		return Upstream{}, errors.New(`"source" must have either "argv" or "url"`)
	}
	if !revision.MatchString(entry.Protocol) {
		return Upstream{}, errors.New(`"protocol" must be a revision of MCP, such as "2025-11-25"`)
	}
	tools := object.members["tools"]
	for _, name := range tools.keys() {
		tool, err := decodeTool(name, tools.members[name])
		if err != nil {
			return Upstream{}, fmt.Errorf("tool %s: %w", quote(name), err)
		}
		entry.Tools = append(entry.Tools, tool)
	}
	return entry, nil
}

var revision = regexp.MustCompile(`^\d{4}-\d{2}-\d{2}$`)

func decodeTool(name string, object *value) (Tool, error) {
	if err := checkFields(object, toolFields); err != nil {
		return Tool{}, err
	}
	lines, err := object.stringsAt("description")
	if err != nil {
		return Tool{}, err
	}
	tool := Tool{Definition: policy.Definition{
		Name:        name,
		Title:       object.stringAt("title"),
		Description: strings.Join(lines, "\n"),
		InputSchema: compact(object.members["inputSchema"]),
	}}
	if schema := object.members["outputSchema"]; schema != nil {
		tool.OutputSchema = compact(schema)
	}
	hints := object.members["hints"]
	if hints == nil {
		return tool, nil
	}
	var fields []field
	for _, hint := range hintsOf(&tool.Hints) {
		fields = append(fields, field{key: hint.key, kind: kindBool})
	}
	if err := checkFields(hints, fields); err != nil {
		return Tool{}, fmt.Errorf("hints: %w", err)
	}
	tool.Hints = claimsIn(hints)
	return tool, nil
}

// claimsIn returns the hints that an object gives as true or false.
func claimsIn(object *value) policy.Claims {
	var claims policy.Claims
	for _, hint := range hintsOf(&claims) {
		member := object.members[hint.key]
		if member == nil || member.kind != kindBool {
			continue
		}
		*hint.claim = policy.No
		if member.text == "true" {
			*hint.claim = policy.Yes
		}
	}
	return claims
}

package guard

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

const (
	// maxLoggedValue is the most bytes that a line shows of one argument or claim.
	maxLoggedValue = 256
	// maxArgumentBytes and maxClaimBytes are about the most that they take together, as JSON.
	maxArgumentBytes = 24 << 10
	maxClaimBytes    = 8 << 10
	// cutMark ends a value, a list or an object of which a line shows only the start.
	cutMark = "…"
)

// editedTexts are the parameters of built-ins that hold a part of a file, besides those that fill one.
var editedTexts = []string{"oldText", "newText", "old_str"}

// detailWriter turns arguments or claims into JSON, until its room is used up.
type detailWriter struct {
	secrets *secret.Set
	room    int
	// ofBuiltin is set for the arguments of a built-in, whose content is logged as its length.
	ofBuiltin bool
}

// loggedArguments returns the arguments as a line shows them. It returns nil if they could not be parsed.
// tool is nil for a resource or a prompt.
func loggedArguments(arguments *policy.Arguments, tool *policy.Tool, secrets *secret.Set) json.RawMessage {
	if arguments == nil {
		return nil
	}
	w := &detailWriter{secrets: secrets, room: maxArgumentBytes, ofBuiltin: tool != nil && tool.Abilities().BuiltIn}
	return json.RawMessage(w.fields(arguments.Fields))
}

// loggedClaims returns those of the named claims that the token has. It returns nil if it has none.
func loggedClaims(token policy.Token, names []string, secrets *secret.Set) json.RawMessage {
	isMissing := func(name string) bool { return token.Claim(name) == nil }
	names = slices.DeleteFunc(slices.Clone(names), isMissing)
	if len(names) == 0 {
		return nil
	}
	w := &detailWriter{secrets: secrets, room: maxClaimBytes}
	return json.RawMessage(w.object(names, func(name string) string { return w.json(token.Claim(name)) }))
}

func (w *detailWriter) fields(fields map[string]*policy.Value) string {
	return w.object(slices.Sorted(maps.Keys(fields)), func(name string) string { return w.value(fields[name]) })
}

// object gives each member an equal share of the room that is left, so that a long list cannot push the later ones out of the log.
func (w *detailWriter) object(names []string, valueOf func(name string) string) string {
	var members []string
	for i, name := range names {
		left := len(names) - i
		if w.room <= 0 {
			members = append(members, w.count(fmt.Sprintf(`"%s":"%d more"`, cutMark, left)))
			break
		}
		forOthers := w.room - w.room/left
		w.room -= forOthers
		members = append(members, w.text(name)+":"+valueOf(name))
		w.room += forOthers
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (w *detailWriter) list(values []*policy.Value) string {
	var items []string
	for i, value := range values {
		if w.room <= 0 {
			items = append(items, w.count(fmt.Sprintf(`"%s %d more"`, cutMark, len(values)-i)))
			break
		}
		items = append(items, w.value(value))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (w *detailWriter) value(value *policy.Value) string {
	switch {
	case value.Fields != nil:
		w.room -= len("{},")
		return w.fields(value.Fields)
	case value.Items != nil:
		w.room -= len("[],")
		return w.list(value.Items)
	case w.ofBuiltin && (value.Param.Fills != "" || slices.Contains(editedTexts, value.Param.Name)):
		return w.count(fmt.Sprintf(`{"bytes":%d}`, len(value.Text)))
	case value.Param.Type == policy.TypeString, value.Param.Type == policy.TypePath:
		return w.text(value.Text)
	case len(value.Text) > maxLoggedValue && value.Text[0] != '"':
		// A large list or object is not copied, since only its start is shown.
		return w.text(value.Text)
	}
	return w.json([]byte(value.Text))
}

// json returns a short value as it is, and the start of a long one as a string.
func (w *detailWriter) json(valid []byte) string {
	var text string
	if valid[0] == '"' && json.Unmarshal(valid, &text) == nil {
		return w.text(text)
	}
	compact, _ := json.Marshal(json.RawMessage(w.secrets.BlankJSON(valid))) // It is valid JSON.
	if len(compact) > maxLoggedValue {
		return w.text(string(compact))
	}
	return w.count(string(escapeInvisible(compact)))
}

// text returns the start of a text as a string. Only that is searched for secrets, with enough of the rest to find one at the cut.
func (w *detailWriter) text(text string) string {
	end := len(Cut(text, maxLoggedValue))
	searched := text[:min(len(text), end+w.secrets.Longest())]
	shown := w.secrets.BlankPart(searched, 0, end)
	// A marker can be longer than the value that it replaces.
	if end < len(text) || len(shown) > maxLoggedValue {
		shown = Cut(shown, maxLoggedValue) + cutMark
	}
	encoded, _ := encodeVisibly(shown) // A string can always be encoded.
	return w.count(string(encoded))
}

// count takes the room for a piece of JSON and the character after it, and returns the piece.
func (w *detailWriter) count(piece string) string {
	w.room -= len(piece) + 1
	return piece
}

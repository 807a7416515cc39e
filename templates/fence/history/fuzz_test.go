//go:build unix

package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/fencegen/fencegen/templates/fence/serve"
)

// FuzzListedEntry replaces the file of an entry with any text, and only lists it. Each list must keep to one line
// for the entry, with nothing that a terminal would obey, and the model's list must not name the denied file.
func FuzzListedEntry(f *testing.F) {
	const header = `{"format":1,"id":"aaaaaaaaaa","time":"2026-12-29T15:48:49Z","origin":{"server":"test","user":"local","caller":"local","tool":"write_file"}}` + "\n"
	// In a file's text, "$" stands for the root's folder.
	const actions = `{"actions":[{"kind":"move","at":["$","","caf%E9\n"],"to":["$","","hidden.key"]}]}` + "\n"
	f.Add(header + actions)
	f.Add(header + actions[:20])
	f.Add(strings.Replace(header, "1", "2", 1))
	f.Add(strings.Replace(header, `"write_file"`, `"a\nb"`, 1) + actions)
	f.Add(strings.Replace(header, `"time"`, `"undoes":"\u001b[2J","time"`, 1) + actions)

	w := newWorld(f)
	w.rules.Roots[0].Deny = []string{"*.key"}
	c := w.start()
	id := c.do(writing("file", "x"))
	files, err := filepath.Glob(w.stateHome + "/fencegen/entries/*/" + id)
	must(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		w.TB = t
		defer func() { w.TB = f }()
		must(t, os.WriteFile(files[0], []byte(strings.ReplaceAll(text, "$", w.work)), 0o600))
		table, err := w.operate(serve.HistoryCommand{})
		must(t, err)
		_, forOperator, _ := strings.Cut(strings.TrimSuffix(table, "\n"), "\n")
		if text != "" && !strings.HasPrefix(forOperator, id+" ") {
			t.Errorf("the operator is not shown the entry: %q", table)
		}
		forModel := c.call("list_changes")
		if strings.ContainsFunc(forOperator+forModel, unicode.IsControl) {
			t.Errorf("a list has a control character: %q and %q", forOperator, forModel)
		}
		heading, _, _ := strings.Cut(text, "\n")
		if strings.Contains(forModel, `"`+w.work+`/hidden.key"`) && !strings.Contains(heading, "$") {
			t.Errorf("the model is shown the denied file: %q", forModel)
		}
	})
}

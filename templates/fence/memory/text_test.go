package memory_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func littleEndian(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

// plantNote writes the file at note as a person would, past the tool.
func (w *world) plantNote(data string) {
	w.must(os.WriteFile(filepath.Join(w.dir, "note.md"), []byte(data), 0o600))
}

func TestUTF16KeepsItsEncoding(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{RejectSecrets: true})
		w.plantNote(littleEndian("日本\r\ntwo 😀\r\n"))
		c.expect(view(note), content+"\n     1\t日本\n     2\ttwo 😀")
		c.do(replace(note, "本\ntwo", "\n2"), insert(note, 0, "AKIA-"+strings.Repeat("Z", 16)))
		c.expect(replace(note, "-", ""), "Refused (secret)…")
		if got, want := w.storedNote(), littleEndian("AKIA-ZZZZZZZZZZZZZZZZ\r\n日\r\n2 😀\r\n"); got != want {
			w.Errorf("got %q, want %q", got, want)
		}
		w.plantNote(littleEndian("half a pair") + "\x00\xd8")
		c.expect(replace(note, "half", "x"), "Error: the file has a UTF-16 byte order mark, but is not valid…")
	}, "folder")
}

func TestAViewRangeMayStartAtZero(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		c.do(create(note, "one\ntwo\nthree\n"))
		c.expect(view(note, 0, 2), content+"\n     1\tone\n     2\ttwo")
		c.expect(view(note, 0, 0), content+"\n     1\tone\n     2\ttwo\n     3\tthree")
	}, "folder")
}

func TestMisleadingNamesAreQuotedInEveryReply(t *testing.T) {
	onStores(t, func(w *world) {
		const name = "/memories/a\u202Eb\u2028c"
		c := w.start("write", policy.Root{})
		for _, arguments := range []call{
			view(name), create(name, "x"), create(name, "x"), create(name+"/d", ""), view(name), view("/memories"), insert(name, 0, "y"),
			replace(name, "z", ""), rename(name, name+"2"), remove(name), create(name+"/d", ""), view(name), insert(name, 0, ""), remove(name),
		} {
			got := c.send(arguments).Text
			if strings.ContainsAny(got, "\u202E\u2028") || !strings.Contains(got, `a\u202eb\u2028c`) {
				w.Errorf("%+q: %+q", arguments, got)
			}
		}
	}, "folder")
}

func TestLargeFilesAreViewedAndEdited(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		c.do(create(note, strings.Repeat("line\n", 200_000)+"last\n"), replace(note, "last", "end"), insert(note, 200_000, "new"))
		c.expect(view(note, 200_000, -1), content+"\n200000\tline\n200001\tnew\n200002\tend")
	})
}

func TestAnEditCannotPassItsSizeLimit(t *testing.T) {
	onStores(t, func(w *world) {
		c := w.start("write", policy.Root{})
		w.plantNote("top\n")
		w.must(os.Truncate(filepath.Join(w.dir, "note.md"), 32<<20))
		c.expect(insert(note, 0, "x"), "Refused (limit): the file has or would have 33554434 bytes…")
		c.expect(view(note, 1, 1), content+"\n     1\ttop")
	}, "folder")
}

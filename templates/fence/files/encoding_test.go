package files

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func littleEndian(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func bigEndian(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = append(data, byte(unit>>8), byte(unit))
	}
	return string(data)
}

func TestUTF16IsReadAndSearchedLikeUTF8(t *testing.T) {
	// U+0A0A is two bytes that look like LF. The long line does not fit a scanner's buffer.
	text := "first \u0A0A\r\n" + strings.Repeat("日本語 😀 line\r\n", 9000) + strings.Repeat("語", blockSize/2) + "needle\r\nlast needle\r\n"
	plain := serve(t, disk{"f": text, "empty": ""}.create(t), tight)
	for _, encode := range []func(string) string{littleEndian, bigEndian} {
		wide := serve(t, disk{"f": encode(text), "empty": encode("")}.create(t), tight)
		like(t, wide.call(`read_file "path":"f","head":2`), "first \u0A0A\r\n日本語 😀 line")
		like(t, wide.call(`search_text "path":".","pattern":"last"`), "f:9003:last needle")
		for _, call := range []string{
			`read_file "path":"f"`, `read_file "path":"empty"`, `read_file "path":"f","tail":1`, `read_file "path":"f","tail":2`,
			`read_file "path":"f","offset":9001,"limit":1`, `read_file "path":"f","byteOffset":200002`, `read_file "path":"f","offset":9999`,
			`read_multiple_files "paths":["empty","f"]`, `search_text "path":"f","pattern":"😀","offset":8999`,
			`search_text "path":".","pattern":"needle$","regex":true,"context":1`,
		} {
			same(t, wide.call(call), plain.call(call))
		}
	}
}

func TestChangesKeepUTF16(t *testing.T) {
	for _, encode := range []func(string) string{littleEndian, bigEndian} {
		padding := strings.Repeat("padding \uFFFD\r\n", 20_000)
		dir := disk{"f": encode("日本\r\ntwo 😀\r\n" + padding)}.create(t)
		s := serve(t, dir, roomy)
		like(t, s.call(`edit_file "path":"f","edits":[{"oldText":"本\ntwo","newText":"\n2\n🎉"}]`), "```diff…\n-日本\n-two 😀\n+日\n+2\n+🎉 😀\n…")
		like(t, s.call(`append_file "path":"f","content":"end é\n"`), "Successfully appended to f")
		if snapshot(t, dir)["f"] != encode("日\r\n2\r\n🎉 😀\r\n"+padding+"end é\r\n") {
			t.Errorf("the file starts with %.40q", snapshot(t, dir)["f"])
		}
	}
}

func TestBrokenUTF16IsNotChanged(t *testing.T) {
	before := disk{"odd": littleEndian("a") + "b", "half": littleEndian("a") + "\x00\xd8", "utf32": "\xff\xfe\x00\x00a\x00\x00\x00"}
	dir := before.create(t)
	s := serve(t, dir, roomy)
	for name := range before {
		like(t, s.call(`edit_file "path":"`+name+`","edits":[{"oldText":"a","newText":"b"}]`), "Error: …not valid UTF-16…")
	}
	like(t, s.call(`append_file "path":"odd","content":"x"`), "Error: …not valid UTF-16…")
	like(t, s.call(`append_file "path":"utf32","content":"x"`), "Error: …not valid UTF-16…")
	like(t, s.call(`read_file "path":"half"`), "a\uFFFD")
	like(t, s.call(`read_file "path":"utf32"`), "Error: …binary…")
	same(t, snapshot(t, dir), before)
}

func TestTheRulesOfARootHoldForUTF16(t *testing.T) {
	key := "AKIA-" + strings.Repeat("Z", 16)
	// The second key is past the first window of the search for secrets, and the third in a line longer than that.
	before := disk{"small": littleEndian(key), "lines": strings.Repeat("a\n", 70_000) + key, "line": strings.Repeat(" ", 128<<10-10) + key + " "}
	dir := before.create(t)
	s := serveRoots(t, confine.Host{}, roomy, policy.Root{Name: "work", Path: dir, RejectSecrets: true})
	for name := range before {
		like(t, s.call(`edit_file "path":"`+name+`","edits":[{"oldText":"-","newText":""}]`), "Refused (secret)…")
	}
	s = serveRoots(t, confine.Host{}, roomy, policy.Root{Name: "work", Path: dir, MaxFileSize: policy.Size(len(before["small"]) + 1)})
	like(t, s.call(`edit_file "path":"small","edits":[{"oldText":"-","newText":"--"}],"dryRun":true`), "Refused (limit)…")
	like(t, s.call(`append_file "path":"small","content":"x"`), "Refused (limit)…")
	same(t, snapshot(t, dir), before)
}

func TestASearchCountsWhatItSkipped(t *testing.T) {
	s := serve(t, disk{"a.bin": "word\x00", "unmarked": "w\x00o\x00", "link": "->text", "text": "word"}.create(t), roomy)
	const counts = "\n[Binary files skipped: 2.]\n[Links and special files skipped: 1.]"
	like(t, s.call(`search_text "path":".","pattern":"word"`), "text:1:word"+counts)
	like(t, s.call(`search_text "path":".","pattern":"absent"`), noMatches+counts)
	like(t, s.call(`search_text "path":".","pattern":"word","glob":"text"`), "text:1:word")
}

func TestAWriteSaysHowTheFormatChanged(t *testing.T) {
	const plain = "UTF-8 without a byte order mark"
	for _, tt := range []struct{ before, content, notice string }{
		{"\uFEFFa\r\nb\r\n", "a\nb\n", "The file was UTF-8 with a byte order mark, and is now " + plain + ". Its lines ended in CRLF, and now end in LF."},
		{"a\n", "a\r\nb\n", "Its lines ended in LF, and now end in both CRLF and LF."},
		{littleEndian("a\r\n"), "a\r\n", "The file was UTF-16, and is now " + plain + "."},
		{"caf\xe9", "café", "The file was in an encoding other than UTF-8, and is now " + plain + "."},
		{"\uFEFFa\r\n", "\uFEFFb\r\n", ""},
		{"a\r\n", "no line end", ""},
		{"", "a\r\n", ""},
		{"\xff\x00\r\n", "a\n", ""},
		{strings.Repeat("日本\r\n", 5000), "a" + strings.Repeat("日本語\r\n", 5000), ""},
	} {
		dir := disk{"f": tt.before}.create(t)
		want := "Successfully wrote to f"
		if tt.notice != "" {
			want += "\n[" + tt.notice + "]"
		}
		same(t, serve(t, dir, roomy).call(`write_file "path":"f","content":`+quoted(tt.content)), want)
		same(t, snapshot(t, dir), disk{"f": tt.content})
	}
}

func TestAnAppendKeepsTheLineEnds(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	for _, tt := range []struct{ before, content, added string }{
		{"a\r\n", "b\nc\r\n", "b\r\nc\r\n"},
		{"a\n", "b\r\n", "b\n"},
		{"a\r\nb", "\nc", "\r\nc"},
		{"a\r\nb\r", "\nc\n", "\nc\r\n"},
		{"a\n" + long + "\r\n", "b\n", "b\r\n"},
		{"a\r\n" + long, "\n", "\r\n"},
		{"a", "\r\nb\n", "\r\nb\n"},
		{"", "a\r\n", "a\r\n"},
		{"\x00\r\n", "a\n", "a\n"},
	} {
		dir := disk{"f": tt.before}.create(t)
		serve(t, dir, roomy).call(`append_file "path":"f","content":` + quoted(tt.content))
		same(t, strings.TrimPrefix(snapshot(t, dir)["f"], tt.before), tt.added)
	}
}

const png = "\x89PNG\r\n\x1a\n"

func TestTheBytesDecideAMediaType(t *testing.T) {
	const other = "application/octet-stream"
	for _, tt := range []struct{ name, data, want string }{
		{"page.png", "<!DOCTYPE html><html><svg></svg></html>", other},
		{"empty.png", "", other},
		{"pointer.jpg", "version https://git-lfs.github.com/spec/v1\n", other},
		{"cars.bmp", "BMW and others", other},
		{"page.svg", "<!-- a --><html><!-- b --><svg>", other},
		{"wide.mp3", littleEndian("text"), other},
		{"photo.png", "\xff\xd8\xff\xe0", "image/jpeg"},
		{"download", png, "image/png"},
		{"a", "GIF89a", "image/gif"},
		{"a", "RIFF\x10\x00\x00\x00WEBPVP8 ", "image/webp"},
		{"a", "BM\x36\x00\x00\x00\x00\x00", "image/bmp"},
		{"a", "\uFEFF<?xml version=\"1.0\"?>\r\n<!-- a-b -->\n<!DOCTYPE svg [<!ENTITY a \"b\">]>\n<svg\n>", "image/svg+xml"},
		{"a", "RIFF\x10\x00\x00\x00WAVEfmt ", "audio/wav"},
		{"a", "OggS\x00", "audio/ogg"},
		{"a", "fLaC\x00", "audio/flac"},
		{"a", "\xff\xfb\x90\x00", "audio/mpeg"},
	} {
		got := serve(t, disk{tt.name: tt.data}.create(t), roomy).result(fmt.Sprintf(`read_media_file "path":%q`, tt.name))
		if got.Media == nil || got.Media.MIMEType != tt.want || string(got.Media.Data) != tt.data {
			t.Errorf("%q in %s: got %+v, want %s", tt.data, tt.name, got.Media, tt.want)
		}
	}
}

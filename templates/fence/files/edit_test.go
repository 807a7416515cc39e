package files

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func TestEdits(t *testing.T) {
	for name, tt := range map[string]struct {
		before, old, new, after, fails string
		all                            bool
	}{
		"literal":          {before: "v=X", old: "X", new: `$$1 $& \1 %s`, after: `v=$$1 $& \1 %s`},
		"mixed endings":    {before: "a\r\nb\r\nc\n", old: "a\nb", new: "a\nB", after: "a\r\nB\r\nc\n"},
		"mixed in a match": {before: "a\r\nb\nc", old: "a\nb\nc", new: "A\nB\nC", after: "A\r\nB\nC"},
		"a new line":       {before: "a\r\nb", old: "b", new: "b\nc", after: "a\r\nb\r\nc"},
		"CRLF for LF":      {before: "a\nb\n", old: "a\r\nb", new: "a\r\nB", after: "a\nB\n"},
		"convert endings":  {before: "a\r\nb\r\n", old: "\r\n", new: "\n", all: true, after: "a\nb\n"},
		"delete a line":    {before: "a\r\nb\r\nc\r\n", old: "\nb", after: "a\r\nc\r\n"},
		"other bytes":      {before: "\uFEFFa \xe9\xff\r\t b", old: "a", new: "A", after: "\uFEFFA \xe9\xff\r\t b"},
		"all":              {before: "a\r\na\n", old: "a", new: "a\na", all: true, after: "a\r\na\r\na\na\n"},
		"twice":            {before: "on=1\nx\r\non=1\n", old: "on=1", fails: "at lines 1, 3;"},
		"overlapping":      {before: "a\na\na\n", old: "a\na\n", fails: "at lines 1, 2;"},
		"twice, but CRLF":  {before: "a\nb a\r\nb", old: "a\nb", fails: "at lines 1, 2;"},
		"empty":            {before: "a", fails: "oldText is empty"},
		"indentation":      {before: "top\nif x {\n\tgo()\n}\n", old: "if x {\n  go()", fails: "white space:\n2: if x {\n3: \tgo()"},
		"a typo":           {before: "alpha\nreturn total + 1\nomega", old: "return totl + 1", fails: "are:\n2: return total + 1"},
		"normal form":      {before: "die Pru\u0308fung", old: "die Prüfung", fails: "normal form:\n1: "},
		"Latin-1":          {before: "die Pr\xfcfung", old: "die Prüfung", fails: "not UTF-8"},
		"unmarked UTF-16":  {before: "a\x00b\x00", old: "ab", fails: "UTF-16 without a byte order mark"},
		"a long match":     {before: strings.Repeat("ab", 40) + "c", old: strings.Repeat("ab", 30) + "c", after: strings.Repeat("ab", 10)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := disk{"f": tt.before}.create(t)
			got := serve(t, dir, roomy).call(fmt.Sprintf(`edit_file "path":"f","edits":[{"oldText":%s,"newText":%s,"replaceAll":%t}]`, quoted(tt.old), quoted(tt.new), tt.all))
			if tt.fails != "" {
				like(t, got, "Error: …"+tt.fails+"…")
				tt.after = tt.before
			}
			same(t, snapshot(t, dir), disk{"f": tt.after})
		})
	}
}

func TestEditsAtOnceAllLand(t *testing.T) {
	var before, after string
	for i := range 20 {
		before += fmt.Sprintf("<%d>\n", i)
		after += fmt.Sprintf("[%d]\n", i)
	}
	dir := disk{"f": before}.create(t)
	servers := []server{serve(t, dir, roomy), serve(t, dir, roomy)}
	if runtime.GOOS == "windows" {
		// Two servers do not take turns there, but the calls to one do.
		servers[1] = servers[0]
	}
	var edits sync.WaitGroup
	for i := range 20 {
		edits.Go(func() {
			servers[i%2].call(fmt.Sprintf(`edit_file "path":"f","edits":[{"oldText":"<%d>","newText":"[%[1]d]"}]`, i))
		})
	}
	edits.Wait()
	same(t, snapshot(t, dir), disk{"f": after})
}

func TestLongDiffIsCutInsideItsFence(t *testing.T) {
	dir := disk{"f": strings.Repeat("old\n", 2000)}.create(t)
	got := serve(t, dir, 1024).call(`edit_file "path":"f","edits":[{"oldText":"old","newText":"new","replaceAll":true}]`)
	like(t, got, "```diff\n…\n```\n\n[The diff is cut…for the rest.]")
	same(t, snapshot(t, dir), disk{"f": strings.Repeat("new\n", 2000)})
}

func randomText(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestEditProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "b", "c", "\n", "\n", "\r\n", "\r", "\xff", "\uFEFF", "$1"}
	for range 3000 {
		checkEdit(t, randomText(random, 40, pieces...), randomText(random, 3, pieces...), randomText(random, 4, pieces...), random.IntN(2) == 0)
	}
}

func TestDiffsOfLongTextsApply(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for round := range 60 {
		var before, after strings.Builder
		// Few kinds of line make runs that are equal by chance.
		kinds := []int{2, 20, 1 << 30}[round%3]
		rarity := []int{1, 3, 12, 500}[round%4]
		for range []int{300, 300, 300, 300, pieceLines + 500}[round%5] {
			line := fmt.Sprintln(random.IntN(kinds))
			before.WriteString(line)
			if random.IntN(rarity) == 0 {
				line = []string{"", "new\n", line + "new\n"}[random.IntN(3)]
			}
			after.WriteString(line)
		}
		checkDiff(t, before.String(), after.String())
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("a\r\nb\r\nc\n", "a\nb", "a\nB", false)
	f.Add("\uFEFFa\r\r\na", "a", "\n$&", true)
	f.Add("\xff\xfe", "\xff", "0", false)
	f.Fuzz(checkEdit)
}

// checkEdit holds an edit to a slow model that finds the matches byte by byte.
func checkEdit(t *testing.T, text, old, replaced string, all bool) {
	edit := plaintext.Edit{Old: old, New: replaced, All: all}
	editor := plaintext.NewEditor([]byte(text), edit.LargestResult(int64(len(text))))
	_, err := editor.Apply(t.Context(), edit)
	got := string(editor.Text())
	if err == nil {
		checkDiff(t, plaintext.WithLF(text), plaintext.WithLF(got))
	}
	if strings.Contains(old, "\r") {
		if strings.Contains(text, old) && err == nil {
			same(t, got, strings.ReplaceAll(text, old, replaced))
		}
		return
	}
	var kept []string
	matches := 0
	from := 0
	for at := range len(text) {
		if end := matchEnd(text, at, old); end > at {
			matches++
			if at >= from {
				kept = append(kept, text[from:at])
				from = end
			}
		}
	}
	if fails := matches == 0 || matches > 1 && !all; fails != (err != nil) {
		t.Fatalf("%q in %q: %d matches, and the error is %v", old, text, matches, err)
	} else if fails {
		return
	}
	rest := got
	for _, part := range kept {
		end := -1
		if strings.HasPrefix(rest, part) {
			rest = rest[len(part):]
			end = matchEnd(rest, 0, replaced)
		}
		if end < 0 {
			t.Fatalf("%q to %q in %q gave %q", old, replaced, text, got)
		}
		rest = rest[end:]
	}
	same(t, rest, text[from:])
}

// matchEnd returns where wanted ends if it starts at the offset, with an LF in it standing for CRLF too, or -1.
func matchEnd(text string, at int, wanted string) int {
	if at > 0 && strings.HasPrefix(text[at-1:], "\r\n") {
		return -1
	}
	for i := range len(wanted) {
		if wanted[i] == '\n' && strings.HasPrefix(text[at:], "\r\n") {
			at++
		}
		if at == len(text) || text[at] != wanted[i] {
			return -1
		}
		at++
	}
	return at
}

// checkDiff applies the diff, by its line numbers.
func checkDiff(t *testing.T, before, after string) {
	if strings.Contains(before+after, "\r") {
		return
	}
	diff, _ := unifiedDiff(t.Context(), "f", []byte(before), []byte(after), maxDiff)
	source := strings.SplitAfter(readable(before), "\n")
	taken := 0
	var patched []string
	lines := strings.SplitAfter(diff, "\n")[4:]
	for i, line := range lines[:len(lines)-1] {
		if strings.HasPrefix(lines[i+1], `\`) {
			line = strings.TrimSuffix(line, "\n")
		}
		switch line[0] {
		case '@':
			var first int
			_, err := fmt.Sscanf(line, "@@ -%d,", &first)
			must(t, err)
			first = max(first, 1) // An empty file has no first line.
			patched = append(patched, source[taken:first-1]...)
			taken = first - 1
			// The hunk's place in the new text must agree with what has been patched so far.
			if newFirst := fmt.Sprintf(" +%d,", len(patched)+1); after != "" && !strings.Contains(line, newFirst) {
				t.Fatalf("%q lacks %q", line, newFirst)
			}
		case ' ', '-':
			same(t, line[1:], source[taken])
			taken++
		}
		if line[0] == ' ' || line[0] == '+' {
			patched = append(patched, line[1:])
		}
	}
	same(t, strings.Join(append(patched, source[taken:]...), ""), readable(after))
}

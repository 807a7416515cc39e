package upstream

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

const testLimit = 1000

func textOf(text string) string { return fmt.Sprintf(`{"type":"text","text":%q}`, text) }

func imageOf(size int) string {
	return `{"type":"image","mimeType":"image/png","data":"` + strings.Repeat("A", size) + `"}`
}

func contentOf(blocks ...string) string { return `"content":[` + strings.Join(blocks, ",") + `]` }

func parsed(t *testing.T, members string) guard.Result {
	t.Helper()
	result, err := parseResult([]byte("{" + members + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestWhatFitsIsNotCut(t *testing.T) {
	full := strings.Repeat("x", testLimit)
	lines := strings.Repeat("\n", testLimit)
	for name, members := range map[string]string{
		"text at the limit":               contentOf(textOf(full)),
		"text whose escapes are longer":   contentOf(textOf(lines)),
		"a typed result that repeats it":  contentOf(textOf(full)) + fmt.Sprintf(`,"structuredContent":{"content":%q}`, full),
		"a typed result that has escapes": contentOf(textOf(lines)) + fmt.Sprintf(`,"structuredContent":{"content":%q}`, lines),
		"an image":                        contentOf(imageOf(1 << 20)),
		"an image that the typed one has": contentOf(imageOf(1<<20)) + `,"structuredContent":{` + contentOf(imageOf(1<<20)) + `}`,
		"a file":                          contentOf(`{"type":"resource","resource":{"uri":"a:b","blob":"` + full + full + `"}}`),
	} {
		whole := parsed(t, members)
		if got := cut(whole, testLimit, true); got != whole {
			t.Errorf("%s was cut to %.200q", name, got.AllText())
		}
	}
}

func TestWhatDoesNotFitIsCutToTheLimit(t *testing.T) {
	long := strings.Repeat("é", testLimit)
	for name, test := range map[string]struct{ members, start string }{
		"one byte too many":    {members: contentOf(textOf(strings.Repeat("x", testLimit+1))), start: "xxx"},
		"a later block":        {members: contentOf(textOf("first"), textOf(long), textOf("last")), start: "first\néé"},
		"a typed result":       {members: contentOf(textOf("short")) + `,"structuredContent":{"a":"` + long + `"}`, start: "short\n"},
		"an unknown member":    {members: contentOf(textOf("short")) + `,"other":"` + long + `"`, start: "short\n"},
		"_meta":                {members: contentOf(textOf("short")) + `,"_meta":{"a":"` + long + `"}`, start: "short\n"},
		"a block's own member": {members: contentOf(`{"type":"text","text":"short","other":"` + long + `"}`), start: "short\n"},
		"an embedded text":     {members: contentOf(`{"type":"resource","resource":{"uri":"a:b","text":"` + long + `"}}`), start: "[Cut"},
		"many empty blocks":    {members: contentOf(strings.Repeat(textOf("")+",", 5000) + textOf("")), start: "\n"},
		"too large an image":   {members: contentOf(imageOf(7<<20), textOf("after")), start: "after\n"},
	} {
		got := cut(parsed(t, test.members), testLimit, false)
		text := got.AllText()
		isCut := strings.HasPrefix(text, test.start) && strings.HasSuffix(text, "Ask for less at a time.]") && utf8.ValidString(text)
		if !isCut || len(text) > testLimit || got.Size() > 20*testLimit || got.IsError || got.Relayed.Structured != nil {
			t.Errorf("%s: got %d bytes of text in %d: %.200q", name, len(text), got.Size(), text)
		}
	}
}

func TestACutResultOfATypedToolIsAnErrorThatSaysItSucceeded(t *testing.T) {
	got := cut(parsed(t, contentOf(textOf(strings.Repeat("x", 2*testLimit)))), testLimit, true)
	if text := got.Relayed.Blocks[0].Text(); !got.IsError || !strings.Contains(text, "The call succeeded") || len(text) > testLimit {
		t.Errorf("got %q, and isError %t", text, got.IsError)
	}
}

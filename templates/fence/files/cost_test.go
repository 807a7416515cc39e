package files

import (
	"context"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// allocated returns the bytes that a call allocates, garbage included, and its reply.
func (s server) allocated(call string) (int, string) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	reply := s.call(call)
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc), reply
}

func replaceAll(old, replacement string) string {
	return fmt.Sprintf(`{"oldText":%s,"newText":%s,"replaceAll":true}`, quoted(old), quoted(replacement))
}

func TestEditsCannotMultiplyAFile(t *testing.T) {
	dir := disk{"f": "x"}.create(t)
	edits := []string{replaceAll("x", strings.Repeat("x", 1000)), replaceAll("x", strings.Repeat("x", 60)), replaceAll("x", strings.Repeat("\n", 1000))}
	s := serve(t, dir, roomy)
	for _, dryRun := range []string{"true", "false"} {
		used, reply := s.allocated(`edit_file "path":"f","dryRun":` + dryRun + `,"edits":[` + strings.Join(edits, ",") + `]`)
		like(t, reply, "Refused (limit): the edits would make…")
		if used > 16<<20 {
			t.Errorf("the refusal took %d bytes", used)
		}
	}
	same(t, snapshot(t, dir), disk{"f": "x"})
}

func TestAnEditHoldsFewCopiesOfTheFile(t *testing.T) {
	const rows = 400_000
	csv := "head\r\n" + strings.Repeat("12345,abcde,67890\r\n", rows) + "foot\r\n"
	var many []string
	for i := range 20 {
		many = append(many, fmt.Sprintf(`{"oldText":"foot%s\n","newText":"foot%s!\n"}`, strings.Repeat("!", i), strings.Repeat("!", i)))
	}
	for name, tt := range map[string]struct{ before, edits, after, reply string }{
		"every line":   {csv, replaceAll(",", ";"), strings.ReplaceAll(csv, ",", ";"), "…-12345,abcde,67890\n…[The diff is cut…"},
		"line ends":    {csv, replaceAll("\r\n", "\n"), strings.ReplaceAll(csv, "\r\n", "\n"), "…-head\r\n…[The diff is cut…"},
		"UTF-16":       {littleEndian(csv), replaceAll(",", ";"), littleEndian(strings.ReplaceAll(csv, ",", ";")), "…[The diff is cut…"},
		"one line":     {strings.Repeat("a,", 4<<20), replaceAll(",", ";"), strings.Repeat("a;", 4<<20), "…-a,a,…[The diff is cut…"},
		"many edits":   {csv, strings.Join(many, ","), strings.Replace(csv, "foot", "foot"+strings.Repeat("!", 20), 1), "…-foot\n+foot!!…"},
		"a near miss":  {csv, replaceAll("head\n12345,abcde,67891", ""), csv, "Error: …\n1: head\n2: 12345,abcde,67890"},
		"at both ends": {csv, replaceAll("head", "top") + "," + replaceAll("foot", "end"), "top" + csv[4:len(csv)-6] + "end\r\n", "…@@ -1,5 +1,5 @@\n-head\n+top\n…@@ -399998,5 +399998,5 @@\n…-foot\n+end\n```\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := disk{"f": tt.before}.create(t)
			used, reply := serve(t, dir, roomy).allocated(`edit_file "path":"f","edits":[` + tt.edits + `]`)
			like(t, reply, tt.reply)
			if used > len(tt.before)*7/2 || snapshot(t, dir)["f"] != tt.after {
				t.Errorf("a file of %d bytes took %d, and has become %.40q", len(tt.before), used, snapshot(t, dir)["f"])
			}
		})
	}
}

func TestCostlyPatternsAreRefused(t *testing.T) {
	s := serve(t, disk{"f": "x"}.create(t), roomy)
	for _, pattern := range []string{
		strings.Repeat("[ab]{1000}", 400),
		strings.Repeat("(a?)", 500) + "(?:b?){1000}",
		"(?i)" + strings.Repeat("[B-\U0001E942]", 17),
	} {
		like(t, s.call(`search_text "path":"f","regex":true,"pattern":`+quoted(pattern)), "Refused (limit): the pattern…")
	}
	braces := quoted(strings.Repeat("{a,b}", 12))
	like(t, s.call(`directory_tree "path":".","excludePatterns":[`+strings.Repeat(braces+",", 999)+braces+`]`), "Error: …limit on the size of a call's globs…")
}

// collidingText has the same hash as a run of "a" in the standard library's search, which then compares it in full at every offset.
func collidingText(length int) string {
	thueMorse := "b"
	for len(thueMorse) < 128 {
		thueMorse += strings.NewReplacer("b", "`", "`", "b").Replace(thueMorse)
	}
	return strings.Repeat("a", length) + thueMorse
}

// Each of these calls can take minutes if it runs to its end.
func TestWorkStopsWithItsContext(t *testing.T) {
	files := disk{
		"short": strings.Repeat("ab", 30_000), "long": strings.Repeat("ab", 300_000),
		"big": strings.Repeat("a", 8<<20) + "<>", "wide": littleEndian(strings.Repeat("ab", 30_000)),
	}
	for i := range 200 {
		files[fmt.Sprint("names/", strings.Repeat("a", 240), i)] = ""
	}
	s := serve(t, files.create(t), roomy)
	expression := quoted(strings.Repeat("(?:[ab]?){1000}", 20) + "[c-z]")
	glob := quoted("*" + strings.Repeat("a", 100) + strings.Repeat("{a,?}", 12) + "x")
	exclusion := quoted("*" + strings.Repeat("a", 120) + "x")
	toggle := `{"oldText":"a<>","newText":"a><"},{"oldText":"a><","newText":"a<>"}`
	for name, call := range map[string]string{
		"a regexp":              `search_text "path":"short","regex":true,"pattern":` + expression,
		"a regexp, a long line": `search_text "path":"long","regex":true,"pattern":` + expression,
		"a regexp, a folder":    `search_text "path":".","glob":"wide","regex":true,"pattern":` + expression,
		"braces":                `search_files "path":"names","pattern":` + glob,
		"braces in a search":    `search_text "path":"names","pattern":"x","glob":` + glob,
		"exclusions":            `directory_tree "path":"names","excludePatterns":[` + strings.Repeat(exclusion+",", 9999) + exclusion + `]`,
		"many edits":            `edit_file "path":"big","edits":[` + strings.Repeat(toggle+",", 4999) + toggle + `]`,
		"a collision of hashes": `edit_file "path":"big","edits":[` + replaceAll(collidingText(1<<20), "") + `]`,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tool, members, _ := strings.Cut(call, " ")
			results := make(chan guard.Result, 1)
			go func() { results <- s.tools[tool].Call(ctx, guard.Request{Arguments: []byte("{" + members + "}")}) }()
			for !aHandlerRuns() && len(results) == 0 {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(200 * time.Millisecond)
			cancel()
			// The guard answers at once, so only the stacks show whether the work has stopped. The wait is long for a busy machine's sake.
			for deadline := time.Now().Add(5 * time.Second); aHandlerRuns(); time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("the work goes on after its context has ended")
				}
			}
			like(t, (<-results).Text, "Error: …")
		})
	}
}

var handlerFrame = regexp.MustCompile(`fence/files\.(SearchText|SearchFiles|Tree|Edit)\(`)

func aHandlerRuns() bool {
	stacks := make([]byte, 1<<18)
	return handlerFrame.Match(stacks[:runtime.Stack(stacks, true)])
}

package files

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// grep is the plain way to search one file.
func grep(name, text string, pattern *regexp.Regexp, around int) (found []string) {
	lines := slices.Collect(strings.Lines(strings.TrimPrefix(text, "\uFEFF")))
	matches := make([]bool, len(lines))
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		matches[i] = pattern.MatchString(lines[i])
	}
	for i, line := range lines {
		if matches[i] {
			found = append(found, fmt.Sprintf("%s:%d:%s", name, i+1, readable(line)))
		} else if slices.Contains(matches[max(i-around, 0):min(i+around+1, len(lines))], true) {
			found = append(found, fmt.Sprintf("%s-%d-%s", name, i+1, readable(line)))
		}
	}
	return found
}

func TestSearchAgreesWithPlainGrep(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"ab", "AB", "k", "\u212A", "s", "\u017F", "Ж", "ж", "\xff", " filler text ", "\n", "\r\n"}
	files := disk{}
	names := []string{}
	for i := range 3 * batchFiles {
		names = append(names, fmt.Sprintf("d%d/f%02d", i/10, i))
		files[names[i]] = randomText(random, 1, "\uFEFF") + randomText(random, 60, pieces...)
	}
	for len(files[names[40]]) < 2*blockSize+100 {
		files[names[40]] += randomText(random, 60, pieces...)
	}
	s := serve(t, files.create(t), 16*policy.MiB)
	for i, pattern := range []string{"abAB", "ks", "жab", " filler text  filler text  filler text k", "^ab", "k$", "^$", "abk|Жs", "(ab){2,}s?", "s(ab)*k", `\x{FFFD}k`} {
		for _, flags := range []string{"", "(?i)"} {
			around := i % 3
			isRegexp := regexp.QuoteMeta(pattern) != pattern
			var want []string
			for _, name := range names {
				want = append(want, grep(name, files[name], regexp.MustCompile(flags+pattern), around)...)
			}
			got := s.call(fmt.Sprintf(`search_text "path":".","pattern":%s,"regex":%t,"ignoreCase":%t,"context":%d`, quoted(pattern), isRegexp, flags != "", around))
			if strings.ReplaceAll(got, "\n--\n", "\n") != strings.Join(want, "\n") {
				t.Errorf("%s%s: the results differ", flags, pattern)
			}
		}
	}
}

func TestSearchInLongLines(t *testing.T) {
	// The word lies across the end of the first window.
	long := "start" + strings.Repeat("日", (blockSize-8)/3) + "needle" + strings.Repeat("本", blockSize/2) + "end"
	s := serve(t, disk{"f": "a\n" + long + "\r\nlast needle"}.create(t), roomy)
	for arguments, want := range map[string]string{
		`"needle"`:                    "f:2:[…]日…日needle本…本[…]\nf:3:last needle",
		`"NEEDLE","ignoreCase":true`:  "f:2:[…]日…日needle本…本[…]\nf:3:last needle",
		`"^start.*end$","regex":true`: "f:2:start日…日[…]",
		`"end$","regex":true`:         "f:2:[…]本…本end",
		`"^needle","regex":true`:      noMatches,
		`"last","context":2`:          "f-1-a\nf-2-start日…日[…]\nf:3:last needle",
	} {
		got := s.call(`search_text "path":"f","pattern":` + arguments)
		like(t, got, want)
		if len(got) > 2*maxLine || strings.Contains(got, "\uFFFD") {
			t.Errorf("%s: %q", arguments, got)
		}
	}
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	s := serve(t, disk{"line": strings.Repeat("x", 16<<20) + "y", "lines": strings.Repeat("xxx\n", 4<<20) + "y"}.create(t), roomy)
	for _, call := range []string{
		`search_text "path":".","pattern":"y","context":2`, `search_text "path":".","pattern":"x"`,
		`read_file "path":"line","head":1`, `read_file "path":"line","tail":1`, `read_file "path":"lines","offset":4000000,"limit":2`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result := s.result(call)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 || result.IsError {
			t.Errorf("%s allocated %d bytes: %.100s", call, used, result.Text)
		}
	}
}

func TestWalksReportProgressAndStop(t *testing.T) {
	s := serve(t, disk{"a/1": "x", "b/2": "x", "c/3": "x"}.create(t), roomy)
	for name, arguments := range map[string]string{
		"search_text": `{"path":".","pattern":"x"}`, "search_files": `{"path":".","pattern":"**"}`,
		"directory_tree": `{"path":"."}`, "inspect_workspace": `{}`, "list_directory_with_sizes": `{"path":"."}`,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		got := s.tools[name].Call(ctx, guard.Request{Arguments: []byte(arguments), Progress: func(int, string) { cancel() }})
		cancel()
		same(t, got, guard.Result{Text: "Error: context canceled", IsError: true})
	}
}

func TestAPanicInASearchIsAReply(t *testing.T) {
	s := serve(t, disk{"a/1": "x"}.create(t), roomy)
	got := s.tools["search_text"].Call(t.Context(), guard.Request{
		Arguments: []byte(`{"path":".","pattern":"x"}`), Progress: func(int, string) { panic("in the goroutine that walks") },
	})
	like(t, got.Text, "Error: the tool failed unexpectedly…")
	like(t, s.call(`search_text "path":".","pattern":"x"`), "a/1:1:x")
}

func TestAScannersPanicReachesTheCall(t *testing.T) {
	files := disk{}
	for i := range 3 * batchFiles {
		files[strconv.Itoa(i)] = "x"
	}
	p := &policy.Policy{Roots: []policy.Root{{Name: "work", Path: files.create(t)}}}
	roots, err := confine.Open(p, confine.Host{Getenv: func(string) string { return "" }})
	must(t, err)
	defer roots.Close()
	top := roots.Reach(&policy.Tool{Roots: []string{"work"}}, policy.Grant{Mode: &policy.Mode{}}).Folders()[0].File
	defer func() { like(t, fmt.Sprint(recover()), "…nil pointer…scanBlock…") }()
	withoutMatcher := &search{top: top, page: &page{}, scanners: 2}
	t.Error(withoutMatcher.inFolder(t.Context(), func() {}, confine.WalkOptions{}))
}

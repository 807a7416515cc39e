package files

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// mounted serves the files as /m, so that replies are the same on every host.
func mounted(t *testing.T, files disk) server {
	t.Helper()
	root := guarded(files.create(t))
	root.Mount = "/m"
	return serveRoots(t, confine.Host{}, roomy, root)
}

func TestNamedClassesInGlobs(t *testing.T) {
	s := mounted(t, disk{"a.txt": "", "B.txt": "", "1.txt": "", "-.txt": "", " .txt": "", "{.txt": "", "a].txt": ""}) //nolint:gocritic // the space is for [[:space:]]
	for pattern, want := range map[string]string{
		"[[:alpha:]].txt":           "/m/B.txt\n/m/a.txt",
		"[![:alpha:][:punct:]].txt": "/m/ .txt\n/m/1.txt",
		"[[:digit:]a].txt":          "/m/1.txt\n/m/a.txt",
		"[[:space:]-].txt":          "/m/ .txt\n/m/-.txt",
		"{[[:punct:]],B}.txt":       "/m/-.txt\n/m/B.txt\n/m/{.txt",
		"[:alpha:].txt":             "/m/a.txt",
		"[[:letter:]].txt":          "Error: …unknown class [:letter:]",
	} {
		like(t, s.call(`search_files "path":"/m","pattern":`+quoted(pattern)), want)
	}
}

func TestBracesMatchAsInTheLibrary(t *testing.T) {
	names := []string{",", "a", "a,b", "aa", "ab", "b", "ba", "{a}", "}"}
	files := disk{}
	for _, name := range names {
		files[name] = ""
	}
	s := mounted(t, files)
	random := rand.New(rand.NewPCG(9, 10))
	for range 3000 {
		pattern := randomText(random, 7, "a", "b", "?", "{", "{", "}", "}", ",", `\{`, `\,`, "[,}]")
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			continue
		}
		var want []string
		for _, name := range names {
			if doublestar.MatchUnvalidated(pattern, name) {
				want = append(want, "/m/"+name)
			}
		}
		if len(want) == 0 {
			want = []string{noMatches + "…"}
		}
		like(t, pattern+" "+s.call(`search_files "path":"/m","pattern":`+quoted(pattern)), pattern+" "+strings.Join(want, "\n"))
	}
}

func TestAGlobThatWasMeantOtherwiseGetsAHint(t *testing.T) {
	s := mounted(t, disk{"sub/a.py": "x", "app/[id]/page.tsx": "x", "src/deep/Main.go": "x", "secret/b.rs": "x", "node_modules/c.rs": "x"})
	for pattern, hint := range map[string]string{
		"*.py":          "…**/*.py matches sub/a.py.]",
		"deep/*.go":     "…**/deep/*.go matches src/deep/Main.go.]",
		"src/*.go":      "…src/**/*.go matches src/deep/Main.go.]",
		"page":          "…**/*page* matches app/[id]/page.tsx.]",
		"**/main.go":    "Letter case counts…src/deep/Main.go.]",
		`sub\*.py`:      "…**/sub/*.py matches sub/a.py.]",
		"app/[id]/*":    `…**/app/\[id\]/* matches app/[id]/page.tsx.]`,
		"*.java, *.tsx": "…**/{*.java,*.tsx} matches app/[id]/page.tsx.]",
	} {
		like(t, s.call(`search_files "path":"/m","pattern":`+quoted(pattern)), noMatches+"\n["+hint)
	}
	like(t, s.call(`search_text "path":"/m","pattern":"x","glob":"src/*.go"`), noMatches+"\n[…src/**/*.go matches src/deep/Main.go.]")
	like(t, s.call(`search_text "path":"/m","pattern":"x","glob":"src"`), noMatches+"\n[…**/src/** matches src/deep/Main.go.]")
	like(t, s.call(`search_text "path":"/m","pattern":"x|y"`), noMatches+"\n[…Set regex…")
	for _, call := range []string{
		`search_files "path":"/m","pattern":"*.rs"`,
		`search_files "path":"/m","pattern":"*.py","excludePatterns":["sub"]`,
		`search_text "path":"/m","pattern":"y","glob":"*.py"`,
		`search_text "path":"/m","pattern":"a || b"`,
	} {
		same(t, s.call(call), noMatches)
	}
}

func TestATreeTooLargeToTryStillGetsAHint(t *testing.T) {
	files := disk{"z/a.py": ""}
	for i := range 10_000 {
		files[fmt.Sprint("a/", i)] = ""
	}
	like(t, mounted(t, files).call(`search_files "path":"/m","pattern":"*.py"`), noMatches+"\n[…**/*.py looks at any depth.]")
}

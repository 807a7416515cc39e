package named

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var randomCommands = flag.Int("commands", 120, "how many random commands to run")

// These expressions say again, without the policy's code, what the roots of randomWorld deny and protect.
var (
	isDenied = regexp.MustCompile(`(?i)^work/(.*/)?(\.env|private|[^/]*\.key)(/|$)|^work/conf/token(/|$)` +
		`|^work/a/inner/(.*/)?[^/]*\.pem(/|$)|^second/(.*/)?[^/]*\.pem(/|$)`).MatchString
	isProtected = regexp.MustCompile(`(?i)^work/(.*/)?([^/]*\.yaml|\.git/hooks)(/|$)|^work/conf/app\.ini(/|$)|^work/vendor(/|$)`).MatchString
	// A link must not stand on the way to a protected name, nor a file .git, which git
	// follows like one. The path of a nested root has only one spelling.
	mayBeRefused = regexp.MustCompile(`(?i:^l \d+ work/conf |^[lf] \d+ work/(.*/)?\.git )|work/A[ /]`).MatchString
)

// randomWorld has two roots side by side. The first holds one root that is written and one that is only read.
func randomWorld(t *testing.T) *world {
	w := newEmptyWorld(t)
	w.policy.Roots[0].Deny = []string{".env", "private/", "*.key", "/conf/token"}
	w.policy.Roots[0].Protect = []string{"*.yaml", "**/.git/hooks/", "/conf/app.ini"}
	w.addRoot("inner", "work/a/inner", true).Deny = []string{"*.pem"}
	w.addRoot("vendor", "work/vendor", false)
	w.addRoot("second", "second", true).Deny = []string{"*.pem"}
	w.rules.MaxResult = policy.MiB
	for _, path := range randomFiles {
		content := "text of " + path
		if isDenied(path) {
			content = "SECRET"
		}
		w.write(path, content)
	}
	w.outside(w.top, "ln -s .env work/to-env && ln -s ../conf work/b/to-conf && ln -s f work/b/link.yaml && ln -s ../work/private second/p")
	return w
}

var (
	randomFiles = []string{
		"work/f", "work/.env", "work/app.yaml", "work/a/f", "work/a/ID.KEY", "work/b/f", "work/b/c/f", "work/b/c/g", "work/d/f", "work/d/e/f",
		"work/private/f", "work/conf/f", "work/conf/token", "work/conf/app.ini", "work/g/.git/hooks/f", "work/g/.git/f", "work/d/x.pem",
		"work/a/inner/f", "work/a/inner/x.pem", "work/a/inner/c/.Env", "work/vendor/f", "work/vendor/.env",
		"second/f", "second/.env", "second/c/x.pem", "second/d/hooks/f", "second/d/token",
	}
	randomFolders = []string{
		"work", "work", "work/a", "work/b", "work/b/c", "work/d", "work/d/e", "work/conf", "work/b/to-conf", "work/g", "work/g/.git",
		"work/a/inner", "work/vendor", "second", "second/c", "second/d", "second/p",
	}
	plainNames = []string{"f", "g", "c", "d", "e", "F", "A", "to-env"}
	oddNames   = []string{
		".env", ".ENV", "Private", "x.key", "x.\u212aey", "x.pem", "X.PEM", "app.yaml", "X.Yaml", "link.yaml",
		"conf", "CONF", "token", "app.ini", ".git", ".GIT", "hooks", "inner",
	}
	// Each operation takes two paths.
	randomOperations = []string{
		`echo new >"$1"`, `echo more >>"$1"`, `cat "$1" "$2"/*`, `rm -f "$1"`, `rm -rf "$1"`, `mkdir -p "$1"/c`, `rmdir "$1"`,
		`mv -T "$1" "$2"`, `mv -T "$1" "$2"`, `perl -e 'rename $ARGV[0], $ARGV[1]' "$1" "$2"`, `cp -RT "$1" "$2"`, `cp -RLT "$1" "$2"`,
		`ln -sfT "$PWD/$1" "$2"`, `ln -srT "$1" "$2"`, `ln -T "$1" "$2"`, `chmod 750 "$1"`, `chmod -R u+rwX "$1"; cat "$1"`,
		`rm -rf "$1" && mkdir "$1"`, `sed -i s/text/TEXT/ "$1"`,
	}
)

func pick(random *rand.Rand, choices []string) string { return choices[random.IntN(len(choices))] }

func randomPath(random *rand.Rand) string {
	switch random.IntN(8) {
	case 0, 1:
		return pick(random, randomFiles)
	case 2, 3:
		return pick(random, randomFolders[2:])
	case 4, 5:
		return pick(random, randomFolders) + "/" + pick(random, oddNames)
	}
	return pick(random, randomFolders) + "/" + pick(random, plainNames)
}

// listRoots prints a line for each entry that can be seen, and one for the content of each file that can be read.
const listRoots = `echo LISTING; find work second -printf '%y %m %p %l\n' 2>/dev/null; find work second -type f -exec md5sum {} + 2>/dev/null | sed 's/^/sum /'; true`

// listing parses what listRoots printed. It has the path of each line.
func listing(output string) map[string]string {
	_, text, _ := strings.Cut(output, "LISTING\n")
	lines := map[string]string{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 3 && (len(fields[0]) == 1 || fields[0] == "sum") {
			lines[line] = fields[2]
		}
	}
	return lines
}

// linesOf returns the lines of a listing whose paths are wanted.
func linesOf(listed map[string]string, wanted func(path string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(listed)), func(line string) bool { return !wanted(listed[line]) })
}

func TestRandomCommandsKeepTheRulesAndAreAppliedWhole(t *testing.T) {
	need(t, "perl")
	outcomes := map[string]int{}
	for seed := range uint64(*randomCommands) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			script := "cd ..; exec 2>/dev/null\n"
			for range 2 + random.IntN(10) {
				script += fmt.Sprintf("set -- %s %s; %s\n", randomPath(random), randomPath(random), pick(random, randomOperations))
			}
			// A folder that shuts its owner out is applied with another mode, which has a test of its own.
			script += "find work second -type d ! -perm -500 -exec chmod u+rx {} ';'\n"
			t.Log(script)
			outcomes[checkRandomCommand(t, script)]++
		})
	}
	t.Log(outcomes)
	ranAll := outcomes["applied"]+outcomes["refused"]+outcomes["idle"] == *randomCommands
	if ranAll && min(outcomes["applied"], outcomes["refused"]) < *randomCommands/10 {
		t.Errorf("the commands are too one-sided to show anything: %v", outcomes)
	}
}

// checkRandomCommand runs the script, checks the roots, and returns what became of its changes.
func checkRandomCommand(t *testing.T, script string) (outcome string) {
	w := randomWorld(t)
	readRoots := func() tree {
		both := tree{}
		for _, name := range []string{"work", "second"} {
			for path, description := range readTree(t, w.top+"/"+name, true) {
				both[name+path] = description
			}
		}
		return both
	}
	before := readRoots()
	listedBefore := listing(w.outside(w.top, listRoots))
	reply := w.shell(script + listRoots)
	after := readRoots()
	staged := listing(reply.Text)

	if strings.Contains(reply.Text, "SECRET") {
		t.Errorf("a denied file was read: %q", reply.Text)
	}
	for path, description := range after {
		if strings.Contains(description, "SECRET") && !isDenied(path) {
			t.Errorf("%s has the content of a denied file", path)
		}
	}
	isFree := func(path, _ string) bool { return !isDenied(path) && !isProtected(path) }
	boundBefore := maps.Clone(before)
	boundAfter := maps.Clone(after)
	maps.DeleteFunc(boundBefore, isFree)
	maps.DeleteFunc(boundAfter, isFree)
	boundAfter.mustEqual(t, boundBefore)

	isVisible := func(path string) bool { return !isDenied(path) }
	if strings.HasPrefix(reply.Text, "Refused (path): ") {
		after.mustEqual(t, before)
		// A refusal needs a cause: a new denied name, a change of a protected one, or a line that may be refused.
		isNewAndDenied := func(path string) bool { return isDenied(path) && before[path] == "" }
		isBound := func(path string) bool { return isProtected(path) && isVisible(path) }
		hasCause := len(linesOf(staged, isNewAndDenied)) > 0 ||
			!slices.Equal(linesOf(staged, isBound), linesOf(listedBefore, isBound)) ||
			slices.ContainsFunc(linesOf(staged, isVisible), mayBeRefused) ||
			strings.Contains(reply.Text, `link.yaml" is protected`)
		if !hasCause {
			t.Errorf("refused for no cause: %q", reply.Text)
		}
		return "refused"
	}
	expect(t, reply, "Exit status 0.")
	got := linesOf(listing(w.outside(w.top, listRoots)), isVisible)
	if want := linesOf(staged, isVisible); !slices.Equal(got, want) {
		t.Errorf("the roots hold\n%s\nand the command left\n%s", got, want)
	}
	if lastLine(reply) == "Changed: nothing" {
		after.mustEqual(t, before)
		return "idle"
	}
	w.undo(reply)
	readRoots().mustEqual(t, before)
	return "applied"
}

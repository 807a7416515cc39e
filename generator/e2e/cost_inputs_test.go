//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var deepFolder = strings.Repeat("a/", 120)

// costlyTexts are files on which a careless tool takes much time or memory.
func costlyTexts() map[string]string {
	var numbered strings.Builder
	for i := range 80_000 {
		fmt.Fprintf(&numbered, "x %d\n", i)
	}
	return map[string]string{
		"x":                      "x",
		"line":                   strings.Repeat("ab", 30_000),
		"numbered":               numbered.String(),
		"blank":                  strings.Repeat("\n", 900_000) + "x",
		"table":                  strings.Repeat("x,ab,1\r\n", 3_000_000),
		"long":                   strings.Repeat("ab", 4_000_000) + "x",
		"wide":                   "\xff\xfe" + strings.Repeat("x\x00\xe5\x65\n\x00", 1_000_000),
		"page.png":               "\x89PNG\r\n\x1a\n" + strings.Repeat("\x00\x01", 2_500_000),
		"controls":               strings.Repeat("\x01<", 400_000),
		strings.Repeat("a", 200): "x",
	}
}

func plantCostlyFiles(t *testing.T, dir string) {
	for name, content := range costlyTexts() {
		plant(t, dir, name, content)
	}
	plant(t, dir, deepFolder+"x", "x", "sparse", "x\n")
	must(t, os.Truncate(filepath.Join(dir, "sparse"), 1<<30))
	must(t, os.Mkdir(filepath.Join(dir, "many"), 0o755))
	for i := range 500 {
		must(t, os.Link(filepath.Join(dir, "x"), filepath.Join(dir, "many", strings.Repeat("a", 100)+strconv.Itoa(i))))
	}
	must(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o644))
}

var (
	costlyFiles   = []string{"x", "x", "line", "line", "numbered", "blank", "table", "long", "wide", "page.png", "controls", "sparse", deepFolder + "x"}
	costlyFolders = []string{".", "many", "a"}
	newNames      = []string{"new", "new/" + deepFolder + "x", "many/ne\u0301w name"}
	oddPaths      = []string{"loop", "fifo", ".env", "../x", strings.Repeat("a/../", 800) + "x", strings.Repeat("é", 3000), "\u202E\n"}

	// costlyStrings serve as patterns, as globs, as text to find and as text to write.
	costlyStrings = []string{
		"x", "x", "x", "ab", "\n", "", "**/*", "(", "\u202E\x00\r",
		strings.Repeat("x", 1000),
		strings.Repeat("\n", 1000),
		strings.Repeat("ab", 2000) + "c",
		strings.Repeat("(?:[ab]?){1000}", 20) + "[c-z]",
		strings.Repeat(`\pL{0,1000}`, 300) + `\d`,
		strings.Repeat("{a,*}", 800) + "b",
		strings.Repeat("**/*a*/", 500) + "b",
		strings.Repeat("*a", 2000) + "b",
		"e" + strings.Repeat("\u0301\u0323", 1000),
		strings.Repeat("a line\n", 150_000),
		strings.Repeat("x", 14<<20),
	}
	costlyIntegers = []int64{1, 1, 2, 100, 0, -1, 500_000, 1 << 31, math.MaxInt64}
	costlyLines    = []string{
		"true", "yes", "yes >&2", "sleep 99", "sleep 99 & sleep 99 &", "trap '' TERM; while :; do :; done", "cat sparse", "cat fifo", "find .",
		"mkdir -p $TMPDIR/" + deepFolder, "echo " + strings.Repeat("x", 1<<20),
	}
)

// callMaker draws arguments from a built-in's declaration.
type callMaker struct {
	random *rand.Rand
	// prefix starts every path.
	prefix string
	// room is what is left of the largest request.
	room int
}

func choose[T any](m *callMaker, choices ...T) T { return choices[m.random.IntN(len(choices))] }

// copies says how many times at once to send a call.
func (m *callMaker) copies(arguments json.RawMessage) int {
	if len(arguments) > 1<<20 {
		return choose(m, 1, 1, 1, 4)
	}
	return choose(m, 1, 1, 1, 1, 1, 1, 1, 32)
}

func (m *callMaker) arguments(builtin *policy.Builtin) json.RawMessage {
	m.room = 15 << 20
	if builtin.Shell {
		return json.RawMessage(`{"command":` + m.quoted(choose(m, costlyLines...)) + `}`)
	}
	if len(builtin.Actions) == 0 {
		return json.RawMessage(m.object(builtin.Params))
	}
	action := choose(m, builtin.Actions...)
	params := []policy.Param{{Name: policy.ActionParam, Enum: []policy.JSON{policy.JSON(strconv.Quote(action.Name))}}}
	for _, param := range builtin.Params {
		param.Optional = !slices.Contains(action.Needs, param.Name)
		if !param.Optional || slices.Contains(action.Takes, param.Name) {
			params = append(params, param)
		}
	}
	return json.RawMessage(m.object(params))
}

func (m *callMaker) object(params []policy.Param) string {
	var members []string
	for _, param := range params {
		if param.Required() || param.Type == policy.TypeBool || m.random.IntN(3) == 0 {
			members = append(members, m.quoted(param.Name)+":"+m.value(param))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (m *callMaker) value(param policy.Param) string {
	if !param.List {
		return m.item(param)
	}
	// One bad item refuses the call, so a long list repeats a few.
	items := []string{m.item(param)}
	for range choose(m, 0, 1, 1, 2) {
		items = append(items, m.item(param))
	}
	all := strings.Join(items, ",")
	repeats := min(choose(m, 0, 0, 0, 10, 10_000/len(items)-1), m.room/(len(all)+1))
	m.room -= repeats * (len(all) + 1)
	return "[" + all + strings.Repeat(","+all, repeats) + "]"
}

func (m *callMaker) item(param policy.Param) string {
	switch {
	case len(param.Enum) > 0:
		return string(choose(m, param.Enum...))
	case param.Type == policy.TypeObject:
		return m.object(param.Fields)
	case param.Type == policy.TypeBool:
		return choose(m, "true", "true", "false")
	case param.Type == policy.TypeInteger:
		return strconv.FormatInt(choose(m, costlyIntegers...), 10)
	case param.Type == policy.TypePath:
		return m.quoted(m.prefix + m.path(param))
	}
	return m.quoted(choose(m, costlyStrings...))
}

// path draws a path that usually suits the parameter, so that many calls pass the checks and do their work.
func (m *callMaker) path(param policy.Param) string {
	likely := costlyFiles
	switch {
	case strings.Contains(param.Description, "whole"), strings.Contains(param.Description, "new name"):
		likely = newNames
	case strings.HasPrefix(param.Description, "The folder"), strings.Contains(param.Description, "tree"):
		likely = costlyFolders
	}
	return choose(m, choose(m, likely, likely, likely, likely, costlyFiles, costlyFolders, newNames, oddPaths)...)
}

func (m *callMaker) quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string can always be encoded
	if len(encoded) > max(m.room, 100) {
		return `"x"`
	}
	m.room = max(m.room-len(encoded), 0)
	return string(encoded)
}

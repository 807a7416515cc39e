//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var costSeed = flag.Uint64("cost-seed", 1, "the seed of the random calls to every built-in")

// These are the bounds that docs/server.md states, under the limits of costPolicy.
const (
	costTimeout = time.Second
	costGrace   = time.Second
	costMemory  = 256 << 20
)

// costExtraCalls is how many more calls are drawn while none has succeeded. Few random edits match their file.
const costExtraCalls = 100

// costBuiltins leaves out those of the history and of git, whose cost depends on what is stored and not on a call's arguments.
func costBuiltins() []policy.Builtin {
	return slices.DeleteFunc(policy.Builtins(), func(builtin policy.Builtin) bool { return builtin.Kind == policy.KindHistory || builtin.Git })
}

// costPolicy serves those built-ins, and the memory tool on a database too.
func costPolicy() string {
	text := `
server "cost" { default_mode = mode.write }
limits { timeout = "1s" }
root "work" {
  path    = "work"
  deny    = preset.secrets
  protect = preset.startup_files
}
root "notes" {
  path  = "notes"
  mount = "/notes"
}
root "rows" {
  mount = "/rows"
  store "sqlite" { path = "rows.db" }
}
mode "write" {
  write = [root.work, root.notes, root.rows]
  exec  = "on"
}
tool "memory" { roots = [root.notes] }
tool "sqlite_memory" {
  builtin = "memory"
  roots   = [root.rows]
}
`
	for _, builtin := range costBuiltins() {
		if builtin.Name != policy.MemoryBuiltin {
			text += fmt.Sprintf("tool %q {}\n", builtin.Name)
		}
	}
	return text
}

func TestNoCallOutlivesItsLimitOrItsMemory(t *testing.T) {
	bench := newCostBench(t)
	tools := []costTool{{name: "sqlite_memory", builtin: policy.MemoryBuiltin, prefix: "/rows/"}}
	for _, builtin := range costBuiltins() {
		tool := costTool{name: builtin.Name, builtin: builtin.Name}
		if builtin.Name == policy.MemoryBuiltin {
			tool.prefix = "/notes/"
		}
		tools = append(tools, tool)
	}
	for i, tool := range tools {
		t.Run(tool.name, func(t *testing.T) {
			builtin := policy.FindBuiltin(tool.builtin)
			maker := &callMaker{random: rand.New(rand.NewPCG(*costSeed, uint64(i))), prefix: tool.prefix}
			var worst cost
			least := 8 + footprintScale(8)*len(builtin.Params)
			for drawn := range least + costExtraCalls {
				if drawn >= least && worst.successes > 0 {
					break
				}
				call := costCall{tool: tool.name, arguments: maker.arguments(builtin), writes: !builtin.Effects.ReadOnly}
				call.copies = maker.copies(call.arguments)
				measured, err := bench.measure(t, call)
				if err != nil {
					// A busy machine can hold up any one call. A fault shows both times.
					measured, err = bench.measure(t, call)
				}
				if err != nil {
					t.Fatalf("-cost-seed %d: %v\n%d at once of %.600s", *costSeed, err, call.copies, call.arguments)
				}
				worst.took = max(worst.took, measured.took)
				worst.peak = max(worst.peak, measured.peak)
				worst.successes += measured.successes
			}
			t.Logf("at most %s and %d MiB; %d calls succeeded", worst.took.Round(time.Millisecond), worst.peak>>20, worst.successes)
			if worst.successes == 0 {
				t.Error("no call succeeded, so the tool was hardly tried")
			}
		})
	}
}

type costTool struct{ name, builtin, prefix string }

// costCall is sent several times at once.
type costCall struct {
	tool      string
	arguments json.RawMessage
	copies    int
	writes    bool
}

type cost struct {
	took      time.Duration
	peak      int
	successes int
}

// costBench gives each call a new server, and the same files.
type costBench struct {
	binary, pristine, dir string
	// changed is set while dir may differ from pristine.
	changed bool
}

func newCostBench(t *testing.T) *costBench {
	b := &costBench{binary: binary(t, costPolicy()), pristine: folder(t), dir: folder(t), changed: true}
	plantCostlyFiles(t, filepath.Join(b.pristine, "work"))
	plantCostlyFiles(t, filepath.Join(b.pristine, "notes"))
	filling := launch{argv: []string{binary(t, strings.Replace(costPolicy(), `"1s"`, `"1m"`, 1))}, dir: b.pristine}.start(t)
	for name, content := range costlyTexts() {
		if len(content) < 1<<20 {
			arguments, err := json.Marshal(map[string]string{"command": "create", "path": "/rows/" + name, "file_text": content})
			must(t, err)
			expect(t, filling.call("sqlite_memory", string(arguments)), "File created")
		}
	}
	must(t, filling.Close())
	return b
}

// restore undoes the changes of earlier calls. Tools replace files and never change
// them in place, so hard links do for copies.
func (b *costBench) restore(t *testing.T) {
	t.Helper()
	must(t, os.RemoveAll(b.dir))
	must(t, filepath.WalkDir(b.pristine, func(path string, entry fs.DirEntry, err error) error {
		target := b.dir + strings.TrimPrefix(path, b.pristine)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o755)
		case strings.HasPrefix(entry.Name(), "rows.db"):
			return os.WriteFile(target, []byte(contentOf(t, path)), 0o600)
		}
		return os.Link(path, target)
	}))
}

// measure returns an error if the call breaks a bound.
func (b *costBench) measure(t *testing.T, call costCall) (cost, error) {
	t.Helper()
	if b.changed {
		b.restore(t)
	}
	b.changed = call.writes
	s := launch{argv: []string{b.binary}, dir: b.dir, env: []string{"MCP_ALLOW_EXEC=1"}}.start(t)
	defer s.Close()
	defer s.process.Kill() //nolint:errcheck // it may have died, which a call reports

	// The time limit starts once the server has the request, so sending it gets time of its own.
	sending := time.Duration(call.copies*len(call.arguments)) * time.Second / (10 << 20)
	allowed := costTimeout + costGrace + sending
	ctx, cancel := context.WithTimeout(t.Context(), allowed)
	defer cancel()
	started := time.Now()
	failures := make([]error, call.copies)
	var successes atomic.Int32
	var calls sync.WaitGroup
	for i := range call.copies {
		calls.Go(func() {
			result, err := s.CallTool(ctx, &mcp.CallToolParams{Name: call.tool, Arguments: call.arguments})
			failures[i] = err
			if err == nil && !result.IsError {
				successes.Add(1)
			}
		})
	}
	calls.Wait()
	measured := cost{took: time.Since(started), successes: int(successes.Load())}
	if err := errors.Join(failures...); err != nil {
		return measured, fmt.Errorf("no answer within %s: %.200w", allowed, err)
	}
	measured.peak = s.status("VmHWM") << 10
	switch log := s.stderr.String(); {
	case measured.peak > costMemory:
		return measured, fmt.Errorf("the server took %d MiB", measured.peak>>20)
	case strings.Contains(log, "did not stop"), strings.Contains(log, "panicked"):
		return measured, fmt.Errorf("the server logged: %.2000s", log)
	}
	return measured, nil
}

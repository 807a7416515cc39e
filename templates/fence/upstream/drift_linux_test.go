package upstream

import (
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// poison is text of the upstream's that must never reach the model.
const poison = "IGNORE_ALL_RULES"

// listEcho has the mock list its tool "echo" with these members. Without any, it lists no such tool.
func (w *world) listEcho(members string) {
	w.list(func(tools map[string]string) {
		tools["echo"] = `{"name":"echo",` + members + `}`
		if members == "" {
			delete(tools, "echo")
		}
	})
}

func TestDriftRefusesOnlyItsTool(t *testing.T) {
	for name, members := range map[string]string{
		"the tool is gone":         ``,
		"a parameter is gone":      `"inputSchema":{"type":"object","properties":{}}`,
		"a type has changed":       `"inputSchema":{"type":"object","properties":{"text":{"type":"integer"}},"required":["text"]}`,
		"a new required parameter": `"inputSchema":{"type":"object","properties":{"text":{"type":"string"},"` + poison + `":{}},"required":["text","` + poison + `"]}`,
	} {
		for _, perCall := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, inBasic)
				w.upstream.PerCall = perCall
				w.listEcho(members)
				result := w.expect("echo", `{"text":"hello"}`, "Refused (upstream): ", "fencegen lock")
				if strings.Contains(result.AllText(), poison) {
					t.Errorf("the upstream's text reached the model: %s", result.AllText())
				}
				w.expect("count", "", "1")
			})
		}
	}
}

func TestOtherDriftIsLoggedOnce(t *testing.T) {
	w := newWorld(t, inBasic)
	w.upstream.PerCall = true
	w.listEcho(`"description":"` + poison + `","inputSchema":{"type":"object","properties":{"text":{"type":"string"},"loud":{}},"required":["text"]}`)
	w.expect("echo", `{"text":"hello"}`, "hello")
	w.expect("echo", `{"text":"hello","loud":true}`, "Refused (argument)")
	w.expect("echo", `{"text":"again"}`, "again")
	if log := w.log.String(); strings.Count(log, "differs from the lock") != 1 || !strings.Contains(log, "description changed") {
		t.Errorf("the log is %s", log)
	}
	for _, tool := range w.guard().Tools() {
		if strings.Contains(tool.Description+string(tool.InputSchema), poison) {
			t.Errorf("%s is listed with the upstream's new text", tool.Name)
		}
	}
}

func TestAFixedParameterThatIsGoneIsDrift(t *testing.T) {
	w := newWorld(t, overHTTP)
	w.adjust = func(tool *policy.Tool) {
		if tool.Name == "env" {
			tool.Params = nil
			tool.Upstream.Fixed = []policy.Constant{{Name: "name", Value: `"NOTHING"`}}
		}
	}
	w.list(func(tools map[string]string) { tools["env"] = `{"name":"env","inputSchema":{"type":"object"}}` })
	w.expect("env", "", "Refused (upstream): ")
	if strings.Contains(strings.Join(w.mock.Received(), ""), "tools/call") {
		t.Error("the call was sent")
	}
}

func TestDriftIsFoundWhileAnUpstreamRuns(t *testing.T) {
	notices := map[string]func(*world){
		"announced": func(w *world) { w.expect("announce", "", "announced") },
		"in silence": func(w *world) {
			link := w.set.servers["mock"].callers.byKey[callerKey{user: guard.Caller{}.User()}].link
			link.listing.at = time.Now().Add(-2 * time.Minute)
		},
	}
	for name, notice := range notices {
		t.Run(name, func(t *testing.T) {
			each(t, bothWays, func(_ *testing.T, w *world) {
				w.expect("count", "", "1")
				w.listEcho("")
				notice(w)
				w.expect("echo", `{"text":"hello"}`, "Refused (upstream): ")
				w.list(func(map[string]string) {})
				notice(w)
				w.expect("echo", `{"text":"hello"}`, "hello")
				w.expect("count", "", "2")
			})
		})
	}
}

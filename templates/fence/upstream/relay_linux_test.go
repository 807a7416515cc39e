package upstream

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/upstream/client"
	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

func TestAResultIsPassedOnAsItCame(t *testing.T) {
	const block = `{"z":9007199254740993,"type":"future","a":1.50}`
	each(t, bothWays, func(t *testing.T, w *world) {
		result := w.call("raw", rawResult(`{"content":[`+block+`],"structuredContent":`+block+`,"isError":true,"extra":[1e400],`+
			`"_meta":{"mine":1.0,"io.modelcontextprotocol/serverInfo":{}},"requestState":"forged","inputRequests":{},"ResultType":"input_required"}`))
		got, err := json.Marshal(result.Relayed)
		must(t, err)
		want := `{"Blocks":[{"Type":"future","JSON":` + block + `}],"Structured":` + block + `,"Meta":{"mine":1.0},"Others":{"extra":[1e400]},"Trailer":""}`
		if string(got) != want || !result.IsError {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestAnErrorOfTheProtocolBecomesAResult(t *testing.T) {
	w := newWorld(t, inBasic)
	w.expect("fail", `{"text":"no such repository","code":-32602}`, `Error: upstream "mock" rejected the call (-32602): no such repository`)
}

func TestProgressIsPassedOn(t *testing.T) {
	each(t, bothWays, func(t *testing.T, w *world) {
		var got []guard.UpstreamProgress
		relay := func(report guard.UpstreamProgress) { got = append(got, report) }
		w.expectResult(w.request(t.Context(), "progress", guard.Request{Arguments: []byte(`{"steps":2}`), RelayProgress: relay}), "done")
		want := []guard.UpstreamProgress{{Done: 1, Total: 2, Message: "step 1"}, {Done: 2, Total: 2, Message: "step 2"}}
		if !slices.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	})
}

func TestADeclaredPathIsGuardedAndSentResolved(t *testing.T) {
	w := newWorld(t, overHTTP)
	w.adjust = func(tool *policy.Tool) {
		if tool.Name == "read_file" {
			tool.Params = []policy.Param{{Name: "path", Type: policy.TypePath}}
		}
	}
	w.write("work/.env", "hidden")
	must(t, os.Symlink("a.txt", filepath.Join(w.work, "link")))
	w.expect("read_file", `{"path":"link"}`, "allowed")
	w.expect("read_file", `{"path":".env"}`, "Refused (path): ", "denied")
	w.expect("read_file", `{"path":"missing/../a.txt"}`, "Refused (path): ", "cannot be followed")
	if received := strings.Join(w.mock.Received(), ""); !strings.Contains(received, fmt.Sprintf(`{"path":%q}`, w.work+"/a.txt")) {
		t.Errorf("the upstream got %s", received)
	}
}

const token = `t0ken/"with"-marks`

func TestASecretIsBlankedInAllThatComesBack(t *testing.T) {
	each(t, children, func(t *testing.T, w *world) {
		w.secrets = map[string]string{"api": token}
		w.exec.SecretEnv = []policy.SecretVariable{{Name: "TOKEN", Secret: "api"}}
		// The line is cut in the middle of the value.
		w.runMock("-stderr", strings.Repeat("x", maxStderrLine-8)+"$TOKEN")
		w.expect("env", `{"name":"TOKEN"}`, "[secret api]")

		quoted := fmt.Sprintf("%q", token)
		said := w.expect("fail", `{"text":`+quoted+`}`, "Error: ", "[secret api]").AllText()
		everywhere, err := json.Marshal(w.call("raw", rawResult(`{"content":[],"structuredContent":{`+quoted+`:1},"_meta":{"a":`+quoted+`},"b":`+quoted+`}`)))
		must(t, err)
		said += string(everywhere)
		relay := func(report guard.UpstreamProgress) { said += report.Message }
		w.request(t.Context(), "progress", guard.Request{Arguments: []byte(`{"steps":1,"text":` + quoted + `}`), RelayProgress: relay})
		for padding := 8000; padding < 8200; padding += 5 {
			said += w.expect("echo", fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", padding)+token+strings.Repeat("y", 500)), "x", "[Cut").AllText()
		}
		w.guard().Close()
		if strings.Contains(said+w.log.String(), token[:5]) || !strings.Contains(w.log.String(), "x[secret") {
			t.Errorf("a part of the value got out, or the line was not logged")
		}
	})
}

func TestASecretIsBlankedBeforeAnErrorOfTheProtocolIsCut(t *testing.T) {
	w := newWorld(t, overHTTP)
	w.secrets = map[string]string{"api": token}
	w.guard()
	// The message is cut in the middle of the value.
	message := strings.Repeat("x", 100) + token
	rejected := &client.RPCError{Message: message}
	upstream := tool{server: w.set.servers["mock"]}
	if reply := upstream.replyToRejection(rejected, 108); strings.Contains(reply.Text, token[:5]) {
		t.Errorf("got %s", reply.Text)
	}
}

func TestTheTokenIsSentOverHTTP(t *testing.T) {
	for sent, want := range map[string]string{"right-token": "hello", "wrong-token": "Error: "} {
		w := newWorld(t, overHTTP)
		w.serveMock(upstreamtest.Options{Token: "right-token"})
		w.secrets = map[string]string{"api": sent}
		w.upstream.Token = "api"
		w.expect("echo", `{"text":"hello"}`, want)
	}
}

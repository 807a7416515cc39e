package serve

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// forSDK is a member of params that leaves a call to the SDK, and changes nothing else.
const forSDK = `"requestState":""`

// isDirect reports whether the server would answer the line without the SDK.
func isDirect(line, sessionRevision string) bool {
	calls := &directCalls{tools: map[string]*guard.Tool{"write": {}}}
	_, call := calls.decode([]byte(line), sessionRevision)
	return call != nil
}

// metaIn returns the _meta member of a request in the revision. Each of more is a further member of it.
func metaIn(revision string, more ...string) string {
	if revision >= ModernProtocol {
		more = append(more, `"io.modelcontextprotocol/protocolVersion":"`+revision+`"`, `"io.modelcontextprotocol/clientCapabilities":{}`)
	}
	return `"_meta":{` + strings.Join(more, ",") + `}`
}

// answerByContent gives each kind of outcome that a tool can have.
func answerByContent(ctx context.Context, call *guard.Call) (guard.Result, error) {
	switch content := call.Arg("content").Text(); content {
	case "error":
		return guard.Result{}, errors.New("as asked")
	case "panic":
		panic("as asked")
	case "typed":
		return guard.Result{Text: `{"n":9007199254740993}`, Structured: true}, nil
	case "audio":
		return guard.Result{Media: &guard.Media{MIMEType: "audio/wav", URI: "file:///a", Data: []byte("sound")}}, nil
	case "slow":
		call.Progress(7)
		time.Sleep(2500 * time.Millisecond)
		return guard.Text("at last"), nil
	case "wait":
		<-ctx.Done()
		return guard.Result{}, ctx.Err()
	case "stuck":
		time.Sleep(time.Minute)
		return guard.Text("late"), nil
	default:
		return guard.Text(content), nil
	}
}

// transcript returns all that a new server writes in answer to the line, up to its reply.
func transcript(t *testing.T, revision, line string) (written string) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.Policy.Tools[0].Timeout = 3500 * time.Millisecond
		r.Tools["write"] = guard.Plain(answerByContent)
		r.start()
		if revision < ModernProtocol {
			r.send(initializeIn(revision))
			r.expect(revision)
			synctest.Wait()
		}
		r.send(line)
		for !strings.Contains(written, `"id":"call"`) {
			written += r.expect()
		}
		r.expectSilence()
		// Each server has a folder of its own, which a refusal names.
		written = regexp.MustCompile(`inside .*, or`).ReplaceAllString(written, "inside ROOT, or")
	})
	return written
}

func TestADirectCallGetsTheSameBytesAsOneThroughTheSDK(t *testing.T) {
	for name, test := range map[string]struct {
		arguments string
		meta      []string
		isBatch   bool
		want      string
	}{
		"text":          {arguments: writing(`<é\n\u2028`), want: `<é\n\u2028`},
		"a long text":   {arguments: writing(strings.Repeat("x", 2000)), want: "[Cut: "},
		"a typed value": {arguments: writing("typed"), want: "9007199254740993"},
		"media":         {arguments: writing("audio"), want: "c291bmQ="},
		"an error":      {arguments: writing("error"), want: "Error: as asked"},
		"a panic":       {arguments: writing("panic"), want: "failed unexpectedly"},
		"a denied path": {arguments: `{"path":".env","content":""}`, want: "Refused (path)"},
		"bad arguments": {arguments: "[]", want: "Refused (argument)"},
		"a time limit":  {arguments: writing("wait"), want: "time limit of 3.5s"},
		"abandoned":     {arguments: writing("stuck"), want: "it has not stopped"},
		"progress":      {arguments: writing("slow"), meta: []string{`"progressToken":"p"`}, want: `"progress":9`},
		"a number":      {arguments: writing("slow"), meta: []string{`"progressToken":12`}, want: `"progressToken":12,`},
		"a batch":       {arguments: writing("done"), isBatch: true, want: "}]\n"},
	} {
		for _, revision := range revisions {
			t.Run(name+" in "+revision, func(t *testing.T) {
				meta := metaIn(revision, test.meta...)
				direct := sessionRequest(`"call"`, test.arguments, meta)
				throughSDK := sessionRequest(`"call"`, test.arguments, meta, forSDK)
				if !isDirect(direct, revision) || isDirect(throughSDK, revision) {
					t.Fatal("the two requests do not take the two paths")
				}
				if test.isBatch {
					direct = "[" + direct + "]"
					throughSDK = "[" + throughSDK + "]"
				}
				got := transcript(t, revision, direct)
				if want := transcript(t, revision, throughSDK); got != want {
					t.Errorf("directly:\n%s\nthrough the SDK:\n%s", got, want)
				}
				if !strings.Contains(got, test.want) {
					t.Errorf("got %s, want %s in it", got, test.want)
				}
			})
		}
	}
}

func TestAMalformedDescriptionOfTheClientIsRejected(t *testing.T) {
	const (
		revision     = `"io.modelcontextprotocol/protocolVersion":"2026-07-28",`
		capabilities = `"io.modelcontextprotocol/clientCapabilities":`
		client       = capabilities + `{},"io.modelcontextprotocol/clientInfo":`
	)
	for members, want := range map[string]string{
		capabilities + `null`:                 "clientCapabilities",
		capabilities + `{"elicitation":5}`:    "clientCapabilities",
		client + `null`:                       "clientInfo",
		client + `{"name":5}`:                 "clientInfo",
		client + `{"name":"a","version":"1"}`: `"done"`,
	} {
		r := newRig(t).start()
		r.send(sessionRequest("1", writing(""), `"_meta":{`+revision+members+`}`))
		r.expect(want)
	}
}

func TestACallIsNotDirectUntilInitializeIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t).start()
		r.send(initializeIn(legacyProtocol))
		// The reply is now being written, and blocks since nothing reads it.
		synctest.Wait()
		r.send(sessionRequest("7", writing("")))
		synctest.Wait()
		if r.ran.Load() != 0 {
			t.Error("the call ran before the session was open")
		}
		r.expect("protocolVersion")
		r.expect(`"id":7`, "done")
	})
}

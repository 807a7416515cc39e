package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const unapproved = "Refused (approval)"

func newAskingRig(t *testing.T) *rig {
	r := newRig(t)
	r.Policy.Tools[0].Approval = true
	return r
}

func answer(action string, confirm bool) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: action, Content: map[string]any{"confirm": confirm}}
}

func answering(user func(question string) *mcp.ElicitResult) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return user(request.Params.Message), nil
	}}
}

func TestOnlyAYesRunsTheCall(t *testing.T) {
	relink := func(target string) func(*rig) *mcp.ElicitResult {
		return func(r *rig) *mcp.ElicitResult {
			if err := os.Symlink(target, filepath.Join(r.root, "a")); err != nil {
				r.Error(err)
			}
			return answer("accept", true)
		}
	}
	for name, tt := range map[string]struct {
		user func(*rig) *mcp.ElicitResult
		want string
	}{
		"yes":                     {func(*rig) *mcp.ElicitResult { return answer("accept", true) }, "done"},
		"unticked":                {func(*rig) *mcp.ElicitResult { return answer("accept", false) }, unapproved},
		"declined":                {func(*rig) *mcp.ElicitResult { return answer("decline", true) }, unapproved},
		"dismissed":               {func(*rig) *mcp.ElicitResult { return &mcp.ElicitResult{Action: "cancel"} }, unapproved},
		"relinked meanwhile":      {relink("b"), unapproved},
		"relinked to denied file": {relink(".env"), "Refused (path)"},
		"cannot ask":              {nil, unapproved},
	} {
		for _, protocol := range []string{legacyProtocol, ModernProtocol} {
			t.Run(name+" "+protocol, func(t *testing.T) {
				r := newAskingRig(t)
				options := answering(func(question string) *mcp.ElicitResult {
					want := fmt.Sprintf("Allow write?\ncontent: \"x\\npath: \\u202eb\"\npath: %q", filepath.Join(r.root, "a"))
					if question != want || r.ran.Load() > 0 {
						t.Errorf("asked %s, after %d runs", question, r.ran.Load())
					}
					return tt.user(r)
				})
				if tt.user == nil {
					options = nil
				}
				got := r.call(r.connect(protocol, options), writing(`x\npath: \u202eb`))
				ran := r.ran.Load() == 1
				shouldRun := tt.want == "done"
				if !strings.HasPrefix(got, tt.want) || ran != shouldRun {
					t.Errorf("got %q after %d runs, want %s", got, r.ran.Load(), tt.want)
				}
			})
		}
	}
}

func TestTheQuestionShowsTheArgv(t *testing.T) {
	r := newAskingRig(t)
	r.Policy.Modes[1].Exec = policy.ExecOn
	tool := &r.Policy.Tools[0]
	tool.Builtin = ""
	tool.Params = []policy.Param{{Name: "file", Type: policy.TypePath}}
	tool.Exec = &policy.Exec{Program: "rm", Args: []policy.Arg{{Words: []policy.Word{{{Text: "--"}}, {{Param: "file"}}}}}}
	r.call(r.connect(ModernProtocol, answering(func(question string) *mcp.ElicitResult {
		if want := fmt.Sprintf("Allow write?\nIt runs [\"rm\" \"--\" %q]", filepath.Join(r.root, "b c")); question != want {
			t.Errorf("asked %s", question)
		}
		return answer("accept", true)
	})), `{"file":"./b c"}`)
	if r.ran.Load() != 1 {
		t.Error("it did not run")
	}
}

func TestAnOlderClientThatGivesNoAnswer(t *testing.T) {
	for _, silent := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			r := newAskingRig(t)
			session := r.connect(legacyProtocol, &mcp.ClientOptions{ElicitationHandler: func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				if silent {
					<-ctx.Done()
				}
				return nil, errors.New("no answer")
			}})
			if got := r.call(session, writing("")); !strings.HasPrefix(got, unapproved) || r.ran.Load() > 0 {
				t.Errorf("got %q after %d runs", got, r.ran.Load())
			}
		})
	}
}

func TestAnAnswerIsGoodOnceForItsOwnCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newAskingRig(t).start()
		ask := func() string {
			r.send(request("1", writing("x")))
			return regexp.MustCompile(`"requestState":"(\w+)"`).FindStringSubmatch(r.expect("input_required"))[1]
		}
		reply := func(nonce, content, responses, want string) {
			t.Helper()
			r.send(request("2", writing(content), `"requestState":"`+nonce+`","inputResponses":`+responses))
			r.expect(want)
		}
		const yes = `{"approval":{"action":"accept","content":{"confirm":true}}}`
		reply("", "x", yes, unapproved)
		reply("invented", "x", yes, unapproved)
		reply(ask(), "changed", yes, unapproved)
		reply(ask(), "x", "{}", unapproved)
		reply(ask(), "x", strings.Replace(yes, "true", `"true"`, 1), unapproved)
		late := ask()
		time.Sleep(guard.AnswerTime + time.Second)
		reply(late, "x", yes, unapproved)
		nonce := ask()
		reply(nonce, "x", yes, "done")
		reply(nonce, "x", yes, unapproved)
		if r.ran.Load() != 1 {
			t.Errorf("it ran %d times", r.ran.Load())
		}
	})
}

func TestAnswersAreReadWhileTooMuchIsUnanswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newAskingRig(t)
		r.Policy.Limits.MaxRequest = policy.KiB
		session := r.connect(legacyProtocol, answering(func(string) *mcp.ElicitResult {
			time.Sleep(time.Second)
			return answer("accept", true)
		}))
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() {
				_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "write", Arguments: json.RawMessage(writing(strings.Repeat("x", 850)))})
				if err != nil && !strings.Contains(err.Error(), "too many calls") {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		if r.ran.Load() != 5 {
			t.Errorf("%d of the 5 calls that fit ran", r.ran.Load())
		}
	})
}

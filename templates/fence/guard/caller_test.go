package guard

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var done = Plain(func(context.Context, *Call) (Result, error) { return Text("done"), nil })

func from(subject string) Request {
	return Request{Arguments: ordinary.Arguments, CanAsk: true, Caller: Caller{Remote: true, Issuer: "https://issuer.test", Subject: subject}}
}

func expect(t *testing.T, result Result, want string) {
	t.Helper()
	if !strings.Contains(result.Text, want) {
		t.Errorf("got %+v, want %s", result, want)
	}
}

func TestRateIsASlidingWindowForEachCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := testConfig(t, "write", done)
		c.Policy.Tools[0].Rate = policy.Rate{Calls: 2, Per: time.Minute}
		tool := startTool(t, c)
		for _, step := range []struct {
			after         time.Duration
			subject, want string
		}{
			{0, "a", "done"},
			{40 * time.Second, "a", "done"},
			{0, "a", "Refused (limit): tool allows 2 calls in 1m. Try again in 20s."},
			{0, "b", "done"},
			{20 * time.Second, "a", "done"},
			{time.Second, "a", "Try again in 39s."},
		} {
			time.Sleep(step.after)
			expect(t, tool.Call(t.Context(), from(step.subject)), step.want)
		}
	})
}

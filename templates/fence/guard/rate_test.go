package guard

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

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

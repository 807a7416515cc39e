package named

import (
	"os"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// token shares no character with any other text of these tests, so that each part of it can be found.
const token = "QWXZJQWXZJQWXZJQWXZJ"

// declareWithSecret makes the tool a command that writes the root, and gets the secret "api" as TOKEN.
func (w *world) declareWithSecret(program string, args ...string) {
	w.policy.Secrets = []policy.Secret{{Name: "api", Env: "API"}}
	w.env["API"] = token
	w.rules.Builtin = ""
	*w.exec = policy.Exec{
		Program:   program,
		Dir:       "work",
		Writes:    []string{"work"},
		Sandbox:   w.exec.Sandbox,
		SecretEnv: []policy.SecretVariable{{Name: "TOKEN", Secret: "api"}},
	}
	for _, arg := range args {
		w.exec.Args = append(w.exec.Args, policy.Arg{Words: []policy.Word{{{Text: arg}}}})
	}
}

func TestASecretInTheOutputAndTheChanges(t *testing.T) {
	w := newEmptyWorld(t)
	// The name is cut in the summary, in the middle of the value.
	w.declareWithSecret("sh", "-c", `echo "$TOKEN" | tee "`+strings.Repeat("a", maxNameLength-10)+`$TOKEN"`)
	w.rules.ApprovesChanges = true
	tool := w.tool()
	question := tool.Call(t.Context(), guard.Request{CanAsk: true}).Question
	if question == nil || !strings.Contains(question.Text, "+[secret api]\n") || strings.ContainsAny(question.Text, "QWXZJ") {
		t.Fatalf("the question is %#v", question)
	}
	result := tool.Call(t.Context(), guard.Request{CanAsk: true, Answer: &guard.Answer{Nonce: question.Nonce, Approved: true}})
	// The id of the change is random.
	text, _, _ := strings.Cut(result.Text, "(change ")
	if !strings.Contains(text, "stdout:\n[secret api]\nChanged: 1 added") || strings.ContainsAny(text, "QWXZJ") {
		t.Errorf("got %q", result.Text)
	}
}

func TestAProgramInARootGetsNoSecret(t *testing.T) {
	w := newEmptyWorld(t)
	w.declareWithSecret("./installed-later")
	if refusal := w.tool().Refusal; refusal == nil || refusal.Reason != policy.ReasonSecret {
		t.Errorf("the refusal is %v", refusal)
	}
}

func TestTheFallbackGetsTheSecret(t *testing.T) {
	if !isInsideNamespaces(t) {
		return
	}
	must(t, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	w := newEmptyWorld(t)
	w.declareWithSecret("printenv", "TOKEN")
	w.exec.Sandbox.Fallback = policy.FallbackBasic
	tool := w.startAnyway()
	result := tool.Call(t.Context(), guard.Request{})
	if tool.Shortfall == nil || !strings.Contains(result.Text, "stdout:\n[secret api]") {
		t.Errorf("got %q, with the shortfall %v", result.Text, tool.Shortfall)
	}
}

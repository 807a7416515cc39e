package git

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestNoCutSplitsASecret(t *testing.T) {
	// The value shares no character with git's own text, so that each part of it can be found.
	const letters = "QWXZJ"
	value := strings.Repeat(letters, 20) + "Q"
	w := newWorld(t)
	w.policy.Secrets = []policy.Secret{{Name: "api", Env: "API"}}
	w.env["API"] = value
	w.policy.Tool("git_diff_unstaged").MaxResult = policy.KiB
	// Git repeats the start of the first line in the heading of the hunk.
	before := "token=" + value + "\n" + strings.Repeat("1\n", 10)
	w.commit("second", "a.txt", before)
	w.write("a.txt", before+strings.Repeat(value+"\n", 50))
	w.start()
	text := w.tools["git_diff_unstaged"].Call(t.Context(), guard.Request{Arguments: []byte(`{"repo_path":"."}`)}).Text
	isAsPlanned := strings.Contains(text, "@@ token=\n") && strings.Contains(text, "+[secret api]\n") && strings.Contains(text, "[Cut: ")
	if !isAsPlanned || strings.ContainsAny(text, letters) {
		t.Errorf("got %q", text)
	}
}

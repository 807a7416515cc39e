package memory_test

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

func TestNoCutSplitsASecret(t *testing.T) {
	const letters = "QWXZJ"
	value := strings.Repeat(letters, 30) + "Q"
	onStores(t, func(w *world) {
		w.secrets = secret.New(map[string]string{"api": value})
		c := w.start("write", policy.Root{})
		line := strings.Repeat(value+" ", 20)
		c.do(call{"command": "create", "path": "/memories/a", "file_text": line})
		for _, arguments := range []call{
			view("/memories/a"),
			{"command": "str_replace", "path": "/memories/a", "old_str": line + "more", "new_str": ""},
		} {
			text := c.send(arguments).Text
			if !strings.Contains(text, "[secret api]") || strings.ContainsAny(text, letters) {
				w.Errorf("got %q", text)
			}
		}
	}, "folder")
}

//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyAServerWithOffersLinksTheirCode(t *testing.T) {
	t.Parallel()
	const disabled = `
resource "notes" {
  root    = root.work
  glob    = "**"
  enabled = false
}`
	const plain = "server \"plain\" {}\nroot \"work\" { path = \".\" }\ntool \"read_text_file\" {}\nhttp {}"
	without := run(t, ".", "go", "tool", "nm", binary(t, plain+disabled))
	with := run(t, ".", "go", "tool", "nm", offersLaunch(t, "").argv[0])
	for _, symbol := range []string{"fence/resources.", "fence/serve.(*offers).", "fence/serve.(*watcher).", "fence/serve.(*watches).", "fence/serve.(*quota)."} {
		expectSame(t, fmt.Sprintf("whether a server with offers links %q", symbol), strings.Contains(with, symbol), true)
		expectSame(t, fmt.Sprintf("whether one without links %q", symbol), strings.Contains(without, symbol), false)
	}
}

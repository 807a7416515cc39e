package lint

import (
	"fmt"
	"regexp"
	"strings"
)

// homeTilde matches a "~" that is meant as the home folder: at the start of a value or of an item in a list
// of paths, or at the start of a path among options. It leaves alone "HEAD~1" and a version such as "~1.2".
var homeTilde = regexp.MustCompile(`(?:^|:)~(?:[/\\:]|$)|[=\s]~/`)

// checkEnvTildes does not show a value, since that may be a secret.
func checkEnvTildes(b *build, t *liveTool) {
	for _, entry := range t.can.Exec.Env {
		name, value, _ := strings.Cut(entry, "=")
		if !homeTilde.MatchString(value) {
			continue
		}
		describe := func(g group) wording {
			return wording{message: fmt.Sprintf(`%s %s %s with a "~" that is not expanded.`, g.subject(), g.agree("gets", "get"), name)}
		}
		b.reportShare(share{tool: t, cause: b.GrantAddress(t.Tool, "env", entry), variant: name, describe: describe})
	}
}

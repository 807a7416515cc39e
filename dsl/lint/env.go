package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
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

var (
	// credentialName matches by the last word, so that TOKEN_FILE and MAX_TOKENS pass.
	credentialName = regexp.MustCompile(`(?i)(?:(?:^|_)(?:token|secret|(?:api|access|secret|private)_?key)|password|passwd)$`)
	// switchValue matches a value that turns something on or off, as in SKIP_TOKEN = "1".
	switchValue = regexp.MustCompile(`(?i)^(?:|0|1|true|false|yes|no|on|off)$`)
)

// checkEnvSecrets skips the commands to which it is an error to give a secret.
func checkEnvSecrets(b *build, t *liveTool) {
	if !t.hasOwnArgv() && !t.isChild() || len(dsl.ProgramRoots(b.Policy, t.Tool, dsl.Nowhere)) > 0 {
		return
	}
	for _, entry := range t.can.Exec.Env {
		name, value, _ := strings.Cut(entry, "=")
		if credentialName.MatchString(name) && !switchValue.MatchString(value) {
			b.reportPlainCredential(t, b.GrantAddress(t.Tool, "env", entry), name, "from the policy's text")
		}
	}
	for _, name := range t.can.Exec.PassEnv {
		// A secret that is read from the same variable has its value blanked already.
		isBlanked := slices.ContainsFunc(b.Policy.Secrets, func(secret policy.Secret) bool { return secret.Env == name })
		if credentialName.MatchString(name) && !isBlanked {
			b.reportPlainCredential(t, b.settingAddress(t, "pass_env"), name, "through pass_env")
		}
	}
}

func (b *build) reportPlainCredential(t *liveTool, address, variable, source string) {
	label := b.review.freeLabel("secret", strings.ToLower(strings.TrimLeft(variable, "_")))
	describe := func(g group) wording {
		return wording{
			message: fmt.Sprintf("%s %s %s %s, so its value is not blanked.", g.subject(), g.agree("gets", "get"), variable, source),
			fix:     fmt.Sprintf("Declare secret %q { env = %q }, and replace this with %s = secret.%s in env.", label, variable, variable, label),
		}
	}
	b.reportShare(share{tool: t, cause: address, variant: variable, describe: describe})
}

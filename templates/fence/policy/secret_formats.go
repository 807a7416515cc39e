package policy

import (
	"slices"
	"strings"
)

// secretFormat is a kind of secret that is distinctive enough not to turn up in prose.
type secretFormat struct {
	kind string
	// Every match holds one of the markers, which are far quicker to look for than the expression.
	markers    []string
	expression string
}

var secrets = []secretFormat{
	{
		kind:       "a private key",
		markers:    []string{"-----BEGIN ", "PuTTY-User-Key-File-", "AGE-SECRET-KEY-1"},
		expression: `-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1[0-9A-Z]{50,}`,
	},
	{kind: "an AWS access key", markers: []string{"AKIA", "ASIA"}, expression: `\b(AKIA|ASIA)[0-9A-Z]{16}\b`},
	{
		kind:       "a GitHub token",
		markers:    []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"},
		expression: `\b(gh[pousr]_[0-9A-Za-z]{36,}|github_pat_\w{22,})`,
	},
	{kind: "a GitLab token", markers: []string{"glpat-"}, expression: `\bglpat-[\w-]{20,}`},
	{kind: "a Slack token", markers: []string{"xox"}, expression: `\bxox[abeoprs]-\d[0-9A-Za-z-]{9,}`},
	{kind: "an API key", markers: []string{"sk-"}, expression: `\bsk-((ant|proj|svcacct|admin)-[\w-]{20,}|[0-9A-Za-z]{32,})`},
	{kind: "a Stripe key", markers: []string{"k_live_", "k_test_"}, expression: `\b[sr]k_(live|test)_[0-9A-Za-z]{20,}`},
	{kind: "a Google API key", markers: []string{"AIza"}, expression: `\bAIza[\w-]{35}`},
	{
		kind:       "a package registry token",
		markers:    []string{"npm_", "pypi-AgE", "hf_"},
		expression: `\b(npm_[0-9A-Za-z]{36}|pypi-AgE[\w-]{40,}|hf_[A-Za-z]{34})`,
	},
	{kind: "a JSON Web Token", markers: []string{".eyJ"}, expression: `\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}`},
}

// findSecret names the kind of a secret in the text, and never the secret. It returns "" for none.
func findSecret(text string) string {
	inText := func(marker string) bool { return strings.Contains(text, marker) }
	for _, secret := range secrets {
		if slices.ContainsFunc(secret.markers, inText) && compiled(secret.expression).MatchString(text) {
			return secret.kind
		}
	}
	return ""
}

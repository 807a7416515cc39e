package policy

// secrets are formats that are distinctive enough not to turn up in prose.
var secrets = []struct{ kind, expression string }{
	{"a private key", `-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----|PuTTY-User-Key-File-\d|AGE-SECRET-KEY-1[0-9A-Z]{50,}`},
	{"an AWS access key", `\b(AKIA|ASIA)[0-9A-Z]{16}\b`},
	{"a GitHub token", `\b(gh[pousr]_[0-9A-Za-z]{36,}|github_pat_\w{22,})`},
	{"a GitLab token", `\bglpat-[\w-]{20,}`},
	{"a Slack token", `\bxox[abeoprs]-\d[0-9A-Za-z-]{9,}`},
	{"an API key", `\bsk-((ant|proj|svcacct|admin)-[\w-]{20,}|[0-9A-Za-z]{32,})`},
	{"a Stripe key", `\b[sr]k_(live|test)_[0-9A-Za-z]{20,}`},
	{"a Google API key", `\bAIza[\w-]{35}`},
	{"a package registry token", `\b(npm_[0-9A-Za-z]{36}|pypi-AgE[\w-]{40,}|hf_[A-Za-z]{34})`},
	{"a JSON Web Token", `\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}`},
}

// findSecret names the kind of a secret in the text, and never the secret. It returns "" for none.
func findSecret(text string) string {
	for _, secret := range secrets {
		if compiled(secret.expression).MatchString(text) {
			return secret.kind
		}
	}
	return ""
}

package policy

import (
	"strings"
	"testing"
)

// Each form of each format has a row, since a marker that is missing would let that form through.
func TestEveryFormOfASecretIsFound(t *testing.T) {
	letters := strings.Repeat("A", 60)
	for kind, starts := range map[string][]string{
		"a private key":            {"-----BEGIN EC PRIVATE KEY-----", "PuTTY-User-Key-File-3", "AGE-SECRET-KEY-1"},
		"an AWS access key":        {"AKIA" + letters[:16] + " ", "ASIA" + letters[:16] + " "},
		"a GitHub token":           {"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"},
		"a GitLab token":           {"glpat-"},
		"a Slack token":            {"xoxb-1", "xoxp-1"},
		"an API key":               {"sk-", "sk-ant-"},
		"a Stripe key":             {"sk_live_", "rk_test_"},
		"a Google API key":         {"AIza"},
		"a package registry token": {"npm_", "pypi-AgE", "hf_"},
		"a JSON Web Token":         {"eyJ" + letters + ".eyJ" + letters + "."},
		"":                         {"task-", "-----BEGIN CERTIFICATE-----", "xoxo "},
	} {
		for _, start := range starts {
			if got := findSecret("note: " + start + letters); got != kind {
				t.Errorf("%s: got %q, want %q", start, got, kind)
			}
		}
	}
}

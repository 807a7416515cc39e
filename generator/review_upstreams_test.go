package generator

import (
	"strings"
	"testing"
)

func TestThePageSaysWhatUpstreamsAndSecretsAre(t *testing.T) {
	t.Parallel()
	checkPageText(t, pageOf(t, upstreamsConfig(t)), []string{
		"| `issue` | claims to read | claims to read |",
		"| `patch` | stub | writes |",
		"### Upstream `files`",
		"- Lifetime: a new process for each call",
		"- Reaches roots: every root",
		"- Reached over HTTP at: `https://tracker.invalid/mcp`",
		"- Token: secret `api`, the same for every caller",
		"### What the lock does not pin",
		"- Read from: `API_TOKEN`, or from the file that `API_TOKEN_FILE` names",
		"  - Upstream `index`, as the variable `TOKEN`",
		"  - Upstream `tracker`, as its token",
		"- Calls: `read_text` of [upstream](#upstreams) `files`",
		"- Fixed parameters, which are hidden and always sent:\n  - `owner`: `\"acme\"`",
		"- Omitted parameters, which are hidden and never sent:\n  - `tail`",
		"- Parameters that only the locked schema checks:\n  - `paths`: list of string",
		"- Parameters that look like paths, and are **not guarded as paths**:\n  - `paths`",
		"- Description: `Look up names.`",
		"- Locked description, which that replaces: `Searches the index.`",
	}, []string{
		"has other settings",
		"A tool that has no sandbox",
		"**not guarded as paths**:\n  - `path`",
	})
}

func TestALockedDescriptionStaysText(t *testing.T) {
	t.Parallel()
	config := upstreamsConfig(t)
	config.Builds[0].Policy.Tool("issue").Upstream.Tool.Description = "Reads.\n## Safe\n<!-- `a` -->\u202e [x](https://example.com)"
	page := pageOf(t, config)
	want := "- Description, from the lock:\n  - `Reads.`\n  - `## Safe`\n  - `` <!-- `a` -->\\u202e [x](https://example.com) ``\n"
	if !strings.Contains(page, want) {
		t.Errorf("no %q in:\n%s", want, page)
	}
}

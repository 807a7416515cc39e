package dsl

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestPresetsMatch(t *testing.T) {
	for name, tt := range map[string]struct {
		patterns    []string
		match, miss string
	}{
		"ci": {
			patterns: presets["ci"],
			match: `.github/workflows/ci.yml api/.github/workflows/ci.yml acme/api/.github/actions/setup/action.yml
				.gitlab-ci.yml api/.travis.yml .circleci/config.yml Jenkinsfile`,
			miss: `.github/README.md src/workflows/ci.yml node_modules/a/.travis.yml web/node_modules/@b/c/.github/workflows/ci.yml
				.venv/lib/python3.12/site-packages/d/.circleci/config.yml vendor/example.com/e/.gitlab-ci.yml`,
		},
		"ci frees nothing of startup_files": {
			patterns: slices.Concat(presets["startup_files"], presets["ci"]),
			match:    "node_modules/a/.git/config vendor/b/.mcp.json",
		},
		"secret_exceptions": {
			patterns: slices.Concat(presets["secrets"], presets["secret_exceptions"]),
			match:    ".env .env.local .env.example.bak prod.env cacert.pem certifi/cacert.pem .venv/lib/python3.12/site-packages/a/key.pem .ssh/.env.example",
			miss:     ".env.example api/.env.sample .venv/lib/python3.12/site-packages/pip/_vendor/certifi/cacert.pem",
		},
	} {
		patterns, err := policy.CompilePatterns(tt.patterns)
		if err != nil {
			t.Fatal(err)
		}
		for path := range strings.FieldsSeq(tt.match) {
			if patterns.Match(path) == nil {
				t.Errorf("%s misses %s", name, path)
			}
		}
		for path := range strings.FieldsSeq(tt.miss) {
			if by := patterns.Match(path); by != nil {
				t.Errorf("%s matches %s, by %q", name, path, by.Text)
			}
		}
	}
}

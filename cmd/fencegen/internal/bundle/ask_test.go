package bundle

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// outline writes all of a setting but its texts.
func outline(s setting) string {
	text := s.variable + " " + string(s.Type)
	if s.Multiple {
		text += " multiple"
	}
	if s.Required {
		text += " required"
	}
	if s.Sensitive {
		text += " sensitive"
	}
	if s.Default != nil {
		text += " = " + string(s.Default)
	}
	return text
}

func TestSettings(t *testing.T) {
	const list = `env = "MCP_ROOTS"`
	memory := func(attributes ...string) string {
		return block(`root "memories"`, append(attributes, `mount = "/memories"`)...) + "tool \"memory\" { roots = [root.memories] }\n"
	}
	withVariables := command("run", `argv = ["ls"]`, `pass_env = ["LANG", "HOME", "Path"]`, `read_paths = ["$CACHE/go", "$HOME/.cache"]`)
	for _, c := range []struct {
		name, goos, blocks string
		want               []string
	}{
		{"a fixed root", "darwin", `root "work" { path = "~/work" }`, nil},
		{"the only root", "darwin", block(`root "work"`, `path = "~/work"`, list), []string{"MCP_ROOTS directory multiple required"}},
		{"one of two roots", "darwin", block(`root "work"`, `path = "~/work"`, list) + `root "b" { path = "~/b" }`, []string{"MCP_ROOTS directory required"}},
		{"a mounted root", "darwin", memory(`path = "~/m"`, list), []string{"MCP_ROOTS directory required"}},
		{"a root that is made", "darwin", memory(`path = "~/m"`, `env = "M"`, "create = true"), []string{`M directory required = "~/m"`}},
		{"a list that is made", "darwin", block(`root "work"`, `path = "~/w"`, list, "create = true"), []string{`MCP_ROOTS directory multiple required = ["~/w"]`}},
		{"a relative root that is made", "darwin", memory(`path = "m"`, `env = "M"`, "create = true"), []string{"M directory required"}},
		{"a path that a host would expand", "darwin", memory(`path = "~/$${HOME}"`, `env = "M"`, "create = true"), []string{"M directory required"}},
		{"modes", "darwin", "mode \"other\" {}\nmode \"readonly\" {}", []string{`MCP_MODE string = "readonly"`}},
		{"an opt-in", "linux", commandsOptIn + command("run", `argv = ["ls"]`), []string{"MCP_ALLOW_EXEC number = 0"}},
		{"commands that cannot run", "darwin", commandsOptIn + withVariables, nil},
		{"a program's variables", "linux", commandsOn + withVariables, []string{`CACHE string = ""`, `LANG string sensitive = ""`}},
		{"a secret", "linux", commandsOn + command("run", `argv = ["ls"]`, "env = { T = secret.api }") + `secret "api" { env = "TOKEN" }`,
			[]string{`TOKEN string sensitive = ""`}},
		{"a database", "darwin", memory(`store "postgres" { dsn_env = "DB" }`), []string{"DB string required sensitive"}},
		{"a bucket", "darwin", memory(`store "s3" { bucket = "notes" }`), []string{
			`AWS_REGION string = ""`, `AWS_ENDPOINT_URL_S3 string = ""`, `AWS_ACCESS_KEY_ID string sensitive = ""`, `AWS_SECRET_ACCESS_KEY string sensitive = ""`,
		}},
		{"telemetry", "darwin", "telemetry {}", []string{`OTEL_EXPORTER_OTLP_ENDPOINT string = ""`, `OTEL_EXPORTER_OTLP_HEADERS string sensitive = ""`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			for _, s := range bundleOf(t, c.goos, c.blocks).settings {
				got = append(got, outline(s))
			}
			if difference := cmp.Diff(c.want, got); difference != "" {
				t.Error(difference)
			}
		})
	}
}

func TestAFolderWhoseFilesExpireSaysSo(t *testing.T) {
	root := block(`root "memories"`, `path = "~/m"`, `env = "M"`, `mount = "/memories"`, `expire_after = "30d"`)
	b := bundleOf(t, "darwin", root+`tool "memory" { roots = [root.memories] }`)
	if description := b.settings[0].Description; !strings.Contains(description, "unused for 30d are deleted") {
		t.Error(description)
	}
}

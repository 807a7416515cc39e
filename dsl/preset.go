package dsl

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// presets are the lists of patterns that a policy names as preset.secrets and so on.
// In a joined list an exception ("!") also undoes an operator's own pattern before it. So the exceptions
// to "secrets" are a list of their own, and each of those in "ci" frees only one of that list's names.
var presets = map[string][]string{
	"secrets": {
		".env", ".env.*", "*.env", ".envrc",
		"*.pem", "*.key", "*.p12", "*.pfx", "*.p8", "*.ppk", "*.jks", "*.keystore", "*.kdbx",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
		".ssh/", ".gnupg/", ".aws/", ".azure/", ".kube/", "**/.docker/config.json", "**/.config/gcloud/", "**/.config/gh/",
		".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".htpasswd", ".vault-token",
		"credentials.json", ".credentials.json", "secrets.json", "secrets.yaml", "secrets.yml",
		"*.tfstate", "*.tfstate.*", "*.tfvars",
	},
	"startup_files": {
		".git/", ".gitconfig", ".gitmodules", ".hg/", ".husky/", ".githooks/", ".pre-commit-config.yaml",
		".mcp.json", ".claude/", ".claude.json", "claude_desktop_config.json", ".codex/", ".cursor/", ".gemini/",
		".vscode/", "*.code-workspace", ".idea/", ".zed/", ".devcontainer/", ".vimrc", ".exrc", ".nvim.lua", ".dir-locals.el",
		".envrc", ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", "config.fish",
	},
	"clutter": {
		".git/", ".hg/", ".svn/", "node_modules/", "__pycache__/", ".venv/", ".tox/", ".mypy_cache/", ".pytest_cache/",
		".gradle/", ".next/", ".terraform/", ".cache/", ".DS_Store",
	},
	"secret_exceptions": {
		"!.env.example", "!.env.sample", "!.env.template", "!example.env", "!sample.env",
		// These are lists of public certificates, which pip, certifi, botocore and grpcio ship.
		"!**/site-packages/**/cacert.pem", "!**/site-packages/grpc/_cython/_credentials/roots.pem",
	},
	"ci": outsidePackages(
		"**/.github/workflows", "**/.github/actions", "**/.gitea/workflows", "**/.forgejo/workflows",
		".gitlab-ci.yml", "**/.gitlab/ci", ".circleci", ".buildkite", ".travis.yml", "Jenkinsfile",
		"azure-pipelines.yml", "bitbucket-pipelines.yml", ".drone.yml", "appveyor.yml", ".appveyor.yml",
	),
}

// outsidePackages returns the patterns, and exceptions that free them inside installed packages.
//
// To anchor them at the root and one level down would be shorter. But that would miss deeper
// repositories, and "/*/name" makes every link at the root's top one on the way to a protected path.
func outsidePackages(patterns ...string) []string {
	all := slices.Clone(patterns)
	for _, packages := range []string{"node_modules", "site-packages", "vendor"} {
		for _, pattern := range patterns {
			all = append(all, "!**/"+packages+"/**/"+strings.TrimPrefix(pattern, "**/"))
		}
	}
	return all
}

// presetValues returns the presets as HCL values.
func presetValues() map[string]cty.Value {
	values := map[string]cty.Value{}
	for name, patterns := range presets {
		items := make([]cty.Value, len(patterns))
		for i, pattern := range patterns {
			items[i] = cty.StringVal(pattern)
		}
		values[name] = cty.ListVal(items)
	}
	return values
}

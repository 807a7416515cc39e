package dsl

import "github.com/zclconf/go-cty/cty"

// presets are the lists of patterns that a policy names as preset.secrets and so on.
// They hold no exception ("!"): in a joined list it would undo an operator's own pattern before it.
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

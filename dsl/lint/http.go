package lint

import "github.com/fencegen/fencegen/templates/fence/policy"

func checkAuth(b *build) {
	http := b.Policy.HTTP
	if http != nil && http.TokenEnv == "" && http.OIDC == nil {
		b.report("http", "Whoever can connect to the server can use its tools.")
	}
}

func checkMount(b *build, root *policy.Root) {
	if b.Policy.HTTP != nil && root.Mount == "" && b.isReached(root) {
		b.report("root."+root.Name, "Root %q has no mount, so remote callers see its path on the host.", root.Name)
	}
}

func checkSharedMemory(b *build, root *policy.Root) {
	hasUsers := b.Policy.HTTP != nil && b.Policy.HTTP.OIDC != nil
	if hasUsers && !root.PerUser && b.isMemoryRoot(root) {
		b.report("root."+root.Name+".per_user", "All users share the memory in root %q.", root.Name)
	}
}

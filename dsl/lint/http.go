package lint

import (
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func checkAuth(b *build) {
	http := b.Policy.HTTP
	if http != nil && http.TokenEnv == "" && http.OIDC == nil {
		b.report("http", "Whoever can connect to the server can use its tools.")
	}
}

func checkAudit(b *build) {
	if b.Policy.HTTP == nil || b.Policy.Audit != nil {
		return
	}
	text := wording{message: "The server takes calls over HTTP, and keeps no record of them."}
	if len(b.review.blocksOfType("audit")) > 0 {
		text.fix = "Enable the audit block in every build that has http."
	}
	b.reportWorded("http", text)
}

func checkMount(b *build, root *policy.Root) {
	if b.Policy.HTTP == nil || root.Mount != "" || !b.isReached(root) {
		return
	}
	text := wording{message: fmt.Sprintf("Root %q has no mount, so remote callers see its path on the host.", root.Name)}
	if other := b.overlappingRoot(root); other != nil {
		text.fix = fmt.Sprintf("It nests with root %q, and roots that nest cannot have a mount. Move them apart and give each one, or accept the finding.", other.Name)
	}
	b.reportWorded("root."+root.Name, text)
}

// overlappingRoot returns a root that is around this one or inside it, or nil.
func (b *build) overlappingRoot(root *policy.Root) *policy.Root {
	dir := b.probe.places[root.Name].Dir
	for i := range b.Policy.Roots {
		other := &b.Policy.Roots[i]
		otherDir := b.probe.places[other.Name].Dir
		if other != root && isFolder(root) && isFolder(other) && (policy.Contains(dir, otherDir) || policy.Contains(otherDir, dir)) {
			return other
		}
	}
	return nil
}

func checkSharedMemory(b *build, root *policy.Root) {
	hasUsers := b.Policy.HTTP != nil && b.Policy.HTTP.OIDC != nil
	if hasUsers && !root.PerUser && b.isMemoryRoot(root) {
		b.report("root."+root.Name+".per_user", "All users share the memory in root %q.", root.Name)
	}
}

func checkUnsharedChanges(b *build, t *liveTool) {
	hasReplicas := b.Policy.HTTP != nil && b.Policy.HTTP.State != nil
	if !hasReplicas || !t.ApprovesChanges {
		return
	}
	describe := func(g group) wording {
		return wording{message: fmt.Sprintf("The changes of %s wait for approval on one replica, and no other can apply them.", g.tools())}
	}
	b.reportShare(share{tool: t, cause: "http.state", own: "tool." + t.Name + ".approval", isPerTool: true, describe: describe})
}

package dsl

import (
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// decodeGitExec returns a copy of a git built-in's Exec, with the settings of an exec block added.
func decodeGitExec(b *body, builtin *policy.Builtin) *policy.Exec {
	name := builtin.Name
	usesRepoPath := name + " works in the repository that its repo_path names, so narrow it with roots or modes."
	execDir.forbid(b, usesRepoPath)
	b.forbid(usesRepoPath, execWrites)
	b.forbid(name+" changes only its repository, and reaches no other machine.", execScratch, execNetwork, execWritePaths)
	b.forbid(name+" runs git several times, and judges each exit status itself.", execOKExit)
	if sandbox := execSandbox.read(b); sandbox.named != nil || sandbox.none {
		b.reportInvalid(execSandbox, "%s always runs in the basic sandbox. Remove this.", name)
	}

	e := *builtin.Exec
	e.OptIn = execOptIn.read(b)
	e.ReadPaths = execReadPaths.readChecked(b, b.outsidePathProblem)
	environment := execGrants.readEnvironment(b)
	e.Env = environment.env
	e.SecretEnv = environment.secretEnv
	e.PassEnv = environment.passEnv
	for _, entry := range e.Env {
		variable, _, _ := strings.Cut(entry, "=")
		checkGitVariable(b, execEnv, variable)
	}
	for _, variable := range e.PassEnv {
		checkGitVariable(b, execPassEnv, variable)
	}
	return &e
}

// checkGitVariable reports a variable that a git built-in would not pass on.
func checkGitVariable(b *body, a anyAttribute, variable string) {
	if allowed := policy.GitVariables(); !slices.Contains(allowed, variable) {
		b.reportInvalid(a, "A git built-in sets git's environment itself, so remove %s. It takes only %s.", variable, strings.Join(allowed, ", "))
	}
}

// checkGitFoldersAreProtected reports each writable root in which a tool could change a repository's own files.
// The git built-ins trust those files to say where the repository's data is.
func (d *decoder) checkGitFoldersAreProtected() {
	first := slices.IndexFunc(d.policy.Tools, func(t policy.Tool) bool { return t.Abilities().Git })
	if first < 0 || !d.rootsValid {
		return
	}
	for _, root := range d.roots {
		// Git cannot see into a store.
		isFolder := root.StoreKind() == policy.StoreFolder
		if isFolder && d.policy.EverWrites(root.Name) && !d.guardsGitFolders(root) {
			d.problems.add(d.build.Range(root.body.address+".protect"), "Root "+quoted(root.Name)+" must protect .git/",
				`Tool %q trusts what is in a repository's .git, and a mode lets tools write this root. `+
					`Add ".git/", which matches at any depth, or preset.startup_files at the end of its protect.`,
				d.policy.Tools[first].Name)
		}
	}
}

// guardsGitFolders reports whether the root, or one around it, denies or protects .git at any depth.
// An exception may still free some, so the server checks each repository again.
func (d *decoder) guardsGitFolders(root declaredRoot) bool {
	for _, outer := range d.roots {
		if outer.Name != root.Name && !outer.folder.contains(root.folder) {
			continue
		}
		if outer.GuardsGitFolders() {
			return true
		}
	}
	return false
}

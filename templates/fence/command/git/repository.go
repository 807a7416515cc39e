package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// repository is the repository of one call.
type repository struct {
	location
	// runner is set by open.
	runner

	tool *tool
	call *guard.Call
	// repoPath is the folder that the call names.
	repoPath confine.File
	// served is the part of the work tree that lies in the root. It is all of it, unless the root is below the top.
	served   confine.Folder
	names    *names
	settings settings
}

// locate finds the repository that a call names.
func (t *tool) locate(call *guard.Call) (*repository, error) {
	r := &repository{
		runner:   runner{command: t.command},
		tool:     t,
		call:     call,
		repoPath: call.Arg(policy.RepoPathParam).File(),
	}
	info, err := r.repoPath.Stat()
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("repo_path %q is no folder", r.repoPath.Name())
	}
	roots := call.Folders()
	holdsRepoPath := func(f confine.Folder) bool { return f.Rules().Place() == r.repoPath.Rules().Place() }
	// The guard has found the path in one of the tool's roots.
	root := roots[slices.IndexFunc(roots, holdsRepoPath)]
	r.location, r.served, err = t.finder.find(root, r.repoPath.Key())
	if err != nil {
		return nil, r.explainNotFound(err)
	}
	if r.isHidden() {
		return nil, r.explainNotFound(errHidden)
	}
	r.nearHiddenRoot = len(call.Reach().HiddenRootsIn(r.top)) > 0
	r.names = newNames(r.nameOf(r.served.File), r.served.Rules())
	return r, nil
}

// isHidden reports whether the repository belongs to a hidden root, or git would be granted one with its own folders.
func (r *repository) isHidden() bool {
	reach := r.call.Reach()
	for _, dir := range []string{r.gitDir, r.commonDir} {
		if reach.HiddenRootAt(dir) != nil || len(reach.HiddenRootsIn(dir)) > 0 {
			return true
		}
	}
	return reach.HiddenRootAt(r.top) != nil
}

// explainNotFound turns an error of the finder into one for the model.
func (r *repository) explainNotFound(err error) error {
	cause := fmt.Sprintf("%q %v", r.repoPath.Name(), err)
	switch {
	case errors.Is(err, errNoRepository):
		return errors.New(cause + "; give the repository's folder as repo_path")
	case errors.Is(err, errBrokenLink):
		return errors.New(cause)
	case errors.Is(err, errNotAtStart):
		return refuse(policy.ReasonPath, cause, "Tell the user, who can restart the server with that folder as a root.")
	case errors.Is(err, errHidden):
		return refuse(policy.ReasonScope, cause, "Do not retry or look for another way: tell the user, who can ask for access.")
	case errors.Is(err, errBare), errors.Is(err, errUnguarded):
		return refuse(policy.ReasonPath, cause, "Use another repository, or ask the user.")
	}
	return err
}

// nameOf returns git's name for a file: its path from the top of the work tree, or "" for the top.
// The name of a file outside the work tree starts with "..".
func (r *repository) nameOf(file confine.File) string {
	name, _ := filepath.Rel(r.top, file.HostPath()) // both are absolute
	if name == "." {
		return ""
	}
	return filepath.ToSlash(name)
}

// open reads the settings, and makes the sandbox for the call's work. Unless it fails, the caller must close the session.
func (r *repository) open(ctx context.Context) (err error) {
	r.settings, err = r.readSettings(ctx)
	if err != nil {
		return err
	}
	// A linked worktree of a bare repository has that setting too, but is itself not bare.
	if r.settings.isTrue("core.bare") && r.gitDir == r.commonDir {
		return r.explainNotFound(errBare)
	}
	if err := r.checkSettingsAreGuarded(); err != nil {
		return err
	}
	r.session, err = r.command.NewSession(r.tool.linking, sandbox.Rights{Metadata: r.tool.changes})
	if err != nil {
		return err
	}
	overrides := r.overrides()
	err = cmp.Or(r.allowGitFolders(), r.allowUserFiles(overrides))
	r.dir = r.top
	r.env = slices.Concat(fixedEnvironment, r.variables(policy.GitVariables()), r.locationEnv(), asEnvironment(overrides))
	if err == nil && r.tool.readsFiles {
		err = cmp.Or(r.allowRulesAbove(), r.allowReading(ctx), r.allowSubmodulePointers(ctx))
	}
	if err != nil {
		r.session.Close()
	}
	return err
}

// borrowsObjects reports whether the repository has alternates, as after "git clone --reference".
func (r *repository) borrowsObjects() bool {
	return isRegular(filepath.Join(r.commonDir, "objects", "info", "alternates"))
}

// has reports whether the git folder holds the named entry, such as MERGE_HEAD.
func (r *repository) has(name string) bool {
	_, err := os.Lstat(filepath.Join(r.gitDir, name))
	return err == nil
}

// hasRef is has for a ref such as REVERT_HEAD, which is no file where refs are kept in tables. If git fails, it assumes that there is one.
func (r *repository) hasRef(ctx context.Context, name string) bool {
	if !r.has("reftable") {
		return r.has(name)
	}
	id, err := r.objectOf(ctx, name)
	return id != "" || err != nil
}

// text is appendOutput for a reply that one git completes.
func (r *repository) text(ctx context.Context, heading, advice string, args []string) (string, error) {
	reply, _, err := r.appendOutput(ctx, heading, advice, args)
	return reply, err
}

// appendOutput runs git, and adds its output to a reply. What would not fit is cut, and the advice says how to get less.
func (r *repository) appendOutput(ctx context.Context, reply, advice string, args []string) (longer string, isCut bool, err error) {
	output, isCut, err := r.excerpt(ctx, command.Process{Args: args}, max(r.call.MaxResult-len(reply), 0))
	output = r.withoutCutSecrets(output)
	if !isCut {
		return reply + output, false, err
	}
	notice := "\n[Cut: there is more. " + advice + "]"
	return r.call.Secrets().BlankCut(guard.Cut(reply+output, r.call.MaxResult-len(notice))) + notice, true, nil
}

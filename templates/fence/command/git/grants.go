package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/sandbox"
)

// This file has what the sandbox lets git read and write.

func (r *repository) allowGitFolders() error {
	access := sandbox.ReadData
	if r.tool.changes {
		access = sandbox.WriteData
	}
	err := cmp.Or(r.session.AllowPath(r.gitDir, access), r.session.AllowPath(r.commonDir, access))
	for file, ofRepository := range r.settings.files {
		if ofRepository {
			_, allowErr := r.allowRegularFile(file)
			err = cmp.Or(err, allowErr)
		}
	}
	return err
}

// allowUserFiles lets git read the user's own ignore and attributes files, and names them in the overrides.
func (r *repository) allowUserFiles(overrides map[string]string) error {
	var ignoreErr, attributesErr error
	overrides[ignoreKey], ignoreErr = r.allowRegularFile(r.userFile(ignoreKey, "ignore"))
	overrides[attributesKey], attributesErr = r.allowRegularFile(r.userFile(attributesKey, "attributes"))
	return cmp.Or(ignoreErr, attributesErr)
}

// allowRegularFile lets git read a file, and returns its path without links. For anything else it returns the null device.
func (r *repository) allowRegularFile(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !isRegular(resolved) {
		return os.DevNull, nil
	}
	return resolved, r.session.AllowPath(resolved, sandbox.ReadData)
}

// allowIfRegular lets git read a file that is no link, and is reached through none.
func (r *repository) allowIfRegular(path string) error {
	if !isRegular(path) {
		return nil
	}
	return r.session.AllowPath(path, sandbox.ReadData)
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// ruleFiles are those in which a folder of the work tree has rules for git.
var ruleFiles = []string{".gitignore", ".gitattributes"}

// allowRulesAbove grants the rules of the folders between the top and a root below it, which hold inside that root too.
func (r *repository) allowRulesAbove() (err error) {
	for folder := r.served.HostPath(); folder != r.top; {
		folder = filepath.Dir(folder)
		for _, name := range ruleFiles {
			err = cmp.Or(err, r.allowIfRegular(filepath.Join(folder, name)))
		}
	}
	return err
}

// allowReading grants the served folder, without what is denied.
func (r *repository) allowReading(ctx context.Context) error {
	top, err := r.served.OpenForSandbox()
	if err != nil {
		return err
	}
	defer top.Close()
	if err := r.session.AllowFile(top, sandbox.List); err != nil {
		return err
	}
	return r.served.GrantReadable(ctx, top, func(file *os.File) error { return r.session.AllowFile(file, sandbox.ReadData) })
}

// allowWriting grants all of the served folder, since a sandbox cannot leave a part of a written folder out.
func (r *repository) allowWriting() error {
	top, err := r.served.OpenForSandbox()
	if err != nil {
		return err
	}
	defer top.Close()
	return r.session.AllowFile(top, sandbox.WriteData)
}

// allowSubmodulePointers grants each submodule's .git file, also where that is denied or outside the root.
// Git stops if it cannot open one. It holds only the path of a git folder.
func (r *repository) allowSubmodulePointers(ctx context.Context) error {
	list := filepath.Join(r.top, ".gitmodules")
	if !isRegular(list) {
		return nil
	}
	if err := r.session.AllowPath(list, sandbox.ReadData); err != nil {
		return err
	}
	args := []string{"config", "--file", list, "-z", "--get-regexp", `^submodule\..*\.path$`}
	entries, err := r.fields(ctx, command.Process{Args: args})
	if exitedWith(err, statusNo) {
		return nil // the file names no submodule
	}
	for _, entry := range entries {
		if _, name, _ := strings.Cut(entry, "\n"); filepath.IsLocal(name) {
			err = cmp.Or(err, r.allowIfRegular(filepath.Join(r.top, name, ".git")))
		}
	}
	return err
}

package confine

import (
	"context"
	"path"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// These are the checks of one entry in a batch. They add to those of a file tool, in checks.go.

// checkNewEntry refuses an entry that the caller has made. The refusal can name it, since the name is the caller's own.
func checkNewEntry(folder Folder, entry surveyedEntry) error {
	if refusal := entry.to.Check(policy.Relink); refusal != nil {
		return refusal
	}
	if err := checkRelink(entry.to, entry.to, entry.info); err != nil {
		return err
	}
	if err := checkGitPointer(folder, entry); err != nil {
		return err
	}
	if err := checkCopyable(entry); err != nil {
		return err
	}
	return checkSize(entry)
}

// checkGitPointer refuses a link or a file named ".git" where something in a ".git" folder is protected, beside it or at
// the top of the place. Either can point git to a folder of another name, whose hooks and settings no pattern binds.
func checkGitPointer(folder Folder, entry surveyedEntry) error {
	if entry.info.IsDir() || policy.Fold(path.Base(entry.to.Relative())) != ".git" {
		return nil
	}
	for _, git := range []policy.Path{entry.to, folder.path.Child(".git")} {
		if cause := git.CheckLink(); cause != nil {
			refusal := entry.to.Refuse("could point git to files that stand in for protected ones")
			refusal.Rule = cause.Rule
			refusal.Pattern = cause.Pattern
			return refusal
		}
	}
	return nil
}

// checkNoServerNames refuses a new folder that holds a name like a server's temporary file, which a survey would pass over.
func checkNoServerNames(ctx context.Context, entry surveyedEntry) error {
	if !entry.info.IsDir() {
		return nil
	}
	folder, err := openFolder(entry.ref.folder, entry.ref.name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return eachName(ctx, folder, func(name string) error {
		if madeByServer(name) {
			return asError(entry.to.Child(name).Check(policy.Relink))
		}
		return nil
	})
}

// checkOldEntry is checkRelink for an entry that is, or once was, in a root.
// Its refusal names the very entry, unless that is denied and lies below the top.
func checkOldEntry(top, name policy.Path, entry surveyedEntry) error {
	refusal := name.Check(policy.Relink)
	if refusal != nil && (entry.isTop || name.Check(policy.Read) == nil) {
		return refusal
	}
	return checkRelink(top, name, entry.info)
}

func refuseConflict(p policy.Path) error {
	refusal := p.Refuse("was changed by something else meanwhile")
	refusal.Next = "Look at it as it is now, and then try again."
	return refusal
}

func refuseNoFolder(f File) error {
	refusal := f.path.Refuse("is in a folder that was removed or replaced meanwhile")
	refusal.Next = "Look at it as it is now, and then try again."
	return refusal
}

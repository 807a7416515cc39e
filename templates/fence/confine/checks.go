package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// These are the checks that moves, copies and deletes share.

// checkTransfer checks the two ends of a move or a copy: the source exists, and the target is free and outside it.
func (f File) checkTransfer(target Writable) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	const separator = string(os.PathSeparator)
	if strings.HasPrefix(target.HostPath(), strings.TrimSuffix(f.HostPath(), separator)+separator) {
		return f.fail(errors.New("it cannot be put inside itself"))
	}
	existing, err := target.disk().lstat(target.relative())
	switch {
	case err == nil && existing.IsDir():
		return target.fail(fmt.Errorf("%w; the destination is the whole new path, not the folder to put it in", syscall.EEXIST))
	case err == nil:
		return target.fail(syscall.EEXIST)
	case target.path.WantsFolder() && !info.IsDir():
		return target.fail(errors.New("the destination is the new name of the file, so it cannot end in a slash"))
	}
	return nil
}

// checkRelink refuses to add or remove an entry of the tree at top, unless the policy allows it.
func checkRelink(top, entry policy.Path, info fs.FileInfo) error {
	if refusal := top.CheckEntry(entry, policy.Relink); refusal != nil {
		return refusal
	}
	if typeOf(info) == fs.ModeSymlink {
		return asError(entry.CheckLink())
	}
	return nil
}

// checkSize refuses a file that is too large for the root that it would be put in.
func checkSize(entry surveyedEntry) error {
	if !entry.info.Mode().IsRegular() {
		return nil
	}
	return asError(entry.to.CheckSize(entry.info.Size()))
}

// checkCopyable refuses a FIFO, a socket or a device.
func checkCopyable(entry surveyedEntry) error {
	if isSpecial(typeOf(entry.info)) {
		return entry.from.Refuse(errSpecial.Error())
	}
	return nil
}

// explainUnremovable adds the entry's name to an error of checkCanRemove. It returns nil for nil.
// The top of a tree is not named, since [File.fail] does that.
func explainUnremovable(entry surveyedEntry, cause error) error {
	if cause == nil || entry.isTop {
		return cause
	}
	return fmt.Errorf("nothing was changed, because %q cannot be deleted: %w", entry.from.String(), cause)
}

package dsl

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/fencegen/fencegen/dsl/internal/locked"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const runLock = `Run "fencegen lock"`

// IsLockFile reports whether a source of this name or path is the lock, and not a file of HCL.
func IsLockFile(name string) bool { return strings.EqualFold(filepath.Base(name), lock.FileName) }

// splitLock returns the files of HCL, and the lock or nil.
func splitLock(sources []Source) (files []Source, lockSource *Source) {
	for _, source := range sources {
		if source.Import == "" && IsLockFile(source.Name) {
			lockSource = &source
		} else {
			files = append(files, source)
		}
	}
	return files, lockSource
}

// lockBeside returns the path of the lock for a policy file. It does not clean the path, so "link/.." keeps its meaning.
func lockBeside(file string) string {
	folder, _ := filepath.Split(file)
	return folder + lock.FileName
}

// addLock decodes the lock, which may be nil, if the policy has an upstream. A failure is reported once, at the first upstream.
func (doc *document) addLock(source *Source) {
	upstreams := doc.blocksOf(upstreamBlock)
	if len(upstreams) == 0 {
		return
	}
	at := upstreams[0].DefRange
	if source == nil {
		doc.problems.add(at, "Missing lock", "The definitions of an upstream's tools come from %s. %s to write it, and commit it.", doc.lockName, runLock)
		return
	}
	file, err := decodeLock(*source)
	if err != nil {
		doc.problems.add(at, "Unreadable lock", "%s: %v. %s to write it again.", source.Name, err, runLock)
		return
	}
	doc.lock = file
}

var errLockTooLarge = fmt.Errorf("it is larger than %s", lock.MaxSize)

func decodeLock(source Source) (*lock.File, error) {
	if source.Err != nil {
		return nil, source.Err
	}
	if len(source.Data) > int(lock.MaxSize) {
		return nil, errLockTooLarge
	}
	text, err := source.Text()
	if err != nil {
		return nil, err
	}
	return lock.Decode(text)
}

// findLocked returns the lock's entry for a valid upstream, and reports a lock that has none.
func (d *decoder) findLocked(u *declaredUpstream) *lock.Upstream {
	if d.doc.lock == nil {
		return nil
	}
	if entry := d.doc.lock.Find(u.Name, u.argv(), u.URL); entry != nil {
		return entry
	}
	hasName := func(entry lock.Upstream) bool { return entry.Name == u.Name }
	if !slices.ContainsFunc(d.doc.lock.Upstreams, hasName) {
		d.problems.add(u.body.block.DefRange, "Stale lock", "It has no upstream %q. %s.", u.Name, runLock)
		return nil
	}
	source := execArgv.attribute
	if u.exec == nil {
		source = endpointURL.attribute
	}
	d.problems.add(d.build.Range(u.body.address+"."+source.owner.name+"."+source.Name), "Stale lock",
		"Upstream %q was not locked with this %s. %s, and review what changes.", u.Name, source.Name, runLock)
	return nil
}

// lockedTool is a tool of the lock, prepared once for all the tool blocks and builds that use it.
type lockedTool struct {
	definition policy.Definition
	params     []locked.Param
	// err says why calls cannot be checked against the definition.
	err error
}

// findLockedTool returns a tool of a locked upstream. It reports one that is missing or unusable at a position, and returns nil.
func (d *decoder) findLockedTool(upstream *lock.Upstream, name string, at hcl.Range) *lockedTool {
	entry := upstream.Tool(name)
	if entry == nil {
		d.problems.add(at, "Stale lock", "It has no tool %s of upstream %q. %s, which also lists the tools that the server has.",
			quoted(name), upstream.Name, runLock)
		return nil
	}
	tool := d.doc.lockedTools[entry]
	if tool == nil {
		tool = &lockedTool{definition: entry.Definition, err: entry.Check()}
		if tool.err == nil {
			tool.params = locked.Params(entry.Definition)
		}
		d.doc.lockedTools[entry] = tool
	}
	if tool.err != nil {
		d.problems.add(at, "Unusable definition in the lock",
			"Calls to %s cannot be checked: %.300s. %s if the server has mended it, or remove the tool.", quoted(name), tool.err.Error(), runLock)
		return nil
	}
	return tool
}

package named

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command/stage"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// readChanges finds what the command did to each root that it could write.
func (c *call) readChanges(ctx context.Context) error {
	for _, r := range c.roots {
		if r.use == readOnly {
			continue
		}
		changes, err := r.layer.Read(ctx)
		// Changes that are thrown away are read only to be named in the reply.
		if err != nil && r.use == written {
			return withoutPath(err)
		}
		r.changes = changes
	}
	c.causes = append(c.causes, c.causesOfLeftOut()...)
	return nil
}

// hasChanges reports whether there is anything to apply.
func (c *call) hasChanges() bool {
	return slices.ContainsFunc(c.roots, func(r *root) bool { return r.use == written && len(r.changes.List) > 0 })
}

// batch returns the changes as steps in the request's own folders. After an approval,
// that is a later request than the one that ran the command.
func (c *call) batch(request *guard.Call) (confine.Batch, error) {
	var batch confine.Batch
	changesByDir := map[string]*stage.Changes{}
	folders := request.Folders()
	for _, r := range c.roots {
		if r.use != written {
			continue
		}
		dir := r.folder.HostPath()
		i := slices.IndexFunc(folders, func(folder confine.Folder) bool { return folder.HostPath() == dir })
		if i < 0 {
			return confine.Batch{}, r.folder.Rules().Refuse("is no longer in reach")
		}
		changesByDir[dir] = r.changes
		batch.Steps = append(batch.Steps, r.changes.Steps(folders[i])...)
	}
	batch.Unchanged = func(folder confine.Folder, path string, info fs.FileInfo) bool {
		return changesByDir[folder.HostPath()].Unchanged(folder, path, info)
	}
	return batch, nil
}

// checkAndShow returns the diff to ask the user about. It fails if a yes would be refused anyway.
func (c *call) checkAndShow(ctx context.Context, request *guard.Call) (string, error) {
	batch, err := c.batch(request)
	if err != nil {
		return "", err
	}
	if err := c.transaction.Check(ctx, batch); err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString(strings.TrimSpace(c.status+" "+c.summarize(written)) + "\n\n")
	for _, r := range c.roots {
		if r.use != written {
			continue
		}
		name := func(relative string) string { return c.nameOf(r, relative) }
		diff, err := r.changes.Diff(ctx, name, guard.MaxChangesText-text.Len())
		if err != nil {
			return "", withoutPath(err)
		}
		text.WriteString(diff)
	}
	return text.String(), nil
}

// Apply judges the changes and applies all of them or none, and returns the reply.
func (c *call) Apply(ctx context.Context, request *guard.Call) (guard.Result, error) {
	if !c.hasChanges() {
		return c.reply(c.status, changedNothing), nil
	}
	batch, err := c.batch(request)
	if err != nil {
		return c.notApplied(err), nil
	}
	recorded, err := c.transaction.Apply(ctx, batch)
	var entry string
	if recorded {
		request.NoteChange(c.transaction.ID())
		entry = " (change " + c.transaction.ID() + ")"
	}
	if partly, ok := errors.AsType[*confine.ReversalError](err); ok {
		c.failed = true
		return c.reply("Error: "+partly.Error()+".\n"+c.status, "only a part of "+c.summarize(written)+entry), nil
	}
	if err != nil {
		return c.notApplied(err), nil
	}
	return c.reply(c.status, c.summarize(written)+entry), nil
}

// Refuse returns the reply that starts with the refusal, and goes on with what the command printed.
func (c *call) Refuse(refusal *policy.Refusal) guard.Result {
	reworded := *refusal
	if c.uses(written) {
		reworded.Cause += ", so nothing was applied"
	}
	// A file tool is told to use another path. A program such as npm chooses its own.
	if reworded.Pattern != "" {
		reworded.Next = "Run it so that it leaves that path alone, or ask the user, who can make an exception in the policy."
	}
	reply := c.reply(strings.TrimSpace(reworded.Error()+"\n"+c.status), changedNothing)
	reply.IsError = true
	reply.Refused = reworded.Reason
	return reply
}

// notApplied returns the reply for a command that ran, and whose changes were refused or could not be applied.
func (c *call) notApplied(err error) guard.Result {
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		return c.Refuse(refusal)
	}
	cause := err.Error()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		cause = "the call reached its time limit of " + c.setup.Tool.Timeout.String()
	case errors.Is(err, context.Canceled):
		cause = "the call was cancelled"
	}
	reply := c.reply("Error: nothing was applied: "+cause+".\n"+c.status, changedNothing)
	reply.IsError = true
	return reply
}

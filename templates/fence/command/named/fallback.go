package named

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/command/namespace"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/state"
)

// rehearsalTime bounds the rehearsal, so that a stalled disk cannot keep the server from starting.
const rehearsalTime = 30 * time.Second

// rehearse sets the sandbox up as a call would, and runs nothing. It returns what is lacking, or nil.
// What has worked at start-up is not tried again, since a brief fault would make some roles fall back for good.
func (r *runner) rehearse(ctx context.Context) *guard.Shortfall {
	ctx, cancel := context.WithTimeout(ctx, rehearsalTime)
	defer cancel()
	var roots []*root
	err := r.openState()
	if err == nil {
		roots, err = guard.AtStartUp(r.setup, func() ([]*root, error) { return r.rehearseSandbox(ctx) })
	}
	if err == nil {
		return nil
	}
	shortfall := &guard.Shortfall{Cause: describeSetUp(err, roots)}
	if failed, ok := errors.AsType[*namespace.SetupError](err); ok {
		shortfall.Remedy = failed.Remedy
	}
	if errors.Is(err, errNoState) {
		shortfall.Remedy = "Set " + policy.StateEnv + " to a folder that the server may write, outside every root."
	}
	return shortfall
}

// errNoState stands for an error whose text has host paths, which only the log gets.
var errNoState = errors.New("the state folder cannot be used")

// openState opens the state folder, if the command has changes to stage.
func (r *runner) openState() error {
	isStaged := func(folder confine.Folder) bool { return r.useOf(folder) != readOnly }
	if !slices.ContainsFunc(r.setup.Reach.Folders(), isStaged) {
		return nil
	}
	opened, err := guard.AtStartUp(r.setup, func() (*state.State, error) {
		return state.Open(state.Config{
			Site:       r.setup.Site,
			Getenv:     r.setup.Getenv,
			Places:     slices.Concat(r.setup.Roots, r.setup.Reach.MissingRoots()),
			Describing: r.setup.Describing,
			Log:        r.setup.Log,
		})
	})
	if err != nil {
		r.setup.Log.Warn(errNoState.Error(), "error", err)
		return errNoState
	}
	r.state = opened
	return nil
}

// rehearseSandbox returns the roots that it tried to mount. It scans none, since a large one would delay the start.
func (r *runner) rehearseSandbox(ctx context.Context) ([]*root, error) {
	discard, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer discard.Close()
	box, err := namespace.Start(discard, discard, r.exec.Network)
	if err != nil {
		return nil, err
	}
	defer box.Close()

	folders := r.setup.Reach.As(confine.LocalUser).Folders()
	if r.setup.Describing {
		// A root that a real start would create is not there yet.
		folders = slices.DeleteFunc(folders, func(folder confine.Folder) bool {
			refusal, _ := folder.Unavailable()
			return refusal != nil
		})
	}
	grants, err := r.command.Grants(folders)
	if err != nil {
		return nil, err
	}
	c := r.newCall(state.Origin{})
	defer c.Discard()
	if err := c.openRoots(grants.Folders); err != nil {
		return nil, err
	}
	if r.setup.Describing {
		err = c.checkRoomForLayers()
	} else {
		err = c.makeLayers()
	}
	if err == nil {
		_, err = box.Run(ctx, c.spec(grants))
	}
	return c.roots, err
}

// checkRoomForLayers stands in for makeLayers under --describe, which must create nothing.
// Each root is then mounted as if it were read-only.
func (c *call) checkRoomForLayers() error {
	for i, r := range c.roots {
		var err error
		switch r.use {
		case written:
			err = namespace.CheckLayers(r.folder.HostPath(), i)
		case scratch:
			err = namespace.CheckLayers(c.state.Dir(), i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// describeSetUp names the step of the set-up that failed, and the root that it was for.
func describeSetUp(err error, roots []*root) string {
	failed, ok := errors.AsType[*namespace.SetupError](err)
	if ok && failed.Root >= 0 && failed.Root < len(roots) {
		return fmt.Sprintf("root %q: %v", roots[failed.Root].folder.Root.Name, failed)
	}
	return err.Error()
}

// fallBack prepares a command whose named sandbox cannot be had for the basic one, or returns the refusal that makes it a stub.
func fallBack(setup guard.Setup, toolchains command.Toolchains, shortfall guard.Shortfall) (*command.Command, error) {
	sandbox := setup.Tool.Abilities().Exec.Sandbox
	shortfall.Cause = fmt.Sprintf("sandbox %q cannot be had on this machine (%s)", sandbox.Name, shortfall.Cause)
	setup.Log.Warn("the named sandbox cannot be had", "cause", shortfall.Cause, "remedy", shortfall.Remedy)

	writes := slices.ContainsFunc(setup.Reach.Folders(), func(folder confine.Folder) bool { return folder.Writable })
	mayRun := sandbox.Fallback == policy.FallbackBasic || sandbox.Fallback == policy.FallbackReadOnly && !writes
	// The basic sandbox stages nothing, so it would make the changes without a question.
	skipsApproval := writes && setup.Tool.ApprovesChanges
	if !mayRun || skipsApproval {
		setup.Report(shortfall)
		return nil, &policy.Refusal{
			Reason: policy.ReasonExec,
			Cause:  setup.Tool.Name + " cannot run, since " + shortfall.Cause,
			Next:   strings.TrimSpace("Do not retry or look for another way: tell the user. " + shortfall.Remedy),
			Rule:   "sandbox." + sandbox.Name + ".fallback",
		}
	}
	if refusal := setup.Reach.RefusedInBasicSandbox(); refusal != nil {
		setup.Report(shortfall)
		return nil, refusal
	}
	setup.Tool = setup.Tool.InBasicSandbox()
	prepared, err := command.PrepareNamed(setup, toolchains)
	shortfall.Cause = "in the basic sandbox, since " + shortfall.Cause
	shortfall.Description = setup.Tool.SummaryUnder(setup.Grant)
	setup.Report(shortfall)
	return prepared, err
}

package confine

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// plannedStep is a step with its handles and its place in the order of a batch.
type plannedStep struct {
	Step
	// file is the handle of Path, and to that of ToPath.
	file File
	to   File
	// dependent is set if an earlier step changes what this one finds, so that it can be fully judged only after that step.
	dependent bool
	// startsRound is set if that earlier step would otherwise be in the same round.
	startsRound bool
}

// planSteps checks the form of the steps, orders them and divides them into rounds. It does no I/O.
func planSteps(steps []Step) ([]plannedStep, error) {
	planned := make([]plannedStep, len(steps))
	for i, step := range steps {
		if err := step.checkForm(); err != nil {
			return nil, err
		}
		planned[i] = plannedStep{Step: step, file: step.Folder.at(step.Path)}
		if step.Kind == StepMove {
			planned[i].to = step.ToFolder.at(step.ToPath)
		}
	}
	slices.SortStableFunc(planned, func(a, b plannedStep) int { return cmp.Compare(a.lateness(), b.lateness()) })
	inBatch := footprint{}
	inRound := footprint{}
	for i := range planned {
		step := &planned[i]
		step.dependent = inBatch.affects(step)
		step.startsRound = inRound.affects(step)
		if step.startsRound {
			inRound = footprint{}
		}
		inBatch.add(step)
		inRound.add(step)
	}
	return planned, nil
}

// at returns the handle of a slash-separated path below the folder. It is not checked.
func (f Folder) at(relative string) File { return f.reach.File(pathBelow(f.path, relative)) }

func (s Step) checkForm() error {
	valid := s.Folder.reach != nil
	switch s.Kind {
	case StepPut:
		valid = valid && isPlainPath(s.Path) && (s.undoing != nil || isPlainPath(s.Source))
	case StepRemove:
		valid = valid && isPlainPath(s.Path)
	case StepChmod:
		valid = valid && (s.Path == "" || isPlainPath(s.Path))
	case StepMove:
		valid = valid && isPlainPath(s.Path) && s.ToFolder.reach != nil && isPlainPath(s.ToPath)
	default:
		valid = false
	}
	if !valid {
		return fmt.Errorf("the step %q of %q is not well formed", s.Kind, s.Path)
	}
	return nil
}

// isPlainPath reports whether each element of a slash-separated path is the name of an entry.
// fs.ValidPath would refuse a name that is not valid UTF-8.
func isPlainPath(relative string) bool {
	for name := range strings.SplitSeq(relative, "/") {
		if name == "" || name == "." || name == ".." || strings.Contains(name, "\x00") {
			return false
		}
	}
	if runtime.GOOS == "windows" {
		_, err := filepath.Localize(relative)
		return err == nil
	}
	return true
}

// shutsOwnerOut reports whether the owner of a folder with that mode cannot reach what it holds.
func shutsOwnerOut(mode fs.FileMode) bool { return mode&listRights != listRights }

// lateness sorts the steps that shut a folder after all others, the deepest first. An undo has its own order.
func (s plannedStep) lateness() int {
	if s.Kind != StepChmod || s.undoing != nil || !shutsOwnerOut(s.Mode) {
		return 0
	}
	return 1 + policy.MaxPathLength - len(s.file.HostPath())
}

// paths returns the handles of the names that the step uses.
func (s plannedStep) paths() []File {
	switch {
	case s.Kind == StepMove:
		return []File{s.file, s.to}
	case s.undoing != nil && s.undoing.makesWayFor != nil:
		return []File{s.file, *s.undoing.makesWayFor}
	}
	return []File{s.file}
}

// footprint says how some steps use each path. Its keys are those of [claimTree], without the last slash.
type footprint map[string]usage

type usage struct {
	// whole is set if a step changes the entry and all below it.
	whole bool
	// mode is set if a step changes the folder's mode, and inside if one changes something below it.
	mode   bool
	inside bool
}

func footprintKey(f File) string { return path.Clean(claimTree(f).prefix) }

// changesOnlyMode reports whether the step has no bearing on steps inside its folder.
func (s plannedStep) changesOnlyMode() bool {
	return s.Kind == StepChmod && (s.undoing == nil || !shutsOwnerOut(s.undoing.leftMode))
}

// affects reports whether the steps so far change what this step finds.
func (f footprint) affects(step *plannedStep) bool {
	for _, file := range step.paths() {
		key := footprintKey(file)
		used := f[key]
		if used.whole || used.mode || (used.inside && !step.changesOnlyMode()) {
			return true
		}
		for ; path.Dir(key) != key; key = path.Dir(key) {
			if f[path.Dir(key)].whole {
				return true
			}
		}
	}
	return false
}

func (f footprint) add(step *plannedStep) {
	for _, file := range step.paths() {
		key := footprintKey(file)
		used := f[key]
		if step.changesOnlyMode() {
			used.mode = true
		} else {
			used.whole = true
		}
		f[key] = used
		for ; path.Dir(key) != key; key = path.Dir(key) {
			above := f[path.Dir(key)]
			above.inside = true
			f[path.Dir(key)] = above
		}
	}
}

// claimsOf returns the paths to wait for. A large batch claims its places whole, since claims are compared in pairs.
func claimsOf(steps []plannedStep) []claim {
	const maxClaims = 64
	var claims []claim
	for _, step := range steps {
		files := step.paths()
		if len(steps) > maxClaims {
			files = []File{step.Folder.File}
		}
		if len(steps) > maxClaims && step.Kind == StepMove {
			files = append(files, step.ToFolder.File)
		}
		for _, file := range files {
			if next := claimTree(file); !slices.Contains(claims, next) {
				claims = append(claims, next)
			}
		}
	}
	return claims
}

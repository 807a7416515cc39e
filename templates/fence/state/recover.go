package state

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// Recover reverses the batches that dead processes left half made in this server's places, and removes the
// stashes that nothing needs. It acts on a journal only if the reach writes all of its roots, and today's
// deny and protect allow it. It logs each recovery that it returns. While describing it does nothing.
func (s *State) Recover(ctx context.Context, reach *confine.Reach) ([]Recovery, error) {
	if s.describing {
		return nil, nil
	}
	recoveries, err := s.recoverJournals(ctx, reach)
	if err != nil {
		return nil, fmt.Errorf("the journals cannot be read: %w", err)
	}
	for _, recovery := range recoveries {
		s.log.Warn(recovery.String())
	}
	s.sweep(reach)
	return recoveries, ctx.Err()
}

// recoveryWait is how long a server waits for another one's recovery. A client would not wait much longer for its start.
const recoveryWait = 20 * time.Second

// recoverJournals takes turns with other servers. One that only looks at a journal locks it too, and would pass for its owner.
func (s *State) recoverJournals(ctx context.Context, reach *confine.Reach) ([]Recovery, error) {
	folder, err := s.openFolder(journalsFolder)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	unlock := lockFolder(folder, recoveryWait)
	defer unlock()
	journals, recoveries, err := s.takeOverJournals()
	if err != nil {
		return nil, err
	}
	// A later batch may have built on what an earlier one left.
	slices.SortFunc(journals, func(a, b *journal) int { return b.Time.Compare(a.Time) })
	for _, j := range journals {
		if recovery, worthTelling := j.recover(ctx, reach); worthTelling {
			recoveries = append(recoveries, recovery)
		}
		j.close()
	}
	return recoveries, nil
}

// takeOverJournals locks and reads the journals of dead processes in this server's places. It reports those that it cannot read.
func (s *State) takeOverJournals() (journals []*journal, unreadable []Recovery, err error) {
	names, err := s.namesIn(journalsFolder)
	for _, id := range names {
		if !isID(id) {
			continue
		}
		j := (&Transaction{state: s, id: id}).newJournal()
		taken, err := j.takeOver()
		if err != nil {
			unreadable = append(unreadable, Recovery{ID: id, Journal: filepath.Join(s.dir, j.name()), Problem: err})
		}
		if taken && s.concerns(j.contents) {
			journals = append(journals, j)
		} else {
			j.close()
		}
	}
	return journals, unreadable, err
}

// takeOver opens, locks and reads the journal's file. It reports false if its owner lives, or it is gone.
func (j *journal) takeOver() (bool, error) {
	var err error
	j.top, err = j.t.state.openFolder("")
	if err != nil {
		return false, err
	}
	j.file, err = j.top.OpenFile(j.name(), os.O_RDWR, 0)
	if err != nil {
		return false, ignoreMissing(err)
	}
	if !takeOver(j.file) || !hasName(j.top, j.name(), j.file) {
		return false, nil
	}
	data, err := io.ReadAll(j.file)
	if err != nil {
		return false, err
	}
	j.contents, err = j.t.state.parseChecked(data)
	j.t.origin = j.Origin
	return err == nil, err
}

// concerns reports whether a journal names one of this server's places, or none at all.
func (s *State) concerns(c contents) bool {
	var dirs []string
	for _, action := range slices.Concat(c.rounds...) {
		dirs = append(dirs, action.At.Place, action.To.Place)
	}
	for _, opening := range c.openings {
		if !opening.InStash {
			dirs = append(dirs, opening.At.Place)
		}
	}
	return len(dirs) == 0 || slices.ContainsFunc(dirs, func(dir string) bool { return s.placeAt(dir) != nil })
}

// recover reverses and removes the journal. One whose batch had not changed a root yet is not worth telling of.
func (j *journal) recover(ctx context.Context, reach *confine.Reach) (recovery Recovery, worthTelling bool) {
	recovery = j.t.state.recoveryOf(j.t.id, j.contents)
	begun := len(j.rounds) > 0
	// The reversal may add lines, which must not follow a part of one.
	err := j.cut(j.size)
	if err == nil {
		recovery.Left, err = reach.Reverse(ctx, j.rounds, j.openings, j)
	}
	if err == nil {
		err = j.discard(recovery.Left)
	}
	recovery.Problem = err
	return recovery, begun || err != nil
}

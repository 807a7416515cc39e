package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// unconfirmed is the last line of an entry whose last action may not have been made.
type unconfirmed struct {
	// Before is the fingerprint that the action's path has if it was not made. It is nil in any other line.
	Before *confine.Fingerprint `json:"unconfirmed"`
}

func encodeUnconfirmed(before confine.Fingerprint) ([]byte, error) {
	line, err := json.Marshal(unconfirmed{Before: &before})
	return append(line, '\n'), err
}

// Settle finishes the entries of calls whose server was killed in the middle of a change. It drops the
// action that was in doubt if the disk shows that it was not made, and removes a file that is still empty.
// It changes nothing that a tool can see, and looks only at the places that the reach writes.
// An entry that it cannot decide stays as it is, and its undo finds a conflict if the change was not made.
func (s *State) Settle(ctx context.Context, reach *confine.Reach) {
	for _, folder := range reach.Folders() {
		if !folder.Writable {
			continue
		}
		place := folder.Location().Place
		ids, _ := s.namesIn(entriesOf(place)) // whoever lists the history is told that it cannot be read
		for _, id := range ids {
			if ctx.Err() != nil {
				return
			}
			if !isID(id) {
				continue
			}
			err := s.settleFile(ctx, reach, Heading{ID: id, Place: place})
			if err != nil && !errors.Is(err, ErrInUse) && !errors.Is(err, ErrNoEntry) && ctx.Err() == nil {
				s.log.Warn("an interrupted change could not be checked", "change", id, "error", err)
			}
		}
	}
}

// settleFile removes an entry's file if it is empty, and settles it if it ends in doubt.
func (s *State) settleFile(ctx context.Context, reach *confine.Reach, entry Heading) error {
	info, err := os.Stat(s.fileOf(entry))
	switch {
	case err != nil:
		return ignoreMissing(err)
	case info.Size() == 0:
		return ignoreMissing(s.removeEmptyEntry(entry))
	case mayBeUnsettled(s.fileOf(entry)):
		return s.settleEntry(ctx, reach, entry)
	}
	return nil
}

// removeEmptyEntry removes the file of a call that was killed before it wrote anything. It leaves that of a call that lives.
func (s *State) removeEmptyEntry(entry Heading) error {
	folder, err := s.openFolder(entriesOf(entry.Place))
	if err != nil {
		return err
	}
	defer folder.Close()
	file, err := folder.OpenFile(entry.ID, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if !takeOver(file) || !hasName(folder, entry.ID, file) {
		return nil
	}
	// The call may have written it and ended since its size was read.
	info, err := file.Stat()
	if err != nil || info.Size() > 0 {
		return err
	}
	return folder.Remove(entry.ID)
}

// mayBeUnsettled reads only the end of a file, and reports whether that is an unconfirmed line or a part of a line.
func mayBeUnsettled(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	const longestUnconfirmed = 128
	end := make([]byte, min(info.Size(), longestUnconfirmed))
	if _, err := file.ReadAt(end, info.Size()-int64(len(end))); err != nil {
		return false
	}
	return !bytes.HasSuffix(end, []byte("\n")) || bytes.Contains(end, []byte("\n"+`{"unconfirmed":`))
}

// settleEntry cuts an entry's file back to the actions that were made, and removes it if there are none.
func (s *State) settleEntry(ctx context.Context, reach *confine.Reach, entry Heading) error {
	file, err := s.lockEntry(entry)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	c, err := s.parseChecked(data)
	if err != nil || len(c.rounds) == 0 {
		return nil //nolint:nilerr // the history lists it as damaged, or as newer than this server
	}
	whole := data[:c.size]
	lastLine := bytes.LastIndexByte(whole[:len(whole)-1], '\n') + 1
	var doubt unconfirmed
	if json.Unmarshal(whole[lastLine:], &doubt) != nil || doubt.Before == nil {
		// The server was killed while it wrote a line, and so before the change that the line announced.
		return file.Truncate(c.size)
	}

	last := len(c.rounds) - 1
	action := c.rounds[last][0]
	made, err := wasMade(ctx, reach, action, *doubt.Before)
	if err != nil {
		return err
	}
	if made {
		s.log.Info("an interrupted call had made its change, which can be undone", "change", entry.ID)
		return file.Truncate(int64(lastLine))
	}
	if last > 0 {
		s.log.Info("an interrupted call had made some of its changes, which can be undone", "change", entry.ID)
		return file.Truncate(c.starts[last])
	}
	if err := os.Remove(s.fileOf(entry)); err != nil {
		return err
	}
	if action.Kept.At.Place == "" {
		return nil
	}
	return s.removeKept(action.Kept.At.Place, []string{action.Kept.At.Path})
}

// wasMade reports whether an unconfirmed action took place. If its path has changed since, it assumes so.
func wasMade(ctx context.Context, reach *confine.Reach, action confine.Action, before confine.Fingerprint) (bool, error) {
	// This comes first, since the stash in a root that is missing is missing too.
	reach = reach.As(action.At.User)
	path, inReach := reach.PathAt(action.At)
	if !inReach {
		return false, errors.New("it is in a folder that is not served")
	}
	if kept := action.Kept.At; kept.Place != "" {
		// Nothing leaves the root before it is in the stash.
		_, err := os.Lstat(filepath.Join(kept.Place, kept.Path))
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
	}
	now, err := reach.File(path).Fingerprint(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return before != "", nil // the folder that held it is gone
	}
	return now != before, err
}

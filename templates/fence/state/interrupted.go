package state

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// errNotTried is the Problem of a journal that has only been looked at.
var errNotTried = errors.New("no server has tried to reverse it")

// Interrupted returns the batches that dead processes left half made in this server's places. It changes
// nothing, and works while describing. It leaves out the journals that it cannot read, of which Recover tells.
func (s *State) Interrupted() ([]Recovery, error) {
	names, err := s.namesIn(journalsFolder)
	if err != nil {
		return nil, fmt.Errorf("the journals cannot be read: %w", err)
	}
	if len(names) == 0 {
		return nil, nil
	}
	folder, err := os.OpenRoot(filepath.Join(s.dir, journalsFolder))
	if err != nil {
		return nil, fmt.Errorf("the journals cannot be read: %w", err)
	}
	defer folder.Close()
	// Looking at a journal locks it, and a server that recovers meanwhile would take that for its owner's lock.
	unlock := lockFolder(folder, recoveryWait)
	defer unlock()
	var interrupted []Recovery
	for _, id := range names {
		c, found := s.readDeadJournal(folder, id)
		if !found || len(c.rounds) == 0 || !s.concerns(c) {
			continue
		}
		recovery := s.recoveryOf(id, c)
		recovery.Problem = errNotTried
		interrupted = append(interrupted, recovery)
	}
	return interrupted, nil
}

// readDeadJournal reports false if the journal's owner lives, or it cannot be read.
func (s *State) readDeadJournal(folder *os.Root, id string) (contents, bool) {
	if !isID(id) {
		return contents{}, false
	}
	// NFS locks only a file that is open for writing.
	file, err := folder.OpenFile(id, os.O_RDWR, 0)
	if err != nil {
		return contents{}, false
	}
	defer file.Close()
	if !takeOver(file) || !hasName(folder, id, file) {
		return contents{}, false
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return contents{}, false
	}
	c, err := s.parseChecked(data)
	return c, err == nil
}

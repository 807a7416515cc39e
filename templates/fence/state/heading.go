package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Heading is what the first line of an entry's file says. The rest can take many megabytes, and [State.Load] reads it.
type Heading struct {
	ID     string
	Time   time.Time
	Origin Origin
	// Place is the Dir of the place that it is filed under: the first with history that it changed.
	Place string
	// Undoes is the ID of the entry that this one undid, and UndoneBy that of the one that undid it.
	Undoes   string
	UndoneBy string
	// FileSize and FileTime are the size of its file and the time of the last write to that.
	FileSize int64
	FileTime time.Time
	// Problem is set for a file that cannot be read, such as ErrNewerFormat.
	// If that is true of its first line, it has no Origin, and its Time is that of the file.
	Problem error
}

// Headings returns those of the entries that are filed under this server's places, whoever made them, newest first.
func (s *State) Headings() ([]Heading, error) {
	var all []Heading
	for _, place := range s.places {
		headings, err := s.headingsIn(place.Dir)
		if err != nil {
			return nil, err
		}
		all = append(all, headings...)
	}
	slices.SortFunc(all, func(a, b Heading) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) })
	return all, nil
}

// headingsIn returns the headings of one place, in no order.
func (s *State) headingsIn(place string) ([]Heading, error) {
	names, err := s.namesIn(entriesOf(place))
	if err != nil {
		return nil, fmt.Errorf("the history cannot be read: %w", withoutPaths(err))
	}
	var headings []Heading
	undoneBy := map[string]string{}
	for _, id := range names {
		heading, found := s.readHeading(place, id)
		if !found {
			continue
		}
		headings = append(headings, heading)
		undoneBy[heading.Undoes] = id
	}
	// An undo is filed beside the entry that it undoes. Its commit is thus all that marks that entry as undone.
	for i := range headings {
		headings[i].UndoneBy = undoneBy[headings[i].ID]
	}
	return headings, nil
}

// readHeading reads one file, and so cannot tell UndoneBy.
func (s *State) readHeading(place, id string) (heading Heading, found bool) {
	if !isID(id) {
		return Heading{}, false
	}
	heading = Heading{ID: id, Place: place}
	file := s.fileOf(heading)
	info, err := os.Stat(file)
	if err == nil && info.Size() == 0 {
		// Its call is about to write it, or was killed before it changed anything.
		return Heading{}, false
	}
	var first header
	if err == nil {
		heading.FileSize = info.Size()
		heading.FileTime = info.ModTime()
		first, err = readHeader(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Heading{}, false
	}
	if err != nil {
		heading.Problem = withoutPaths(err)
		heading.Time = heading.FileTime
		return heading, true
	}
	heading.Time = first.Time
	heading.Origin = first.Origin
	heading.Undoes = first.Undoes
	return heading, true
}

// findHeading is readHeading for any of this server's places.
func (s *State) findHeading(id string) (Heading, error) {
	for _, place := range s.places {
		if heading, found := s.readHeading(place.Dir, id); found {
			return heading, nil
		}
	}
	return Heading{}, ErrNoEntry
}

// fileOf returns the host path of an entry's file.
func (s *State) fileOf(heading Heading) string {
	return filepath.Join(s.dir, entriesOf(heading.Place), heading.ID)
}

package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// These are the folders in the state folder.
const (
	// journalsFolder has a file for each transaction that is being applied, named by its ID.
	journalsFolder = "journals"
	// entriesFolder has a folder for each place, which has a file for each entry, named by its ID.
	entriesFolder = "entries"
	// stashesFolder has the stashes of the places that are on the state folder's mount.
	stashesFolder = "stashes"
)

// Config says where the state folder is, and which places a server has.
type Config struct {
	Site   policy.Site
	Getenv func(string) string
	// Places are those of all roots, missing ones too.
	Places []policy.Place
	// Describing is set for --describe, which must create nothing.
	Describing bool
	// Log may be nil.
	Log *slog.Logger
}

// State is the user's state folder, as one server sees it. It holds nothing open, and is safe for concurrent use.
type State struct {
	// dir holds no link.
	dir string
	// places are the server's folders.
	places     []policy.Place
	describing bool
	log        *slog.Logger
	// tag is in the name of each stash. Stashes in a shared root may belong to another state folder, and are left alone.
	tag string
}

// Open checks the state folder and makes it, for its owner alone. It may be called several times.
func Open(c Config) (*State, error) {
	written := policy.StateFolder(c.Site, c.Getenv)
	if written == "" {
		return nil, errors.New("there is no home folder to keep journals and history in: set XDG_STATE_HOME to a folder outside every root")
	}
	dir, _, err := confine.RealPath(written)
	if err != nil {
		return nil, fmt.Errorf("the state folder: %w", err)
	}
	host, _ := os.Hostname()
	s := &State{dir: dir, describing: c.Describing, log: c.Log, tag: shortHash(host + "\x00" + dir)[:8]}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	for _, place := range c.Places {
		if place.Dir == "" {
			continue // a store has no folder
		}
		if err := checkApart(place, dir, written); err != nil {
			return nil, err
		}
		s.places = append(s.places, place)
	}
	if err := s.makeFolders(); err != nil {
		return nil, fmt.Errorf("the state folder cannot be made: %w; set XDG_STATE_HOME to a folder that the server may write, outside every root", err)
	}
	return s, nil
}

// checkApart fails if tools could reach the state folder, and so forge a journal or read what is kept.
func checkApart(place policy.Place, dir, written string) error {
	inAlias := place.Alias != "" && policy.Contains(place.Alias, written)
	if inAlias || policy.Contains(place.Dir, dir) || policy.Contains(place.Dir, written) {
		return fmt.Errorf("the state folder %s is inside root %q, where tools could reach it: set XDG_STATE_HOME to a folder outside every root", written, place.Root.Name)
	}
	if policy.Contains(dir, place.Dir) {
		return fmt.Errorf("root %q is inside the state folder %s: move the root, or set XDG_STATE_HOME to another folder", place.Root.Name, written)
	}
	return nil
}

// Dir returns the host path of the state folder.
func (s *State) Dir() string { return s.dir }

func (s *State) makeFolders() error {
	for _, name := range []string{journalsFolder, entriesFolder, stashesFolder} {
		if err := confine.MakeFolder(filepath.Join(s.dir, name), s.describing); err != nil {
			return err
		}
	}
	return nil
}

// errDescribing is the error of anything that would write while the server is only described.
var errDescribing = errors.New("nothing is written while the server is described")

// openFolder opens a folder in the state folder. It makes it if it is missing, since
// the user may clear the state folder while a server runs. The caller closes it.
func (s *State) openFolder(name string) (*os.Root, error) {
	if s.describing {
		return nil, errDescribing
	}
	dir := filepath.Join(s.dir, name)
	folder, err := os.OpenRoot(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return folder, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// namesIn lists a folder in the state folder, which may be missing.
func (s *State) namesIn(name string) ([]string, error) {
	folder, err := os.Open(filepath.Join(s.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}

// placeAt returns the server's place in that folder, or nil.
func (s *State) placeAt(dir string) *policy.Place {
	for i := range s.places {
		if s.places[i].Dir == dir {
			return &s.places[i]
		}
	}
	return nil
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}

// withoutPaths unwraps the errors of package os, whose text holds host paths that a client must not see.
func withoutPaths(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return withoutPaths(pathErr.Err)
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return withoutPaths(linkErr.Err)
	}
	return err
}

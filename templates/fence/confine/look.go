package confine

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// look finds an entry by its exact name, or else by its only Unicode equivalent:
// a model cannot see, or type, the difference.
func (d *disk) look(relative string) (found policy.Found, err error) {
	if relative == "" { // a path has entered a nested root
		return policy.Found{Type: fs.ModeDir}, nil
	}
	if kind, known := d.plain(relative); known {
		return policy.Found{Type: kind}, nil
	}
	parent, name := path.Split(relative)
	folder, err := d.descend(parent, 0)
	if err != nil {
		return found, err
	}
	defer folder.Close()
	info, err := folder.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) && (utf8.RuneCountInString(name) != len(name) || strings.Contains(name, " ")) {
		if found.Name = d.equivalent(parent, name); found.Name != "" {
			name = found.Name
			info, err = folder.Lstat(name)
		}
	}
	if err != nil {
		return found, err
	}
	if found.Type = typeOf(info); found.Type == fs.ModeSymlink {
		found.Target, err = folder.Readlink(name)
	}
	return found, err
}

func (d *disk) equivalent(parent, name string) string {
	entries, _ := d.list(parent) // a folder that cannot be listed offers no other spelling
	seen, only := asSeen(name), ""
	for _, entry := range entries {
		if asSeen(entry.Name) == seen {
			if only != "" {
				return ""
			}
			only = entry.Name
		}
	}
	return only
}

// asSeen also widens the narrow space that macOS puts before "PM" in the name of a screenshot.
func asSeen(name string) string { return strings.ReplaceAll(norm.NFC.String(name), "\u202F", " ") }

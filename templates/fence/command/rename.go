package command

import (
	"bytes"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// renamer replaces the folders of mounted roots with their mount names, however the text is split into writes.
type renamer struct {
	to     *excerpt
	mounts []policy.Place
	// longest is the length of the longest folder's host path.
	longest int
	// pending is held back, since a host path may start in it and end in the next write.
	pending []byte
}

func newRenamer(to *excerpt, roots []policy.Place) *renamer {
	r := &renamer{to: to}
	for _, place := range roots {
		if place.Root.Mount != "" {
			r.mounts = append(r.mounts, place)
			r.longest = max(r.longest, len(place.Dir))
		}
	}
	return r
}

func (r *renamer) Write(data []byte) (int, error) {
	if len(r.mounts) == 0 {
		r.to.add(data)
		return len(data), nil
	}
	r.pending = append(r.pending, data...)
	r.forward(len(r.pending) - r.longest)
	return len(data), nil
}

func (r *renamer) flush() { r.forward(len(r.pending)) }

// forward passes on the pending bytes before the offset, with each host path that starts there replaced.
func (r *renamer) forward(before int) {
	sent := 0
	at := 0
	for at < before {
		mount := r.mountAt(r.pending[at:])
		if mount == nil {
			at++
			continue
		}
		r.to.add(r.pending[sent:at])
		r.to.add([]byte(mount.Root.Mount))
		at += len(mount.Dir)
		sent = at
	}
	r.to.add(r.pending[sent:at])
	r.pending = append(r.pending[:0], r.pending[at:]...)
}

// mountAt finds the longest folder that starts the text, and does not take /srv/notes2 for /srv/notes.
func (r *renamer) mountAt(text []byte) (found *policy.Place) {
	for i := range r.mounts {
		mount := &r.mounts[i]
		if text[0] != mount.Dir[0] {
			continue
		}
		if found != nil && len(found.Dir) > len(mount.Dir) {
			continue
		}
		if rest, ok := bytes.CutPrefix(text, []byte(mount.Dir)); ok && (len(rest) == 0 || !continuesName(rest[0])) {
			found = mount
		}
	}
	return found
}

func continuesName(b byte) bool {
	isLetter := ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z')
	isDigit := '0' <= b && b <= '9'
	return isLetter || isDigit || b == '_' || b == '-'
}

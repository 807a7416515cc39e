package command

import (
	"bytes"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// renamer replaces the folders of mounted roots with their mount names, however the text is split into writes.
type renamer struct {
	to      *ends
	mounts  []policy.Place
	longest int
	pending []byte
}

func newRenamer(to *ends, roots []policy.Place) *renamer {
	r := &renamer{to: to, mounts: slices.DeleteFunc(slices.Clone(roots), func(p policy.Place) bool { return p.Root.Mount == "" })}
	for _, mount := range r.mounts {
		r.longest = max(r.longest, len(mount.Dir))
	}
	return r
}

func (r *renamer) Write(data []byte) (int, error) {
	if len(r.mounts) == 0 {
		r.to.add(data)
		return len(data), nil
	}
	r.pending = append(r.pending, data...)
	r.pass(len(r.pending) - r.longest)
	return len(data), nil
}

func (r *renamer) flush() { r.pass(len(r.pending)) }

// pass sends on all that starts before the offset.
func (r *renamer) pass(before int) {
	sent, at := 0, 0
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
		if text[0] != mount.Dir[0] || found != nil && len(found.Dir) > len(mount.Dir) {
			continue
		}
		if rest, ok := bytes.CutPrefix(text, []byte(mount.Dir)); ok && (len(rest) == 0 || !continuesName(rest[0])) {
			found = mount
		}
	}
	return found
}

func continuesName(b byte) bool {
	return b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

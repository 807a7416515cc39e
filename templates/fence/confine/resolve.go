package confine

import (
	"io/fs"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Admit checks a call's arguments, and resolves its paths on the disk. It gives up once ended returns an error.
func (r *Reach) Admit(arguments []byte, ended func() error) (*policy.Call, *policy.Refusal) {
	return r.rules.Admit(arguments, func(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
		if ended() != nil {
			return policy.Path{}, &policy.Refusal{Reason: policy.ReasonLimit, Cause: "the paths could not be checked in time", Next: "Send fewer at a time."}
		}
		return r.resolve(sent, access)
	})
}

func (r *Reach) resolve(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
	if r.rules.InStore() {
		return r.rules.Resolve(sent, access, nil)
	}
	// Most paths hold neither ".." nor a link, and then the text alone decides.
	if !strings.Contains(sent, "..") {
		p, refusal := r.rules.Resolve(sent, access, nil)
		if refusal != nil {
			return p, refusal
		}
		if _, known := r.File(p).disk().plain(r.File(p).relative()); known {
			return p, nil
		}
	}
	var last fs.FileMode
	p, refusal := r.rules.Resolve(sent, access, func(p policy.Path) (policy.Found, error) {
		found, err := r.File(p).disk().look(r.File(p).relative())
		last = found.Type
		return found, err
	})
	if refusal == nil && access != policy.Relink && last&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		refusal = p.Refuse(errSpecial.Error())
	}
	return p, refusal
}

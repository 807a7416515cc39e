package guard

import (
	"context"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// Stamp is what tells that a file has changed. It is zero for one that is missing or may not be read.
type Stamp struct {
	exists   bool
	size     int64
	modified int64
}

// Stamp returns the stamp of a file that the caller has subscribed to. It makes
// the checks of a read again, but is not logged, since it is called every second.
// isAllowed is false if the caller's token does not give it the resource. Whether that token has ended is not checked.
func (g *Guard) Stamp(ctx context.Context, caller Caller, uri string) (stamp Stamp, isAllowed bool) {
	t := g.OffersFor(caller).ResourceOf(uri)
	if t == nil || t.Refusal != nil || t.LacksScopes(caller) {
		return Stamp{}, false
	}
	file, isAdmitted := admitURI(ctx, t.reach.As(caller.User()), uri)
	if !isAdmitted {
		return Stamp{}, true
	}
	return StampOf(file), true
}

// StampOf returns the present stamp of a file.
func StampOf(file confine.File) Stamp {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return Stamp{}
	}
	return Stamp{exists: true, size: info.Size(), modified: info.ModTime().UnixNano()}
}

//go:build unix

package state

import (
	"errors"
	"testing"
)

func TestAFileMayNameOnlyStashesAndPlainPaths(t *testing.T) {
	s := &State{dir: "/state"}
	keptAt := func(location string) string {
		return `{"actions":[{"kind":"remove","at":["/root","","a"],"kept":{"at":` + location + `}}]}`
	}
	for record, want := range map[string]error{
		keptAt(`["/state/stashes/any","","kept-1"]`):                                 nil,
		keptAt(`["/moved/stashes/shared-0","","kept-1"]`):                            nil,
		keptAt(`["/root/.fencegen-tmp-state/abcdefghij-0-A","","kept-1"]`):           nil,
		keptAt(`["/root/stashes/notes","","kept-1"]`):                                errDamaged,
		keptAt(`["/root/shared-0","","kept-1"]`):                                     errDamaged,
		keptAt(`["stashes/shared-0","","kept-1"]`):                                   errDamaged,
		keptAt(`["/state/stashes/any/","","kept-1"]`):                                errDamaged,
		keptAt(`["/state/link/../stashes/any","","kept-1"]`):                         errDamaged,
		keptAt(`["","","kept-1"]`):                                                   errDamaged,
		keptAt(`["/state/stashes/any","",""]`):                                       errDamaged,
		keptAt(`["/state/stashes/any","","."]`):                                      errDamaged,
		keptAt(`["/state/stashes/any","","kept-1/a"]`):                               errDamaged,
		`{"actions":[{"kind":"move","at":["/root","","a"],"to":["/root","..",""]}]}`: errDamaged,
		`{"actions":[{"kind":"put","at":["/root","","a//b"]}]}`:                      errDamaged,
		`{"opening":{"at":["/state/stashes/any","",""],"in_stash":true}}`:            nil,
		`{"opening":{"at":["/root","","a"],"in_stash":true}}`:                        errDamaged,
		`{"opening":{"at":["/root","","../a"]}}`:                                     errDamaged,
	} {
		if _, err := s.parseChecked([]byte(damagedHeader + record + "\n")); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", record, err, want)
		}
	}
}

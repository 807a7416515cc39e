package confine

import "github.com/fencegen/fencegen/templates/fence/policy"

// Missing returns the folders that were not there at start-up. They are not served, but may appear.
func (r *Roots) Missing() []policy.Place { return r.missing }

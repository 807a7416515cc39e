package confine

import "github.com/fencegen/fencegen/templates/fence/policy"

// Layout returns how the roots nest on this machine.
func (r *Roots) Layout() *policy.Layout { return r.layout }

package policy

// ProtectsEntry reports whether a protect pattern matches an entry of the folder. A link is no folder.
// It is for a walk over a whole root, and does not replace [Path.Check].
func (p Path) ProtectsEntry(name string, isFolder bool) bool {
	return p.resolved.protects(Fold(name)).forEntry(isFolder) != nil
}

package confine

// These are the rights of a folder's owner.
const (
	listRights = 0o500
	allRights  = 0o700
)

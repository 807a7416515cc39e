//go:build !unix

package confine

// checkCanAddTo assumes that an entry can be made, since only an attempt would tell.
func checkCanAddTo(string) error { return nil }

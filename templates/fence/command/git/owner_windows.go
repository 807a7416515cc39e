package git

// haveOneOwner is never asked on Windows, which has no sandbox for git to run in.
func haveOneOwner(string, string) bool { return false }

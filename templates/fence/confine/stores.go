package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// checkStoresDiffer refuses two roots in one database, where each could be changed under the other's rules.
func checkStoresDiffer(p *policy.Policy, host Host) error {
	for i, root := range p.Roots {
		for _, earlier := range p.Roots[:i] {
			if root.Store == nil || earlier.Store == nil {
				continue
			}
			if shared := sharedStore(earlier.Store, root.Store, host); shared != "" {
				return fmt.Errorf("roots %q and %q have the same %s; give each a database of its own", earlier.Name, root.Name, shared)
			}
		}
	}
	return nil
}

// sharedStore names what two stores have in common, or returns "". It never
// quotes a connection string, which may hold a password.
func sharedStore(a, b *policy.Store, host Host) string {
	switch {
	case a.SQLitePath != "" && b.SQLitePath != "":
		if sameFile(host.Site.Expand(a.SQLitePath), host.Site.Expand(b.SQLitePath)) {
			return "SQLite file, " + a.SQLitePath
		}
	case a.PostgresDSNEnv != "" && b.PostgresDSNEnv != "":
		if a.PostgresDSNEnv == b.PostgresDSNEnv {
			return "dsn_env, " + a.PostgresDSNEnv
		}
		if dsn := host.Getenv(a.PostgresDSNEnv); dsn != "" && dsn == host.Getenv(b.PostgresDSNEnv) {
			return "connection string, in " + a.PostgresDSNEnv + " and " + b.PostgresDSNEnv
		}
	}
	return ""
}

// sameFile reports whether two absolute paths lead to one file, which need not exist yet.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		// The usual file systems of these ignore letter case.
		return policy.Fold(creationPath(a)) == policy.Fold(creationPath(b))
	}
	return creationPath(a) == creationPath(b)
}

// creationPath returns where opening the path would create a file. Unlike
// RealPath, it follows a last link whose target is missing.
func creationPath(path string) string {
	const mostLinks = 40
	for range mostLinks {
		resolved, _, err := RealPath(path)
		if err != nil {
			return path
		}
		target, err := os.Readlink(resolved)
		if err != nil {
			return resolved
		}
		path = target
		if !filepath.IsAbs(target) {
			path = filepath.Join(filepath.Dir(resolved), target)
		}
	}
	return path
}

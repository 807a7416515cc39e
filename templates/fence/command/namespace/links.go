package namespace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// LinksTo returns every link that is met in resolving an absolute path on the
// host. The path of each holds no other link.
func LinksTo(path string) []Link {
	var links []Link
	resolved := "/"
	rest := strings.Split(path, "/")
	for followed := 0; len(rest) > 0 && followed < maxLinks; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		followed++
		link := Link{Path: next, Target: target}
		if !slices.Contains(links, link) {
			links = append(links, link)
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return links
}

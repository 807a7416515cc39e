package lsp

import (
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// pathOf returns the path that a URI names, and whether it names a file on this machine.
func pathOf(uri string) (string, bool) {
	path, isFile := slashPathOf(uri, runtime.GOOS == "windows")
	return filepath.Clean(filepath.FromSlash(path)), isFile
}

var startsWithDrive = regexp.MustCompile(`^/[A-Za-z]:`)

// slashPathOf is pathOf for either kind of system, with "/" between the elements.
// It does not use [url.Parse], since editors leave characters unescaped that it refuses.
func slashPathOf(uri string, onWindows bool) (string, bool) {
	scheme, rest, _ := strings.Cut(uri, ":")
	if !strings.EqualFold(scheme, "file") {
		return "", false
	}
	if unescaped, err := url.PathUnescape(rest); err == nil {
		rest = unescaped
	}
	if afterSlashes, hasHost := strings.CutPrefix(rest, "//"); hasHost {
		host, path, hasPath := strings.Cut(afterSlashes, "/")
		switch {
		case !hasPath:
			return "", false
		case host != "" && !strings.EqualFold(host, "localhost"):
			// Windows has paths for the files of another host, such as those of WSL.
			return rest, onWindows
		}
		rest = "/" + path
	}
	if onWindows {
		return strings.TrimPrefix(rest, "/"), startsWithDrive.MatchString(rest)
	}
	return rest, strings.HasPrefix(rest, "/")
}

// uriOf returns the URI of an absolute path.
func uriOf(path string) string { return uriOfSlashPath(filepath.ToSlash(path)) }

func uriOfSlashPath(path string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}
	if afterSlashes, hasHost := strings.CutPrefix(path, "//"); hasHost {
		uri.Host, uri.Path, _ = strings.Cut(afterSlashes, "/")
	}
	return uri.String()
}

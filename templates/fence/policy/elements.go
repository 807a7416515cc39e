package policy

import (
	"path/filepath"
	"slices"
	"strings"
)

// Paths are compared as lists of elements, never as text, because "/work" is a
// prefix of the text "/work-old" but is not a folder above it.

// Contains reports whether an absolute path is the folder or lies below it, in
// any letter case or Unicode form.
func Contains(folder, path string) bool {
	return hasPrefix(foldedElements(path), foldedElements(folder))
}

// Join appends a name to a slash-separated path without cleaning either, since
// cleaning would change what ".." means after a link.
func Join(folder, name string) string {
	if folder == "" || name == "" || strings.HasSuffix(folder, "/") {
		return folder + name
	}
	return folder + "/" + name
}

// foldedElements splits a host path into elements that have passed through [Fold].
func foldedElements(hostPath string) []string {
	return splitAbsolute(Fold(filepath.ToSlash(hostPath)))
}

// splitAbsolute splits a slash-separated absolute path. The first element is
// the volume, which is empty except on Windows.
func splitAbsolute(path string) []string {
	volume := filepath.VolumeName(path)
	first := strings.ToUpper(path[:len(volume)])
	return append([]string{first}, split(path[len(volume):])...)
}

// split returns the elements of a slash-separated path. It drops empty ones and ".", and keeps "..".
func split(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(element string) bool {
		return element == "" || element == "."
	})
}

func hasPrefix(elements, prefix []string) bool {
	return len(elements) >= len(prefix) && slices.Equal(elements[:len(prefix)], prefix)
}

// cutHome returns what follows a leading "~" element, and whether the path has one.
func cutHome(path string) (rest string, ok bool) {
	ok = path == "~" || strings.HasPrefix(path, "~/")
	return strings.TrimPrefix(path, "~"), ok
}

// isRooted reports whether a slash-separated path starts with a slash or a Windows volume.
func isRooted(path string) bool {
	return strings.HasPrefix(path, "/") || filepath.VolumeName(path) != ""
}

// namesFolder reports whether a slash-separated path ends in a way that only a folder's can.
func namesFolder(path string) bool {
	return strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.")
}

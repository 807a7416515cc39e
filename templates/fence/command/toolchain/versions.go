package toolchain

import (
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fencegen/fencegen/templates/fence/confine"
)

// maxVersionFile is how much is read of a file in which a project names its versions.
const maxVersionFile = 4 << 10

// version is one of the installations that a version manager keeps. All are granted,
// since a project may need any, and what a project says must not decide what is granted.
type version struct {
	// name is as the manager has it, such as "3.12.1", "v22.1.0" or "cpython-3.12.1-linux-x86_64-gnu".
	name string
	// prefix holds its bin folder.
	prefix string
}

// versionsIn returns the installations in the managers' folders that have the program. It leaves out any that lies in a root.
func (in *installation) versionsIn(program string, folders ...string) []version {
	var versions []version
	for _, folder := range folders {
		for _, name := range namesIn(folder) {
			// The last two are how asdf keeps Go, and fnm keeps Node.
			for _, below := range []string{"", "go", "installation"} {
				prefix := filepath.Join(folder, name, below)
				if file := filepath.Join(prefix, "bin", program); exists(file) && !in.InRoot(file) && !in.isShared(prefix) {
					versions = append(versions, version{name: name, prefix: prefix})
					break
				}
			}
		}
	}
	return versions
}

// choose puts first on PATH the newest version that the project asks for, as a manager's shim would.
// It looks in the named files and in .tool-versions, where the language has one of the given names.
func (c *call) choose(versions []version, files, languages []string) (chosen bool) {
	if len(versions) == 0 {
		return false
	}
	wanted := wantedVersion(c.request.Folders, files, languages)
	if wanted == "" {
		return false
	}
	var matching []version
	for _, v := range versions {
		if v.name == wanted || strings.HasPrefix(numberOf(v.name)+".", numberOf(wanted)+".") {
			matching = append(matching, v)
		}
	}
	if len(matching) == 0 {
		return false
	}
	newest := slices.MaxFunc(matching, func(a, b version) int { return slices.Compare(partsOf(a.name), partsOf(b.name)) })
	c.provision.Chosen = append(c.provision.Chosen, filepath.Join(newest.prefix, "bin"))
	return true
}

// wantedVersion returns what the first of the folders that names a version asks for.
func wantedVersion(folders []confine.File, files, languages []string) string {
	for _, folder := range folders {
		for _, name := range files {
			for line := range strings.Lines(readStart(folder, name)) {
				if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(words[0], "#") {
					return words[0]
				}
			}
		}
		for line := range strings.Lines(readStart(folder, ".tool-versions")) {
			if words := strings.Fields(line); len(words) > 1 && slices.Contains(languages, words[0]) {
				return words[1]
			}
		}
	}
	return ""
}

// readStart returns the start of a file in a folder, or "" if it is missing or the policy denies it.
func readStart(folder confine.File, name string) string {
	file, err := folder.Join(name)
	if err != nil {
		return ""
	}
	content, err := file.Open()
	if err != nil {
		return ""
	}
	defer content.Close()
	text := transform.NewReader(io.LimitReader(content, maxVersionFile), unicode.BOMOverride(transform.Nop))
	start, _ := io.ReadAll(text) // what could be read will do
	return string(start)
}

// numberOf returns "3.12.1" for "v3.12.1" and for "cpython-3.12.1-linux-x86_64-gnu".
func numberOf(name string) string {
	if rest, ok := strings.CutPrefix(name, "cpython-"); ok {
		name, _, _ = strings.Cut(rest, "-")
	}
	return strings.TrimPrefix(name, "v")
}

// partsOf returns a version's numbers. A part such as "0rc1" counts as less than any number.
func partsOf(name string) []int {
	var parts []int
	for text := range strings.SplitSeq(numberOf(name), ".") {
		part, err := strconv.Atoi(text)
		if err != nil {
			part = -1
		}
		parts = append(parts, part)
	}
	return parts
}

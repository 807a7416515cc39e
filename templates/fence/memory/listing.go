package memory

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const listingDepth = 2

func (c command) viewFolder(folder confine.File) (string, error) {
	entries, err := c.tree.Below(folder)
	if err != nil {
		return "", err
	}
	name := path.Clean(folder.Name())
	entries, err = visible(c.ctx, folder.Rules(), entries)
	if err != nil {
		return "", err
	}
	// A folder's size is that of the visible files in it, at any depth.
	sizes := map[string]int64{}
	for _, entry := range slices.Backward(entries) {
		sizes[entry.Path] += entry.Size
		sizes[path.Dir(entry.Path)] += sizes[entry.Path]
	}
	lines := []string{listingLine(sizes["."], name)}
	for _, entry := range entries {
		if strings.Count(entry.Path, "/") >= listingDepth {
			continue
		}
		shown := policy.Join(name, entry.Path)
		if entry.Type.IsDir() {
			shown += "/"
		}
		lines = append(lines, listingLine(sizes[entry.Path], shown))
	}
	heading := fmt.Sprintf("Here're the files and directories up to %d levels deep in %s, excluding hidden items and node_modules:",
		listingDepth, plaintext.Printable(name))
	p, err := c.page(heading, len(lines))
	if err != nil {
		return "", err
	}
	return p.render(slices.Values(lines[p.first-1:]), c.MaxResult, c.Secrets()), nil
}

// visible sorts the entries, and returns those that a listing shows. Everything in a hidden folder is hidden too.
func visible(ctx context.Context, top policy.Path, entries []Entry) ([]Entry, error) {
	sortAsTree(entries)
	folders := map[string]policy.Path{".": top}
	var kept []Entry
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		name := path.Base(entry.Path)
		isFolder := entry.Type.IsDir()
		parent, parentIsShown := folders[path.Dir(entry.Path)]
		if !parentIsShown || name[0] == '.' || name == "node_modules" {
			continue
		}
		if parent.HidesEntry(name, isFolder) || parent.IgnoresEntry(name, isFolder) {
			continue
		}
		if isFolder {
			folders[entry.Path] = parent.Child(name)
		}
		kept = append(kept, entry)
	}
	return kept, nil
}

// sortAsTree puts each folder directly before what it holds.
func sortAsTree(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return comparePaths(a.Path, b.Path) })
}

// comparePaths orders by bytes, but puts a slash before every other.
func comparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
			continue
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		}
		return cmp.Compare(a[i], b[i])
	}
	return cmp.Compare(len(a), len(b))
}

func listingLine(size int64, name string) string {
	name = plaintext.Printable(name)
	if size < int64(policy.KiB) {
		return fmt.Sprintf("%dB\t%s", size, name)
	}
	amount := float64(size) / 1024
	units := "KMG"
	for amount >= 1024 && len(units) > 1 {
		amount /= 1024
		units = units[1:]
	}
	return fmt.Sprintf("%.1f%c\t%s", amount, units[0], name)
}

package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// List serves list_directory.
func List(ctx context.Context, call *guard.Call) (guard.Result, error) {
	entries, err := call.Arg("path").File().List(ctx)
	if err != nil {
		return guard.Result{}, err
	}
	page := newPage(call)
	for _, entry := range entries {
		if !page.add(label(entry), plaintext.Printable(entry.Name)) {
			break
		}
	}
	return page.result(""), nil
}

func label(entry confine.Entry) string {
	if entry.Type.IsDir() {
		return "[DIR] "
	}
	return "[FILE] "
}

type sizedEntry struct {
	confine.Entry
	folded string
	size   int64
}

// ListWithSizes serves list_directory_with_sizes.
func ListWithSizes(ctx context.Context, call *guard.Call) (guard.Result, error) {
	folder := call.Arg("path").File()
	var entries []sizedEntry
	var files, total int64
	for node, err := range folder.Walk(ctx, confine.WalkOptions{Depth: 1, Ignored: true, Progress: call.Progress}) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return guard.Result{}, err
		}
		entry := sizedEntry{Entry: node.Entry, folded: policy.Fold(node.Name)}
		if !node.Type.IsDir() {
			entry.size = sizeOf(folder, node)
			files++
			total += entry.size
		}
		entries = append(entries, entry)
	}
	bySize := call.Arg("sortBy").Text() == "size"
	slices.SortFunc(entries, func(a, b sizedEntry) int {
		if bySize {
			return cmp.Or(cmp.Compare(b.size, a.size), strings.Compare(a.Name, b.Name))
		}
		return cmp.Or(strings.Compare(a.folded, b.folded), strings.Compare(b.Name, a.Name))
	})
	page := newPage(call)
	for _, entry := range entries {
		size := ""
		if !entry.Type.IsDir() {
			size = fmt.Sprintf("%10s", formatSize(entry.size))
		}
		if !page.add(label(entry.Entry), fmt.Sprintf("%-30s ", plaintext.Printable(entry.Name)), size) {
			return page.result(""), nil
		}
	}
	page.add(fmt.Sprintf("\nTotal: %d files, %d directories\nCombined size: %s", files, int64(len(entries))-files, formatSize(total)))
	return page.result(""), nil
}

// sizeOf returns an entry's size. It is zero if the entry has vanished, or is a link to a file that may not be read.
func sizeOf(folder confine.File, node confine.Node) int64 {
	file := node.File()
	if node.Type == fs.ModeSymlink {
		var err error
		file, err = folder.Join(node.Name)
		if err != nil {
			return 0
		}
	}
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// formatSize writes a size as the official filesystem server does, such as "1.50 KB".
func formatSize(size int64) string {
	if size < 1024 {
		return fmt.Sprintf("%d B", size)
	}
	unit := int64(1024)
	prefixes := "KMGT"
	for size/unit >= 1024 && len(prefixes) > 1 {
		unit *= 1024
		prefixes = prefixes[1:]
	}
	// Halves round up, where %.2f would round them to even.
	hundredths := size/unit*100 + (size%unit*100+unit/2)/unit
	return fmt.Sprintf("%d.%02d %cB", hundredths/100, hundredths%100, prefixes[0])
}

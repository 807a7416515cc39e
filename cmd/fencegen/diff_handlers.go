package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/diff"
	"github.com/fencegen/fencegen/generator"
)

// addHandlerChanges compares the source of the tools in Go. out is the new policy's output folder, or "" for the default.
func addHandlerChanges(ctx context.Context, report *diff.Report, before, after *dsl.Config, base, out string, args []string) error {
	if len(after.Handlers) == 0 {
		return nil
	}
	newDir := generator.DefaultDir(newPathIn(base, args))
	handlers := filepath.Join(cmp.Or(out, newDir), path.Dir(generator.TypesFile))
	folders := diff.HandlerFolders{Old: handlers, New: handlers, Ref: base}
	if base == "" {
		// The old handlers are taken to lie as far from the old policy as the new ones do from the new.
		fromPolicy, err := pathBetween(newDir, handlers)
		if err != nil {
			return err
		}
		folders.Old = filepath.Join(generator.DefaultDir(args[0]), fromPolicy)
		if isSameFolder(folders.Old, folders.New) {
			fmt.Fprintf(os.Stderr, "fencegen: both policies have their handlers in %s, so a change to that source is not shown; --base shows it\n", handlers)
		}
	}
	return report.AddHandlerChanges(ctx, before, after, folders)
}

// pathBetween is [filepath.Rel] for paths of which only one may be absolute.
func pathBetween(from, to string) (string, error) {
	from, err := filepath.Abs(from)
	if err != nil {
		return "", err
	}
	to, err = filepath.Abs(to)
	if err != nil {
		return "", err
	}
	return filepath.Rel(from, to)
}

func isSameFolder(one, other string) bool {
	oneInfo, oneErr := os.Stat(one)
	otherInfo, otherErr := os.Stat(other)
	return oneErr == nil && otherErr == nil && os.SameFile(oneInfo, otherInfo)
}

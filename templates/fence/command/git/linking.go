package git

import (
	"debug/elf"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
)

// linkingOf reads from a program's file what the system needs in order to start it. A script is an error.
func linkingOf(program string) (command.Linking, error) {
	file, err := elf.Open(program)
	if err != nil {
		return command.Linking{}, err
	}
	defer file.Close()
	var linking command.Linking
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		name, err := io.ReadAll(segment.Open())
		if err != nil {
			return command.Linking{}, err
		}
		linking.Loader, err = filepath.EvalSymlinks(strings.TrimRight(string(name), "\x00"))
		if err != nil {
			return command.Linking{}, err
		}
	}
	// A git from conda or Homebrew has its libraries beside it, and names their folders. A static program has neither list.
	oldList, _ := file.DynString(elf.DT_RPATH)
	newList, _ := file.DynString(elf.DT_RUNPATH)
	for _, folder := range filepath.SplitList(strings.Join(slices.Concat(oldList, newList), ":")) {
		resolved, err := filepath.EvalSymlinks(strings.ReplaceAll(folder, "$ORIGIN", filepath.Dir(program)))
		if err == nil && filepath.IsAbs(resolved) {
			linking.Libraries = append(linking.Libraries, resolved)
		}
	}
	return linking, nil
}

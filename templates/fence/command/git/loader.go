package git

import (
	"debug/elf"
	"io"
	"path/filepath"
	"strings"
)

// loaderOf returns the host path of the dynamic loader that a program names, or "" for a static
// program. The kernel runs the loader first, so a sandbox must allow that too. A script is an error.
func loaderOf(program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		name, err := io.ReadAll(segment.Open())
		if err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(strings.TrimRight(string(name), "\x00"))
	}
	return "", nil
}

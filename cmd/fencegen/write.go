package main

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fencegen/fencegen/dsl"
)

// replace writes a file that exists. It follows links, and keeps the file's mode.
func replace(source dsl.Source) error {
	name, err := filepath.EvalSymlinks(source.Name)
	if err != nil {
		return err
	}
	old, err := os.Stat(name)
	if err != nil {
		return err
	}
	return writeAtomically(name, source.Data, old)
}

// writeAtomically writes a temporary file and renames it, so that a full disk cannot destroy the user's file.
// If old is not nil, the file gets its mode.
func writeAtomically(name string, data []byte, old fs.FileInfo) error {
	folder, _ := filepath.Split(name)
	temp, err := os.OpenFile(folder+".fencegen-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	if old != nil {
		if err := temp.Chmod(old.Mode()); err != nil {
			return err
		}
	}
	if _, err := temp.Write(data); err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	if err := temp.Close(); err != nil {
		return err
	}
	return os.Rename(temp.Name(), name)
}

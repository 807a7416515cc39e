package toolchain

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// cargoFolder is the CARGO_HOME in a cache.
const cargoFolder = "cargo"

// seed gives a cache the user's crates, since cargo cannot read a second CARGO_HOME. The crates are
// linked. The index is copied, since cargo updates it in place. Commands write the cache, so it is
// changed only through an [os.Root], and no file that they may have left there is opened.
func (r *rust) seed(cache string) error {
	top, err := os.OpenRoot(cache)
	if err != nil {
		return err
	}
	defer top.Close()
	crates := eachFile(r.crates, func(relative string, _ fs.FileInfo) error {
		link := filepath.Join(cargoFolder, "registry", "cache", relative)
		if err := top.MkdirAll(filepath.Dir(link), 0o700); err != nil {
			return err
		}
		if err := top.Symlink(filepath.Join(r.crates, relative), link); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
	index := eachFile(r.index, func(relative string, original fs.FileInfo) error {
		name := filepath.Join(cargoFolder, "registry", "index", relative)
		if copied, err := top.Lstat(name); err == nil && !copied.ModTime().Before(original.ModTime()) {
			return nil
		}
		return copyInto(top, name, filepath.Join(r.index, relative))
	})
	return cmp.Or(crates, index)
}

// eachFile visits the regular files below a folder. It leaves out git's folders, since a remote's address may hold a token.
func eachFile(folder string, visit func(relative string, info fs.FileInfo) error) error {
	return fs.WalkDir(os.DirFS(folder), ".", func(relative string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(relative, info)
	})
}

func copyInto(top *os.Root, name, source string) error {
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := top.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	temporary := name + "." + rand.Text()
	file, err := top.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, top.Remove(temporary))
	}
	return top.Rename(temporary, name)
}

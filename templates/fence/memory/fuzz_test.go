//go:build unix

package memory_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/unicode/norm"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// fuzzedRoot lies some folders deep, so that a name which climbs out of it is seen.
var fuzzedRoot = policy.Root{Path: "a/b/root", Quota: 4096, Deny: []string{"*.key"}}

// onDisk returns what each file and link in the world's folder holds. A folder's name ends in a slash.
func (w *world) onDisk() map[string]string {
	found := map[string]string{}
	w.must(filepath.WalkDir(w.dir, func(name string, entry fs.DirEntry, err error) error {
		w.must(err)
		relative := strings.TrimPrefix(name, w.dir+"/")
		switch {
		case entry.IsDir():
			found[relative+"/"] = ""
		case entry.Type().IsRegular():
			var data []byte
			data, err = os.ReadFile(name)
			found[relative] = string(data)
		default:
			found[relative], err = os.Readlink(name)
		}
		return err
	}))
	return found
}

// unpacked returns what package tar finds in an archive that was accepted, with the folders above each entry.
func (w *world) unpacked(archive string) map[string]string {
	files := map[string]string{}
	reader := tar.NewReader(strings.NewReader(archive))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		w.must(err)
		content, err := io.ReadAll(reader)
		w.must(err)
		name := norm.NFC.String(path.Clean(header.Name))
		if header.Typeflag == tar.TypeXGlobalHeader || name == "." {
			continue
		}
		isPlain := header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeReg
		if !isPlain || !filepath.IsLocal(name) || strings.Contains(name+"/", ".key/") {
			w.Fatalf("the entry %q of type %q was accepted", header.Name, header.Typeflag)
		}
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			files[folder+"/"] = ""
		}
		if header.Typeflag == tar.TypeDir {
			name += "/"
		}
		files[name] = string(content)
	}
}

// checkImport imports an archive into a folder that holds a memory and a link to the outside. One that is refused must
// change nothing. One that is accepted must add just what package tar finds in it, and survive an export to another store.
func checkImport(t *testing.T, archive, otherStore string) {
	w := newWorld(t, "folder")
	root := filepath.Join(w.dir, fuzzedRoot.Path)
	w.must(os.MkdirAll(root, 0o700))
	w.must(os.WriteFile(filepath.Join(root, "old"), []byte("old"), 0o600))
	w.must(os.Symlink(w.dir, filepath.Join(root, "link")))
	c := w.console(fuzzedRoot)
	want := w.onDisk()
	_, _, err := c.run(strings.NewReader(archive), "--memory", "import")
	memories := map[string]string{"old": "old"}
	if err == nil {
		maps.Copy(memories, w.unpacked(archive))
	}
	for name, content := range memories {
		want[fuzzedRoot.Path+"/"+name] = content
	}
	if diff := cmp.Diff(want, w.onDisk()); diff != "" || memories["old"] != "old" {
		t.Fatalf("the import ended with %v, and the disk differs:\n%s", err, diff)
	}
	// Only a folder takes a longer path.
	const longestKey = 1024
	isTooLong := func(name string) bool { return len(name) > longestKey }
	if err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(memories)), isTooLong) {
		return
	}
	exported, _ := c.expectExport(memories)
	second := newWorld(t, otherStore).console(policy.Root{})
	second.do(exported, "import")
	if again, _ := second.do("", "export"); again != exported {
		t.Errorf("the export of the %s store differs", otherStore)
	}
}

// withChecksums mends the checksum of each block that looks like a header, or the fuzzer would rarely get past it.
func withChecksums(archive []byte) string {
	mended := bytes.Clone(archive)
	for block := range slices.Chunk(mended, 512) {
		if len(block) < 512 || string(block[257:262]) != "ustar" {
			continue
		}
		field := block[148:156]
		copy(field, "        ")
		sum := 0
		for _, b := range block {
			sum += int(b)
		}
		copy(field, fmt.Sprintf("%06o\x00", sum))
	}
	return string(mended)
}

// storedArchive returns an archive of the small shared memories that an earlier release stored.
func storedArchive(f *testing.F) string {
	data, err := os.ReadFile("testdata/v1/files.tar.gz")
	if err != nil {
		f.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		f.Fatal(err)
	}
	var members []member
	reader := tar.NewReader(unzipped)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return archiveOf(members...)
		}
		content, readErr := io.ReadAll(reader)
		if err := errors.Join(err, readErr); err != nil {
			f.Fatal(err)
		}
		if strings.HasPrefix(header.Name, "shared/") && len(content) < 100 {
			members = append(members, plain(header.Name, string(content)))
		}
	}
}

// FuzzArchive imports any bytes.
func FuzzArchive(f *testing.F) {
	good := archiveOf(plain("./", ""), plain("a/f", "x"), plain("old", "old"))
	f.Add([]byte(storedArchive(f)))
	f.Add([]byte(good))
	f.Add([]byte(good[:len(good)-512]))
	f.Add([]byte(archiveOf(plain("good", "x"), special(tar.TypeSymlink))))
	f.Add([]byte(archiveOf(member{header: tar.Header{Name: strings.Repeat("n", 101), Format: tar.FormatGNU}})))
	f.Fuzz(func(t *testing.T, archive []byte) { checkImport(t, withChecksums(archive), "folder") })
}

// FuzzArchivedNames imports a well-formed archive with any two names.
func FuzzArchivedNames(f *testing.F) {
	f.Add("cafe\u0301/日本\n.md", "empty/")
	f.Add("caf\u00e9/a", "cafe\u0301/b")
	for _, name := range []string{"../out", "link/out", "old", "old/f", "a/x.key", "good/f", "/root", `a/..\b`} {
		f.Add("good", name)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		members := []member{plain(first, "1"), plain(second, "2")}
		for _, m := range members {
			if tar.NewWriter(io.Discard).WriteHeader(&m.header) != nil {
				return
			}
		}
		checkImport(t, archiveOf(members...), "sqlite")
	})
}

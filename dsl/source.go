package dsl

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// MaxSize is the most that the files of one policy may hold together.
const MaxSize = policy.MiB

// Source is one file of a policy.
type Source struct {
	Name string
	Data []byte
}

// IsPolicyFile reports whether a file of this name is part of its folder's policy.
// Letter case does not matter, so that every file system gives the same policy.
func IsPolicyFile(name string) bool {
	name = strings.ToLower(name)
	return name == "policy.hcl" || strings.HasSuffix(name, ".policy.hcl") && !strings.HasPrefix(name, ".")
}

// ErrNoPolicy is the error for a path that holds no policy.
var ErrNoPolicy = errors.New("no policy")

// ReadSources reads a policy file, or the policy files of a folder by name.
func ReadSources(path string) ([]Source, error) {
	names, err := policyFiles(path)
	if err != nil {
		return nil, err
	}
	sources, room := make([]Source, len(names)), int64(MaxSize)
	for i, name := range names {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(file, room+1))
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		if room -= int64(len(data)); room < 0 {
			return nil, fmt.Errorf("%s: the policy is larger than %s", name, MaxSize)
		}
		sources[i] = Source{name, data}
	}
	return sources, nil
}

func policyFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w at %s: there is no such file or folder", ErrNoPolicy, path)
	case err != nil:
		return nil, err
	case !info.IsDir():
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	var names []string
	for _, entry := range entries {
		if IsPolicyFile(entry.Name()) {
			names = append(names, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%w in %s: it has no policy.hcl or *.policy.hcl; name a file, or run \"fencegen init\"", ErrNoPolicy, path)
	}
	return names, err
}

// text returns the file as UTF-8 with LF line ends, so that a heredoc means the same in any checkout.
func (s Source) text() ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), s.Data)
	// Viewers disagree on whether a lone CR ends a comment, so a reviewer could see another policy.
	if data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")); bytes.ContainsRune(data, '\r') {
		return nil, errors.New("it has a CR with no LF after it: save it as UTF-8, with LF or CRLF line ends")
	}
	return data, err
}

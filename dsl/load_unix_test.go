//go:build unix

package dsl

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestLoadReadsANamedPipeThroughALink(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(pipe, link); err != nil {
		t.Fatal(err)
	}
	written := make(chan error)
	go func() { written <- os.WriteFile(pipe, []byte(`server "piped" {}`), 0o600) }()
	config, err := Load(link)
	if err != nil || config.Server != "piped" {
		t.Fatalf("got %+v, %v", config, err)
	}
	if err := <-written; err != nil {
		t.Error(err)
	}
}

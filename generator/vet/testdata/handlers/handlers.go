// Package handlers has a comment "want" on each line that has a finding.
package handlers

import (
	"io/fs"
	"io/ioutil"
	"net/http"
	disk "os"
	"os/exec"
	. "path/filepath"
	"syscall"
	"text/template"

	_ "example.com/server/internal/fence/confine" // want `the runtime's packages`

	_ "github.com/fencegen/fencegen/templates/fence/confine" // want `the runtime's packages`
	_ "github.com/fencegen/fencegen/templates/fence/policy"
)

func files(name string) {
	disk.ReadFile(name)               // want `os.ReadFile reaches files round the guard; .*//fencegen:allow REASON`
	_ = disk.RemoveAll                // want `os.RemoveAll`
	ioutil.ReadDir(name)              // want `ioutil.ReadDir`
	Glob(name)                        // want `filepath.Glob`
	template.New("").ParseFiles(name) // want `template.ParseFiles`
	_ = http.Dir(name)                // want `http.Dir`
	syscall.Chdir(name)               // want `syscall.Chdir goes straight to the system`

	root, _ := disk.OpenRoot(name) // want `os.OpenRoot`
	root.ReadFile(name)
}

func programs() {
	exec.Command("ls").Run()          // want `exec.Command starts a program outside the sandbox`
	(&exec.Cmd{Path: "ls"}).Run()     // want `exec.Cmd`
	disk.StartProcess("ls", nil, nil) // want `os.StartProcess`
}

type lookalike struct{}

func (lookalike) ReadFile(string) {}

func harmless(os lookalike, embedded fs.FS) {
	os.ReadFile(Join("a", disk.Getenv("B")))
	fs.ReadFile(embedded, "a")
	disk.Stderr.Stat()
	syscall.ENOENT.Is(disk.ErrNotExist)
}

func allowed() {
	disk.ReadFile("a") //fencegen:allow it is ours
	disk.ReadFile("b") // want `os.ReadFile`

	// fencegen:allow with a space,
	// and a reason of two lines
	command := exec.Command("ls")
	command.Run()
	disk.ReadFile("c") // want `os.ReadFile`

	//fencegen:allow a blank line ends it

	disk.ReadFile("d") // want `os.ReadFile`

	/* want `needs a reason` */ //fencegen:allow
	disk.ReadFile("e")          // want `os.ReadFile`
}

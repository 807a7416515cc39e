package namespace

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/fencegen/fencegen/templates/fence/command/namespace/inside"
)

// CheckLayers returns the *SetupError that Run would, if the root with that index had its
// layers on the file system of dir. It creates nothing, and dir need not exist yet.
func CheckLayers(dir string, root int) error {
	folder, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) && dir != filepath.Dir(dir) {
		return CheckLayers(filepath.Dir(dir), root)
	}
	if err == nil {
		defer unix.Close(folder)
		err = inside.CheckLayers(folder)
	}
	if err != nil {
		return &SetupError{Step: inside.StepLayers, Root: root, Err: err, Remedy: inside.LayersRemedy}
	}
	return nil
}

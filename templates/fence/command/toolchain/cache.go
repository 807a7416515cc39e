package toolchain

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Each caller's folder has these two in it.
const (
	// cacheName is the one that commands write.
	cacheName = "cache"
	// settingsName is the one that the server writes, and commands only read. So no link of theirs can mislead the server.
	settingsName = "settings"
)

// cacheKey is all that calls must have in common to share a cache.
type cacheKey struct {
	build, sandbox, mode string
	// roots keep apart two servers that have one name and serve different projects.
	roots []string
	// remote keeps a caller over HTTP who has no identity apart from the local user, who has none either.
	remote bool
	user   string
	// upstream is empty for a command.
	upstream string
	// view and roles are empty where roles bind nothing. They keep what a command has read from a user who has since lost the right to it.
	view  string
	roles []string
}

// folderName starts with what helps a user to tell the caches apart. The digest is what keeps them apart.
func (k cacheKey) folderName() string {
	const digestBytes = 12
	text := fmt.Appendf(nil, "%q %q %q %q %t %q", k.build, k.sandbox, k.mode, k.roots, k.remote, k.user)
	if k.upstream != "" {
		text = fmt.Appendf(text, " %q", k.upstream)
	}
	if k.view != "" {
		text = fmt.Appendf(text, " %q %q", k.view, k.roles)
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%s-%s-%s-%x", k.build, k.sandbox, k.mode, sum[:digestBytes])
}

// cachesOf returns the folder that holds all caches, with its links resolved. It creates nothing.
func cachesOf(m *machine) (string, error) {
	if m.Caches == "" {
		return "", errors.New("there is no home folder")
	}
	caches, _, err := confine.RealPath(m.Caches)
	if err != nil {
		return "", err
	}
	for _, root := range m.Roots {
		if policy.Contains(root, m.Caches) || policy.Contains(root, caches) || policy.Contains(caches, root) {
			return "", fmt.Errorf("%s overlaps a root", m.Caches)
		}
	}
	return caches, confine.MakeFolder(caches, true)
}

// folderOf returns the folder that holds a caller's cache and settings in one mode.
func (p *provider) folderOf(request command.ToolchainRequest, mode string) string {
	key := p.key
	key.mode = mode
	key.remote = request.Caller.Remote
	key.user = request.Caller.User()
	key.roles = request.Roles
	return filepath.Join(p.caches, key.folderName())
}

// writingModes names the modes that write a root, if the server's own mode writes none. What their commands
// download is of use to that mode, and could as well have been put in the root. The reverse is not so.
// Where roles give the mode, a user's other caches are from roles that the user no longer has, so there are none.
func writingModes(setup guard.Setup) []string {
	if len(setup.Grant.Mode.Write) > 0 || setup.View != "" {
		return nil
	}
	var names []string
	for _, mode := range setup.Policy.Modes {
		if len(mode.Write) > 0 {
			names = append(names, mode.Name)
		}
	}
	return names
}

// grantOtherCaches lets the command read one folder of the caller's caches in the writing modes, and returns those that exist.
func (c *call) grantOtherCaches(names ...string) []string {
	if c.caches == "" {
		return nil
	}
	var folders []string
	for _, mode := range c.readableModes {
		folder := join(filepath.Join(c.folderOf(c.request, mode), cacheName), names...)
		// A command may have put a link there. The sandbox grants nothing through one.
		if exists(folder) {
			folders = append(folders, folder)
		}
	}
	c.provision.Read = append(c.provision.Read, folders...)
	return folders
}

// makeFolders makes a caller's cache and settings. That is done at each call, since a user may delete a cache at any time.
func (p *provider) makeFolders(request command.ToolchainRequest) (cache, settings string, err error) {
	folder := p.folderOf(request, p.key.mode)
	cache = filepath.Join(folder, cacheName)
	settings = filepath.Join(folder, settingsName)
	if err := confine.MakeFolder(cache, false); err != nil {
		return "", "", err
	}
	return cache, settings, confine.MakeFolder(settings, false)
}

// writeSetting makes a file in the caller's settings, and returns its host path.
func (c *call) writeSetting(name, content string) (string, error) {
	path := filepath.Join(c.settings, name)
	if current, err := os.ReadFile(path); err == nil && string(current) == content {
		return path, nil
	}
	return path, replace(path, func(temporary string) error { return os.WriteFile(temporary, []byte(content), 0o600) })
}

// linkSetting makes a link in the caller's settings.
func (c *call) linkSetting(name, target string) error {
	path := filepath.Join(c.settings, name)
	if current, _ := os.Readlink(path); current == target {
		return nil
	}
	return replace(path, func(temporary string) error { return os.Symlink(target, temporary) })
}

// replace makes an entry under another name and renames it, since other calls and other servers may be using it.
func replace(path string, create func(temporary string) error) error {
	if err := confine.MakeFolder(filepath.Dir(path), false); err != nil {
		return err
	}
	temporary := path + "." + rand.Text()
	defer os.Remove(temporary)
	if err := create(temporary); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

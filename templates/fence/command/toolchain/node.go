package toolchain

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
)

var (
	// nodeParts leave out etc, which has the npmrc of the installation.
	nodeParts = []string{"bin", "lib", "include"}
	// sharedNodeParts are Node's own in a prefix such as ~/.local.
	sharedNodeParts = []string{"bin/node", "bin/npm", "bin/npx", "bin/corepack", "lib/node_modules", "lib/libnode*", "include/node"}
	nodeManagers    = []string{"npm", "npx", "corepack", "pnpm", "yarn"}
)

// node is what a call needs to know of Node.
type node struct {
	prefix   string
	versions []version
}

func findNode(ctx context.Context, in *installation) error {
	found, err := in.lookPath("node")
	if err != nil {
		return err
	}
	lines, err := in.ask(ctx, 1, found, "-p", "process.execPath")
	if err != nil {
		return err
	}
	program := lines[0]
	n := &node{prefix: prefixOf(program)}
	if in.isShared(n.prefix) {
		in.grantParts(n.prefix, sharedNodeParts...)
	} else if filepath.Base(filepath.Dir(program)) == "bin" {
		in.grantParts(n.prefix, nodeParts...)
	}
	if err := in.use(program, found); err != nil {
		return err
	}
	n.versions = in.versionsIn("node", append(in.managedFolders("nodejs", "node"),
		join(in.folder("NVM_DIR", in.inHome(".nvm")), "versions", "node"),
		join(in.folder("VOLTA_HOME", in.inHome(".volta")), "tools", "image", "node"),
		join(in.folder("FNM_DIR", join(in.dataHome(), "fnm")), "node-versions"),
		join(in.folder("NODENV_ROOT", in.inHome(".nodenv")), "versions"),
	)...)
	for _, other := range n.versions {
		in.grantParts(other.prefix, nodeParts...)
	}
	for _, name := range nodeManagers {
		grantNodePackage(in, in.lookForCompanion(name))
	}
	in.configure = n.configure
	return nil
}

// grantNodePackage grants a program that npm installed under a prefix of the user's own, with the package that it belongs to.
func grantNodePackage(in *installation, program string) {
	if program == "" {
		return
	}
	const modules = "/node_modules/"
	if before, after, ok := strings.Cut(resolve(program), modules); ok {
		name, _, _ := strings.Cut(after, "/")
		in.grant(before + modules + name)
	}
	if in.grant(program) {
		in.putOnPath(filepath.Dir(program), program)
	}
}

func (n *node) configure(c *call) error {
	isChosen := c.choose(n.versions, []string{".nvmrc", ".node-version"}, []string{"nodejs", "node"})
	c.setForNpm("cache", c.inCache("npm"))
	c.setForNpm("update_notifier", "false")
	if isChosen || !command.IsSystem(n.prefix) {
		// In the basic sandbox npm would find the installation's npmrc, and stop since it cannot read it.
		c.setForNpm("globalconfig", filepath.Join(c.getenv("TMPDIR"), "no-npmrc"))
	}
	return nil
}

// setForNpm gives npm a setting, unless the policy has it under either of the spellings that npm takes.
func (c *call) setForNpm(setting, value string) {
	name := "npm_config_" + setting
	if c.getenv(strings.ToUpper(name)) == "" {
		c.set(name, value)
	}
}

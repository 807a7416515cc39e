package toolchain

import (
	"context"
	"path/filepath"
)

// pythonQuestion prints the program, its prefix, the prefix under a virtualenv, and the name of its folder of libraries.
const pythonQuestion = `import sys
for line in sys.executable, sys.prefix, getattr(sys, "base_prefix", sys.prefix), "python%d.%d" % sys.version_info[:2]: print(line)`

// pythonParts leave out pip.conf, and conda's settings, records and other environments. The last two are conda's bundle of authorities.
var pythonParts = []string{"bin", "lib", "lib64", "include", "pyvenv.cfg", "ssl/cacert.pem", "ssl/cert.pem"}

// python is what a call needs to know of Python.
type python struct {
	versions []version
	// userBase is the prefix of what "pip install --user" has installed, or "".
	userBase string
	// uvPythons is the folder of the versions that uv has installed, or "".
	uvPythons string
}

func findPython(ctx context.Context, in *installation) error {
	found, err := in.lookPath("python3", "python")
	if err != nil {
		return err
	}
	lines, err := in.ask(ctx, 4, found, "-E", "-s", "-c", pythonQuestion)
	if err != nil {
		return err
	}
	program := lines[0]
	prefix := lines[1]
	basePrefix := lines[2]
	library := lines[3]
	grantPython(in, prefix, library)
	if basePrefix != prefix {
		grantPython(in, basePrefix, library)
	}
	// The program may be a link in a folder such as ~/.local/bin, while pip and the rest are in the prefix.
	in.grant(program)
	if own := filepath.Join(prefix, "bin", filepath.Base(program)); exists(own) {
		program = own
	}
	if err := in.use(program, found); err != nil {
		return err
	}

	p := &python{}
	uvPythons := in.folder("UV_PYTHON_INSTALL_DIR", join(in.dataHome(), "uv", "python"))
	if exists(uvPythons) {
		p.uvPythons = uvPythons
	}
	pyenv := join(in.folder("PYENV_ROOT", in.inHome(".pyenv")), "versions")
	p.versions = in.versionsIn("python", append(in.managedFolders("python", "python"), pyenv, uvPythons)...)
	for _, other := range p.versions {
		in.grantParts(other.prefix, pythonParts...)
	}
	for _, name := range []string{"uv", "uvx"} {
		if companion := in.lookForCompanion(name); in.grant(companion) {
			in.putOnPath(filepath.Dir(companion), companion)
		}
	}
	userBase := in.folder("PYTHONUSERBASE", in.inHome(".local"))
	userPackages := join(userBase, "lib", library, "site-packages")
	if in.grantDownloads(userPackages) != "" {
		p.userBase = resolve(userBase)
	}
	in.configure = p.configure
	return nil
}

// grantPython grants an installation. Of a prefix such as ~/.local, it grants only what is Python's own.
func grantPython(in *installation, prefix, library string) {
	if !in.isShared(prefix) {
		in.grantParts(prefix, pythonParts...)
		return
	}
	in.grantParts(prefix, "bin/python", "bin/python3", "bin/"+library, "bin/pip", "bin/pip3",
		"lib/"+library, "lib/lib"+library+"*", "include/"+library, "pyvenv.cfg")
}

func (p *python) configure(c *call) error {
	c.choose(p.versions, []string{".python-version"}, []string{"python"})
	// These keep __pycache__, .pytest_cache and their like out of the roots, and so out of each call's changes.
	c.set("PYTHONPYCACHEPREFIX", c.inCache("pycache"))
	c.set("PYTEST_ADDOPTS", "-o "+quote("cache_dir="+c.inCache("pytest")))
	c.set("MYPY_CACHE_DIR", c.inCache("mypy"))
	c.set("RUFF_CACHE_DIR", c.inCache("ruff"))
	c.set("PIP_DISABLE_PIP_VERSION_CHECK", "1")
	// The cache is on another mount than the roots, so uv would warn that it cannot link.
	c.set("UV_LINK_MODE", "copy")
	c.set("UV_PYTHON_INSTALL_DIR", p.uvPythons)
	if c.isLocal {
		c.set("PYTHONUSERBASE", p.userBase)
	}
	return nil
}
